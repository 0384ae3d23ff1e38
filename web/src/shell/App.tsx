import { t } from "../i18n";
import { Settings } from "../settings/Settings";
import { link, retryNow } from "../state/connection";
import { go, route } from "../state/route";
import { shown } from "../state/session";
import { dismiss, toasts } from "../state/toasts";
import { dialog } from "../ui/Dialog";
import { IconButton } from "../ui/Icon";
import { sidebarIsOpen, toggleSidebar } from "./Header";
import { NewSession, startSession } from "./NewSession";
import { openPalette } from "./Palette";
import { SessionPage } from "./SessionPage";
import { bindShortcuts } from "./shortcuts";
import { Sidebar } from "./Sidebar";
import { SignIn } from "./SignIn";

function focusRequestOrComposer() {
  const request = document.querySelector<HTMLElement>(".ask:not(:focus-within)");
  (request ?? document.querySelector<HTMLElement>(".composer textarea"))?.focus();
}

bindShortcuts({
  K: openPalette,
  B: toggleSidebar,
  "Shift+O": startSession,
  ",": () => go({ page: "settings" }),
  ".": focusRequestOrComposer,
});

function Toasts() {
  return (
    <div class="toasts" role="status">
      {toasts.value.map((toast) => (
        <div key={toast} class={toast.isError ? "toast bad" : "toast"}>
          <p>{toast.text}</p>
          {toast.action && (
            <button
              class="button small"
              onClick={() => {
                dismiss(toast);
                toast.action?.run();
              }}
            >
              {toast.action.label}
            </button>
          )}
          <IconButton icon="close" label={t("Dismiss")} onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}

function Page() {
  const { page, subject, tab } = route.value;
  if (page === "settings") return <Settings part={subject} />;
  return shown.value ? (
    <SessionPage key={shown.value.id} session={shown.value} tab={tab} />
  ) : (
    <NewSession workspace={subject} />
  );
}

export function App() {
  if (link.value === "connecting") return null;
  if (link.value === "signed-out") return <SignIn />;
  return (
    <div class="app">
      {sidebarIsOpen.value && <Sidebar />}
      <main>
        {link.value === "offline" && (
          <div class="banner" role="alert">
            <span class="spinner" />
            {t("Disconnected from dsh. Reconnecting…")}
            <button class="button small" onClick={retryNow}>
              {t("Try now")}
            </button>
          </div>
        )}
        <Page />
      </main>
      <Toasts />
      {dialog.value}
    </div>
  );
}
