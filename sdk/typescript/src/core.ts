// All that needs nothing of Node.js, and so works in a browser too.
/// <reference lib="esnext.disposable" preserve="true" />
export { Client, Session, type RunOptions } from "./client.js";
export type { ClientOptions, RequestContext } from "./connection.js";
export type * from "./methods.js";
export { Rpc, type Receiver, type Transport } from "./rpc.js";
export type { EventStream } from "./stream.js";
export type * from "./types.js";
export { Content, DshError, RunError, textDelta, type Prompt, type Result, type Tool } from "./values.js";
