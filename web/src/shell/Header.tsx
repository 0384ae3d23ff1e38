import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { t } from "../i18n";
import { route } from "../state/route";
import { IconButton } from "../ui/Icon";

const narrow = matchMedia("(max-width: 800px)");
export const sidebarIsOpen = signal(!narrow.matches);
export const toggleSidebar = (): void => void (sidebarIsOpen.value = !sidebarIsOpen.value);

// On a phone it covers the page.
narrow.onchange = () => (sidebarIsOpen.value = !narrow.matches);
route.subscribe(() => narrow.matches && (sidebarIsOpen.value = false));

export function Header({
  title,
  detail,
  children,
}: {
  title: string;
  detail?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <header class="header">
      <IconButton icon="menu" label={t("Show or hide the sidebar")} onClick={toggleSidebar} />
      <h1>{title}</h1>
      <span class="glimpse">{detail}</span>
      {children}
    </header>
  );
}
