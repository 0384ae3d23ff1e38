import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { CopyButton } from "../ui/parts";

const pauseMs = 80;
const longestColoured = 20_000;

/** Colours follow in a task of their own, so a stream is never held up. */
export function Coloured({ text, language }: { text: string; language?: string }) {
  const [done, setDone] = useState<{ text: string; parts: ComponentChildren }>();
  const latest = useRef(text);
  latest.current = text;
  const timer = useRef<number>();
  useEffect(() => {
    if (!language || text.length > longestColoured) return;
    import("./colours").then(
      ({ colour }) => {
        timer.current ??= setTimeout(
          () => {
            timer.current = undefined;
            setDone({ text: latest.current, parts: colour(latest.current, language) });
          },
          done ? pauseMs : 0,
        );
      },
      () => {},
    );
  }, [text, language]);
  return <>{done && text.startsWith(done.text) ? [done.parts, text.slice(done.text.length)] : text}</>;
}

/** A long block comes in several pieces, which look and are copied as one. */
export function Code({ text, language, continues }: { text: string; language?: string; continues?: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  function wholeText() {
    const pieces = [text];
    const following = (piece: Element | null) =>
      piece?.nextElementSibling ?? piece?.parentElement?.nextElementSibling?.firstElementChild;
    for (let next = following(element.current); next?.matches(".code.continues"); next = following(next))
      pieces.push(next.textContent ?? "");
    return pieces.join("\n");
  }
  return (
    <div ref={element} class={continues ? "code continues" : "code"}>
      {!continues && <CopyButton text={wholeText} />}
      <pre>
        <Coloured text={text} language={language} />
      </pre>
    </div>
  );
}
