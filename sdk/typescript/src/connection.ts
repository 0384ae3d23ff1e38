// One runtime and all that is open on it.
import { Rpc, unnamedError, type Listener, type Transport } from "./rpc.js";
import type { EventStream } from "./stream.js";
import type * as types from "./types.js";
import { Content, DshError, RunError, type Prompt, type Result, type Tool } from "./values.js";

type Eventually<T> = T | Promise<T>;
type Defaults = Pick<types.InitializeParams, "cwd" | "provider" | "model" | "reasoningEffort" | "maxTokens">;
type Notification = {
  [M in keyof types.Notifications]: { method: M } & types.Notifications[M];
}[keyof types.Notifications];

export interface RequestContext {
  sessionId: string;
  /** Aborts when the answer is no longer wanted. */
  signal: AbortSignal;
}

export interface ClientOptions extends Defaults {
  /** `true` approves; `"session"` and `"project"` also take that offer. Anything else, or no handler, denies. */
  onApproval?(
    request: types.ApprovalRequestParams,
    context: RequestContext,
  ): Eventually<boolean | "session" | "project">;
  /** `undefined` declines to answer. */
  onQuestion?(questions: types.Question[], context: RequestContext): Eventually<types.Answer[] | undefined>;
  /** Gets the notifications other than events, such as `session.status`. */
  onNotification?(notification: Exclude<Notification, { method: "session.event" }>): void;
}

interface Params {
  sessionId?: string;
  contentBlocks?: Prompt;
  tools?: readonly Tool[];
  runId?: string;
}

export const patienceMs = 30_000;
const protocolVersion = 1;
const runs = ["session/run", "command/run"];

const asBlocks = (prompt: Prompt) => (typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt);

function declaration({ name, description, parameters, parallel, timeoutMs }: Tool): types.ToolDeclaration {
  return { name, description, parameters, parallel, timeoutMs };
}

export class Connection implements Listener {
  readonly rpc: Rpc;
  /** Those that listen, by session. */
  readonly streams = new Map<string, Set<EventStream>>();
  private readonly tools = new Map<string, readonly Tool[]>();

  constructor(
    private readonly transport: Transport,
    private readonly options: ClientOptions,
  ) {
    this.rpc = new Rpc(transport, this);
  }

  async initialize(): Promise<void> {
    const { cwd, provider, model, reasoningEffort, maxTokens, onApproval, onQuestion } = this.options;
    const mismatch = () =>
      new DshError("RUNTIME_MISMATCH", "the program did not answer as dsh-cpp does; is it another dsh?");
    const timer = setTimeout(() => this.rpc.fail(mismatch()), patienceMs);
    try {
      const reply = await this.rpc.request<types.InitializeResult>("initialize", {
        ...{ protocolVersion, cwd, provider, model, reasoningEffort, maxTokens },
        approvalRequests: Boolean(onApproval),
        capabilities: { userQuestions: Boolean(onQuestion), events: "none" },
      } satisfies types.InitializeParams);
      if (reply.protocolVersion !== protocolVersion) throw mismatch();
      this.rpc.maxFrameBytes = reply.capabilities.maxFrameBytes;
    } catch (error) {
      await this.close();
      throw (error as DshError).code === unnamedError ? mismatch() : error;
    } finally {
      clearTimeout(timer);
    }
  }

  close(): Promise<void> {
    this.rpc.fail(new DshError("CLOSED", "the client is closed"));
    return this.transport.close();
  }

  async call<T>(method: string, params: Params & object, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const { sessionId = "", contentBlocks, tools } = params;
    if (method === "session/close" || method === "session/delete") {
      // To unsubscribe now would open the session again.
      for (const stream of this.streams.get(sessionId) ?? []) stream.isSubscribed = false;
    }
    const runId = runs.includes(method) ? (params.runId ?? Math.random().toString(36).slice(2)) : params.runId;
    const wire = {
      ...params,
      runId,
      contentBlocks: contentBlocks === undefined ? undefined : asBlocks(contentBlocks),
      tools: tools?.map(declaration),
    };
    const keepTools = tools && ((state: T) => this.tools.set((state as types.SessionState).sessionId, [...tools]));
    const reply = this.rpc.request<T>(method, wire, keepTools);
    if (!runs.includes(method)) return reply;

    const cancel = () => this.rpc.post("session/cancel", { sessionId, runId });
    signal?.addEventListener("abort", cancel);
    const result = { ...(await reply.finally(() => signal?.removeEventListener("abort", cancel))), sessionId };
    const { finishReason } = result as unknown as Result;
    if (finishReason === "completed") return result;
    signal?.throwIfAborted();
    throw new RunError(result as unknown as Result);
  }

  detailWanted(sessionId: string): types.EventDetail {
    const details = [...(this.streams.get(sessionId) ?? [])].map((stream) => stream.detail);
    return details.includes("all") ? "all" : details.length ? "messages" : "none";
  }

  async answer(method: string, params: unknown, signal: AbortSignal): Promise<unknown> {
    const context = { sessionId: (params as Params).sessionId ?? "", signal };
    if (method === "tool/call") return this.runTool(params as types.ToolCallParams, context);
    try {
      if (method === "approval/request") {
        const verdict = await this.options.onApproval?.(params as types.ApprovalRequestParams, context);
        if (verdict === "session" || verdict === "project") return { outcome: "allowed-once", remember: verdict };
        return { outcome: verdict === true ? "allowed-once" : "rejected" };
      }
      if (method === "user-question/ask") {
        const answers = await this.options.onQuestion?.((params as types.UserQuestionAskParams).questions, context);
        return answers ? { answers } : { cancelled: true };
      }
    } catch (error) {
      if (!signal.aborted) console.error("dsh-cpp: the handler of %s failed:", method, error);
      throw error;
    }
    throw new Error(`this client does not answer ${method}`);
  }

  notified(method: string, params: unknown, size: number): void {
    const { sessionId, event } = params as { sessionId: string; event: types.Event };
    const streams = this.streams.get(sessionId) ?? [];
    if (method === "session.event") {
      for (const stream of streams) stream.offer(event, size);
      return;
    }
    if (method === "session.closed") {
      this.tools.delete(sessionId);
      this.streams.delete(sessionId);
      for (const stream of streams) stream.end();
    }
    // Apart from the reading, so that a listener that throws loses no frames.
    if (this.options.onNotification) queueMicrotask(() => this.options.onNotification?.({ method, params } as never));
  }

  failed(failure: DshError): void {
    for (const streams of this.streams.values()) for (const stream of streams) stream.end(failure);
    this.streams.clear();
  }

  private async runTool(call: types.ToolCallParams, context: RequestContext): Promise<unknown> {
    const tool = this.tools.get(call.sessionId)?.find(({ name }) => name === call.name);
    if (!tool) throw new Error(`this client has no tool ${call.name}`);
    const value: unknown = await tool.run(call.arguments, context);
    if (value instanceof Content) return { content: value.blocks };
    return { content: asBlocks(typeof value === "string" ? value : JSON.stringify(value ?? null)) };
  }
}
