import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { effortOptions, ModelSelect, permissionOptions, presetOptions } from "../composer/Pickers";
import { t } from "../i18n";
import { settingsVersion } from "../state/catalog";
import { call } from "../state/connection";
import { askToNotify, canNotify } from "../state/notifications";
import { language, theme } from "../state/preferences";
import { signOut } from "../state/sign-in";
import { attempt } from "../state/toasts";
import { useLoaded } from "../ui/hooks";
import { Problem, Select, type Option } from "../ui/parts";
import { configure, setDefaultModel } from "./changes";

const Line = ({ label, children }: { label: string; children: ComponentChildren }) => (
  <div class="line">
    <span>{label}</span>
    {children}
  </div>
);

const Choice = (props: { label: string; value?: string; options: Option[]; onChoose(value: string): unknown }) => (
  <Line label={props.label}>
    <Select {...props} value={props.value ?? ""} />
  </Line>
);

function Defaults() {
  const { value, error } = useLoaded(() => call("session/preview", {}), [settingsVersion.value]);
  const set = (row: string, key: string) => (chosen: string) => attempt(configure(row, [key], chosen || undefined));
  if (!value) return <Problem text={error} />;
  const { state } = value;
  return (
    <div class="card lines">
      <Line label={t("Model")}>
        <ModelSelect current={state} onChoose={(choice) => attempt(setDefaultModel(choice))} />
      </Line>
      <Choice
        label={t("Effort")}
        value={state.reasoningEffort}
        options={[["", t("The model's own")], ...effortOptions()]}
        onChoose={set("agent-default-model", "reasoningEffort")}
      />
      <Choice
        label={t("Preset")}
        value={state.preset}
        options={presetOptions()}
        onChoose={set("agent-presets", "default")}
      />
      <Choice
        label={t("Permissions")}
        value={state.permissionPreset}
        options={permissionOptions()}
        onChoose={set("permission", "defaultPreset")}
      />
    </div>
  );
}

function Notifications() {
  const [permission, setPermission] = useState(canNotify ? Notification.permission : "denied");
  if (permission !== "default")
    return <span class="quiet">{permission === "granted" ? t("On") : t("Blocked by the browser")}</span>;
  return (
    <button class="button" onClick={() => askToNotify().then(() => setPermission(Notification.permission))}>
      {t("Turn on")}
    </button>
  );
}

export function General() {
  return (
    <>
      <h2>{t("New sessions")}</h2>
      <Defaults />
      <h2>{t("This browser")}</h2>
      <div class="card lines">
        <Choice
          label={t("Theme")}
          value={theme.value}
          options={[
            ["system", t("As the system")],
            ["light", t("Light theme")],
            ["dark", t("Dark theme")],
          ]}
          onChoose={(chosen) => (theme.value = chosen as typeof theme.value)}
        />
        <Choice
          label={t("Language")}
          value={language.value}
          options={[
            ["en", "English"],
            ["zh", "中文"],
          ]}
          onChoose={(chosen) => (language.value = chosen as typeof language.value)}
        />
        <Line label={t("Notify me when the agent needs me")}>
          <Notifications />
        </Line>
        <Line label={t("Forget the secret in this browser")}>
          <button class="button" onClick={signOut}>
            {t("Sign out")}
          </button>
        </Line>
      </div>
    </>
  );
}
