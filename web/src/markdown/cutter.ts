// Cuts Markdown into blocks a window at a time, so that no text, however long, makes one long task, and what has been
// cut off is never read again.
import type { Token, Tokens } from "marked";
import { lex } from "./lexer";

const windowLength = 6000;
// The first windows of a long text are small, because the code that draws them is still slow.
const firstWindowLength = 600;

export interface Piece {
  token: Token;
  /** It is the rest of the block before it. */
  continues: boolean;
}

/** Where the last whole part of the only block in `source` ends, and the lines that would open its rest. */
function cutInside(source: string, token?: Token): [number, string] {
  const heading = (lines: number) => `${source.trimStart().split("\n", lines).join("\n")}\n`;
  const lineEnd = source.lastIndexOf("\n") + 1;
  if (token?.type === "code" && !token.codeBlockStyle) return [lineEnd, heading(1)];
  if (token?.type === "table") return [lineEnd, heading(2)];
  const items = token?.type === "list" ? (token as Tokens.List).items : [];
  if (items.length > 1) return [source.lastIndexOf(items.at(-1)?.raw.trimEnd() ?? ""), ""];
  return [lineEnd > windowLength / 2 ? lineEnd : source.lastIndexOf(" ") + 1, ""];
}

export class Cutter {
  private consumed = "";
  private opening = "";
  /** The last cut was inside a block. */
  continues = false;

  /** False if the text is no longer an extension of what has been cut off. */
  fits(text: string): boolean {
    return text.startsWith(this.consumed);
  }

  /** `done` will never change. With `isBehind`, there is more to cut. */
  advance(text: string): { done: Piece[]; tail: Piece[]; isBehind: boolean } {
    const done = text.length - this.consumed.length > windowLength ? this.cutOff(text) : [];
    const isBehind = text.length - this.consumed.length > windowLength;
    return { done, tail: isBehind ? [] : this.piecesOf(this.opening + text.slice(this.consumed.length)), isBehind };
  }

  private piecesOf(source: string): Piece[] {
    return lex(source).map((token, index) => ({ token, continues: this.continues && index === 0 }));
  }

  private cutOff(text: string, length = Math.min(firstWindowLength + this.consumed.length, windowLength)): Piece[] {
    const start = this.consumed.length;
    const source = (this.opening + text.slice(start, start + length)).replace(/[\ud800-\udbff]$/, "");
    const tokens = lex(source);
    const last = tokens.at(-1);
    const isBetween = tokens.length > 1;
    if (!isBetween && length < windowLength) return this.cutOff(text, windowLength);
    const [found, opening] = isBetween ? [source.lastIndexOf(last?.raw.trimEnd() ?? ""), ""] : cutInside(source, last);
    const cut = found > Math.max(this.opening.length, opening.length) ? found : source.length;
    const done = this.piecesOf(source.slice(0, cut));
    this.consumed = text.slice(0, start + cut - this.opening.length);
    this.opening = opening.length < windowLength / 2 ? opening : "";
    this.continues = !isBetween;
    return done;
  }
}
