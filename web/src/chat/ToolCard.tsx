import { useMemo } from "preact/hooks";
import type { Card } from "../api";
import { duration, pretty, recordOf, terminalText, textOf, within, words } from "../format";
import { t, translated } from "../i18n";
import { Coloured } from "../markdown/Code";
import { Markdown } from "../markdown/Markdown";
import { cards } from "../state/catalog";
import { hrefOf } from "../state/route";
import type { ShownSession } from "../state/session";
import type { ToolItem } from "../state/transcript";
import { Declared } from "../ui/Declared";
import { Diff, DiffCounts, linesOfChange, type DiffLine } from "../ui/Diff";
import { Icon } from "../ui/Icon";
import { Fold, Plain, useShare } from "../ui/parts";
import { Pictures } from "./Picture";

export function cardOf(tool: string, args: Record<string, unknown>): Card {
  return cards.value.get(tool) ?? cards.value.get(`${tool} ${words(args.command)}`) ?? { tool, verb: tool };
}

interface LoggedDiff {
  line?: number;
  oldText?: string;
  newText: string;
}

/** What the call did change, or else what it proposes. */
function changeOf(card: Card, args: Record<string, unknown>, meta: unknown): DiffLine[] | undefined {
  const logged = recordOf(meta).diffs;
  if (Array.isArray(logged))
    return logged.flatMap((diff: LoggedDiff) => linesOfChange(words(diff.oldText), words(diff.newText), diff.line));
  return card.after ? linesOfChange(words(card.before && args[card.before]), words(args[card.after])) : undefined;
}

function Terminal({ command, output, isLive }: { command: string; output: string; isLive: boolean }) {
  const text = terminalText(output);
  return (
    <div class="terminal">
      <pre class="command">
        <Coloured text={command} language="bash" />
      </pre>
      {isLive ? (
        <div class="live" tabIndex={0}>
          <pre>{text}</pre>
        </div>
      ) : (
        <Plain text={text} />
      )}
    </div>
  );
}

function Excerpt({ path, lines }: { path: string; lines: RegExpExecArray[] }) {
  const [share, more] = useShare(lines.length, 200);
  const column = (index: number) =>
    lines
      .slice(0, share)
      .map((line) => line[index])
      .join("\n");
  return (
    <>
      <div class="excerpt" tabIndex={0}>
        <pre class="quiet" aria-hidden="true">
          {column(1)}
        </pre>
        <pre>
          <Coloured text={column(2)} language={path.split(".").at(-1)} />
        </pre>
      </div>
      {more}
    </>
  );
}

/** Each paragraph that is a path and its numbered lines becomes an excerpt. */
function Matches({ text }: { text: string }) {
  const paragraphs = text.trim().split("\n\n");
  const [share, more] = useShare(paragraphs.length, 20);
  const draw = (paragraph: string) => {
    const [path = "", ...rest] = paragraph.split("\n");
    const lines = rest.flatMap((line) => [...line.matchAll(/^Line (\d+): (.*)$/gs)]);
    if (lines.length === 0 || lines.length < rest.length) return <pre class="quiet">{paragraph}</pre>;
    return [<pre class="path">{path}</pre>, <Excerpt path={path} lines={lines} />];
  };
  return (
    <div class="matches" tabIndex={0}>
      {paragraphs.slice(0, share).map(draw)}
      {more}
    </div>
  );
}

function Body({ item, card, change }: { item: ToolItem; card: Card; change?: DiffLine[] }) {
  const result = item.result.value;
  const args = recordOf(item.arguments);
  const text = result ? textOf(result.message.content) : item.output.value;
  const subject = words(args[card.subject ?? ""]);
  if (card.kind === "execute" && (card.layout ?? "text") === "text")
    return <Terminal command={subject} output={text} isLive={!result} />;
  if (change) return <>{[<Diff lines={change} />, result?.error && <Plain text={text} />]}</>;
  if (card.kind === "switch_mode") return <>{[<Markdown text={words(args.plan)} />, text && <Plain text={text} />]}</>;
  const excerpt = card.kind === "read" && card.isFile ? [...text.matchAll(/^(\d+): (.*)$/gm)] : [];
  if (excerpt.length > 0) return <Excerpt path={subject} lines={excerpt} />;
  // The summary has the subject, though only as much of it as fits.
  const others = Object.entries(args).filter(([name]) => name !== card.subject || subject.length > 40);
  const given =
    subject === "" ? pretty(item.arguments) : others.map(([name, value]) => `${name}: ${words(value)}`).join("\n");
  const hasMatches = card.kind === "search" && /^Line \d+: /m.test(text);
  return (
    <>
      {given && <Plain text={given} />}
      {hasMatches ? (
        <Matches text={text} />
      ) : (
        text && <Declared layout={result?.error ? "text" : card.layout} value={text} />
      )}
    </>
  );
}

function Children({ item, session }: { item: ToolItem; session: ShownSession }) {
  const started = session.subagents.value.filter(
    (child) => child.callId === item.callId && child.parentSessionId === session.id,
  );
  return (
    <>
      {started.map(({ sessionId, label }) => (
        <a class="child" href={hrefOf({ page: "session", subject: sessionId })}>
          {t("Open the subagent “{0}”", label)}
        </a>
      ))}
    </>
  );
}

export function ToolCard({ item, cwd, session }: { item: ToolItem; cwd: string; session: ShownSession }) {
  const result = item.result.value;
  const args = recordOf(item.arguments);
  const card = cardOf(item.name, args);
  const change = useMemo(() => changeOf(card, args, result?.meta), [card.tool, card.after, result]);
  const subject = words(
    card.subject ? args[card.subject] : Object.values(args).find((value) => typeof value === "string"),
  );
  const exit =
    card.kind === "execute" &&
    result &&
    /\[((exit code|killed by signal): \w+)\]$/.exec(textOf(result.message.content).slice(-60));
  const failure = result?.error?.code ?? (exit ? exit[1] : undefined);
  const took = result ? result.time - item.time : 0;

  const summary = (
    <>
      {result ? <Icon name={card.kind ?? "other"} /> : <span class="spinner" role="img" aria-label={t("Running")} />}
      {card.verb && <span class="verb">{translated(card.verb)}</span>}
      <span class="subject">{(card.isFile ? within(subject, cwd) : subject).slice(0, 300)}</span>
      {change && !failure && <DiffCounts lines={change} />}
      {failure && <span class="badge bad">{failure === "APPROVAL_DENIED" ? t("denied") : failure}</span>}
      {took >= 1000 && <span class="took">{duration(took)}</span>}
    </>
  );
  const isOpen = result ? change !== undefined && !failure && change.length <= 40 : item.output.value !== "";
  return (
    <Fold class="tool" summary={summary} isOpen={isOpen}>
      {() => (
        <>
          <Children item={item} session={session} />
          <Body item={item} card={card} change={change} />
          {result && <Pictures blocks={result.message.content} />}
        </>
      )}
    </Fold>
  );
}
