// The runtime as a child process that speaks in lines.
import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import type { Readable } from "node:stream";
import { patienceMs } from "./connection.js";
import type { Receiver, Transport } from "./rpc.js";
import { DshError } from "./values.js";

export interface RuntimeOptions {
  /** By default DSH_BINARY, and then `dsh` on PATH. */
  binary?: string;
  profile?: string;
  patches?: readonly string[];
  /** Added to this process's environment. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Gets each line of the runtime's standard error. By default they go to `console.warn`. */
  onStderr?(line: string): void;
}

const tailLines = 20;

/** Returns a way to get what follows the last newline. `readline` would also split at U+2028, which JSON can hold. */
function readLines(source: Readable, take: (line: string) => void): () => string {
  let partial = "";
  source.setEncoding("utf8").on("data", (chunk: string) => {
    const lines = chunk.split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? "";
    for (const line of lines) take(line);
  });
  return () => partial;
}

export class StdioTransport implements Transport {
  private child?: ChildProcessWithoutNullStreams;
  private gone = Promise.resolve();

  constructor(private readonly options: RuntimeOptions) {}

  open(receiver: Receiver): void {
    const { profile = "sdk", patches = [], onStderr = (line) => console.warn("%s", line) } = this.options;
    const env = { ...process.env, ...this.options.env };
    const binary = this.options.binary || env.DSH_BINARY || "dsh";
    // In a session of its own, a terminal's Ctrl-C can cancel a run and leave the runtime alive.
    const child = spawn(binary, ["--profile", profile, ...patches.map((path) => `--patch=${path}`)], {
      env,
      detached: true,
    });
    this.child = child;
    const tail: string[] = [];
    const note = (line: string) => {
      if (!line) return;
      if (tail.push(line.slice(0, 2000)) > tailLines) tail.shift();
      onStderr(line);
    };
    readLines(child.stdout, (line) => receiver.receive(line));
    const lastWords = readLines(child.stderr, note);
    child.stdin.on("error", () => {}); // The exit that follows says more than a broken pipe.
    child.on("error", (error) => {
      const remedy = "Name the program with `binary` or DSH_BINARY";
      receiver.fail(new DshError("RUNTIME_MISSING", `cannot start ${binary}: ${error.message}. ${remedy}`));
    });
    this.gone = new Promise((resolve) => {
      child.on("close", (status, signal) => {
        note(lastWords());
        const ending = signal ? `was ended by ${signal}` : `exited with status ${status}`;
        receiver.fail(new DshError("RUNTIME_EXITED", [`dsh ${ending}`, ...tail].join("\n")));
        resolve();
      });
    });
  }

  send(frame: string): void {
    this.child?.stdin.write(frame + "\n");
  }

  async close(): Promise<void> {
    this.child?.stdin.end();
    const timer = setTimeout(() => this.child?.kill("SIGKILL"), patienceMs);
    await this.gone;
    clearTimeout(timer);
  }
}
