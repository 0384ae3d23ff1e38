import type { ListedPlugin } from "../api";
import { settingsVersion } from "../state/catalog";
import { call } from "../state/connection";
import { useLoaded, type Loaded } from "../ui/hooks";

/** Without a value, the key goes back to its default. */
export async function configure(row: string, path: string[], value?: unknown): Promise<void> {
  await call("plugin/configure", { row, path, value });
  settingsVersion.value++;
}

export async function setDefaultModel({ provider, model }: { provider: string; model: string }): Promise<void> {
  await call("plugin/configure", { row: "agent-default-model", path: ["provider"], value: provider });
  await configure("agent-default-model", ["model"], model);
}

export const usePlugins = (): Loaded<ListedPlugin[]> =>
  useLoaded(async () => (await call("plugin/list", {})).plugins, [settingsVersion.value]);
