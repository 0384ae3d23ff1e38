import { textOf } from "../format";
import { t, translated, type Phrase } from "../i18n";
import { Markdown } from "../markdown/Markdown";
import type { ShownSession } from "../state/session";
import { fork } from "../state/session-actions";
import { attempt } from "../state/toasts";
import type { ContextItem, Item, NoteItem, PromptItem, ReplyItem } from "../state/transcript";
import { Icon, IconButton } from "../ui/Icon";
import { CopyButton, Fold, Plain, useShare } from "../ui/parts";
import { Pictures } from "./Picture";
import { openRewind } from "./RewindDialog";
import { ToolCard } from "./ToolCard";

function Prompt({ item, session }: { item: PromptItem; session: ShownSession }) {
  const text = textOf(item.message.content);
  const [share, more] = useShare(text.length, 3000);
  // A rewind goes back to the start of a turn, so what was said earlier in that turn is said again.
  const saidSoFar = () => {
    const items = session.transcript.peek()?.items.peek() ?? [];
    const prompts = items.slice(0, items.indexOf(item) + 1).filter((other) => other.kind === "prompt");
    return prompts.filter((other) => other.turn === item.turn).map((other) => other.message);
  };
  return (
    <article class="prompt" aria-label={t("You")}>
      <div class="bubble">
        <Pictures blocks={item.message.content} />
        <p>{text.slice(0, share)}</p>
        {more}
      </div>
      <div class="actions">
        <CopyButton text={() => text} />
        <IconButton
          icon="edit"
          label={t("Edit and resend")}
          onClick={() => openRewind(session, item.turn, saidSoFar())}
        />
        <IconButton
          icon="rewind"
          label={t("Rewind to before this turn")}
          onClick={() => openRewind(session, item.turn)}
        />
      </div>
    </article>
  );
}

function Reasoning({ item }: { item: ReplyItem }) {
  const text = item.reasoning.value;
  if (!text) return null;
  const isThinking = !item.isDone.value && !item.text.value;
  const glimpse = isThinking ? text.slice(-160).trim().split("\n").at(-1) : text.slice(0, 160);
  const summary = [
    <span class="verb">{isThinking ? t("Thinking") : t("Thought")}</span>,
    <span class="glimpse">{glimpse}</span>,
  ];
  return (
    <Fold class="aside" summary={summary}>
      {() => <Markdown text={text} />}
    </Fold>
  );
}

function Reply({ item, session, isLastOfTurn }: { item: ReplyItem; session: ShownSession; isLastOfTurn: boolean }) {
  const text = item.text.value;
  return (
    <article class={isLastOfTurn ? "reply last" : "reply"} aria-label={t("Agent")} aria-busy={!item.isDone.value}>
      <Reasoning item={item} />
      {text && <Markdown text={text} />}
      {text && item.isDone.value && (
        <div class="actions">
          <CopyButton text={() => text} />
          <IconButton
            icon="fork"
            label={t("Fork after this turn")}
            onClick={() => attempt(fork(session.id, item.turn))}
          />
          <IconButton
            icon="rewind"
            label={t("Rewind to before this turn")}
            onClick={() => openRewind(session, item.turn)}
          />
        </div>
      )}
    </article>
  );
}

const senders: Record<string, Phrase> = {
  coordinator: "From the parent",
  "subagent-report": "From a subagent",
  "subagent-settled": "From a subagent",
  "team-message": "From a teammate",
};

function Context({ item: { message, isSummary } }: { item: ContextItem }) {
  const { kind, plugin } = message.source;
  const summary = [
    <span class="verb">{t(isSummary ? "Summary of earlier work" : (senders[kind] ?? "Context"))}</span>,
    <span class="glimpse">
      {senders[kind]
        ? textOf(message.content)
            .replace(/^<.*\n/, "")
            .slice(0, 160)
        : (plugin ?? kind)}
    </span>,
  ];
  return (
    <Fold class="aside" summary={summary} isOpen={kind === "coordinator"}>
      {() => [<Plain text={textOf(message.content)} />, <Pictures blocks={message.content} />]}
    </Fold>
  );
}

const topics: Record<string, Phrase> = {
  "llm/retry": "Trying again",
  aborted: "Stopped",
  blocked: "Blocked by a policy",
  error: "The turn failed",
  interrupted: "Interrupted",
  "max-tokens": "Cut off at the output limit",
};

function Note({ item }: { item: NoteItem }) {
  if (item.topic === "command/run")
    return (
      <p class="note command">
        <Icon name="execute" />
        {item.text}
      </p>
    );
  if (item.topic === "command/done")
    return (
      <div class={item.isError ? "answer bad" : "answer"}>
        <Plain text={item.text} />
      </div>
    );
  return (
    <p class={item.isError ? "note bad" : "note"} role={item.isError ? "alert" : undefined}>
      <strong>{translated(topics[item.topic] ?? item.topic)}</strong> {item.text}
    </p>
  );
}

/** It reads a signal, so it is drawn again only when that or a property changes. */
export function ItemView({
  item,
  session,
  isLastOfTurn,
}: {
  item: Item;
  session: ShownSession;
  isLastOfTurn: boolean;
}) {
  const cwd = session.cwd.value;
  switch (item.kind) {
    case "prompt":
      return <Prompt item={item} session={session} />;
    case "reply":
      return <Reply item={item} session={session} isLastOfTurn={isLastOfTurn} />;
    case "tool":
      return <ToolCard item={item} cwd={cwd} session={session} />;
    case "context":
      return <Context item={item} />;
    case "note":
      return <Note item={item} />;
  }
}
