// Written by scripts/generate-docs. Change the plugins' descriptions, not this file.
import type { Session } from "./client.js";
import type * as types from "./types.js";
import type { Prompt, Result, Tool } from "./values.js";

export interface CommandRunOptions {
  /** Any name, by which `session/cancel` can end this run alone. */
  runId?: string;
}

export interface CredentialSetOptions {
  /** Without one, the stored key is removed. */
  secret?: string;
}

export interface DemoStartOptions {
  /** A pause before each part of a reply. */
  paceMs?: number;
}

export interface ModelListOptions {
  /** By default, all. */
  providers?: string[];
}

export interface PluginConfigureOptions {
  /** Without one, an earlier change is taken back. */
  value?: unknown;
}

export interface RuleAddOptions {
  /** An open session, whose own rules count too. */
  ofSession?: string;
}

export interface RuleListOptions {
  /** An open session, whose own rules count too. */
  ofSession?: string;
}

export interface RuleRemoveOptions {
  /** An open session, whose own rules count too. */
  ofSession?: string;
}

export interface SessionArchiveOptions {
  archived?: boolean;
}

export interface SessionCancelOptions {
  /** Go on with the queued messages, which are otherwise discarded. */
  keepQueue?: boolean;
  /** End only this run, whether it waits or works. If it has ended, nothing happens. */
  runId?: string;
}

export interface SessionConfigureOptions {
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: types.Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: types.PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: readonly Tool[];
}

export interface SessionCreateOptions {
  /** By default, one is made up. */
  sessionId?: string;
  /** The workspace. A session keeps it. */
  cwd?: string;
  /** A session keeps it. */
  preset?: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: types.Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: types.PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: readonly Tool[];
}

export interface SessionDiffOptions {
  /** By default, all. */
  turn?: number;
}

export interface SessionExportOptions {
  fromSeq?: number;
}

export interface SessionForkOptions {
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: types.Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: types.PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: readonly Tool[];
  /** By default, one is made up. */
  newSessionId?: string;
  /** Copy only so many finished turns. */
  turns?: number;
}

export interface SessionHistoryOptions {
  /** The start of the range. */
  fromSeq?: number;
  /** The end of the range, which is not part of it. */
  beforeSeq?: number;
  /** Take the page from the end of the range. */
  newest?: boolean;
  /** A page also ends after about 4 MB. */
  limit?: number;
  /** `all` adds the streamed chunks and live output. */
  events?: types.EventDetail;
  /** Only events of these types. */
  types?: string[];
}

export interface SessionListOptions {
  /** Only those of this workspace. */
  cwd?: string;
  /** Only those that hold all these words. */
  search?: string;
  /** Include the sessions of subagents. */
  subagents?: boolean;
  offset?: number;
  limit?: number;
}

export interface SessionPreviewOptions {
  cwd?: string;
  preset?: string;
}

export interface SessionQueueUpdateOptions {
  contentBlocks?: Prompt;
  /** `next-step` makes it steer the running turn. */
  target?: "next-turn" | "next-step";
  /** From 0. */
  position?: number;
}

export interface SessionResumeOptions {
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: types.Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: types.PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: readonly Tool[];
}

export interface SessionRewindOptions {
  /** Go back to just before this turn. By default, the last. */
  turn?: number;
  restore?: "both" | "files" | "conversation";
  /** Take back the latest rewind instead. */
  undo?: boolean;
  /** Fail with PREVIEW_STALE unless it would still do as that preview said. */
  previewId?: string;
}

export interface SessionRewindPreviewOptions {
  /** Go back to just before this turn. By default, the last. */
  turn?: number;
  restore?: "both" | "files" | "conversation";
  /** Take back the latest rewind instead. */
  undo?: boolean;
}

export abstract class ClientMethods {
  protected abstract invoke<T>(method: keyof types.Methods, params: object): Promise<T>;

  /** Asks for the notification `activity`, now and after each change. */
  watchActivity(): Promise<void> {
    return this.invoke("activity/watch", {});
  }

  /** The sessions that are marked as put away. */
  listArchives(): Promise<types.ArchiveListResult> {
    return this.invoke("archive/list", {});
  }

  /** The bytes of an image that an event names. */
  readAttachment(attachmentId: string): Promise<types.AttachmentReadResult> {
    return this.invoke("attachment/read", { attachmentId });
  }

  /** Stores or removes a key, as `dsh auth` does. */
  setCredential(name: string, options?: CredentialSetOptions): Promise<types.CredentialSetResult> {
    return this.invoke("credential/set", { ...options, name });
  }

  /** Plays `dsh demo` in a new session. */
  startDemo(options?: DemoStartOptions): Promise<types.SessionState> {
    return this.invoke("demo/start", { ...options });
  }

  /** The files of a workspace whose paths hold these letters, in this order. */
  completeFile(cwd: string, text: string): Promise<types.FileCompleteResult> {
    return this.invoke("file/complete", { cwd, text });
  }

  /** The folders whose paths start with this text. */
  completeFolder(text: string): Promise<types.FolderCompleteResult> {
    return this.invoke("folder/complete", { text });
  }

  /** Asks each route that has its key which models it serves. */
  listModels(options?: ModelListOptions): Promise<types.ModelListResult> {
    return this.invoke("model/list", { ...options });
  }

  /** Checks and stores one key of a row's config. */
  configurePlugin(row: string, path: string[], options?: PluginConfigureOptions): Promise<void> {
    return this.invoke("plugin/configure", { ...options, row, path });
  }

  /** Every row of the profile, each after its group. */
  listPlugins(): Promise<types.PluginListResult> {
    return this.invoke("plugin/list", {});
  }

  /** Turns an optional row on or off, from the next start. */
  switchPlugin(row: string, disabled: boolean): Promise<void> {
    return this.invoke("plugin/switch", { row, disabled });
  }

  /** The presets that a new session can have. */
  listPresets(): Promise<types.PresetListResult> {
    return this.invoke("preset/list", {});
  }

  /** A preset's rows. */
  readPreset(preset: string): Promise<types.PresetReadResult> {
    return this.invoke("preset/read", { preset });
  }

  /** Writes one of the user's presets. If this process has used it, the change counts from the next start. */
  savePreset(preset: string, rows: string): Promise<void> {
    return this.invoke("preset/save", { preset, rows });
  }

  /** The routes, and whether each has its key. */
  listProviders(): Promise<types.ProviderListResult> {
    return this.invoke("provider/list", {});
  }

  /** This reference, as JSON Schemas. */
  describe(): Promise<types.RpcDescribeResult> {
    return this.invoke("rpc/describe", {});
  }

  /** Adds a permission rule. */
  addRule(cwd: string, where: string, rule: string, options?: RuleAddOptions): Promise<types.RuleAddResult> {
    return this.invoke("rule/add", { ...options, cwd, where, rule });
  }

  /** The permission rules for a workspace, remembered approvals among them. */
  listRules(cwd: string, options?: RuleListOptions): Promise<types.RuleListResult> {
    return this.invoke("rule/list", { ...options, cwd });
  }

  /** Removes a permission rule. */
  removeRule(cwd: string, where: string, rule: string, options?: RuleRemoveOptions): Promise<types.RuleRemoveResult> {
    return this.invoke("rule/remove", { ...options, cwd, where, rule });
  }

  /** What a front end needs to know before it draws anything. */
  describeScreen(): Promise<types.ScreenDescribeResult> {
    return this.invoke("screen/describe", {});
  }

  /** Makes a session. If one with this id exists, it is resumed. */
  createSession(options?: SessionCreateOptions): Promise<Session> {
    return this.invoke("session/create", { ...options });
  }

  /** The stored sessions, newest first. */
  listSessions(options?: SessionListOptions): Promise<types.SessionListResult> {
    return this.invoke("session/list", { ...options });
  }

  /** What a new session would start with. None is kept. */
  previewSession(options?: SessionPreviewOptions): Promise<types.SessionPreviewResult> {
    return this.invoke("session/preview", { ...options });
  }

  /** Opens a stored session, and repairs what a crash left. It starts no turn. */
  resumeSession(sessionId: string, options?: SessionResumeOptions): Promise<Session> {
    return this.invoke("session/resume", { ...options, sessionId });
  }
}

export abstract class SessionMethods {
  protected abstract invoke<T>(method: keyof types.Methods, params: object): Promise<T>;

  /** The slash commands of a session. */
  listCommands(): Promise<types.CommandListResult> {
    return this.invoke("command/list", {});
  }

  /** Runs a slash command, and answers when any work that it began has ended. */
  runCommand(line: string, options?: CommandRunOptions): Promise<Result> {
    return this.invoke("command/run", { ...options, line });
  }

  /** Marks a session as put away, or takes the mark off. Nothing else changes. */
  archive(options?: SessionArchiveOptions): Promise<void> {
    return this.invoke("session/archive", { ...options });
  }

  /** Ends the running turn and commands. It answers before they have stopped. */
  cancel(options?: SessionCancelOptions): Promise<void> {
    return this.invoke("session/cancel", { ...options });
  }

  /** The turns that a session can be rewound to. */
  checkpoints(): Promise<types.SessionCheckpointsResult> {
    return this.invoke("session/checkpoints", {});
  }

  /** Ends its turn and its processes, and frees its memory. It can be resumed. */
  close(): Promise<void> {
    return this.invoke("session/close", {});
  }

  /** Changes what is given, from the next step on. */
  configure(options?: SessionConfigureOptions): Promise<types.SessionState> {
    return this.invoke("session/configure", { ...options });
  }

  /** Closes the session, and removes it for good. */
  delete(): Promise<void> {
    return this.invoke("session/delete", {});
  }

  /** What a turn, or the whole session, changed in the workspace. */
  diff(options?: SessionDiffOptions): Promise<types.SessionDiffResult> {
    return this.invoke("session/diff", { ...options });
  }

  /** A piece of the log, as `dsh sessions export` prints it. */
  export(options?: SessionExportOptions): Promise<types.SessionExportResult> {
    return this.invoke("session/export", { ...options });
  }

  /** Copies a session into a new one, and opens that. */
  fork(options?: SessionForkOptions): Promise<Session> {
    return this.invoke("session/fork", { ...options });
  }

  /** The session as it is now. */
  get(): Promise<types.SessionState> {
    return this.invoke("session/get", {});
  }

  /** One page of a session's events. It opens nothing, so any session can be read. */
  history(options?: SessionHistoryOptions): Promise<types.SessionHistoryResult> {
    return this.invoke("session/history", { ...options });
  }

  /** Asks a background job to end. */
  stopJob(jobId: string): Promise<types.SessionJobStopResult> {
    return this.invoke("session/job/stop", { jobId });
  }

  /** Its to-dos, goal, jobs and use of the context. It opens nothing. */
  overview(): Promise<types.SessionOverviewResult> {
    return this.invoke("session/overview", {});
  }

  /** Queues a message for a turn of its own, and answers at once. An unknown id makes a session. */
  prompt(contentBlocks: Prompt): Promise<types.SessionPromptResult> {
    return this.invoke("session/prompt", { contentBlocks });
  }

  /** For what a person typed: runs it if it is a slash command, and otherwise is `session/prompt`. */
  query(contentBlocks: Prompt): Promise<types.SessionQueryResult> {
    return this.invoke("session/query", { contentBlocks });
  }

  /** The messages that the model does not have yet. */
  listQueued(): Promise<types.SessionQueueListResult> {
    return this.invoke("session/queue/list", {});
  }

  /** Discards a waiting message. */
  removeQueued(messageId: string): Promise<void> {
    return this.invoke("session/queue/remove", { messageId });
  }

  /** Rewrites or moves a waiting message. */
  updateQueued(messageId: string, options?: SessionQueueUpdateOptions): Promise<void> {
    return this.invoke("session/queue/update", { ...options, messageId });
  }

  /** Sets the title. A closed session stays closed. */
  rename(title: string): Promise<types.SessionRenameResult> {
    return this.invoke("session/rename", { title });
  }

  /** What the model was given at one step, before any protocol's encoding. */
  readRequest(turn: number, step: number): Promise<types.SessionRequestReadResult> {
    return this.invoke("session/request/read", { turn, step });
  }

  /** Restores the files, the conversation or both, or undoes that. */
  rewind(options?: SessionRewindOptions): Promise<types.SessionRewindResult> {
    return this.invoke("session/rewind", { ...options });
  }

  /** Says what `session/rewind` would do, and changes nothing. */
  previewRewind(options?: SessionRewindPreviewOptions): Promise<types.SessionRewindPreviewResult> {
    return this.invoke("session/rewind/preview", { ...options });
  }

  /** Its tokens, speed and cost, with its subagents'. It opens nothing. */
  stats(): Promise<types.SessionStatsResult> {
    return this.invoke("session/stats", {});
  }

  /** Adds a message to the running turn's next step, or else starts a turn. */
  steer(contentBlocks: Prompt): Promise<types.SessionSteerResult> {
    return this.invoke("session/steer", { contentBlocks });
  }

  /** Answers when the agent is idle. */
  wait(): Promise<void> {
    return this.invoke("session/wait", {});
  }

  /** The workspace. An unknown id makes a session. */
  getWorkingDirectory(): Promise<types.SessionWorkingDirectoryGetResult> {
    return this.invoke("session/working-directory/get", {});
  }

  /** The whole tree of subagents under a session. It opens nothing. */
  listSubagents(): Promise<types.SubagentListResult> {
    return this.invoke("subagent/list", {});
  }
}
