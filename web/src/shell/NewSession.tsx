// A session is made only when its first message is sent.
import { useRef, useState } from "preact/hooks";
import type { Choices, InputBlock } from "../api";
import { Composer } from "../composer/Composer";
import { giveBack, takeDraft } from "../composer/drafts";
import { Pickers } from "../composer/Pickers";
import { t } from "../i18n";
import { providers, screen, settingsVersion, shortPath, workspaces } from "../state/catalog";
import { call } from "../state/connection";
import { go, goToSession } from "../state/route";
import { shown } from "../state/session";
import { useLoaded } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Problem, Select, type Option } from "../ui/parts";
import { openFolderDialog } from "./FolderDialog";
import { Header } from "./Header";
import { Welcome } from "./Welcome";

export const startSession = (): void => go({ page: "new", subject: shown.value?.cwd.value });

export function NewSession({ workspace }: { workspace?: string }) {
  const cwd = workspace ?? screen.value?.cwd ?? "";
  const [preset, setPreset] = useState<string>();
  const [choices, setChoices] = useState<Choices>({});
  const preview = useLoaded(
    () => call("session/preview", { cwd: workspace, preset }),
    [workspace, preset, settingsVersion.value],
  );
  const usual = preview.value?.state;
  const current = { ...usual, ...choices, ...(choices.permissionPreset && { permissionMode: undefined }) };

  const begun = useRef<Promise<string>>();

  async function begin(contentBlocks: InputBlock[]): Promise<string> {
    const { sessionId } = await call("session/create", { cwd, preset, ...choices });
    const sent = call("session/query", { sessionId, contentBlocks });
    await sent.catch(async (error) => {
      await call("session/delete", { sessionId });
      throw error;
    });
    giveBack(sessionId, takeDraft("new"));
    goToSession(sessionId);
    return sessionId;
  }

  /** A session may be slow to start. What is typed or sent meanwhile belongs to it. */
  async function send(contentBlocks: InputBlock[]) {
    if (begun.current) return void (await call("session/query", { sessionId: await begun.current, contentBlocks }));
    await (begun.current = begin(contentBlocks)).finally(() => (begun.current = undefined));
  }

  const header = <Header title={t("New session")} />;
  if (!providers.value || (!usual && !preview.error)) return header;
  const unready = providers.value.find(({ id, ready }) => id === usual?.provider && !ready);
  if (unready) return <>{[header, <Welcome provider={unready.id} />]}</>;
  const folders = [...new Set([cwd, ...workspaces.value])].map((path): Option => [path, shortPath(path)]);
  return (
    <>
      {header}
      <div class="centred">
        <div class="column start">
          <h2>{t("What shall we work on?")}</h2>
          <div class="pickers place">
            <Icon name="folder" />
            <Select
              label={t("Workspace")}
              value={cwd}
              options={[...folders, ["", t("Another folder…")]]}
              onChoose={(path) => (path ? go({ page: "new", subject: path }) : openFolderDialog())}
            />
          </div>
          <Composer draftKey="new" cwd={cwd} commands={async () => preview.value?.commands ?? []} onSend={send}>
            <Pickers current={current} onPreset={setPreset} onChoose={(more) => setChoices({ ...choices, ...more })} />
          </Composer>
          <Problem text={preview.error} />
        </div>
      </div>
    </>
  );
}
