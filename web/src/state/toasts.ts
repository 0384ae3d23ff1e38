import { signal } from "@preact/signals";
import { codeOf, link, listen, messageOf } from "./connection";
import { route } from "./route";

export interface Toast {
  text: string;
  isError?: boolean;
  /** It is news of this session, and goes when that is opened. */
  sessionId?: string;
  action?: { label: string; run(): void };
}

export const toasts = signal<Toast[]>([]);

export function dismiss(gone: Toast): void {
  toasts.value = toasts.peek().filter((other) => other !== gone);
}

export function toast(shown: Toast): void {
  toasts.value = [
    ...toasts
      .peek()
      .filter((other) => other.text !== shown.text)
      .slice(-3),
    shown,
  ];
  if (!shown.isError) setTimeout(() => dismiss(shown), 12_000);
}

/** Shows a failure, except a lost connection, which has its banner. Says whether the work succeeded. */
export async function attempt(work: Promise<unknown>): Promise<boolean> {
  try {
    await work;
    return true;
  } catch (error) {
    if (codeOf(error) !== "DISCONNECTED" && link.peek() === "online") toast({ text: messageOf(error), isError: true });
    return false;
  }
}

route.subscribe(
  ({ subject }) => subject && toasts.peek().forEach((news) => news.sessionId === subject && dismiss(news)),
);
listen("notice", ({ message }) => toast({ text: message }));
