// The messages that the model does not have yet.
import type { InputBlock, Message, Params } from "../api";
import { attachmentsIn } from "../chat/Picture";
import { textOf } from "../format";
import { t } from "../i18n";
import { call } from "../state/connection";
import type { ShownSession } from "../state/session";
import { attempt } from "../state/toasts";
import { IconButton } from "../ui/Icon";
import { askForText } from "../ui/prompts";
import { giveBack } from "./drafts";

export function Queue({ session }: { session: ShownSession }) {
  const sessionId = session.id;
  const update = ({ id }: Message, change: Partial<Params<"session/queue/update">>) =>
    attempt(call("session/queue/update", { sessionId, messageId: id, ...change }));

  async function edit(message: Message) {
    const text = await askForText(t("Edit"), t("Message"), textOf(message.content), 5);
    const images = attachmentsIn(message.content).map((attachment): InputBlock => ({ type: "image", attachment }));
    // The model may have been given the message meanwhile.
    if (text && !(await update(message, { contentBlocks: [{ type: "text", text }, ...images] })))
      giveBack(sessionId, { text, images: [] });
  }

  const queue = session.queue.value;
  if (queue.length === 0) return null;
  const firstQueued = queue.findIndex(({ steers }) => !steers);
  return (
    <ul class="dock" aria-label={t("Queue")}>
      {queue.map(({ message, steers }, index) => (
        <li key={message.id} class="dock-row">
          <span class="badge">{steers ? t("Steering") : t("Queued")}</span>
          <span class="glimpse">{textOf(message.content).slice(0, 300) || t("Image")}</span>
          {!steers && (
            <button class="button small" onClick={() => update(message, { target: "next-step" })}>
              {t("Steer")}
            </button>
          )}
          {!steers && index > firstQueued && (
            <IconButton icon="up" label={t("Move to the front")} onClick={() => update(message, { position: 0 })} />
          )}
          <IconButton icon="edit" label={t("Edit")} onClick={() => edit(message)} />
          <IconButton
            icon="trash"
            label={t("Remove")}
            onClick={() => attempt(call("session/queue/remove", { sessionId, messageId: message.id }))}
          />
        </li>
      ))}
    </ul>
  );
}
