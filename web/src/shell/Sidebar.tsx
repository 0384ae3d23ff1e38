import { useState } from "preact/hooks";
import type { ListedSession } from "../api";
import { age, baseName } from "../format";
import { t } from "../i18n";
import {
  activity,
  archived,
  hasMoreSessions,
  isAtWork,
  sessionLimit,
  sessions,
  shortPath,
  workspaces,
} from "../state/catalog";
import { call } from "../state/connection";
import { go, hrefOf, route } from "../state/route";
import { actionsFor } from "../state/session-actions";
import { useLoaded, useNow } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Menu } from "../ui/Menu";
import { Empty, Problem } from "../ui/parts";
import { openFolderDialog } from "./FolderDialog";
import { toggleSidebar, uncoverPage } from "./Header";
import { startSession } from "./NewSession";
import { openPalette } from "./Palette";
import { keyName } from "./shortcuts";

const mostSessions = 10_000;

export function useSessionSearch(search: string) {
  const find = async () => (search.trim() ? (await call("session/list", { search, limit: 50 })).sessions : undefined);
  return useLoaded(find, [search, search && sessions.value.map((session) => session.title)], 100);
}

function Status({ session }: { session: ListedSession }) {
  const open = activity.value.get(session.sessionId);
  const mark = (kind: string, label: string) => <span class={kind} role="img" aria-label={label} title={label} />;
  if (open?.waiting) return mark("dot waiting", t("Waiting for you"));
  if (isAtWork(open)) return mark("spinner", t("Running"));
  return session.fault || session.lastEnding === "error" ? (
    mark("dot failed", session.fault ?? t("The turn failed"))
  ) : (
    <span class="dot" />
  );
}

function Row({ session, now }: { session: ListedSession; now: number }) {
  const { sessionId } = session;
  const title = session.title || (session.fault ? sessionId : t("New session"));
  return (
    <li class="session-row">
      <a
        href={hrefOf({ page: "session", subject: sessionId })}
        aria-current={route.value.subject === sessionId && "page"}
        title={title}
        onClick={uncoverPage}
      >
        <Status session={session} />
        <span class="name">{title}</span>
        {session.parentSessionId && <Icon name="fork" />}
        <time>{age(session.updatedAt, now)}</time>
        {session.match && <span class="match">{session.match}</span>}
      </a>
      <Menu label={t("Actions for {0}", title)} actions={() => actionsFor(sessionId, title)} />
    </li>
  );
}

function Workspace({ cwd, listed, now }: { cwd: string; listed: ListedSession[]; now: number }) {
  const [isOpen, setOpen] = useState(true);
  const name = baseName(cwd) || t("Unreadable");
  return (
    <section class="workspace">
      <div>
        <button class="summary" aria-expanded={isOpen} title={shortPath(cwd)} onClick={() => setOpen(!isOpen)}>
          <Icon name="folder" />
          <span class="name">{name}</span>
        </button>
        {cwd && (
          <IconButton
            icon="plus"
            label={t("New session in {0}", name)}
            onClick={() => go({ page: "new", subject: cwd })}
          />
        )}
      </div>
      {isOpen && (
        <ul>
          {listed.map((session) => (
            <Row key={session.sessionId} session={session} now={now} />
          ))}
        </ul>
      )}
    </section>
  );
}

export function Sidebar() {
  const [search, setSearch] = useState("");
  const [showsArchive, setShowsArchive] = useState(false);
  const found = useSessionSearch(search);
  const now = useNow(30_000);
  const listed =
    found.value ?? sessions.value.filter(({ sessionId }) => archived.value.has(sessionId) === showsArchive);
  const isFiltered = found.value !== undefined || showsArchive;
  const folders = new Set([...workspaces.value.slice(0, isFiltered ? 0 : 1), ...listed.map((session) => session.cwd)]);
  return (
    <>
      <div class="scrim" onClick={toggleSidebar} />
      <nav class="sidebar" aria-label={t("Sessions")}>
        <div class="brand">
          <span class="logo">
            <Icon name="execute" />
          </span>
          <strong>dsh</strong>
          <IconButton icon="folder" label={t("Open a folder")} onClick={openFolderDialog} />
          <IconButton icon="plus" label={t("New session")} onClick={startSession} />
        </div>
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label={t("Search sessions")}
            placeholder={t("Search sessions")}
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        </label>
        <div class="list">
          <Problem text={found.error} />
          {[...folders].map((cwd) => (
            <Workspace key={cwd} cwd={cwd} now={now} listed={listed.filter((session) => session.cwd === cwd)} />
          ))}
          {isFiltered && listed.length === 0 && <Empty>{t("Nothing found.")}</Empty>}
          {hasMoreSessions.value && !found.value && sessionLimit.value < mostSessions && (
            <button class="more" onClick={() => (sessionLimit.value = Math.min(sessionLimit.value * 3, mostSessions))}>
              {t("Show earlier")}
            </button>
          )}
        </div>
        <div class="foot">
          <a class="summary" href={hrefOf({ page: "settings" })} onClick={uncoverPage}>
            <Icon name="settings" />
            {t("Settings")}
          </a>
          <button
            class="icon-button"
            aria-label={t("Archived sessions")}
            title={t("Archived sessions")}
            aria-pressed={showsArchive}
            onClick={() => setShowsArchive(!showsArchive)}
          >
            <Icon name="archive" />
          </button>
          <button class="palette-key" title={t("Commands")} onClick={openPalette}>
            <kbd>{keyName("K")}</kbd>
          </button>
        </div>
      </nav>
    </>
  );
}
