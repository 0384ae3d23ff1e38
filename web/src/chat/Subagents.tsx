// The tree of agents that work for a session.
import type { Subagent } from "../api";
import { count, money, promptTokens } from "../format";
import { t, translated } from "../i18n";
import { call } from "../state/connection";
import { hrefOf } from "../state/route";
import type { ShownSession } from "../state/session";
import { attempt } from "../state/toasts";
import { Icon, IconButton } from "../ui/Icon";
import { Fold, useShare } from "../ui/parts";

const inProcess = ["spawn", "fork"];

function Row({ child, level }: { child: Subagent; level: number }) {
  const { sessionId, status, usage, cost } = child;
  const isRunning = status === "running";
  const tokens = promptTokens(usage) + usage.outputTokens;
  const spent = [tokens > 0 && t("{0} tokens", count(tokens)), cost !== undefined && money(cost)];
  return (
    <li class="dock-row subagent" aria-level={level + 1} style={{ marginLeft: `${level * 18}px` }}>
      {status === "completed" ? <Icon name="check" /> : <span class={isRunning ? "spinner" : `dot ${status}`} />}
      <a class="name" title={child.label} href={hrefOf({ page: "session", subject: sessionId })}>
        {child.label}
      </a>
      {!inProcess.includes(child.provider) && <span class="badge">{child.provider}</span>}
      <span class="glimpse" title={child.error?.message}>
        {child.error?.message}
      </span>
      <span class="took">{spent.filter(Boolean).join(" · ")}</span>
      <span class={status === "failed" ? "badge bad" : "badge"}>{translated(status)}</span>
      {isRunning && (
        <IconButton
          icon="stop"
          label={t("Stop {0}", child.label)}
          onClick={() => attempt(call("session/cancel", { sessionId }))}
        />
      )}
    </li>
  );
}

export function Subagents({ session }: { session: ShownSession }) {
  const tree = session.subagents.value;
  const [share, more] = useShare(tree.length, 100);
  if (tree.length === 0) return null;
  const running = tree.filter((child) => child.status === "running");
  const summary = [
    <Icon name="agents" />,
    <span class="verb">{t("Subagents: {0} of {1} running", running.length, tree.length)}</span>,
    <span class="glimpse">{running.at(-1)?.label}</span>,
  ];
  return (
    <Fold summary={summary} isOpen={running.length > 0}>
      {() => (
        <>
          <ul aria-label={t("Subagents")}>
            {tree.slice(0, share).map((child) => (
              <Row key={child.sessionId} child={child} level={child.depth - (tree[0]?.depth ?? 1)} />
            ))}
          </ul>
          {more}
        </>
      )}
    </Fold>
  );
}
