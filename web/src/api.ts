// The API's types, which are generated for the TypeScript client.
import type { Methods } from "../../sdk/typescript/src/types";

export type * from "../../sdk/typescript/src/types";
export type Params<M extends keyof Methods> = Methods[M]["params"];
export type Reply<M extends keyof Methods> = Methods[M]["result"];

export type ListedSession = Reply<"session/list">["sessions"][number];
export type ListedPlugin = Reply<"plugin/list">["plugins"][number];
export type Card = NonNullable<Reply<"screen/describe">["cards"]>[number];
export type Panel = NonNullable<Reply<"screen/describe">["panels"]>[number];
export type Layout = NonNullable<Card["layout"]>;
export type Subagent = Reply<"subagent/list">["subagents"][number];
export type Command = Reply<"command/list">["commands"][number];
export type Choices = Pick<
  Params<"session/configure">,
  "provider" | "model" | "reasoningEffort" | "permissionPreset" | "plan"
>;
