import { language } from "./state/preferences";
import { zh } from "./zh";

/** The English text is the key, so the type checker finds any that lacks its Chinese. */
export type Phrase = keyof typeof zh;

export function t(phrase: Phrase, ...values: (string | number)[]): string {
  const pattern = language.value === "zh" ? zh[phrase] : phrase;
  return pattern.replace(/\{(\d)\}/g, (_, index: string) => String(values[Number(index)]));
}

/** For words that the server chose, which may have no translation. */
export const translated = (words: string): string => (Object.hasOwn(zh, words) ? t(words as Phrase) : words);
