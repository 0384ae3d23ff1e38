// The session on the screen. A stored one is only read, which locks and changes nothing; it is opened on the server
// when the person starts to act in it.
import { batch, computed, effect, signal, untracked } from "@preact/signals";
import type { Choices, InputBlock, Message, Reply, SessionEvent, SessionState, Subagent } from "../api";
import { activity, isAtWork } from "./catalog";
import { call, codeOf, epoch, listen, messageOf } from "./connection";
import { refresher } from "./refresher";
import { route } from "./route";
import { attempt } from "./toasts";
import { opensGroup, Transcript } from "./transcript";

const pageEvents = 240;
const mostItems = 500;
// The other events are many, and change nothing beside the conversation.
const changesOverview =
  /^(turn\/|step\/end|todo|goal|job|plan|model|sandbox|permission\/preset|command|compaction|session|agent)/;

export class ShownSession {
  readonly transcript = signal<Transcript>();
  readonly hasOlder = signal(false);
  readonly overview = signal<Reply<"session/overview">>();
  readonly stats = signal<Reply<"session/stats">>();
  readonly subagents = signal<Subagent[]>([]);
  /** Known only while it is open on the server. */
  readonly state = signal<SessionState>();
  readonly queue = signal<{ message: Message; steers: boolean }[]>([]);
  readonly fault = signal<{ code: string; message: string }>();
  /** Grows with each event but the streamed ones. */
  readonly revision = signal(0);
  readonly isRunning = computed(() => isAtWork(activity.value.get(this.id)));
  readonly cwd = computed(() => this.overview.value?.cwd ?? "");
  /** Whether the newest item is in sight, so that old ones can be let go. */
  isAtEnd = true;

  private firstSeq = 0;
  private nextSeq = 0;
  private loaded = Promise.resolve();
  private following?: Promise<void>;
  private isListening = false;
  private isShown = true;
  private jobTimer?: number;

  constructor(readonly id: string) {}

  /** After a crash the log may lack the last chunks that were shown, so nothing is carried over. */
  reload(): void {
    this.stopFollowing();
    this.loaded = this.loadNewest(false).then(
      () => {
        this.fault.value = undefined;
        this.refreshAll();
        if (activity.peek().has(this.id)) this.wake();
      },
      (error) => this.fail(error),
    );
  }

  wake(): void {
    this.follow().catch(() => {});
  }

  leave(): void {
    this.isShown = false;
    if (this.following) call("session/subscribe", { sessionId: this.id, events: "none" }).catch(() => {});
  }

  stopFollowing(): void {
    this.following = undefined;
    this.isListening = false;
    this.state.value = undefined;
  }

  receive(event: SessionEvent): void {
    if (!this.isListening || event.seq !== this.nextSeq) return;
    this.nextSeq++;
    this.transcript.peek()?.apply(event);
    if (event.type === "assistant/chunk" || event.type === "tool/output") return;
    this.revision.value++;
    if (changesOverview.test(event.type)) this.refreshOverview();
    if (event.type === "step/end" || event.type === "subagent/state") this.refreshStats();
    if (event.type === "subagent/state") this.refreshSubagents();
    if (event.type === "step/start") this.trim();
  }

  async loadOlder(): Promise<void> {
    const { firstSeq } = this;
    const transcript = this.transcript.peek();
    const page = await this.readPage(firstSeq);
    if (firstSeq !== this.firstSeq || !transcript || transcript !== this.transcript.peek()) return;
    transcript.items.value = [...this.fold(page.events, page.hasMore).items.peek(), ...transcript.items.peek()];
  }

  async send(contentBlocks: InputBlock[], steers: boolean): Promise<void> {
    await this.follow();
    const isCommand = contentBlocks[0]?.type === "text" && contentBlocks[0].text.startsWith("/");
    await call(steers && !isCommand ? "session/steer" : "session/query", { sessionId: this.id, contentBlocks });
  }

  async configure(choices: Choices): Promise<void> {
    await this.follow();
    this.state.value = await call("session/configure", { sessionId: this.id, ...choices });
  }

  stop(): void {
    void attempt(call("session/cancel", { sessionId: this.id, keepQueue: true }));
  }

  private follow(): Promise<void> {
    return (this.following ??= this.subscribe().catch((error) => {
      this.stopFollowing();
      this.fail(error);
      throw error;
    }));
  }

  private async subscribe(): Promise<void> {
    await this.loaded;
    const state = await call("session/get", { sessionId: this.id });
    if (this.transcript.peek()?.isInStep !== false) await this.loadNewest(true);
    if (!this.isShown) return;
    this.state.value = state;
    this.fault.value = undefined;
    this.isListening = true;
    await call("session/subscribe", { sessionId: this.id, fromSeq: this.nextSeq, events: "all" });
    this.refreshAll();
  }

  /** History has no chunks, so a step that is under way is left for the subscription to replay. */
  private async loadNewest(withoutOpenStep: boolean): Promise<void> {
    const { events, hasMore } = await this.readPage();
    this.nextSeq = (events.at(-1)?.seq ?? -1) + 1;
    const edge = events.findLastIndex((event) => event.type.startsWith("step/"));
    if (withoutOpenStep && events[edge]?.type === "step/start") this.nextSeq = events.splice(edge)[0]?.seq ?? 0;
    batch(() => {
      this.transcript.value = this.fold(events, hasMore);
      this.revision.value++;
    });
  }

  /** It starts with a step or a turn, so that no result is parted from its call. */
  private async readPage(beforeSeq?: number): Promise<Reply<"session/history">> {
    const page = { events: [] as SessionEvent[], hasMore: true };
    while (page.hasMore && !page.events.some(opensGroup)) {
      const range = { beforeSeq: page.events[0]?.seq ?? beforeSeq, newest: true, limit: pageEvents };
      const older = await call("session/history", { sessionId: this.id, ...range });
      Object.assign(page, { events: [...older.events, ...page.events], hasMore: older.hasMore });
    }
    if (page.hasMore) page.events.splice(0, page.events.findIndex(opensGroup));
    return page;
  }

  private fold(events: SessionEvent[], hasOlder: boolean): Transcript {
    const transcript = new Transcript();
    for (const event of events) transcript.apply(event);
    this.firstSeq = events[0]?.seq ?? this.nextSeq;
    this.hasOlder.value = hasOlder;
    return transcript;
  }

  private trim(): void {
    const items = this.transcript.peek()?.items;
    if (!items || !this.isAtEnd || items.peek().length < mostItems) return;
    this.firstSeq = items.peek().at(-mostItems / 2)?.groupSeq ?? this.firstSeq;
    items.value = items.peek().filter((item) => item.groupSeq >= this.firstSeq);
    this.hasOlder.value = true;
  }

  private fail(error: unknown): void {
    if (codeOf(error) !== "DISCONNECTED") this.fault.value = { code: codeOf(error), message: messageOf(error) };
  }

  private refreshAll(): void {
    this.refreshOverview();
    this.refreshStats();
    this.refreshSubagents();
  }

  readonly refreshOverview: () => void = refresher(async () => {
    if (!this.isShown) return;
    const sessionId = this.id;
    this.overview.value = await call("session/overview", { sessionId });
    // A job can end without an event.
    clearTimeout(this.jobTimer);
    if (this.overview.value.jobs.some((job) => !job.finishedAt)) this.jobTimer = setTimeout(this.refreshOverview, 1000);
    if (!this.isListening || !this.isShown) return;
    const [state, queue] = await Promise.all([
      call("session/get", { sessionId }),
      call("session/queue/list", { sessionId }),
    ]);
    this.state.value = state;
    this.queue.value = [...queue.nextStep, ...queue.nextTurn]
      .filter((message) => message.source.kind === "user")
      .map((message) => ({ message, steers: queue.nextStep.includes(message) }));
  }, 100);

  private readonly refreshSubagents: () => void = refresher(async () => {
    if (!this.isShown) return;
    const tree = await call("subagent/list", { sessionId: this.id }).catch((error) => {
      if (codeOf(error) !== "UNKNOWN_METHOD") throw error; // Its row is optional.
    });
    this.subagents.value = tree?.subagents ?? [];
    // What happens further down is not in this session's log.
    if (this.subagents.value.some((child) => child.status === "running")) this.refreshSubagents();
  }, 400);

  private readonly refreshStats = refresher(async () => {
    if (this.isShown) this.stats.value = await call("session/stats", { sessionId: this.id });
  }, 1000);
}

export const shown = signal<ShownSession>();
const shownId = computed(() => (route.value.page === "session" ? route.value.subject : undefined));
const isOpenOnServer = computed(() => activity.value.has(shownId.value ?? ""));

effect(() => {
  const session = shownId.value ? new ShownSession(shownId.value) : undefined;
  shown.value = session;
  return () => session?.leave();
});
effect(() => {
  const session = shown.value;
  if (epoch.value > 0) untracked(() => session?.reload());
});
effect(() => {
  if (isOpenOnServer.value) untracked(() => shown.value?.wake());
});

const ifShown = (id: string) => (shown.peek()?.id === id ? shown.peek() : undefined);
listen("session.event", ({ sessionId, event }) => ifShown(sessionId)?.receive(event));
listen("session.closed", ({ sessionId }) => {
  const others = new Map(activity.peek());
  others.delete(sessionId);
  activity.value = others;
  ifShown(sessionId)?.reload();
});
