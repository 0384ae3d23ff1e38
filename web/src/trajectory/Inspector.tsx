import { useState } from "preact/hooks";
import type { Reply } from "../api";
import { clock, duration, pretty, promptTokens, textOf, words } from "../format";
import { t, translated, type Phrase } from "../i18n";
import { call } from "../state/connection";
import { useLoaded } from "../ui/hooks";
import { IconButton } from "../ui/Icon";
import { CopyButton, Empty, Fold, Plain, Problem, Tabs, useShare } from "../ui/parts";
import type { Row } from "./ledger";

type Request = Reply<"session/request/read">;

const verdicts: Record<Request["prefixBreak"], Phrase> = {
  first: "This is the first request.",
  none: "It extends the request before, so the cached prefix holds.",
  config: "The cached prefix broke here: the model or its options changed.",
  system: "The cached prefix broke here: the system prompt changed.",
  tools: "The cached prefix broke here: the tools changed.",
  messages: "The cached prefix broke here: the history was rewritten from message {0} on.",
};

function Part({
  name,
  glimpse,
  value,
  badge,
}: {
  name: string;
  glimpse: string;
  value: unknown;
  badge?: string | false;
}) {
  const summary = [
    <span class="verb">{name}</span>,
    <span class="glimpse">{glimpse.slice(0, 200)}</span>,
    badge && <span class="badge warn">{badge}</span>,
  ];
  return <Fold summary={summary}>{() => <Plain text={pretty(value)} />}</Fold>;
}

function RequestView({ request }: { request: Request }) {
  const { config, system = "", tools = [], messages, prefixBreak, sharedMessages } = request;
  const [share, more] = useShare(messages.length, 200);
  const first = Math.max(0, messages.length - share);
  const broke = (part: string) => prefixBreak === part && t("changed");
  return (
    <>
      <div class="row">
        <p class={prefixBreak === "none" || prefixBreak === "first" ? "quiet" : "warning"}>
          {t(verdicts[prefixBreak], sharedMessages + 1)}
        </p>
        <CopyButton text={() => pretty({ config, system, tools, messages })} />
      </div>
      <div>
        <Part name={t("Model")} glimpse={`${config.provider}/${config.model}`} value={config} badge={broke("config")} />
        <Part name={t("System prompt")} glimpse={system} value={system} badge={broke("system")} />
        <Part
          name={t("Tools")}
          glimpse={tools.map((tool) => tool.name).join(", ")}
          value={tools}
          badge={broke("tools")}
        />
        {more}
        {messages.slice(first).map(({ source, content }, index) => (
          <Part
            name={`${first + index + 1}. ${source.kind}`}
            glimpse={textOf(content) || words(content)}
            value={content}
            badge={prefixBreak !== "first" && first + index >= sharedMessages && t("new")}
          />
        ))}
      </div>
    </>
  );
}

function Timing({ row, request }: { row: Row; request?: Request }) {
  const firstToken = request?.firstTokenAt;
  const streamed = firstToken && row.end ? row.end - firstToken : 0;
  const facts = [
    [t("Started"), clock(row.start)],
    [t("Duration"), row.end && duration(row.end - row.start)],
    [t("Time to first token"), firstToken && duration(Math.max(0, firstToken - request.sentAt))],
    [t("Tokens a second"), streamed > 0 && row.usage && String(Math.round((row.usage.outputTokens * 1000) / streamed))],
    [t("Input tokens"), row.usage && String(promptTokens(row.usage))],
    [t("Cached tokens"), row.usage && String(row.usage.cacheReadTokens ?? 0)],
    [t("Output tokens"), row.usage && String(row.usage.outputTokens)],
  ];
  return <dl class="facts">{facts.map(([name, value]) => (value ? [<dt>{name}</dt>, <dd>{value}</dd>] : null))}</dl>;
}

export function Inspector({ sessionId, row, onClose }: { sessionId: string; row: Row; onClose(): void }) {
  const [tab, setTab] = useState("payload");
  const { kind, turn, step } = row;
  const loaded = useLoaded(
    async () => (kind === "request" ? call("session/request/read", { sessionId, turn, step }) : undefined),
    [kind, turn, step, row.end],
    50,
  );
  const request = loaded.isLoading ? undefined : loaded.value;
  const tabs = [
    ["payload", kind === "request" ? t("Request") : t("Payload")],
    ["result", t("Result")],
    ["schema", t("Schema")],
    ["timing", t("Timing")],
  ] as const;

  function content() {
    if (tab === "timing") return <Timing row={row} request={request} />;
    if (tab === "payload" && kind === "request")
      return request ? <RequestView request={request} /> : <Problem text={loaded.error} />;
    const value = row[tab as "payload" | "result" | "schema"];
    return value === undefined ? <Empty>{t("There is none.")}</Empty> : <Plain text={pretty(value)} />;
  }
  return (
    <aside class="inspector" aria-label={t("Inspector")}>
      <div class="row">
        <h2>{`${turn}.${step} ${translated(kind)} ${row.name}`}</h2>
        <IconButton icon="close" label={t("Close")} onClick={onClose} />
      </div>
      <Tabs label={t("Inspector")} tabs={tabs} current={tab} onChoose={setTab} />
      <div class="stack content" tabIndex={0}>
        {content()}
      </div>
    </aside>
  );
}
