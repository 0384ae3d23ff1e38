// JSON-RPC in both directions. Receiving never waits, so no slow handler or consumer can hold up a reply.
import { DshError } from "./values.js";

export interface Receiver {
  receive(frame: string): void;
  fail(failure: DshError): void;
}

/** Carries whole frames, such as a child's lines or a WebSocket's messages. */
export interface Transport {
  open(receiver: Receiver): void;
  send(frame: string): void;
  /** Resolves when the other end has gone. */
  close(): Promise<void>;
}

export interface Listener {
  answer(method: string, params: unknown, signal: AbortSignal): Promise<unknown>;
  notified(method: string, params: unknown, size: number): void;
  failed(failure: DshError): void;
}

interface Frame {
  id?: number | string;
  method?: string;
  params?: { requestId?: string };
  result?: unknown;
  error?: { code: number; message: string; data?: { code?: string } };
}

interface Pending {
  resolve(result: unknown): void;
  reject(error: Error): void;
}

/** dsh-cpp names all of its own. */
export const unnamedError = "RPC_ERROR";
const maxDepth = 128;
const maxErrorLength = 10_000;

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((member) => isDeeper(member, levels - 1));
}

export class Rpc implements Receiver {
  maxFrameBytes = 1 << 20; // Until the runtime has said.
  private failure?: DshError;
  private lastId = 0;
  private readonly pending = new Map<unknown, Pending>();
  private readonly answering = new Map<unknown, AbortController>();

  constructor(
    private readonly transport: Transport,
    private readonly listener: Listener,
  ) {
    transport.open(this);
  }

  /** Sends at once, so requests keep their order. `onResult` runs before any later frame is handled. */
  request<T>(method: string, params: object, onResult?: (result: T) => void): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const id = ++this.lastId;
      this.write({ id, method, params });
      const accept = (result: T) => {
        onResult?.(result);
        resolve(result);
      };
      this.pending.set(id, { resolve: accept, reject });
    });
  }

  /** A request whose outcome does not matter. */
  post(method: string, params: object): void {
    this.request(method, params).catch(() => {});
  }

  receive(text: string): void {
    if (this.failure) return;
    let frame: Frame | null = null;
    try {
      frame = JSON.parse(text) as Frame | null;
    } catch {
      // It is reported below.
    }
    if (frame === null || typeof frame !== "object") {
      this.fail(new DshError("RUNTIME_MISMATCH", `this is not dsh-cpp's protocol: ${text.slice(0, 200)}`));
    } else if (frame.method === undefined) this.settle(frame);
    else if (frame.id !== undefined) void this.reply(frame.method, frame);
    else if (frame.method.endsWith(".cancelled")) this.answering.get(frame.params?.requestId)?.abort();
    else this.listener.notified(frame.method, frame.params, text.length);
  }

  fail(failure: DshError): void {
    if (this.failure) return;
    this.failure = failure;
    for (const pending of this.pending.values()) pending.reject(failure);
    this.pending.clear();
    for (const handler of this.answering.values()) handler.abort(failure);
    this.listener.failed(failure);
  }

  private write(frame: Frame): void {
    // The runtime could not say which request such a frame was, so its sender would wait for ever.
    if (isDeeper(frame, maxDepth)) throw new DshError("TOO_LARGE", `the message is nested more than ${maxDepth} deep`);
    const text = JSON.stringify({ jsonrpc: "2.0", ...frame });
    const bytes = text.length * 3 <= this.maxFrameBytes ? 0 : new TextEncoder().encode(text).length;
    if (bytes > this.maxFrameBytes) {
      throw new DshError("TOO_LARGE", `the message has ${bytes} bytes, and the limit is ${this.maxFrameBytes}`);
    }
    if (!this.failure) this.transport.send(text);
  }

  private settle({ id, result, error }: Frame): void {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    if (error) pending?.reject(new DshError(error.data?.code ?? unnamedError, error.message));
    else pending?.resolve(result);
  }

  private async reply(method: string, { id, params }: Frame): Promise<void> {
    const handler = new AbortController();
    this.answering.set(params?.requestId, handler);
    try {
      this.write({ id, result: await this.listener.answer(method, params, handler.signal) });
    } catch (error) {
      const message = error instanceof Error ? error.message : String(error);
      this.write({ id, error: { code: -32603, message: message.slice(0, maxErrorLength) } });
    } finally {
      this.answering.delete(params?.requestId);
    }
  }
}
