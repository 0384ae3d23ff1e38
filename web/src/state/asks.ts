// The approvals and questions that wait for this person.
import { signal } from "@preact/signals";
import type { Requests } from "../api";

export interface AskOf<M extends keyof Requests> {
  method: M;
  params: Requests[M]["params"];
  answer(result: Requests[M]["result"]): void;
}
export type Ask = AskOf<"approval/request"> | AskOf<"user-question/ask">;

export const asks = signal<Ask[]>([]);

/** A subagent's request is shown in its own session, and in its tree's root. */
export const askIn = (id: string): Ask | undefined =>
  asks.value.find(({ params }) => params.sessionId === id || params.subagent?.sessionId === id);

/** `withdrawn` fires when another tab has answered, the turn has ended, or the connection has. */
export function receiveAsk(method: string, params: unknown, withdrawn: AbortSignal): Promise<unknown> {
  let ask: Ask;
  return new Promise((answer, reject) => {
    withdrawn.onabort = () => reject(new Error("withdrawn"));
    ask = { method, params, answer } as Ask;
    asks.value = [...asks.value, ask];
  }).finally(() => (asks.value = asks.value.filter((other) => other !== ask)));
}
