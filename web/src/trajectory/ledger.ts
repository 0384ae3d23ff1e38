// Folds a whole log into rows: one for each turn, request, tool call and other event.
import type { Event, SessionEvent, Usage } from "../api";
import { parsed, recordOf, textOf, words } from "../format";

export interface Row {
  kind: "turn" | "request" | "input" | "tool" | "event";
  name: string;
  summary: string;
  turn: number;
  step: number;
  start: number;
  end?: number;
  /** When it began, not counting the time between turns. */
  offset: number;
  payload: unknown;
  result?: unknown;
  schema?: unknown;
  usage?: Usage;
  isError?: boolean;
  /** Its request does not extend the one before. */
  breaksPrefix?: boolean;
  searchable?: string;
}

const unlisted = new Set(["agent/inbox/spliced", "request/context", "fs/observed", "session/end-seed"]);
const brief = (text: string) => text.slice(0, 200).replace(/\s+/g, " ");

export class Ledger {
  readonly rows: Row[] = [];
  nextSeq = 0;
  /** The time spent in turns. */
  length = 0;
  private turn?: Row;
  private request?: Row;
  private step = 0;
  private header?: Record<string, unknown>;
  private hasRequested = false;
  private isRewritten = false;
  private readonly calls = new Map<string, Row>();

  apply(logged: SessionEvent): void {
    const event = logged as Event;
    this.nextSeq = event.seq + 1;
    if (this.turn && !this.turn.end && !this.isRepair(event))
      this.length = this.turn.offset + event.time - this.turn.start;
    if (typeof event.surfaceOp === "object") {
      this.isRewritten = true;
      return void this.add(event, "event", event.type, words(event.surfaceOp));
    }
    switch (event.type) {
      case "turn/start":
        this.step = 0;
        this.turn = this.add(event, "turn", "", "");
        this.turn.turn = event.data.turn;
        return;
      case "turn/end":
        if (this.turn)
          Object.assign(this.turn, this.ending(event, event.data.reason), {
            isError: event.data.reason.kind === "error",
          });
        return;
      case "step/start":
        this.step = event.data.step;
        this.request = this.add(event, "request", "", "");
        return;
      case "step/end":
        if (this.request && !this.request.end) this.finishRequest(event, { isError: true });
        return;
      case "user/message": {
        const { source, content } = event.data;
        const row = this.add(event, "input", source.plugin ?? source.kind, textOf(content));
        if (this.turn && source.kind === "user") this.turn.summary ||= row.summary;
        return;
      }
      case "assistant/message": {
        const { message, usage } = event.data;
        const calls = message.content.flatMap((block) => (block.type === "tool-call" ? [block.name] : []));
        const summary = brief(textOf(message.content) || calls.join(", "));
        return this.finishRequest(event, { name: message.source.model, summary, usage, result: message });
      }
      case "tool/call": {
        const { name, callId } = event.data;
        const row = this.add(event, "tool", name, event.data.arguments);
        row.payload = parsed(event.data.arguments);
        row.schema = (this.header?.tools as { name: string }[] | undefined)?.find((tool) => tool.name === name);
        return void this.calls.set(callId, row);
      }
      case "tool/result": {
        const row = this.calls.get(event.data.message.source.callId ?? "");
        if (row)
          Object.assign(row, this.ending(event, textOf(event.data.message.content)), { isError: !!event.data.error });
        return;
      }
      default:
        return this.applyOther(logged);
    }
  }

  search(text: string): Row[] {
    const terms = text.toLowerCase().split(/\s+/).filter(Boolean);
    if (terms.length === 0) return this.rows;
    return this.rows.filter((row) => {
      row.searchable ??= [row.kind, row.name, row.summary, words(row.payload), words(row.result)]
        .join("\n")
        .toLowerCase();
      return terms.every((term) => row.searchable?.includes(term));
    });
  }

  private applyOther(event: SessionEvent): void {
    if (event.type === "request/header") {
      const header = recordOf(recordOf(event.data).header);
      this.isRewritten ||= words(header) !== words(this.header);
      this.header = header;
    }
    if (!unlisted.has(event.type))
      this.add(
        event,
        "event",
        event.type,
        event.type === "request/header" ? words(this.header?.config) : words(event.data),
      );
  }

  /** A crashed turn is closed when the session is next opened, which may be days later. */
  private isRepair(event: SessionEvent): boolean {
    return event.time - (this.rows.at(-1)?.start ?? event.time) > 3_600_000;
  }

  private ending(event: SessionEvent, result: unknown): Partial<Row> {
    return { end: event.time, result, searchable: undefined };
  }

  /** It moves below the inputs of its step, which were logged after it began. */
  private finishRequest(event: SessionEvent, facts: Partial<Row>): void {
    if (!this.request) return;
    const breaksPrefix = this.isRewritten && this.hasRequested;
    Object.assign(this.request, this.ending(event, undefined), { schema: this.header?.tools, breaksPrefix }, facts);
    this.rows.push(...this.rows.splice(this.rows.lastIndexOf(this.request), 1));
    this.hasRequested = true;
    this.isRewritten = false;
  }

  private add(event: SessionEvent, kind: Row["kind"], name: string, summary: string): Row {
    const place = { turn: this.turn?.turn ?? 0, step: this.step, start: event.time, offset: this.length };
    const row = { kind, name, summary: brief(summary), payload: event.data, ...place };
    this.rows.push(row);
    return row;
  }
}
