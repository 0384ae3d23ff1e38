import { useEffect, useRef } from "preact/hooks";

/** The source stands until the typesetter has loaded, and stays if it is no valid TeX. */
export function Maths({ tex, isDisplay }: { tex: string; isDisplay: boolean }) {
  const element = useRef<HTMLSpanElement>(null);
  useEffect(() => {
    const target = element.current;
    if (!target) return;
    target.textContent = tex;
    import("temml")
      .then(({ default: temml }) =>
        temml.render(tex, target, { displayMode: isDisplay, throwOnError: true, maxSize: [20, 300] }),
      )
      .catch(() => (target.textContent = tex));
  }, [tex, isDisplay]);
  return <span ref={element} class={isDisplay ? "maths display" : "maths"} />;
}
