import type { Block, Usage } from "./api";
import { language } from "./state/preferences";

export function count(value: number): string {
  if (value < 1000) return String(value);
  const [size, unit] = value < 1e6 ? [value / 1e3, "k"] : [value / 1e6, "M"];
  return `${size.toFixed(size < 100 ? 1 : 0).replace(/\.0$/, "")}${unit}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

export const percent = (share: number): string => `${Math.round(share * 100)}%`;
export const money = (cost: number): string => cost.toFixed(cost < 1 ? 4 : 2);
export const clock = (time: number): string => new Date(time).toLocaleString(language.value);

export function age(time: number, now: number): string {
  const minutes = Math.max(0, now - time) / 60_000;
  const [size, unit] =
    minutes < 60 ? [minutes, "minute"] : minutes < 1440 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
  return minutes < 1
    ? ""
    : Math.floor(size).toLocaleString(language.value, { style: "unit", unit, unitDisplay: "narrow" });
}

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1) || path;
export const within = (path: string, folder: string): string =>
  path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;

export function textOf(blocks: readonly Block[], type: "text" | "reasoning" = "text"): string {
  const texts = blocks.map((block) => {
    if (block.type === "tool-result") return textOf(block.content);
    return block.type === type ? block.text : "";
  });
  return texts.join("");
}

export const promptTokens = (usage: Usage): number =>
  usage.inputTokens + (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);

/** Gives the text back if it is not JSON, as a model's arguments may not be. */
export function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
export const recordOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});
export const words = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
export const pretty = (value: unknown): string =>
  typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");

/** Spells out the characters that would hide or reorder what a person is asked to approve. */
export const revealed = (text: string): string =>
  text.replace(
    /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (hidden) => `⟨U+${hidden.codePointAt(0)?.toString(16).toUpperCase()}⟩`,
  );

/** As a terminal would leave it, without colours. */
export const terminalText = (text: string): string =>
  text
    // eslint-disable-next-line no-control-regex
    .replace(/\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g, "")
    .split(/\r*\n/)
    .map((line) => line.slice(line.trimEnd().lastIndexOf("\r") + 1))
    .join("\n");
