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
export const uncoverPage = (): void => void (narrow.matches && (sidebarIsOpen.value = false));
route.subscribe(uncoverPage);

export function Header({
  title,
  detail,
  back,
  children,
}: {
  title: string;
  detail?: ComponentChildren;
  back?: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <header class="header">
      <IconButton icon="menu" label={t("Show or hide the sidebar")} onClick={toggleSidebar} />
      {back}
      <h1>{title}</h1>
      <span class="glimpse">{detail}</span>
      {children}
    </header>
  );
}
