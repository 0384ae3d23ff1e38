// Everything that can be reached or done, by its name.
import { useState } from "preact/hooks";
import { openUndo } from "../chat/RewindDialog";
import { baseName } from "../format";
import { t } from "../i18n";
import { settingsParts } from "../settings/Settings";
import { archived, sessions } from "../state/catalog";
import { language, theme } from "../state/preferences";
import { go, goToSession } from "../state/route";
import { shown } from "../state/session";
import { actionsFor } from "../state/session-actions";
import { closeDialog, dialog } from "../ui/Dialog";
import { perform, type Action } from "../ui/Menu";
import { Chooser } from "./Chooser";
import { openFolderDialog } from "./FolderDialog";
import { toggleSidebar } from "./Header";
import { startSession } from "./NewSession";
import { sessionTabs } from "./SessionPage";
import { keyName } from "./shortcuts";
import { useSessionSearch } from "./Sidebar";

function sessionCommands(): Action[] {
  const session = shown.value;
  if (!session) return [];
  return [
    ...sessionTabs().map(
      ([tab, label]): Action => ({
        label,
        icon: "chevron",
        run: () => go({ page: "session", subject: session.id, tab }),
      }),
    ),
    ...actionsFor(session.id, session.overview.value?.title ?? ""),
    { label: t("Undo the rewind"), icon: "rewind", run: () => openUndo(session.id) },
  ];
}

const commands = (): Action[] => [
  { label: t("New session"), icon: "plus", hint: keyName("Shift+O"), run: startSession },
  ...sessionCommands(),
  { label: t("Open a folder"), icon: "folder", run: openFolderDialog },
  { label: t("Show or hide the sidebar"), icon: "menu", hint: keyName("B"), run: toggleSidebar },
  ...settingsParts().map(
    ([subject, name]): Action => ({
      label: `${t("Settings")}: ${name}`,
      icon: "settings",
      run: () => go({ page: "settings", subject }),
    }),
  ),
  { label: t("Light theme"), icon: "settings", run: () => (theme.value = "light") },
  { label: t("Dark theme"), icon: "settings", run: () => (theme.value = "dark") },
  {
    label: language.value === "en" ? "中文" : "English",
    icon: "fetch",
    run: () => (language.value = language.value === "en" ? "zh" : "en"),
  },
];

function Palette() {
  const [text, setText] = useState("");
  const fits = (name: string) => name.toLowerCase().includes(text.trim().toLowerCase());
  const byTitle = sessions.value.filter(
    ({ sessionId, title }) => fits(title) && sessionId !== shown.value?.id && !archived.value.has(sessionId),
  );
  const byContent = useSessionSearch(text).value ?? [];
  const found = new Map(
    [...byTitle.slice(0, text ? 20 : 5), ...byContent].map((session) => [session.sessionId, session]),
  );
  const places = [...found.values()].map(
    ({ sessionId, title, cwd, match }): Action => ({
      label: title || t("New session"),
      icon: "read",
      hint: match ?? baseName(cwd),
      run: () => goToSession(sessionId),
    }),
  );
  const named = commands().filter(({ label }) => fits(label));
  function choose(action: Action) {
    closeDialog();
    perform(action);
  }
  return (
    <Chooser
      title={t("Go to a session, or give a command")}
      text={text}
      actions={text ? [...named, ...places] : [...places, ...named]}
      onType={setText}
      onChoose={choose}
    />
  );
}

export const openPalette = (): void => void (dialog.value = <Palette />);
