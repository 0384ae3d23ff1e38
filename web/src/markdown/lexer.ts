import { Marked, type Token, type TokenizerExtension } from "marked";

function maths(level: "block" | "inline", patterns: [RegExp, isDisplay: boolean][]): TokenizerExtension {
  return {
    name: "maths",
    level,
    start: level === "inline" ? (source) => /\$|\\[([]/.exec(source)?.index : undefined,
    tokenizer(source) {
      for (const [pattern, isDisplay] of patterns) {
        const found = pattern.exec(source);
        if (found) return { type: "maths", raw: found[0], text: found[1], isDisplay };
      }
    },
  };
}

const display: [RegExp, boolean][] = [
  [/^\$\$([^$]+)\$\$/, true],
  [/^\\\[(\s[^]+?)\\\]/, true],
];
// A dollar opens a formula only if both hug it, and no word follows: prices and shell variables stay text.
const inline: [RegExp, boolean][] = [
  [/^\\\((.+?)\\\)/, false],
  [/^\$(?!\s)([^$\n`]*[^$\s`/:])\$(?![\w({])/, false],
];
const marked = new Marked({ extensions: [maths("block", display), maths("inline", [...display, ...inline])] });

export function lex(source: string): Token[] {
  try {
    return marked.lexer(source).filter((token) => token.type !== "space");
  } catch {
    return [{ type: "html", raw: source, text: source, block: true }]; // Nested too deeply. It is shown as text.
  }
}
