import { resolve } from "node:path";
import { Client } from "./client.js";
import type { ClientOptions } from "./connection.js";
import { StdioTransport, type RuntimeOptions } from "./stdio.js";

export * from "./core.js";
export type { RuntimeOptions };

/** Starts a runtime as a child process. Close the client when you have finished. */
export function start(options: ClientOptions & RuntimeOptions = {}): Promise<Client> {
  return Client.connect(new StdioTransport(options), { ...options, cwd: options.cwd && resolve(options.cwd) });
}
