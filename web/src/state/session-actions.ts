// What can be done to any session, from a menu or the palette.
import { t } from "../i18n";
import { askForText, confirm } from "../ui/prompts";
import type { Action } from "../ui/Menu";
import { activity, archived } from "./catalog";
import { call } from "./connection";
import { go, goToSession, route } from "./route";

async function download(sessionId: string): Promise<void> {
  const pieces: string[] = [];
  for (let fromSeq: number | undefined = 0; fromSeq !== undefined; ) {
    const piece: { text: string; nextSeq?: number } = await call("session/export", { sessionId, fromSeq });
    pieces.push(piece.text);
    fromSeq = piece.nextSeq;
  }
  const href = URL.createObjectURL(new Blob(pieces, { type: "application/jsonl" }));
  Object.assign(document.createElement("a"), { href, download: `${sessionId}.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function rename(sessionId: string, before: string): Promise<void> {
  const title = await askForText(t("Rename"), t("Title"), before);
  if (title) await call("session/rename", { sessionId, title });
}

async function remove(sessionId: string, title: string): Promise<void> {
  if (!(await confirm(t("Delete"), t("Delete “{0}” for good? The workspace's files stay.", title)))) return;
  if (route.value.subject === sessionId) go({ page: "new" });
  await call("session/delete", { sessionId });
}

export async function fork(sessionId: string, turns?: number): Promise<void> {
  goToSession((await call("session/fork", { sessionId, turns })).sessionId);
}

export function actionsFor(sessionId: string, title: string): Action[] {
  const isArchived = archived.value.has(sessionId);
  const close: Action = {
    label: t("Close and unlock"),
    icon: "close",
    run: () => call("session/close", { sessionId }),
  };
  return [
    { label: t("Rename"), icon: "edit", run: () => rename(sessionId, title) },
    { label: t("Fork"), icon: "fork", run: () => fork(sessionId) },
    { label: t("Export"), icon: "download", run: () => download(sessionId) },
    {
      label: isArchived ? t("Unarchive") : t("Archive"),
      icon: "archive",
      run: () => call("session/archive", { sessionId, archived: !isArchived }),
    },
    ...(activity.value.has(sessionId) ? [close] : []),
    { label: t("Delete"), icon: "trash", isDangerous: true, run: () => remove(sessionId, title) },
  ];
}
