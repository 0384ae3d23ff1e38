import { structuredPatch } from "diff";
import { useShare } from "./parts";

export interface DiffLine {
  /** `+`, `-`, a space, or anything else for a remark. */
  mark: string;
  text: string;
  before?: number;
  after?: number;
}

/** Reads unified hunks. `shift` is added to their line numbers; without it, they have none. */
export function linesOfPatch(patch: string[], shift?: number): DiffLine[] {
  let [before, after] = [NaN, NaN];
  const lines: DiffLine[] = [];
  for (const line of patch) {
    const [mark, text] = [line.charAt(0), line.slice(1)];
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]) + (shift ?? NaN), Number(hunk[2]) + (shift ?? NaN)];
      if (lines.length > 0) lines.push({ mark: "", text: "⋯" });
    } else if (/^[-+ ]/.test(line)) {
      lines.push({
        mark,
        text,
        before: mark === "+" ? undefined : before++,
        after: mark === "-" ? undefined : after++,
      });
    } else if (line) lines.push({ mark: "", text: line });
  }
  return lines;
}

export function linesOfChange(before: string, after: string, firstLine?: number): DiffLine[] {
  const whole = (mark: string, text: string) =>
    (text ? text.replace(/\n$/, "").split("\n") : []).map((line) => mark + line);
  // Past this many edits the search costs more than it tells.
  const hunks = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: 600 })?.hunks ?? [
    { oldStart: 1, newStart: 1, lines: [...whole("-", before), ...whole("+", after)] },
  ];
  const patch = hunks.flatMap((hunk) => [`@@ -${hunk.oldStart} +${hunk.newStart}`, ...hunk.lines]);
  // A fragment has no place in its file, and so no end of file either.
  return firstLine ? linesOfPatch(patch, firstLine - 1) : linesOfPatch(patch.filter((line) => !line.startsWith("\\")));
}

export function DiffCounts({ lines }: { lines: DiffLine[] }) {
  const count = (mark: string) => lines.filter((line) => line.mark === mark).length;
  return (
    <span class="counts">
      <span class="added">+{count("+")}</span> <span class="removed">−{count("-")}</span>
    </span>
  );
}

const classes: Record<string, string> = { "+": "added", "-": "removed", " ": "kept" };

export function Diff({ lines }: { lines: DiffLine[] }) {
  const [share, more] = useShare(lines.length, 200);
  return (
    <>
      <div class="diff" tabIndex={0}>
        {lines.slice(0, share).map(({ mark, text, before, after }) => (
          <div class={classes[mark] ?? "remark"} data-before={before || undefined} data-after={after || undefined}>
            <span data-mark={mark}>{text}</span>
          </div>
        ))}
      </div>
      {more}
    </>
  );
}
