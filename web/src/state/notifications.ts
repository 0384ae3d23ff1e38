// Calls for the person when an agent needs an answer, or has finished while they looked elsewhere.
import { effect, untracked } from "@preact/signals";
import { t } from "../i18n";
import { activity, isAtWork, sessions, type Activity } from "./catalog";
import { goToSession, route } from "./route";
import { toast } from "./toasts";

export const canNotify = "Notification" in window;

/** Browsers allow this only in answer to a click or a key. */
export async function askToNotify(): Promise<void> {
  if (canNotify && Notification.permission === "default") await Notification.requestPermission();
}

const titleOf = (id?: string) => sessions.value.find((session) => session.sessionId === id)?.title;

function announce(id: string, news: string): void {
  const body = titleOf(id) || t("New session");
  if (route.value.subject !== id)
    toast({ text: `${news}: ${body}`, action: { label: t("Open"), run: () => goToSession(id) } });
  if (document.hasFocus() || !canNotify || Notification.permission !== "granted") return;
  try {
    new Notification(news, { body, tag: id }).onclick = () => {
      focus();
      goToSession(id);
    };
  } catch {
    // Android allows them only to a service worker. The tab's title still tells.
  }
}

let before = new Map<string, Activity>();
effect(() => {
  const now = activity.value;
  untracked(() => {
    for (const [id, open] of now) {
      if (open.waiting && !before.get(id)?.waiting) announce(id, t("The agent needs you"));
      if (!isAtWork(open) && isAtWork(before.get(id)) && !id.startsWith("subagent-"))
        announce(id, t("The agent has finished"));
    }
  });
  before = now;
});

effect(() => {
  const isWanted = [...activity.value.values()].some((open) => open.waiting);
  document.title = `${isWanted ? "● " : ""}${[titleOf(route.value.subject), "dsh"].filter(Boolean).join(" · ")}`;
});
