import { Connection, type ClientOptions } from "./connection.js";
import { ClientMethods, SessionMethods, type SessionCreateOptions } from "./methods.js";
import type { Transport } from "./rpc.js";
import { EventStream, type StreamOptions } from "./stream.js";
import type { Event, Methods, SessionRunParams, SessionState } from "./types.js";
import type { Prompt, Result } from "./values.js";

export interface RunOptions extends Pick<SessionRunParams, "outputSchema" | "limits">, StreamOptions {
  /** Each call is awaited before the next. */
  onEvent?(event: Event): unknown;
}

const opening = ["session/create", "session/resume", "session/fork"];

async function invoke<T>(connection: Connection, method: string, params: object): Promise<T> {
  const reply = await connection.call<T>(method, params);
  return opening.includes(method) ? (new Session(connection, (reply as SessionState).sessionId) as T) : reply;
}

/** One runtime, for any number of sessions. */
export class Client extends ClientMethods {
  private constructor(private readonly connection: Connection) {
    super();
  }

  /** For a transport of your own. `start` runs a child process. */
  static async connect(transport: Transport, options: ClientOptions = {}): Promise<Client> {
    const connection = new Connection(transport, options);
    await connection.initialize();
    return new Client(connection);
  }

  /** Runs one task in a new session, and closes that. */
  async run<Output = unknown>(
    prompt: Prompt,
    options: RunOptions & Omit<SessionCreateOptions, "sessionId"> = {},
  ): Promise<Result<Output>> {
    const { outputSchema, limits, events, signal, onEvent, ...settings } = options;
    signal?.throwIfAborted();
    const session = await this.createSession(settings);
    try {
      return await session.run<Output>(prompt, { outputSchema, limits, events, signal, onEvent });
    } finally {
      await session.close().catch(() => {}); // The result is on disk, and an earlier error says more.
    }
  }

  /** The session with this id. Nothing is opened yet, and the first prompt makes it if it is new. */
  session(sessionId: string): Session {
    return new Session(this.connection, sessionId);
  }

  /** Any method by its name, such as one that a plugin adds. */
  call<M extends keyof Methods>(method: M, params: Methods[M]["params"]): Promise<Methods[M]["result"]>;
  call(method: string, params?: object): Promise<unknown>;
  call(method: string, params: object = {}): Promise<unknown> {
    return this.connection.rpc.request(method, params);
  }

  /** Ends every turn, and resolves when the runtime has exited. */
  close(): Promise<void> {
    return this.connection.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected invoke<T>(method: string, params: object): Promise<T> {
    return invoke(this.connection, method, params);
  }
}

export class Session extends SessionMethods {
  readonly id: string;

  /** @internal */
  constructor(
    private readonly connection: Connection,
    id: string,
  ) {
    super();
    this.id = id;
  }

  /** Runs a turn, and throws a RunError unless it completes. `signal` cancels the turn. */
  async run<Output = unknown>(prompt: Prompt, options: RunOptions = {}): Promise<Result<Output>> {
    if (!options.onEvent) {
      return this.connection.call("session/run", this.runParams(prompt, options), options.signal);
    }
    const stream = this.stream<Output>(prompt, options);
    for await (const event of stream) await options.onEvent(event);
    return stream.result;
  }

  /** As `run`, with the session's events until the run ends. It begins with the iteration. */
  stream<Output = unknown>(prompt: Prompt, options: Omit<RunOptions, "onEvent"> = {}): EventStream<Output> {
    return new EventStream(this.connection, this.id, options, this.runParams(prompt, options));
  }

  /** The session's events from a number on, or from now, until it closes. */
  async events(options: StreamOptions & { fromSeq?: number } = {}): Promise<EventStream> {
    const stream = new EventStream(this.connection, this.id, options);
    await stream.begin();
    return stream;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  protected invoke<T>(method: string, params: object): Promise<T> {
    return invoke(this.connection, method, { ...params, sessionId: this.id });
  }

  // Options that are not known stay in, so that the runtime refuses them by name.
  private runParams(prompt: Prompt, options: RunOptions): object {
    const local = { events: undefined, signal: undefined, onEvent: undefined };
    return { ...options, ...local, sessionId: this.id, contentBlocks: prompt };
  }
}
