import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt } from "../state/toasts";
import { arrowTarget } from "./hooks";
import { Icon, type IconName } from "./Icon";

export interface Action {
  label: string;
  icon: IconName;
  hint?: string;
  isDangerous?: boolean;
  run(): unknown;
}

export const perform = (action: Action): void => void attempt(Promise.resolve(action.run()));

function Popup({ actions, anchor, onClose }: { actions: Action[]; anchor: HTMLElement; onClose(): void }) {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const menu = element.current;
    if (!menu) return;
    anchor.focus();
    menu.showPopover();
    const { right, bottom } = anchor.getBoundingClientRect();
    menu.style.left = `${Math.max(8, right - menu.offsetWidth)}px`;
    menu.style.top = `${Math.min(bottom + 4, innerHeight - menu.offsetHeight - 8)}px`;
    menu.querySelector("button")?.focus();
  }, []);

  function moveFocus(event: KeyboardEvent) {
    const buttons = [...(element.current?.querySelectorAll("button") ?? [])];
    buttons[arrowTarget(event, buttons.indexOf(event.target as HTMLButtonElement), buttons.length) ?? -1]?.focus();
  }

  function choose(action: Action) {
    element.current?.hidePopover();
    perform(action);
  }

  return (
    <div
      ref={element}
      class="menu"
      role="menu"
      popover="auto"
      onKeyDown={moveFocus}
      onToggle={(event) => event.newState === "closed" && onClose()}
    >
      {actions.map((action) => (
        <button
          key={action.label}
          role="menuitem"
          class={action.isDangerous ? "dangerous" : ""}
          onClick={() => choose(action)}
        >
          <Icon name={action.icon} />
          {action.label}
        </button>
      ))}
    </div>
  );
}

export function Menu({ label, actions }: { label: string; actions(): Action[] }) {
  const [anchor, setAnchor] = useState<HTMLElement>();
  return (
    <>
      <button
        class="icon-button"
        aria-label={label}
        aria-haspopup="menu"
        aria-expanded={!!anchor}
        onClick={(event) => setAnchor(event.currentTarget)}
      >
        <Icon name="more" />
      </button>
      {anchor && <Popup actions={actions()} anchor={anchor} onClose={() => setAnchor(undefined)} />}
    </>
  );
}
