// Dialogs that end in one value.
import type { ComponentChildren } from "preact";
import { t } from "../i18n";
import { closeDialog, Dialog, dialog } from "./Dialog";
import { Form } from "./parts";

export const DialogButtons = (props: { label: string; disabled?: boolean; isDangerous?: boolean }) => (
  <div class="buttons end">
    <button type="button" class="button" onClick={closeDialog}>
      {t("Cancel")}
    </button>
    <button class={`button ${props.isDangerous ? "danger" : "primary"}`} disabled={props.disabled}>
      {props.label}
    </button>
  </div>
);

/** The fields of the form, or nothing if it was left. */
function ask(title: string, content: ComponentChildren): Promise<Record<string, string> | undefined> {
  return new Promise((resolve) => {
    const submit = (fields: Record<string, string>) => {
      resolve(fields);
      closeDialog();
    };
    dialog.value = (
      <Dialog key={title} title={title} onClose={() => resolve(undefined)}>
        <Form class="stack" onSubmit={submit}>
          {content}
        </Form>
      </Dialog>
    );
  });
}

export async function confirm(title: string, question: string): Promise<boolean> {
  return (await ask(title, [<p>{question}</p>, <DialogButtons label={title} isDangerous />])) !== undefined;
}

export async function askForText(title: string, label: string, before: string, rows = 1): Promise<string | undefined> {
  const shared = { name: "text", "aria-label": label, placeholder: label, defaultValue: before, required: true };
  const field = rows > 1 ? <textarea {...shared} rows={rows} /> : <input {...shared} autocomplete="off" />;
  return (await ask(title, [field, <DialogButtons label={t("Save")} />]))?.text;
}
