import { useState } from "preact/hooks";
import type { ListedPlugin } from "../api";
import { t, translated } from "../i18n";
import { settingsVersion, shortPath } from "../state/catalog";
import { call } from "../state/connection";
import { attempt } from "../state/toasts";
import { Icon } from "../ui/Icon";
import { Fold, Problem } from "../ui/parts";
import { configure, usePlugins } from "./changes";
import { SchemaForm, type Schema } from "./SchemaForm";

const tones: Record<string, string> = { active: "good", degraded: "warn", failed: "bad" };

function Details({ plugin }: { plugin: ListedPlugin }) {
  const schema = plugin.schema as Schema;
  const hasKeys = Object.keys(schema.properties ?? {}).length > 0;
  async function turn(disabled: boolean) {
    await attempt(call("plugin/switch", { row: plugin.id, disabled }));
    settingsVersion.value++;
  }
  return (
    <div class="stack">
      {plugin.reason && <p class="quiet">{plugin.reason}</p>}
      {plugin.switchable && (
        <label class="choice">
          <input type="checkbox" checked={!plugin.disabled} onChange={(event) => turn(!event.currentTarget.checked)} />
          {t("Enabled, from the next start")}
        </label>
      )}
      {hasKeys && (
        <SchemaForm
          schema={schema}
          path={[]}
          base={plugin.config}
          own={plugin.own}
          onSet={(path, value) => configure(plugin.id, path, value)}
        />
      )}
      <p class="quiet">
        {!hasKeys
          ? t("It has no settings.")
          : t(
              plugin.live
                ? "Changes apply at once, and are kept in {0}."
                : "Changes apply at the next start, and are kept in {0}.",
              shortPath(plugin.file),
            )}
      </p>
    </div>
  );
}

function Branch({ plugins, parent, filter }: { plugins: ListedPlugin[]; parent?: string; filter: string }) {
  const rows = plugins
    .filter((plugin) => plugin.parent === parent)
    .map((plugin) => {
      const isGroup = plugin.name === "";
      if (!isGroup && !`${plugin.id} ${plugin.name} ${plugin.state}`.includes(filter)) return null;
      const summary = [
        <Icon name={isGroup ? "folder" : "other"} />,
        <span class="verb">{plugin.id}</span>,
        <span class="glimpse">{plugin.name !== plugin.id && plugin.name}</span>,
        <span class={`badge ${tones[plugin.state] ?? ""}`}>{translated(plugin.state)}</span>,
      ];
      return (
        <Fold key={plugin.id} summary={summary} isOpen={isGroup}>
          {() =>
            isGroup ? <Branch plugins={plugins} parent={plugin.id} filter={filter} /> : <Details plugin={plugin} />
          }
        </Fold>
      );
    });
  return <>{rows}</>;
}

export function Plugins() {
  const { value, error } = usePlugins();
  const [filter, setFilter] = useState("");
  return (
    <>
      <h2>{t("Plugins")}</h2>
      <input
        type="search"
        aria-label={t("Filter")}
        placeholder={t("Filter")}
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
      />
      <Problem text={error} />
      {value && (
        <div class="card folds">
          <Branch plugins={value} filter={filter.trim().toLowerCase()} />
        </div>
      )}
    </>
  );
}
