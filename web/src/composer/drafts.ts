// What is unsent outlasts a visit to another view or session. Its text outlasts a reload too.
import { signal, type Signal } from "@preact/signals";

export interface Draft {
  text: string;
  images: { name: string; url: string }[];
}

const drafts = new Map<string, Signal<Draft>>();

export function draftOf(key: string): Signal<Draft> {
  const draft = drafts.get(key) ?? signal({ text: sessionStorage.getItem(`dsh.draft ${key}`) ?? "", images: [] });
  drafts.set(key, draft);
  return draft;
}

export function saveDraft(key: string, change: Partial<Draft>): void {
  const draft = draftOf(key);
  const { text } = (draft.value = { ...draft.peek(), ...change });
  try {
    sessionStorage.removeItem(`dsh.draft ${key}`);
    if (text) sessionStorage.setItem(`dsh.draft ${key}`, text);
  } catch {
    // Too large for the store. It lasts as long as the page.
  }
}

export function takeDraft(key: string): Draft {
  const taken = draftOf(key).peek();
  saveDraft(key, { text: "", images: [] });
  return taken;
}

/** Puts it before whatever has been written since. */
export function giveBack(key: string, { text, images }: Draft): void {
  const since = draftOf(key).peek();
  saveDraft(key, { text: [text, since.text].filter(Boolean).join("\n"), images: [...images, ...since.images] });
}
