// Where the time went: one lane for the model, and one for the tools. The ledger is its equivalent for the keyboard.
import { useMemo } from "preact/hooks";
import { duration } from "../format";
import { t } from "../i18n";
import type { Row } from "./ledger";

const width = 1000;

export function Timeline({
  rows,
  length,
  chosen,
  onChoose,
}: {
  rows: Row[];
  length: number;
  chosen?: Row;
  onChoose(row: Row): void;
}) {
  const scale = width / Math.max(length, 1);
  function bar(row: Row, top: number, height: number): string {
    const span = row.kind === "turn" ? 0 : (row.end ?? row.start) - row.start;
    const wide = Math.max(span * scale - 1, 1);
    return `M${Math.min(row.offset * scale, width - 1).toFixed(1)} ${top}h${wide.toFixed(1)}v${height}h-${wide.toFixed(1)}z`;
  }
  const lanes = useMemo(() => {
    const lane = (kind: Row["kind"], top: number, height: number) => (
      <path
        class={kind}
        d={[...new Set(rows.filter((row) => row.kind === kind).map((row) => bar(row, top, height)))].join("")}
      />
    );
    return [lane("turn", 0, 40), lane("request", 4, 14), lane("tool", 22, 14)];
  }, [rows, length]);

  function pick(event: MouseEvent) {
    const box = (event.currentTarget as Element).getBoundingClientRect();
    const time = ((event.clientX - box.left) / box.width) * length;
    const kind = event.clientY - box.top < box.height / 2 ? "request" : "tool";
    const row = rows.findLast((each) => each.kind === kind && each.offset <= time) ?? rows[0];
    if (row) onChoose(row);
  }
  return (
    <div class="timeline">
      <div>
        <span>{t("Model")}</span>
        <span>{t("Tools")}</span>
      </div>
      <svg viewBox={`0 0 ${width} 40`} preserveAspectRatio="none" role="img" aria-label={t("Timeline")} onClick={pick}>
        {lanes}
        {chosen && <path class="chosen" d={bar(chosen, 0, 40)} />}
      </svg>
      <span>{duration(length)}</span>
    </div>
  );
}
