import type { Attachment, Block } from "../api";
import { t } from "../i18n";
import { call } from "../state/connection";
import { Dialog, dialog } from "../ui/Dialog";
import { useLoaded } from "../ui/hooks";

function Picture({ attachment: { attachmentId, mediaType, name = t("Image") } }: { attachment: Attachment }) {
  const { value, error } = useLoaded(() => call("attachment/read", { attachmentId }), [attachmentId]);
  if (!value) return <span class="picture">{error && name}</span>;
  const image = () => <img src={`data:${mediaType};base64,${value.data}`} alt={name} />;
  return (
    <button
      class="picture"
      onClick={() =>
        (dialog.value = (
          <Dialog title={name} class="wide">
            {image()}
          </Dialog>
        ))
      }
    >
      {image()}
    </button>
  );
}

export const attachmentsIn = (blocks: readonly Block[]): Attachment[] =>
  blocks.flatMap((block) =>
    block.type === "image" ? [block.attachment] : block.type === "tool-result" ? attachmentsIn(block.content) : [],
  );

export function Pictures({ blocks }: { blocks: readonly Block[] }) {
  const attachments = attachmentsIn(blocks);
  if (attachments.length === 0) return null;
  return (
    <div class="pictures">
      {attachments.map((attachment) => (
        <Picture attachment={attachment} />
      ))}
    </div>
  );
}
