import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Command, InputBlock } from "../api";
import { t } from "../i18n";
import { keyName } from "../shell/shortcuts";
import { link } from "../state/connection";
import { askToNotify } from "../state/notifications";
import { attempt } from "../state/toasts";
import { arrowTarget } from "../ui/hooks";
import { IconButton } from "../ui/Icon";
import { Suggestions } from "../ui/Suggestions";
import { useCompletions, type Completion } from "./completion";
import { draftOf, giveBack, saveDraft, takeDraft, type Draft } from "./drafts";

interface Props {
  draftKey: string;
  cwd: string;
  isRunning?: boolean;
  commands(): Promise<Command[]>;
  onType?(): void;
  onSend(blocks: InputBlock[], steers: boolean): Promise<void>;
  onStop?(): void;
  children: ComponentChildren;
}

const mostImageBytes = 20 << 20;
const isTouch = matchMedia("(pointer: coarse)").matches;

/** Not on a phone, whose keyboard would cover the page. */
export function focusComposer(): void {
  if (!isTouch) document.querySelector<HTMLElement>(".composer textarea")?.focus();
}

function readImage(file: File): Promise<Draft["images"][number]> {
  return new Promise((resolve, reject) => {
    if (!/^image\/(png|jpeg|webp|gif)$/.test(file.type) || file.size > mostImageBytes)
      throw new Error(t("{0} is not a PNG, JPEG, WebP or GIF of up to 20 MiB. Name other files with @.", file.name));
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, url: reader.result as string });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function Composer(props: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const draft = draftOf(props.draftKey);
  const { text, images } = draft.value;
  // Where the person last typed. At 0, nothing is completed.
  const [caret, setCaret] = useState(0);
  const [highlighted, setHighlighted] = useState(0);
  const completions = useCompletions(text.slice(0, caret), props.cwd, props.commands);
  const chosen = Math.min(highlighted, completions.length - 1);
  const hasContent = text.trim() !== "" || images.length > 0;

  function write(next: string, at: number) {
    setCaret(at);
    setHighlighted(0);
    saveDraft(props.draftKey, { text: next });
  }

  useLayoutEffect(focusComposer, []);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.style.height = "auto";
    field.current.style.height = `${field.current.scrollHeight}px`;
  }, [text]);

  function complete({ start, text: word, isStale }: Completion) {
    if (isStale) return;
    field.current?.setRangeText(`${word} `, start, caret, "end");
    write(field.current?.value ?? "", start + word.length + 1);
  }

  function attach(files: FileList | null | undefined, event?: Event) {
    if (files?.length) event?.preventDefault();
    const add = (image: Draft["images"][number]) =>
      saveDraft(props.draftKey, { images: [...draft.peek().images, image] });
    for (const file of files ?? []) void attempt(readImage(file).then(add));
  }

  /** The field is free at once, and gets its content back if the sending fails. */
  async function send(steers: boolean) {
    if (!hasContent || link.value !== "online") return;
    const blocks: InputBlock[] = text.trim() ? [{ type: "text", text: text.trimEnd() }] : [];
    for (const { name, url } of images) blocks.push({ type: "image", name, data: url.slice(url.indexOf(",") + 1) });
    const taken = takeDraft(props.draftKey);
    setCaret(0);
    void askToNotify();
    if (!(await attempt(props.onSend(blocks, steers)))) giveBack(props.draftKey, taken);
  }

  function onKeyDown(event: KeyboardEvent) {
    // Safari has ended the composition by the time of its last key, which it marks with 229.
    if (event.isComposing || event.keyCode === 229) return;
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) return setCaret(0);
    const completion = completions[chosen];
    const isEnter = event.key === "Enter" && !event.shiftKey;
    const target = arrowTarget(event, chosen, completions.length);
    if (target !== undefined) return setHighlighted(target);
    if (completion && (event.key === "Tab" || (isEnter && completion.text !== text))) complete(completion);
    else if (event.key === "Escape" && completion) setCaret(0);
    else if (event.key === "Escape" && props.isRunning) props.onStop?.();
    else if (isEnter && !isTouch) void send(event.ctrlKey || event.metaKey);
    else return;
    event.preventDefault();
  }

  const placeholder = props.isRunning
    ? t("Enter queues, {0} steers, Esc stops", keyName("Enter"))
    : t("Describe a task. @ names a file, / gives a command");
  return (
    <div
      class="composer"
      onDragOver={(event) => event.preventDefault()}
      onDrop={(event) => attach(event.dataTransfer?.files, event)}
    >
      {completions.length > 0 && (
        <Suggestions
          id="completions"
          label={t("Completions")}
          chosen={chosen}
          entries={completions}
          onChoose={complete}
        >
          {({ text: word, detail }) => [<code>{word}</code>, <span class="glimpse">{detail}</span>]}
        </Suggestions>
      )}
      <div class="pictures">
        {images.map((image) => (
          <span class="picture">
            <img src={image.url} alt={image.name} />
            <IconButton
              icon="close"
              label={t("Remove {0}", image.name)}
              onClick={() => saveDraft(props.draftKey, { images: images.filter((other) => other !== image) })}
            />
          </span>
        ))}
      </div>
      <textarea
        ref={field}
        rows={1}
        value={text}
        aria-label={t("Message")}
        aria-autocomplete="list"
        aria-activedescendant={chosen < 0 ? undefined : `completions-${chosen}`}
        placeholder={isTouch ? t("Message") : placeholder}
        onKeyDown={onKeyDown}
        onPaste={(event) =>
          event.clipboardData?.types.includes("text/plain") || attach(event.clipboardData?.files, event)
        }
        onClick={() => setCaret(0)}
        onInput={({ currentTarget }) => {
          write(currentTarget.value, currentTarget.selectionStart);
          props.onType?.();
        }}
      />
      <div class="controls">
        <input
          ref={chooser}
          type="file"
          hidden
          multiple
          accept="image/png,image/jpeg,image/webp,image/gif"
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        <IconButton icon="image" label={t("Attach an image")} onClick={() => chooser.current?.click()} />
        {props.children}
        {props.isRunning && hasContent && (
          <button class="button small" onClick={() => send(true)}>
            {t("Steer")}
          </button>
        )}
        {props.isRunning && <IconButton class="round" icon="stop" label={t("Stop")} onClick={() => props.onStop?.()} />}
        {(!props.isRunning || hasContent) && (
          <IconButton
            class="round primary"
            icon="up"
            label={props.isRunning ? t("Queue") : t("Send")}
            disabled={!hasContent || link.value !== "online"}
            onClick={() => send(false)}
          />
        )}
      </div>
    </div>
  );
}
