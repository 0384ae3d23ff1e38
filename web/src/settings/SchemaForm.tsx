// A form made from a JSON Schema. Each field is saved when it is left; an empty one shows what holds without it.
import { useId } from "preact/hooks";
import { parsed, pretty, recordOf, words } from "../format";
import { t } from "../i18n";
import { useWork } from "../ui/hooks";
import { Fold, Problem, Select, type Option } from "../ui/parts";

export interface Schema {
  type?: string;
  description?: string;
  default?: unknown;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  properties?: Record<string, Schema>;
}

interface Props {
  schema: Schema;
  path: string[];
  /** What the profile sets, and what the person has laid over it. */
  base: unknown;
  own: unknown;
  onSet(path: string[], value?: unknown): Promise<void>;
}

function Field({ schema, path, base, own, onSet }: Props) {
  const id = useId();
  const work = useWork();
  const name = path.join(".");
  const usual = words(base ?? schema.default);
  const set = (text: string) =>
    work.run(() => onSet(path, text === "" ? undefined : schema.type === "string" ? text : parsed(text)));
  const choices = schema.type === "boolean" ? ["true", "false"] : schema.enum;
  const isLine = ["string", "integer", "number"].includes(schema.type ?? "") && !`${usual}${words(own)}`.includes("\n");
  const shared = { key: words(own), "aria-label": name, "aria-describedby": id, placeholder: usual, spellcheck: false };
  const onChange = (event: Event) => set((event.currentTarget as HTMLInputElement).value);
  const unset: Option = ["", usual ? t("{0} (default)", usual) : t("Default")];
  return (
    <div class="field">
      <div>
        <code>{path.at(-1)}</code>
        <p id={id} class="quiet">
          {schema.description}
        </p>
      </div>
      {choices ? (
        <Select
          label={name}
          value={words(own)}
          options={[unset, ...choices.map((choice): Option => [choice, choice])]}
          onChoose={set}
        />
      ) : isLine ? (
        <input
          {...shared}
          inputMode={schema.type === "string" ? "text" : "decimal"}
          defaultValue={words(own)}
          onChange={onChange}
        />
      ) : (
        <textarea
          {...shared}
          class="mono"
          rows={3}
          placeholder={usual || "JSON"}
          defaultValue={pretty(own)}
          onChange={onChange}
        />
      )}
      <Problem text={work.error} />
    </div>
  );
}

export function SchemaForm({ schema, path, base, own, onSet }: Props) {
  const fields = Object.entries(schema.properties ?? {}).map(([key, inner]) => {
    const props = { schema: inner, path: [...path, key], base: recordOf(base)[key], own: recordOf(own)[key], onSet };
    if (!inner.properties) return <Field key={key} {...props} />;
    return (
      <Fold key={key} summary={<code>{key}</code>}>
        {() => <SchemaForm {...props} />}
      </Fold>
    );
  });
  return <div class="stack">{fields}</div>;
}
