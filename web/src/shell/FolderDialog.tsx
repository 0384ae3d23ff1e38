import { useState } from "preact/hooks";
import { t } from "../i18n";
import { screen, shortPath } from "../state/catalog";
import { call } from "../state/connection";
import { go } from "../state/route";
import { closeDialog, dialog } from "../ui/Dialog";
import { useLoaded } from "../ui/hooks";
import { perform, type Action } from "../ui/Menu";
import { Chooser } from "./Chooser";

function FolderDialog() {
  const [text, setText] = useState(() => (screen.value?.cwd ?? "/").replace(/[^/]*$/, ""));
  const found = useLoaded(() => call("folder/complete", { text }), [text]).value?.paths ?? [];
  const folder = text.replace(/^~(?=\/|$)/, () => screen.value?.userHome ?? "~").replace(/(.)\/$/, "$1");
  const open: Action = {
    label: t("Open {0}", shortPath(folder)),
    icon: "check",
    run() {
      closeDialog();
      go({ page: "new", subject: folder });
    },
  };
  const inner = found
    .filter((path) => path !== folder)
    .map((path): Action => ({ label: shortPath(path), icon: "folder", run: () => setText(`${path}/`) }));
  const isWhole = text.endsWith("/") || found.includes(folder) || inner.length === 0;
  return (
    <Chooser
      title={t("Open a folder")}
      text={text}
      actions={isWhole ? [open, ...inner] : inner}
      onType={setText}
      onChoose={perform}
    />
  );
}

export const openFolderDialog = (): void => void (dialog.value = <FolderDialog />);
