// Unsent text outlasts a reload, and a visit to another session.
const drafts = new Map<string, string>();

export const draftOf = (key: string): string => drafts.get(key) ?? sessionStorage.getItem(`dsh.draft ${key}`) ?? "";

export function saveDraft(key: string, text: string): void {
  drafts.set(key, text);
  try {
    sessionStorage.removeItem(`dsh.draft ${key}`);
    if (text) sessionStorage.setItem(`dsh.draft ${key}`, text);
  } catch {
    // Too large for the store. It lasts as long as the page.
  }
}
