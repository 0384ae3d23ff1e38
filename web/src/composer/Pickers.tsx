import type { Choices, Effort } from "../api";
import { t, translated } from "../i18n";
import { models, presets, screen, wantModels } from "../state/catalog";
import { Select, type Option } from "../ui/parts";
import { askForText } from "../ui/prompts";

const efforts: Effort[] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
const named = (names: readonly string[]): Option[] => names.map((name) => [name, translated(name)]);

export const effortOptions = (): Option[] => named(efforts);
export const permissionOptions = (): Option[] => named(screen.value?.permissionPresets ?? []);
export const presetOptions = (): Option[] =>
  presets.value?.presets.map(({ id, name }) => [id, translated(name || id)]) ?? [];

interface ModelProps {
  current: Choices;
  class?: string;
  onReach?(): void;
  onChoose(choice: { provider: string; model: string }): unknown;
}

export function ModelSelect({ current, onChoose, ...props }: ModelProps) {
  const value = current.model ? `${current.provider}/${current.model}` : "";
  const names = models.value.map(({ provider, id }) => `${provider}/${id}`);
  const label = (name: string) => (name.startsWith(`${current.provider}/`) ? name.slice(name.indexOf("/") + 1) : name);
  async function choose(listed: string) {
    const name = listed || (await askForText(t("Another model"), t("Its name, as ROUTE/ID"), value));
    const [, provider = current.provider ?? "", model] = /^(?:([^/]+)\/)?(.+)/.exec(name?.trim() ?? "") ?? [];
    if (model) onChoose({ provider, model });
  }
  function reach() {
    wantModels();
    props.onReach?.();
  }
  const options = [...new Set([value, ...names])].filter(Boolean).map((name): Option => [name, label(name)]);
  return (
    <Select
      class={props.class}
      label={t("Model")}
      value={value}
      options={value ? [...options, ["", `${t("Another model")}…`]] : options}
      onReach={reach}
      onChoose={choose}
    />
  );
}

interface Props {
  current: Choices & { preset?: string; permissionMode?: string };
  onReach?(): void;
  onChoose(choices: Choices): unknown;
  /** Only a session that has not begun can have another. */
  onPreset?(id: string): void;
}

export function Pickers({ current, onReach, onChoose, onPreset }: Props) {
  const isUnconfined = (current.permissionMode ?? current.permissionPreset) === "danger-full-access";
  const permission = current.permissionPreset === "custom" ? current.permissionMode : current.permissionPreset;
  return (
    <div class="pickers">
      {onPreset && (
        <Select label={t("Preset")} value={current.preset ?? ""} options={presetOptions()} onChoose={onPreset} />
      )}
      <ModelSelect current={current} onReach={onReach} onChoose={onChoose} />
      <Select
        label={t("Effort")}
        value={current.reasoningEffort ?? ""}
        options={effortOptions()}
        onReach={onReach}
        onChoose={(effort) => onChoose({ reasoningEffort: effort as Effort })}
      />
      <Select
        class={isUnconfined ? "dangerous" : ""}
        label={t("Permissions")}
        value={permission ?? ""}
        options={permissionOptions()}
        onReach={onReach}
        onChoose={(permissionPreset) => onChoose({ permissionPreset })}
      />
      <button
        class="toggle"
        aria-pressed={current.plan ?? false}
        title={t("Nothing is written until you approve a plan")}
        onClick={() => onChoose({ plan: !current.plan })}
      >
        {t("Plan")}
      </button>
    </div>
  );
}
