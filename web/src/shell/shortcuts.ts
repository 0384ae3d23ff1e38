const isMac = /Mac|iPhone|iPad/.test(navigator.userAgent);

export const keyName = (key: string): string => `${isMac ? "⌘" : "Ctrl+"}${key}`;

/** Each is pressed with Ctrl, or with Command on a Mac. */
export function bindShortcuts(actions: Record<string, () => void>): void {
  addEventListener("keydown", (event) => {
    const action = actions[`${event.shiftKey ? "Shift+" : ""}${event.key.toUpperCase()}`];
    if (!action || event.altKey || !(isMac ? event.metaKey : event.ctrlKey)) return;
    event.preventDefault();
    action();
  });
}
