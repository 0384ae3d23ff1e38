// Calls for the person when an agent needs an answer, or has finished while they looked elsewhere.
import { effect, untracked } from "@preact/signals";
import { t } from "../i18n";
import { activity, isAtWork, sessions, type Activity } from "./catalog";
import { call } from "./connection";
import { goToSession, route } from "./route";
import { attempt, toast } from "./toasts";

export const canNotify = "Notification" in window;

/** Browsers allow this only in answer to a click or a key. */
export async function askToNotify(): Promise<void> {
  if (canNotify && Notification.permission === "default") await Notification.requestPermission();
}

const titleOf = (id?: string) => sessions.value.find((session) => session.sessionId === id)?.title;

async function announce(id: string, news: string): Promise<void> {
  // The list of sessions comes after the news.
  const body = titleOf(id) || (await call("session/overview", { sessionId: id })).title || t("New session");
  if (route.value.subject !== id)
    toast({ text: `${news}: ${body}`, sessionId: id, action: { label: t("Open"), run: () => goToSession(id) } });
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
      if (open.waiting && !before.get(id)?.waiting) void attempt(announce(id, t("The agent needs you")));
      if (!isAtWork(open) && isAtWork(before.get(id)) && !id.startsWith("subagent-"))
        void attempt(announce(id, t("The agent has finished")));
    }
  });
  before = now;
});

effect(() => {
  const isWanted = [...activity.value.values()].some((open) => open.waiting);
  document.title = `${isWanted ? "● " : ""}${[titleOf(route.value.subject), "dsh"].filter(Boolean).join(" · ")}`;
});
