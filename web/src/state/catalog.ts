// What the server offers, and which sessions it has.
import { computed, effect, signal } from "@preact/signals";
import type { ListedSession, Notifications, Reply } from "../api";
import { call, epoch, listen } from "./connection";
import { refresher } from "./refresher";

export type Activity = Notifications["activity"]["params"]["sessions"][number];

export const screen = signal<Reply<"screen/describe">>();
export const presets = signal<Reply<"preset/list">>();
export const providers = signal<Reply<"provider/list">["providers"]>();
export const models = signal<Reply<"model/list">["models"]>([]);
/** Grows whenever the settings may have changed. */
export const settingsVersion = signal(0);

export const sessions = signal<ListedSession[]>([]);
export const sessionLimit = signal(100);
export const hasMoreSessions = signal(false);
export const archived = signal(new Set<string>());
export const activity = signal(new Map<string, Activity>());

export const cards = computed(() => new Map(screen.value?.cards?.map((card) => [card.tool, card])));
export const workspaces = computed(() => [
  ...new Set([screen.value?.cwd ?? "", ...sessions.value.map((session) => session.cwd)].filter(Boolean)),
]);

/** An agent that waits for its subagents has not finished. */
export const isAtWork = (open?: Activity): boolean => open?.status === "running" || !!open?.subagents;

export function shortPath(path: string): string {
  const home = screen.value?.userHome;
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

const refreshSessions = refresher(async () => {
  const [list, marks] = await Promise.all([
    call("session/list", { limit: sessionLimit.value }),
    call("archive/list", {}),
  ]);
  sessions.value = list.sessions;
  hasMoreSessions.value = list.hasMore;
  archived.value = new Set(marks.sessionIds);
}, 250);

const refreshOffers = refresher(async () => {
  [screen.value, presets.value, { providers: providers.value }] = await Promise.all([
    call("screen/describe", {}),
    call("preset/list", {}),
    call("provider/list", {}),
  ]);
}, 0);

const refreshModels = refresher(async () => void (models.value = (await call("model/list", {})).models), 0);
let modelsAreOf = "";

/** Listing asks every provider, so it waits until somebody reaches for a picker. */
export function wantModels(): void {
  const version = `${epoch.peek()} ${settingsVersion.peek()}`;
  if (modelsAreOf !== version) refreshModels();
  modelsAreOf = version;
}

listen("activity", (now) => {
  activity.value = new Map(now.sessions.map((open) => [open.sessionId, open]));
  refreshSessions();
});
// A server that has been restarted has nothing open.
epoch.subscribe(() => (activity.value = new Map()));
// Other tabs and processes write settings and sessions too, and say nothing.
addEventListener("focus", () => {
  settingsVersion.value++;
  refreshSessions();
});
sessionLimit.subscribe(refreshSessions);
effect(() => {
  if (epoch.value + settingsVersion.value > 0) refreshOffers();
});
