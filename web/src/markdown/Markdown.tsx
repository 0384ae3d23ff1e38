import type { VNode } from "preact";
import { useEffect, useReducer, useRef } from "preact/hooks";
import { Cutter, type Piece } from "./cutter";
import { Block } from "./tokens";

const start = () => ({ cutter: new Cutter(), runs: [] as VNode[] });

/** Finished blocks are kept in runs, which neither Preact nor the browser's layout enters again. */
export function Markdown({ text }: { text: string }) {
  const source = text.replaceAll("\r", "");
  const kept = useRef<ReturnType<typeof start>>();
  if (!kept.current?.cutter.fits(source)) kept.current = start();
  const { cutter, runs } = kept.current;

  const { done, tail, isBehind } = cutter.advance(source);
  const draw = (pieces: Piece[], kind: string) => (
    <div key={runs.length} class={kind}>
      {pieces.map((piece, index) => (
        <Block key={index} {...piece} />
      ))}
    </div>
  );
  if (done.length > 0) runs.push(draw(done, cutter.continues ? "run finished cut" : "run finished"));

  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    if (isBehind) redraw(undefined);
  });
  return <div class="markdown">{[...runs, draw(tail, "run")]}</div>;
}
