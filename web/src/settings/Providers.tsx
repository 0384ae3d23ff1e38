import type { Reply } from "../api";
import { recordOf, words } from "../format";
import { t } from "../i18n";
import { providers, settingsVersion } from "../state/catalog";
import { call } from "../state/connection";
import { attempt, toast } from "../state/toasts";
import { useWork } from "../ui/hooks";
import { Icon, IconButton } from "../ui/Icon";
import { Fold, Form, Problem } from "../ui/parts";
import { configure, usePlugins } from "./changes";

function Provider({ id, keyName, keySource, keyStored, ready, detail }: Reply<"provider/list">["providers"][number]) {
  const work = useWork();
  async function setKey(secret?: string, form?: HTMLFormElement) {
    const { remarks } = await call("credential/set", { name: id, secret });
    form?.reset();
    remarks.forEach((text) => toast({ text }));
    settingsVersion.value++;
  }
  const summary = [
    <Icon name={ready && !keySource ? "server" : "key"} />,
    <span class="verb">{id}</span>,
    <span class="glimpse" />,
    <span class={keySource ? "badge good" : "badge"}>
      {keySource ? t("Key set") : ready ? t("Needs no key") : t("No key")}
    </span>,
  ];
  return (
    <Fold summary={summary}>
      {() => (
        <div class="stack">
          {(ready || !keyName) && <p class="quiet">{detail}</p>}
          {keyName && (
            <Form class="row" onSubmit={({ secret }, form) => work.run(() => setKey(secret, form))}>
              <input
                name="secret"
                type="password"
                aria-label={keyName}
                placeholder={keyName}
                autocomplete="off"
                required
              />
              <button class="button">{t("Save")}</button>
              {keyStored && (
                <button type="button" class="button" onClick={() => work.run(() => setKey())}>
                  {t("Remove the key")}
                </button>
              )}
            </Form>
          )}
          <Problem text={work.error} />
        </div>
      )}
    </Fold>
  );
}

/** A route that is called "deepseek" must not take over DEEPSEEK_API_KEY. */
function freeKeyName(stem: string): string {
  const name = `${stem}_API_KEY`;
  return providers.value?.some(({ keyName }) => keyName === name) ? freeKeyName(`${stem}_2`) : name;
}

function NewProvider() {
  const work = useWork();
  async function add({ name = "", api, baseURL, secret }: Record<string, string>, form: HTMLFormElement) {
    if (providers.value?.some(({ id }) => id === name)) throw new Error(t("That name is taken."));
    const apiKeyEnv = secret ? freeKeyName(name.toUpperCase().replace(/\W/g, "_")) : undefined;
    await configure("llm-pi-ai", ["providers", name], { api, baseURL, apiKeyEnv });
    if (apiKeyEnv) await call("credential/set", { name: apiKeyEnv, secret });
    form.reset();
    toast({ text: t("Saved.") });
  }
  return (
    <Form class="card stack" onSubmit={(fields, form) => work.run(() => add(fields, form))}>
      <div class="row">
        <input name="name" aria-label={t("Name")} placeholder={t("Name")} pattern="[a-z][a-z0-9.\-]*" required />
        <select name="api" aria-label={t("Protocol")}>
          {["openai-completions", "openai-responses", "anthropic-messages"].map((api) => (
            <option>{api}</option>
          ))}
        </select>
      </div>
      <div class="row">
        <input name="baseURL" type="url" aria-label={t("Base URL")} placeholder={t("Base URL")} required />
        <input name="secret" type="password" aria-label={t("API key")} placeholder={t("API key")} autocomplete="off" />
        <button class="button">{t("Add")}</button>
      </div>
      <Problem text={work.error} />
    </Form>
  );
}

function Prices() {
  const work = useWork();
  const prices = recordOf(recordOf(usePlugins().value?.find(({ id }) => id === "prices")?.own).models);
  const columns = [
    ["input", t("Input")],
    ["cacheRead", t("Cached")],
    ["output", t("Output")],
  ] as const;
  async function add({ model = "", ...figures }: Record<string, string>, form: HTMLFormElement) {
    const given = Object.entries(figures).filter(([, figure]) => figure !== "");
    await configure(
      "prices",
      ["models", model],
      Object.fromEntries(given.map(([key, figure]) => [key, Number(figure)])),
    );
    form.reset();
  }
  return (
    <div class="card stack">
      {Object.entries(prices).map(([model, price]) => (
        <div key={model} class="row">
          <code>{model}</code>
          <p class="quiet">
            {columns.map(([key, name]) => `${name} ${words(recordOf(price)[key]) || "–"}`).join(" · ")}
          </p>
          <IconButton
            icon="trash"
            label={t("Remove {0}", model)}
            onClick={() => attempt(configure("prices", ["models", model]))}
          />
        </div>
      ))}
      <Form class="row" onSubmit={(fields, form) => work.run(() => add(fields, form))}>
        <input name="model" aria-label={t("Model")} placeholder={t("Model")} required />
        {columns.map(([key, name]) => (
          <input
            name={key}
            type="number"
            min="0"
            step="any"
            aria-label={name}
            placeholder={name}
            required={key !== "cacheRead"}
          />
        ))}
        <button class="button">{t("Set the price")}</button>
      </Form>
      <Problem text={work.error} />
    </div>
  );
}

export function Providers() {
  return (
    <>
      <h2>{t("Providers and keys")}</h2>
      <p class="quiet">{t("A key can be replaced or removed here, but never shown.")}</p>
      <div class="card folds">
        {providers.value?.map((provider) => (
          <Provider key={provider.id} {...provider} />
        ))}
      </div>
      <h2>{t("Another provider")}</h2>
      <NewProvider />
      <h2>{t("Prices for a million tokens")}</h2>
      <Prices />
    </>
  );
}
