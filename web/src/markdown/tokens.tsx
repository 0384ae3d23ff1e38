// Markdown becomes elements here, never a string of HTML, so nothing that a model writes can run or load.
import type { MarkedToken, Token, Tokens } from "marked";
import { h, type ComponentChildren } from "preact";
import { t } from "../i18n";
import { Code } from "./Code";
import type { Piece } from "./cutter";
import { Maths } from "./Maths";

const mostDepth = 40;
const entities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

const unescaped = (text: string) =>
  text.replace(/&(?:#(\d{1,6}|x[\da-f]{1,5})|([a-z]{2,4}));/gi, (whole, number?: string, name?: string) =>
    number ? String.fromCodePoint(Number(`0${number}`)) : (entities[name ?? ""] ?? whole),
  );

function link(href: string, content: ComponentChildren): ComponentChildren {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{content}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {content}
    </a>
  );
}

function table({ header, rows }: Tokens.Table, depth: number): ComponentChildren {
  const cells = (tag: "th" | "td", row: Tokens.TableCell[]) => (
    <tr>{row.map((cell) => h(tag, { class: cell.align ?? undefined }, drawAll(cell.tokens, depth)))}</tr>
  );
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>{cells("th", header)}</thead>
        <tbody>{rows.map((row) => cells("td", row))}</tbody>
      </table>
    </div>
  );
}

const drawAll = (tokens: Token[], depth: number) => tokens.map((token) => draw(token, depth + 1));

function draw(any: Token, depth: number): ComponentChildren {
  if (depth > mostDepth) return any.raw;
  if (any.type === "maths") return <Maths tex={any.text} isDisplay={any.isDisplay} />;
  const token = any as MarkedToken;
  switch (token.type) {
    case "paragraph":
      return <p>{drawAll(token.tokens, depth)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 1, 6)}`, null, drawAll(token.tokens, depth));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, drawAll(token.tokens, depth));
    case "br":
    case "hr":
      return h(token.type, null);
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{drawAll(token.items, depth)}</ol>
      ) : (
        <ul>{drawAll(token.items, depth)}</ul>
      );
    case "list_item":
      return (
        <li class={token.task ? "task" : undefined}>
          {token.task && (token.checked ? "☑ " : "☐ ")}
          {drawAll(token.tokens, depth)}
        </li>
      );
    case "table":
      return table(token, depth);
    case "code":
      return <Code text={token.text} language={token.lang?.split(/\s/)[0]} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, drawAll(token.tokens, depth));
    case "image":
      return link(token.href, t("Image: {0}", token.text || token.href));
    case "text":
      return token.tokens ? drawAll(token.tokens, depth) : unescaped(token.text);
    case "escape":
      return token.text;
    case "html":
      if (/^<br ?\/?>$/.test(token.raw)) return <br />;
      return token.block ? <p class="raw">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return null;
  }
}

export function Block({ token, continues }: Piece) {
  if (token.type === "code" && continues)
    return <Code text={token.text} language={token.lang?.split(/\s/)[0]} continues />;
  return <>{draw(token, 0)}</>;
}
