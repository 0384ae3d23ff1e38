// Folds a log's events into the items of a conversation. What grows is a signal, so only its own item is drawn again.
import { signal, type Signal } from "@preact/signals";
import type { Chunk, Event, Failure, Message, SessionEvent, ToolResultData } from "../api";
import { parsed, recordOf, textOf, words } from "../format";
import { Trickle } from "./trickle";

interface Placed {
  key: string;
  turn: number;
  /** Of the event that opens its step or turn. A page of history can start there. */
  groupSeq: number;
  time: number;
}

export interface PromptItem extends Placed {
  kind: "prompt";
  message: Message;
}
export interface ContextItem extends Placed {
  kind: "context";
  message: Message;
  isSummary: boolean;
}
export interface ReplyItem extends Placed {
  kind: "reply";
  text: Signal<string>;
  reasoning: Signal<string>;
  isDone: Signal<boolean>;
}
export interface ToolItem extends Placed {
  kind: "tool";
  callId: string;
  name: string;
  arguments: unknown;
  output: Signal<string>;
  result: Signal<(ToolResultData & { time: number }) | undefined>;
}
export interface NoteItem extends Placed {
  kind: "note";
  /** The event's type, or how a turn ended. */
  topic: string;
  text: string;
  isError?: boolean;
}
export type Item = PromptItem | ContextItem | ReplyItem | ToolItem | NoteItem;

const keptOutputLength = 20_000;
const failureText = (failure?: Failure) => (failure ? `${failure.code}: ${failure.message}` : "");
export const opensGroup = (event: SessionEvent): boolean => event.type === "step/start" || event.type === "turn/start";

export class Transcript {
  readonly items = signal<Item[]>([]);
  /** The tool whose call the model is writing. */
  readonly preparing = signal("");
  isInStep = false;
  private turn = 0;
  private groupSeq = 0;
  private reply?: ReplyItem;
  private trickles: { text?: Trickle; reasoning?: Trickle } = {};
  private readonly running = new Map<string, ToolItem>();

  apply(logged: SessionEvent): void {
    const event = logged as Event;
    const replaces = typeof event.surfaceOp === "object";
    if (opensGroup(event)) this.groupSeq = event.seq;
    this.turn = Number(recordOf(event.data).turn ?? this.turn);
    switch (event.type) {
      case "assistant/chunk":
        return this.hear(event.data.chunk, event);
      case "step/start":
      case "step/end":
        this.isInStep = event.type === "step/start";
        return this.dropUnfinishedReply();
      case "user/message": {
        const kind = event.data.source.kind === "user" && !replaces ? "prompt" : "context";
        return this.add({ ...this.place(event), kind, message: event.data, isSummary: replaces });
      }
      case "assistant/message":
        return replaces ? undefined : this.finishReply(event.data.message, event);
      case "tool/call": {
        const { callId, name } = event.data;
        const growing = { output: signal(""), result: signal(undefined) };
        const item: ToolItem = {
          ...this.place(event),
          kind: "tool",
          callId,
          name,
          arguments: parsed(event.data.arguments),
          ...growing,
        };
        this.running.set(callId, item);
        return this.add(item);
      }
      case "tool/output": {
        const output = this.running.get(event.data.callId)?.output;
        const gap = event.data.skippedBytes ? "\n…\n" : "";
        if (output) output.value = (output.peek() + gap + event.data.text).slice(-keptOutputLength);
        return;
      }
      case "tool/result": {
        const callId = event.data.message.source.callId ?? "";
        const item = replaces ? undefined : this.running.get(callId);
        if (!item) return;
        item.result.value = { ...event.data, time: event.time };
        item.output.value = "";
        return void this.running.delete(callId);
      }
      case "turn/end": {
        const { kind, error } = event.data.reason;
        if (kind !== "completed") this.note(event, kind, failureText(error), kind === "error");
        return;
      }
      default:
        return this.applyOther(logged);
    }
  }

  private applyOther(event: SessionEvent): void {
    const data = recordOf(event.data);
    if (event.type === "llm/retry") this.note(event, event.type, failureText(data.failure as Failure));
    if (event.type === "command/run") this.note(event, event.type, `/${words(data.name)} ${words(data.args).trim()}`);
    if (event.type === "command/done" && data.text)
      this.note(event, event.type, words(data.text), data.kind === "error");
  }

  private hear(chunk: Chunk, event: SessionEvent): void {
    if (chunk.type === "text-delta") this.grow("text", chunk.text, event);
    else if (chunk.type === "reasoning-delta") this.grow("reasoning", chunk.text, event);
    else if (chunk.type === "tool-call-delta" && chunk.name) this.preparing.value = chunk.name;
    else if (chunk.type === "finish" && chunk.reason.kind === "error") this.dropUnfinishedReply();
  }

  private grow(part: "text" | "reasoning", more: string, event: SessionEvent): void {
    (this.trickles[part] ??= new Trickle(this.openReply(event)[part])).add(more);
  }

  private openReply(event: SessionEvent): ReplyItem {
    if (this.reply) return this.reply;
    const growing = { text: signal(""), reasoning: signal(""), isDone: signal(false) };
    this.add((this.reply = { ...this.place(event), key: `reply ${this.groupSeq}`, kind: "reply", ...growing }));
    return this.reply;
  }

  private finishReply(message: Message, event: SessionEvent): void {
    const [text, reasoning] = [textOf(message.content), textOf(message.content, "reasoning")];
    if (text.trim() || reasoning) {
      const reply = this.openReply(event);
      [reply.text.value, reply.reasoning.value, reply.isDone.value] = [text, reasoning, true];
      this.reply = undefined;
    }
    this.dropUnfinishedReply();
  }

  private dropUnfinishedReply(): void {
    for (const trickle of Object.values(this.trickles)) trickle.stop();
    this.trickles = {};
    if (this.reply) this.items.value = this.items.peek().filter((item) => item !== this.reply);
    this.reply = undefined;
    this.preparing.value = "";
  }

  private note(event: SessionEvent, topic: string, text: string, isError = false): void {
    this.add({ ...this.place(event), kind: "note", topic, text, isError });
  }

  private place({ seq, time }: SessionEvent): Placed {
    return { key: String(seq), turn: this.turn, groupSeq: this.groupSeq, time };
  }

  private add(item: Item): void {
    this.items.value = [...this.items.peek(), item];
  }
}
