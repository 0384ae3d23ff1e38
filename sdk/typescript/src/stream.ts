// A session's events, at the consumer's pace. What does not fit the buffer is read later from the session's log.
import type { Connection } from "./connection.js";
import type { Event, SessionHistoryResult, SessionState } from "./types.js";
import type { DshError, Result } from "./values.js";

export interface StreamOptions {
  /** `messages` leaves out streamed chunks and live output. */
  events?: "all" | "messages";
  signal?: AbortSignal;
}

const bufferBytes = 1 << 20;
const pageEvents = 5000;
const streamed = ["assistant/chunk", "tool/output"];

/** Iterate it once. Leaving the loop closes it, which cancels a run that has not ended. */
export class EventStream<Output = unknown> implements AsyncIterable<Event> {
  /** @internal */
  readonly detail: "all" | "messages";
  /** @internal */
  isSubscribed = false;
  private buffer: Event[] = [];
  private bufferedBytes = 0;
  private next = 0; // The first event that has not been in the buffer.
  private head = 0; // One past the last that is known to exist.
  private isBehind = true;
  private hasEnded = false;
  private failure?: DshError;
  private wake = () => {};
  private begun?: Promise<void>;
  private run?: Promise<unknown>;
  private outcome?: Result<Output>;
  private readonly closing = new AbortController();
  private readonly onAbort = () => void this.close();

  /** @internal */
  constructor(
    private readonly connection: Connection,
    private readonly sessionId: string,
    private readonly options: StreamOptions & { fromSeq?: number },
    private readonly runParams?: object,
  ) {
    this.detail = options.events ?? "all";
  }

  /** The run's result, once the iteration has ended. */
  get result(): Result<Output> {
    if (!this.outcome) throw new Error("there is a result only after a run's stream has been read to its end");
    return this.outcome;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Event, void> {
    const { signal } = this.closing;
    try {
      await this.begin();
      while (!signal.aborted && (this.buffer.length || this.isBehind || !this.hasEnded)) {
        if (this.buffer.length) {
          const taken = this.buffer;
          [this.buffer, this.bufferedBytes] = [[], 0];
          for (const event of taken) if (!signal.aborted) yield event;
        } else if (this.isBehind) await this.readLog();
        else await new Promise<void>((resolve) => (this.wake = resolve));
      }
      this.options.signal?.throwIfAborted();
      if (signal.aborted) return;
      if (this.run) await this.run;
      else if (this.failure) throw this.failure;
    } finally {
      await this.close();
    }
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener("abort", this.onAbort);
    this.closing.abort();
    this.stopListening();
    await this.run?.catch(() => {});
  }

  /** @internal */
  begin(): Promise<void> {
    return (this.begun ??= this.subscribe().catch(async (error: unknown) => {
      await this.close();
      throw error;
    }));
  }

  /** @internal */
  offer(event: Event, size: number): void {
    if (event.seq < this.next || (this.detail === "messages" && streamed.includes(event.type))) return;
    this.head = event.seq + 1;
    this.isBehind ||= this.bufferedBytes > bufferBytes;
    if (this.isBehind) return;
    this.buffer.push(event);
    this.bufferedBytes += size;
    this.next = this.head;
    this.wake();
  }

  /** @internal */
  end(failure?: DshError): void {
    this.hasEnded = true;
    this.failure ??= failure;
    this.wake();
  }

  private async subscribe(): Promise<void> {
    const { connection, sessionId, options, runParams } = this;
    options.signal?.throwIfAborted();
    options.signal?.addEventListener("abort", this.onAbort);
    connection.streams.set(sessionId, (connection.streams.get(sessionId) ?? new Set<EventStream>()).add(this));
    this.isSubscribed = true;
    const wanted = { sessionId, events: connection.detailWanted(sessionId) };
    const { nextSeq } = await connection.call<SessionState>(runParams ? "session/create" : "session/resume", wanted);
    this.next = options.fromSeq ?? nextSeq;
    this.head = Math.max(this.head, nextSeq);
    this.isBehind = this.next < this.head;
    if (!runParams) return;
    this.run = connection
      .call<Result<Output>>("session/run", { ...runParams, sessionId }, this.closing.signal)
      .then((result) => (this.outcome = result))
      .finally(() => this.stopListening());
    this.run.catch(() => {}); // The iteration throws it, after the events.
  }

  private async readLog(): Promise<void> {
    const { sessionId, head } = this;
    const wanted = { sessionId, fromSeq: this.next, beforeSeq: head, limit: pageEvents, events: this.detail };
    const { events, hasMore } = await this.connection.call<SessionHistoryResult>("session/history", wanted);
    const last = events.at(-1);
    this.buffer = events as Event[];
    this.next = hasMore && last ? last.seq + 1 : head;
    this.isBehind = this.next < this.head;
  }

  private stopListening(): void {
    const { connection, sessionId } = this;
    const listening = connection.streams.get(sessionId);
    this.end();
    if (!listening?.delete(this)) return;
    if (!listening.size) connection.streams.delete(sessionId);
    if (this.isSubscribed)
      connection.rpc.post("session/subscribe", { sessionId, events: connection.detailWanted(sessionId) });
  }
}
