// What the session, or one of its turns, did to the workspace, by the tools or by the shell.
import { useMemo, useState } from "preact/hooks";
import type { Reply } from "../api";
import { openRewind, PathList } from "../chat/RewindDialog";
import { t, translated } from "../i18n";
import { call } from "../state/connection";
import type { ShownSession } from "../state/session";
import { Diff, DiffCounts, linesOfPatch } from "../ui/Diff";
import { useLoaded } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Empty, Fold, Problem, Select, useShare, type Option } from "../ui/parts";

function ChangedFile({ file, isOpen }: { file: Reply<"session/diff">["files"][number]; isOpen: boolean }) {
  const lines = useMemo(() => linesOfPatch(file.patch?.split("\n") ?? [], 0), [file.patch]);
  const summary = [
    <Icon name={file.path.endsWith("/") ? "folder" : "read"} />,
    <span class="subject">{file.path}</span>,
    file.action !== "change" && <span class="badge">{translated(file.action)}</span>,
    <DiffCounts lines={lines} />,
  ];
  return (
    <Fold class="file" summary={summary} isOpen={isOpen && lines.length > 0}>
      {() => <Diff lines={lines} />}
    </Fold>
  );
}

export function Changes({ session }: { session: ShownSession }) {
  const sessionId = session.id;
  const [turn, setTurn] = useState<number>();
  const progress = [session.overview.value?.turns, session.isRunning.value];
  const turns = useLoaded(() => call("session/checkpoints", { sessionId }), progress).value?.turns ?? [];
  const { value: diff, error } = useLoaded(() => call("session/diff", { sessionId, turn }), [turn, progress]);
  const [share, more] = useShare(diff?.files.length ?? 0, 100);
  const options = turns.map(
    (each): Option => [String(each.turn), `${t("Turn {0}", each.turn)}: ${each.prompt.slice(0, 60)}`],
  );
  return (
    <div class="page">
      <div class="column wide stack">
        <div class="row scope">
          <Select
            label={t("Turns")}
            value={String(turn ?? "")}
            options={[["", t("The whole session")], ...options]}
            onChoose={(chosen) => setTurn(Number(chosen) || undefined)}
          />
          <p class="quiet">{diff && t("Changed paths: {0}", diff.files.length)}</p>
          <button class="button" disabled={turns.length === 0} onClick={() => openRewind(session, turn ?? 1)}>
            <Icon name="rewind" />
            {t("Rewind")}
          </button>
        </div>
        <Problem text={error} />
        {diff?.warnings.map((warning) => (
          <p class="warning">{warning}</p>
        ))}
        {diff?.files.length === 0 && <Empty>{t("No file has changed.")}</Empty>}
        {diff?.files.slice(0, share).map((file, index) => (
          <ChangedFile key={file.path} file={file} isOpen={index < 12} />
        ))}
        {more}
        <PathList title={t("Not covered")} entries={diff?.notCovered ?? []} />
      </div>
    </div>
  );
}
