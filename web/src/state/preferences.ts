// What this browser remembers.
import { effect, signal, type Signal } from "@preact/signals";

function remembered<T extends string>(name: string, usual: T): Signal<T> {
  const key = `dsh.${name}`;
  const value = signal((localStorage.getItem(key) as T | null) ?? usual);
  effect(() => (value.value === usual ? localStorage.removeItem(key) : localStorage.setItem(key, value.value)));
  addEventListener("storage", (event) => event.key === key && (value.value = (event.newValue as T | null) ?? usual));
  return value;
}

export const theme = remembered<"system" | "light" | "dark">("theme", "system");
export const language = remembered<"en" | "zh">("language", navigator.language.startsWith("zh") ? "zh" : "en");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
  document.documentElement.lang = language.value === "zh" ? "zh-Hans" : "en";
});
