import { t, translated } from "../i18n";
import { presets, settingsVersion } from "../state/catalog";
import { call } from "../state/connection";
import { attempt, toast } from "../state/toasts";
import { useLoaded, useWork } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Fold, Form, Problem } from "../ui/parts";
import { configure } from "./changes";

function Editor({ id }: { id: string }) {
  const { value: source, error } = useLoaded(() => call("preset/read", { preset: id }), [id]);
  const work = useWork();
  async function save({ preset = id, rows = "" }) {
    if (preset !== id && presets.value?.presets.some((other) => other.id === preset))
      throw new Error(t("That name is taken."));
    await call("preset/save", { preset, rows });
    settingsVersion.value++;
    toast({
      text: preset === id ? t("Saved. If it has been used, it changes when dsh web is next started.") : t("Saved."),
    });
  }
  if (!source) return <Problem text={error} />;
  return (
    <Form class="stack" onSubmit={(fields) => work.run(() => save(fields))}>
      <textarea
        name="rows"
        class="mono"
        rows={10}
        aria-label={t("Rows")}
        spellcheck={false}
        defaultValue={source.rows}
      />
      <div class="row">
        <input
          name="preset"
          aria-label={t("Save as")}
          placeholder={t("Save as")}
          defaultValue={source.editable ? id : ""}
          required
        />
        <button class="button">{t("Save")}</button>
        <button
          type="button"
          class="button"
          disabled={presets.value?.default === id}
          onClick={() => attempt(configure("agent-presets", ["default"], id))}
        >
          {t("Make it the default")}
        </button>
      </div>
      <Problem text={work.error} />
    </Form>
  );
}

export function Presets() {
  return (
    <>
      <h2>{t("Presets")}</h2>
      <p class="quiet">
        {t(
          "A preset is the tools, context and prompt that a session gets. To make your own, change one and save it under a new name.",
        )}
      </p>
      <div class="card folds">
        {presets.value?.presets.map(({ id, name, description }) => {
          const summary = [
            <Icon name="other" />,
            <span class="verb">{translated(name || id)}</span>,
            <span class="glimpse">{translated(description ?? "")}</span>,
            presets.value?.default === id && <span class="badge good">{t("Default")}</span>,
          ];
          return (
            <Fold key={id} summary={summary}>
              {() => <Editor id={id} />}
            </Fold>
          );
        })}
      </div>
    </>
  );
}
