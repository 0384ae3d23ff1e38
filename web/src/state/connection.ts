// One WebSocket to the server, made again whenever it breaks.
import { batch, signal } from "@preact/signals";
import { Rpc, type Transport } from "../../../sdk/typescript/src/rpc";
import { DshError } from "../../../sdk/typescript/src/values";
import type { Methods, Notifications, Params, Reply } from "../api";
import { t } from "../i18n";
import { receiveAsk } from "./asks";
import { provenSecret } from "./sign-in";

export const link = signal<"connecting" | "online" | "offline" | "signed-out">("connecting");
/** Counts the connections. What was loaded through an earlier one must be loaded again. */
export const epoch = signal(0);

const heartbeatMs = 20_000;
const listeners = new Map<string, (params: never) => void>();
let rpc: Rpc | undefined;
let retry = () => {};

export function listen<M extends keyof Notifications>(
  method: M,
  listener: (params: Notifications[M]["params"]) => void,
): void {
  listeners.set(method, listener);
}

const disconnected = () => new DshError("DISCONNECTED", t("There is no connection to dsh."));

export function call<M extends keyof Methods>(method: M, params: Params<M>): Promise<Reply<M>> {
  return rpc ? rpc.request(method, params) : Promise.reject(disconnected());
}

export const codeOf = (error: unknown): string => (error instanceof DshError ? error.code : "");
export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
export const retryNow = (): void => retry();

function transportOf(socket: WebSocket): Transport {
  return {
    open(receiver) {
      socket.onmessage = ({ data }: MessageEvent<string>) =>
        batch(() => data.split("\n").forEach((line) => line && receiver.receive(line)));
      socket.onclose = () => receiver.fail(disconnected());
    },
    send: (frame) => socket.send(frame),
    close: async () => socket.close(),
  };
}

/** Until the connection has ended. */
async function serve(secret: string): Promise<void> {
  const socket = new WebSocket(new URL("api/rpc", location.href).href.replace("http", "ws"), [
    "dsh",
    `secret.${secret}`,
  ]);
  await new Promise((resolve, reject) => Object.assign(socket, { onopen: resolve, onclose: reject }));
  let end = () => {};
  const ended = new Promise<void>((resolve) => (end = resolve));
  const own = new Rpc(transportOf(socket), {
    answer: receiveAsk,
    notified: (method, params) => listeners.get(method)?.(params as never),
    failed: () => end(),
  });
  // A page is not told when a network vanishes.
  let isHeard = true;
  socket.addEventListener("message", () => (isHeard = true));
  const heartbeat = setInterval(() => {
    if (!isHeard && socket.bufferedAmount === 0) own.fail(disconnected());
    isHeard = false;
    own.post("activity/watch", {});
  }, heartbeatMs);
  try {
    const greeting: Params<"initialize"> = {
      approvalRequests: true,
      capabilities: { userQuestions: true, events: "none" },
    };
    own.maxFrameBytes = (await own.request<Reply<"initialize">>("initialize", greeting)).capabilities.maxFrameBytes;
    own.post("activity/watch", {});
    rpc = own;
    batch(() => {
      link.value = "online";
      epoch.value++;
    });
    await ended;
  } finally {
    rpc = undefined;
    clearInterval(heartbeat);
    socket.close();
  }
}

export async function connect(): Promise<never> {
  for (const cue of ["online", "focus", "hashchange", "storage"]) addEventListener(cue, retryNow);
  for (let failures = 0; ; failures++) {
    const before = epoch.peek();
    try {
      const secret = await provenSecret();
      if (secret) await serve(secret);
      link.value = secret ? "offline" : "signed-out";
    } catch {
      link.value = "offline";
    }
    if (epoch.peek() !== before) failures = 0;
    await new Promise<void>((resolve) => setTimeout((retry = resolve), Math.min(250 * 2 ** failures, 3000)));
  }
}
