import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { count, duration, percent, promptTokens } from "../format";
import { t, translated } from "../i18n";
import { call } from "../state/connection";
import { refresher } from "../state/refresher";
import type { ShownSession } from "../state/session";
import { arrowTarget } from "../ui/hooks";
import { Icon } from "../ui/Icon";
import { Inspector } from "./Inspector";
import { Ledger, type Row } from "./ledger";
import { Timeline } from "./Timeline";

const rowHeight = 28;
const drawnRows = 90;

function Entry({ row, index, isChosen, onChoose }: { row: Row; index: number; isChosen: boolean; onChoose(): void }) {
  const input = row.usage ? promptTokens(row.usage) : 0;
  return (
    <div
      id={`row-${index}`}
      class={`entry ${row.kind} ${row.isError ? "bad" : ""}`}
      role="option"
      aria-selected={isChosen}
      style={{ top: `${index * rowHeight}px` }}
      onClick={onChoose}
    >
      <span class="place">{row.kind === "turn" || row.step === 0 ? "" : `${row.turn}.${row.step}`}</span>
      <span class="kind">{row.kind === "turn" ? t("Turn {0}", row.turn) : translated(row.kind)}</span>
      {row.name && <span class="verb">{row.name}</span>}
      <span class="glimpse">{row.summary}</span>
      {row.breaksPrefix && <span class="badge warn">{t("new prefix")}</span>}
      {row.usage && input > 0 && (
        <span class="took tokens">
          {t(
            "{0} in, {1} cached, {2} out",
            count(input),
            percent((row.usage.cacheReadTokens ?? 0) / input),
            count(row.usage.outputTokens),
          )}
        </span>
      )}
      <span class="took time">{row.end && duration(row.end - row.start)}</span>
    </div>
  );
}

/** Only the rows in sight are drawn. */
function List({ rows, chosen, onChoose }: { rows: Row[]; chosen?: Row; onChoose(row: Row): void }) {
  const list = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const index = chosen ? rows.indexOf(chosen) : -1;
  const first = Math.max(0, Math.min(Math.floor(top / rowHeight) - 10, rows.length - drawnRows));
  useLayoutEffect(() => {
    if (!list.current || index < 0) return;
    const { scrollTop, clientHeight } = list.current;
    list.current.scrollTop = Math.min(index * rowHeight, Math.max(scrollTop, (index + 1) * rowHeight - clientHeight));
  }, [chosen]);
  function onKeyDown(event: KeyboardEvent) {
    const row = rows[arrowTarget(event, index, rows.length) ?? -1];
    if (row) onChoose(row);
  }
  const isDrawn = index >= first && index < first + drawnRows;
  return (
    <div
      ref={list}
      class="ledger"
      role="listbox"
      aria-label={t("Ledger")}
      aria-activedescendant={isDrawn ? `row-${index}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${rows.length * rowHeight}px` }}>
        {rows.slice(first, first + drawnRows).map((row, offset) => (
          <Entry key={row} row={row} index={first + offset} isChosen={row === chosen} onChoose={() => onChoose(row)} />
        ))}
      </div>
    </div>
  );
}

/** Reads the log page by page, and then whatever is added. */
function useLedger(session: ShownSession): Ledger {
  const [, setSeq] = useState(0);
  const reader = useMemo(() => {
    const state = { ledger: new Ledger(), isWanted: true };
    const refresh = refresher(async () => {
      for (let hasMore = true; hasMore && state.isWanted; ) {
        const page = await call("session/history", {
          sessionId: session.id,
          fromSeq: state.ledger.nextSeq,
          limit: 2000,
        });
        page.events.forEach((event) => state.ledger.apply(event));
        hasMore = page.hasMore;
        setSeq(state.ledger.nextSeq);
      }
    }, 300);
    return { state, refresh };
  }, [session.transcript.value]);
  useEffect(() => () => void (reader.state.isWanted = false), [reader]);
  useEffect(reader.refresh, [reader, session.revision.value]);
  return reader.state.ledger;
}

export function Trajectory({ session }: { session: ShownSession }) {
  const ledger = useLedger(session);
  const [search, setSearch] = useState("");
  const [chosen, setChosen] = useState<Row>();
  const rows = useMemo(() => [...ledger.search(search)], [ledger, ledger.nextSeq, search]);
  return (
    <div class="trajectory">
      <div class="overview">
        <label class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label={t("Search the trajectory")}
            placeholder={t("Search the trajectory")}
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
        </label>
        <Timeline rows={rows} length={ledger.length} chosen={chosen} onChoose={setChosen} />
        <List rows={rows} chosen={chosen} onChoose={setChosen} />
      </div>
      {chosen && <Inspector sessionId={session.id} row={chosen} onClose={() => setChosen(undefined)} />}
    </div>
  );
}
