import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

/** There is one dialog at a time. */
export const dialog = signal<VNode>();
export const closeDialog = (): void => void (dialog.value = undefined);

export function Dialog(props: { title: string; class?: string; onClose?(): void; children: ComponentChildren }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const shown = element.current;
    shown?.showModal();
    return () => {
      shown?.close(); // Gives the focus back.
      props.onClose?.();
    };
  }, []);
  // A stray click must not throw away what has been typed.
  const holdsText = () => !!element.current?.querySelector("textarea");
  return (
    <dialog
      ref={element}
      class={props.class}
      aria-label={props.title}
      onCancel={closeDialog}
      onMouseDown={(event) => event.target === element.current && !holdsText() && closeDialog()}
    >
      <div>
        <h2>{props.title}</h2>
        {props.children}
      </div>
    </dialog>
  );
}
