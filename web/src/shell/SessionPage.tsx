import { Chat } from "../chat/Chat";
import { baseName } from "../format";
import { t, translated } from "../i18n";
import { activity, screen, sessions, shortPath } from "../state/catalog";
import { go, hrefOf } from "../state/route";
import type { ShownSession } from "../state/session";
import { actionsFor, fork } from "../state/session-actions";
import { attempt } from "../state/toasts";
import { Trajectory } from "../trajectory/Trajectory";
import { Icon } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Tabs, type Option } from "../ui/parts";
import { Changes } from "../views/Changes";
import { PluginPanel } from "../views/PluginPanel";
import { Statistics } from "../views/Statistics";
import { Header } from "./Header";

const panelTab = (title: string) => `panel ${title}`;

export const sessionTabs = (): Option[] => [
  ["chat", t("Chat")],
  ["changes", t("Changes")],
  ["trajectory", t("Trajectory")],
  ["statistics", t("Statistics")],
  ...(screen.value?.panels ?? []).map(({ title }): Option => [panelTab(title), title]),
];

function View({ session, tab }: { session: ShownSession; tab: string }) {
  if (tab === "changes") return <Changes session={session} />;
  if (tab === "trajectory") return <Trajectory session={session} />;
  if (tab === "statistics") return <Statistics session={session} />;
  const panel = screen.value?.panels?.find(({ title }) => panelTab(title) === tab);
  return panel ? <PluginPanel key={tab} session={session} panel={panel} /> : <Chat session={session} />;
}

export function SessionPage({ session, tab = "chat" }: { session: ShownSession; tab?: string }) {
  const overview = session.overview.value;
  const title =
    (sessions.value.find(({ sessionId }) => sessionId === session.id) ?? overview)?.title || t("New session");
  const fault = session.fault.value;
  const show = (other: string) => go({ page: "session", subject: session.id, tab: other });
  const detail = overview && (
    <span title={shortPath(overview.cwd)}>
      {baseName(overview.cwd)}
      {overview.preset !== "standard" && ` · ${translated(overview.preset)}`}
    </span>
  );
  const back = !!overview?.delegationDepth && (
    <a
      class="icon-button"
      href={hrefOf({ page: "session", subject: overview.parentSessionId })}
      aria-label={t("Back to the parent")}
      title={t("Back to the parent")}
    >
      <Icon name="back" />
    </a>
  );
  return (
    <>
      <Header title={title} detail={detail} back={back}>
        <Tabs label={t("Views")} tabs={sessionTabs()} current={tab} onChoose={show} />
        <Menu label={t("Session actions")} actions={() => actionsFor(session.id, title)} />
      </Header>
      {fault && (
        <div class="banner" role="alert">
          {fault.code === "SESSION_NOT_FOUND" ? t("This session has been deleted, or never existed.") : fault.message}
          <button class="button small" onClick={() => session.reload()}>
            {t("Try again")}
          </button>
          {fault.code === "SESSION_LOCKED" && (
            <button class="button small" onClick={() => attempt(fork(session.id))}>
              {t("Fork")}
            </button>
          )}
        </div>
      )}
      {tab !== "chat" && activity.value.get(session.id)?.waiting && (
        <div class="banner" role="status">
          {t("The agent needs you")}
          <button class="button small" onClick={() => show("chat")}>
            {t("Go to the request")}
          </button>
        </div>
      )}
      <View session={session} tab={tab} />
    </>
  );
}
