// The first run: there is no model to talk to yet.
import { useState } from "preact/hooks";
import type { Reply } from "../api";
import { t } from "../i18n";
import { setDefaultModel } from "../settings/changes";
import { providers, settingsVersion } from "../state/catalog";
import { call } from "../state/connection";
import { goToSession } from "../state/route";
import { attempt } from "../state/toasts";
import { useLoaded, useWork } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Form, Problem, Select } from "../ui/parts";

type Models = Reply<"model/list">["models"];

const localProviders = ["ollama", "llama.cpp", "vllm"];

function ModelChoice({ models }: { models: Models }) {
  const use = ({ index = "" }) => {
    const model = models[Number(index)];
    if (model) void attempt(setDefaultModel({ provider: model.provider, model: model.id }));
  };
  return (
    <Form class="row" onSubmit={use}>
      <select name="index" aria-label={t("Model")}>
        {models.map(({ provider, id }, index) => (
          <option value={index}>{`${provider}/${id}`}</option>
        ))}
      </select>
      <button class="button">{t("Use this model")}</button>
    </Form>
  );
}

function WithKey({ usual }: { usual: string }) {
  const [provider, setProvider] = useState(usual);
  const [models, setModels] = useState<Models>();
  const work = useWork();
  const hosted = providers.value?.filter(({ id, keyName }) => keyName && !localProviders.includes(id)) ?? [];
  const hasKey = hosted.some(({ id, ready }) => id === provider && ready);

  async function save(secret?: string) {
    if (secret) await call("credential/set", { name: provider, secret });
    const listed = await call("model/list", { providers: [provider] });
    const fault = listed.unavailable[0];
    // Stored, a refused key would pass for a finished setup.
    if (secret && fault?.code === "AUTH") await call("credential/set", { name: provider });
    // A server that lists no models may still serve the default one.
    if (fault && (fault.code === "AUTH" || provider !== usual)) throw new Error(fault.message);
    setModels(listed.models);
    settingsVersion.value++;
  }
  return (
    <section class="card stack">
      <h3>
        <Icon name="key" />
        {t("Paste a key")}
      </h3>
      <p class="quiet">{t("It is stored on the machine that runs dsh, where commands cannot read it.")}</p>
      <Form class="row" onSubmit={({ secret }) => work.run(() => save(secret))}>
        <Select
          label={t("Provider")}
          value={provider}
          options={hosted.map(({ id }) => [id, id])}
          onChoose={setProvider}
        />
        <input
          name="secret"
          type="password"
          aria-label={t("API key")}
          placeholder={hasKey ? t("A key is already set") : t("API key")}
          autocomplete="off"
          required={!hasKey}
        />
        <button class="button primary" disabled={work.isBusy}>
          {t("Continue")}
        </button>
      </Form>
      <Problem text={work.error} />
      {models && <ModelChoice models={models} />}
    </section>
  );
}

function WithLocalServer() {
  const [round, setRound] = useState(0);
  const { value, isLoading } = useLoaded(() => call("model/list", { providers: localProviders }), [round]);
  return (
    <section class="card stack">
      <h3>
        <Icon name="server" />
        {t("Use a local server")}
      </h3>
      {value?.models.length ? (
        <ModelChoice models={value.models} />
      ) : (
        <div class="row">
          <p class="quiet">
            {isLoading
              ? t("Looking for Ollama, llama.cpp and vLLM…")
              : t("No Ollama, llama.cpp or vLLM answers on this machine.")}
          </p>
          <button class="button" disabled={isLoading} onClick={() => setRound(round + 1)}>
            {t("Look again")}
          </button>
        </div>
      )}
    </section>
  );
}

async function playDemo(): Promise<void> {
  goToSession((await call("demo/start", { paceMs: 350 })).sessionId);
}

export function Welcome({ provider }: { provider: string }) {
  return (
    <div class="centred">
      <div class="column stack welcome">
        <h2>{t("Welcome to dsh")}</h2>
        <p class="quiet">
          {t("An agent that works in your files and your shell, inside a sandbox. First it needs a model.")}
        </p>
        <WithKey usual={provider} />
        <WithLocalServer />
        <section class="card stack">
          <h3>
            <Icon name="play" />
            {t("Just look around")}
          </h3>
          <div class="row">
            <p class="quiet">{t("A script plays the model, and the real tools fix a bug in a scratch folder.")}</p>
            <button class="button" onClick={() => attempt(playDemo())}>
              {t("Play the demo")}
            </button>
          </div>
        </section>
      </div>
    </div>
  );
}
