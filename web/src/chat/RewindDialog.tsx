// Every rewind is previewed, and then does just what the preview said or nothing.
import { useState } from "preact/hooks";
import type { InputBlock, Message, Params, Reply } from "../api";
import { saveDraft } from "../composer/drafts";
import { textOf } from "../format";
import { t, translated } from "../i18n";
import { call, codeOf } from "../state/connection";
import { goToSession } from "../state/route";
import type { ShownSession } from "../state/session";
import { toast } from "../state/toasts";
import { closeDialog, Dialog, dialog } from "../ui/Dialog";
import { useLoaded, useWork } from "../ui/hooks";
import { Form, Problem, useShare } from "../ui/parts";
import { DialogButtons } from "../ui/prompts";
import { attachmentsIn } from "./Picture";

type Request = Params<"session/rewind/preview">;
type Report = Reply<"session/rewind">;

export function PathList({
  title,
  entries,
}: {
  title: string;
  entries: { path: string; action?: string; reason?: string }[];
}) {
  const [share, more] = useShare(entries.length, 20);
  if (entries.length === 0) return null;
  return (
    <section class="paths">
      <h3>{title}</h3>
      <ul>
        {entries.slice(0, share).map(({ path, action, reason }) => (
          <li>
            <code>{path}</code> <span class="quiet">{action ? translated(action) : reason}</span>
          </li>
        ))}
      </ul>
      {more}
    </section>
  );
}

function Preview({ report }: { report: Report }) {
  return (
    <div class="stack preview" tabIndex={0}>
      {report.files.length === 0 && <p class="quiet">{t("No file will change.")}</p>}
      <PathList title={t("The rewind will")} entries={report.files} />
      <PathList title={t("Changed since, and kept")} entries={report.conflicts} />
      <PathList title={t("Not covered")} entries={report.notCovered} />
      {report.warnings.map((warning) => (
        <p class="warning">{warning}</p>
      ))}
    </div>
  );
}

async function resend(sessionId: string, text: string, said: Message[]): Promise<void> {
  const images = said.flatMap((message) => attachmentsIn(message.content));
  const contentBlocks: InputBlock[] = [
    { type: "text", text },
    ...images.map((attachment) => ({ type: "image" as const, attachment })),
  ];
  saveDraft(sessionId, { text }); // It is not lost if the sending fails.
  await call("session/prompt", { sessionId, contentBlocks });
  saveDraft(sessionId, { text: "" });
}

function RewindDialog({ asked, said }: { asked: Request; said?: Message[] }) {
  const [restore, setRestore] = useState<NonNullable<Request["restore"]>>("both");
  const [round, setRound] = useState(0);
  const request = asked.undo ? asked : { ...asked, restore };
  const preview = useLoaded(() => call("session/rewind/preview", request), [request, round]);
  const work = useWork();

  async function apply(text?: string) {
    const report = await call("session/rewind", { ...request, previewId: preview.value?.previewId }).catch((error) => {
      if (codeOf(error) === "PREVIEW_STALE") setRound(round + 1);
      throw error;
    });
    const { sessionId, failed } = report;
    if (failed.length > 0)
      toast({ text: failed.map(({ path, reason }) => `${path}: ${reason}`).join("\n"), isError: true });
    if (text) await resend(sessionId, text, said ?? []).finally(() => goToSession(sessionId));
    else if (!asked.undo) toast({ text: t("Rewound."), action: { label: t("Undo"), run: () => openUndo(sessionId) } });
    goToSession(sessionId);
    closeDialog();
  }

  const title = asked.undo
    ? t("Undo the rewind")
    : said
      ? t("Edit and resend")
      : t("Rewind to before turn {0}", asked.turn ?? "");
  const scopes = [
    ["both", t("Files and conversation")],
    ["conversation", t("Conversation only")],
    ["files", t("Files only")],
  ] as const;
  return (
    <Dialog title={title}>
      <Form class="stack" onSubmit={({ text }) => work.run(() => apply(text))}>
        {said && (
          <textarea
            name="text"
            aria-label={t("Message")}
            rows={5}
            required
            defaultValue={said.map((message) => textOf(message.content)).join("\n\n")}
          />
        )}
        {!said && preview.value?.prompt && <blockquote>{preview.value.prompt}</blockquote>}
        <div class="buttons">
          {scopes.slice(0, asked.undo ? 0 : said ? 2 : 3).map(([scope, label]) => (
            <label class="choice">
              <input type="radio" name="restore" checked={scope === restore} onChange={() => setRestore(scope)} />
              {label}
            </label>
          ))}
        </div>
        {preview.value && <Preview report={preview.value} />}
        {preview.value?.conversation && !asked.undo && (
          <p class="quiet">{t("The conversation goes on in a copy. This session stays as it is.")}</p>
        )}
        <Problem text={preview.error ?? work.error} />
        <DialogButtons
          label={asked.undo ? t("Undo") : said ? t("Resend") : t("Rewind")}
          disabled={!preview.value || preview.isLoading || work.isBusy}
        />
      </Form>
    </Dialog>
  );
}

/** With `said`, those messages can be edited, and are sent again afterwards. */
export function openRewind(session: ShownSession, turn: number, said?: Message[]): void {
  dialog.value = <RewindDialog key="rewind" asked={{ sessionId: session.id, turn }} said={said} />;
}

export function openUndo(sessionId: string): void {
  dialog.value = <RewindDialog key="undo" asked={{ sessionId, undo: true }} />;
}
