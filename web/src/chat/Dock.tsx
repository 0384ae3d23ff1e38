// The to-do list, the goal, the jobs and the subagents, above the composer.
import type { Reply } from "../api";
import { t, translated } from "../i18n";
import { call } from "../state/connection";
import type { ShownSession } from "../state/session";
import { attempt } from "../state/toasts";
import { Icon, IconButton } from "../ui/Icon";
import { Fold } from "../ui/parts";
import { Subagents } from "./Subagents";

type Overview = Reply<"session/overview">;

function Todos({ todos }: Overview) {
  const open = todos.filter((todo) => todo.status !== "completed");
  const current = open.find((todo) => todo.status === "in_progress") ?? open[0];
  const summary = [
    <Icon name="think" />,
    <span class="verb">{t("To-do {0}/{1}", todos.length - open.length, todos.length)}</span>,
    <span class="glimpse">{current?.content}</span>,
  ];
  return (
    <Fold summary={summary}>
      {() => (
        <ul class="todos">
          {todos.map(({ content, status }) => (
            <li key={content} class={status}>
              <span role="img" aria-label={translated(status)}>
                {status === "completed" && <Icon name="check" />}
              </span>
              {content}
            </li>
          ))}
        </ul>
      )}
    </Fold>
  );
}

function Goal({ session, goal, goalRounds, goalArmed }: Overview & { session: ShownSession }) {
  if (!goal) return null;
  const order = (verb: string) => () => attempt(session.send([{ type: "text", text: `/goal ${verb}` }], false));
  const isGoing = goal.phase === "active" && goalArmed;
  return (
    <div class="dock-row">
      <Icon name="goal" />
      <span class="verb">{t("Goal")}</span>
      <span class="glimpse" title={goal.blockedReason?.message ?? goal.objective}>
        {goal.objective}
      </span>
      <span class="badge">{translated(goal.phase === "active" && !isGoing ? "paused" : goal.phase)}</span>
      <span class="took">{t("round {0}", goalRounds)}</span>
      {isGoing && <IconButton icon="stop" label={t("Pause the goal")} onClick={order("pause")} />}
      {!isGoing && goal.phase !== "complete" && (
        <IconButton icon="play" label={t("Resume the goal")} onClick={order("resume")} />
      )}
      <IconButton icon="close" label={t("Clear the goal")} onClick={order("clear")} />
    </div>
  );
}

function Jobs({ session, jobs }: Overview & { session: ShownSession }) {
  const running = jobs.filter((job) => job.status === "running");
  async function stop(jobId: string) {
    await call("session/job/stop", { sessionId: session.id, jobId });
    session.refreshOverview();
  }
  const summary = [
    <Icon name="server" />,
    <span class="verb">{t("Jobs: {0} running", running.length)}</span>,
    <span class="glimpse">{running.at(-1)?.label}</span>,
  ];
  return (
    <Fold summary={summary}>
      {() =>
        jobs.map((job) => (
          <div key={job.id} class="dock-row">
            <span class="verb">{job.id}</span>
            <span class="subject">{job.label}</span>
            <span class="badge">{[translated(job.status), job.detail].filter(Boolean).join(", ")}</span>
            {job.status === "running" && (
              <IconButton icon="stop" label={t("Stop {0}", job.id)} onClick={() => attempt(stop(job.id))} />
            )}
          </div>
        ))
      }
    </Fold>
  );
}

export function Dock({ session }: { session: ShownSession }) {
  const overview = session.overview.value;
  if (!overview) return null;
  return (
    <div class="dock">
      <Goal {...overview} session={session} />
      {overview.todos.length > 0 && <Todos {...overview} />}
      {overview.jobs.length > 0 && <Jobs {...overview} session={session} />}
      <Subagents session={session} />
    </div>
  );
}
