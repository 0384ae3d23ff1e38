// What `/` and `@` can become.
import type { Command } from "../api";
import { call } from "../state/connection";
import { useLoaded } from "../ui/hooks";

export interface Completion {
  /** It replaces the text from here up to the caret. */
  start: number;
  text: string;
  detail?: string;
  /** It was found for what had been typed earlier, and stands only until the new ones come. */
  isStale?: boolean;
}

export function useCompletions(typed: string, cwd: string, commands: () => Promise<Command[]>): Completion[] {
  const command = /^\/([\w:-]*)$/.exec(typed)?.[1];
  const mention = /(?:^|[\s(\u0080-\uffff])@([^\s@"]*)$/.exec(typed.slice(-300))?.[1];
  const known = useLoaded(async () => (command === undefined ? [] : commands()), [command === undefined, cwd]);
  const files = useLoaded(
    async () => (mention === undefined ? undefined : call("file/complete", { cwd, text: mention })),
    [mention, cwd],
    30,
  );

  if (command !== undefined) {
    return (known.value ?? [])
      .filter(({ name }) => name.includes(command))
      .sort(
        (one, other) =>
          one.name.indexOf(command) - other.name.indexOf(command) ||
          (command ? one.name.length - other.name.length : 0),
      )
      .map(({ name, hint, description }) => ({
        start: 0,
        text: `/${name}`,
        detail: [hint, description].filter(Boolean).join(" · "),
      }));
  }
  if (mention === undefined) return [];
  const start = typed.length - mention.length - 1;
  return (files.value?.paths ?? []).map((path) => ({
    start,
    text: /\s/.test(path) ? `@"${path}"` : `@${path}`,
    isStale: files.isLoading,
  }));
}
