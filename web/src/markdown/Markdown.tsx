import type { VNode } from "preact";
import { useEffect, useReducer, useRef } from "preact/hooks";
import { Cutter, type Piece } from "./cutter";
import { Block } from "./tokens";

const start = () => ({ cutter: new Cutter(), blocks: [] as VNode[] });

export function Markdown({ text }: { text: string }) {
  const source = text.replaceAll("\r", "");
  const kept = useRef<ReturnType<typeof start>>();
  if (!kept.current?.cutter.fits(source)) kept.current = start();
  const { cutter, blocks } = kept.current;

  const { done, tail, isBehind } = cutter.advance(source);
  const draw = (pieces: Piece[]) => pieces.map((piece, index) => <Block key={blocks.length + index} {...piece} />);
  blocks.push(...draw(done));

  const [, redraw] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    if (isBehind) redraw(undefined);
  });
  return <div class="markdown">{[...blocks, ...draw(tail)]}</div>;
}
