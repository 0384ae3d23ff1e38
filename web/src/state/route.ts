// Which page is shown. It lives in the address, so reloading and the back button work.
import { signal } from "@preact/signals";

export interface Route {
  page: "new" | "session" | "settings";
  /** The workspace, the session's id, or the part of the settings. */
  subject?: string;
  tab?: string;
}

function read(): Route {
  const fields = new URLSearchParams(location.hash.slice(1));
  const page = fields.has("session") ? "session" : fields.has("settings") ? "settings" : "new";
  return { page, subject: fields.get(page) || undefined, tab: fields.get("tab") ?? undefined };
}

export const route = signal(read());
addEventListener("hashchange", () => (route.value = read()));

export const hrefOf = ({ page, subject = "", tab }: Route): string =>
  `#${new URLSearchParams({ [page]: subject, ...(tab && { tab }) })}`;

export function go(to: Route): void {
  location.hash = hrefOf(to);
  route.value = read(); // The event comes later, and not at all if the address stays.
}

export const goToSession = (id: string): void => go({ page: "session", subject: id });
