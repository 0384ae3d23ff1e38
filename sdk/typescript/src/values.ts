// What callers give and get.
import type { RequestContext } from "./connection.js";
import type { Event, InputBlock, RunResult, ToolDeclaration } from "./types.js";

export type Prompt = string | readonly InputBlock[];

export interface Result<Output = unknown> extends RunResult {
  sessionId: string;
  /** The value that matches `outputSchema`, if there was one. */
  output: Output;
}

export interface Tool extends ToolDeclaration {
  /** Gets only arguments that match `parameters`. The model gets a string as it is, and any other value as JSON. */
  run(args: unknown, context: RequestContext): unknown;
}

/** A tool's result as blocks, which can hold images. */
export class Content {
  constructor(readonly blocks: readonly InputBlock[]) {}
}

export class DshError extends Error {
  override name = "DshError";

  /** `code` is the stable name of the failure, such as SESSION_LOCKED. */
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(`${code}: ${message}`);
  }
}

/** A run that did not complete. `result` has what it produced. */
export class RunError extends DshError {
  override name = "RunError";

  constructor(readonly result: Result) {
    const { error, finishReason } = result;
    super(
      error?.code ?? finishReason.toUpperCase().replace("-", "_"),
      error?.message ?? `the run ended as ${finishReason}`,
    );
  }
}

/** What this event adds to the model's text. For most events, nothing. */
export function textDelta(event: Event): string {
  return event.type === "assistant/chunk" && event.data.chunk.type === "text-delta" ? event.data.chunk.text : "";
}
