// Written by scripts/generate-docs. Change the plugins' descriptions, not this file.

export interface Answer {
  id: string;
  selected?: string[];
  custom?: string;
}

export interface Attachment {
  attachmentId: string;
  mediaType: string;
  bytes: number;
  width: number;
  height: number;
  name?: string;
}

export interface TextBlock {
  type: "text";
  text: string;
}

export interface ReasoningBlock {
  type: "reasoning";
  text: string;
}

export interface ToolCallBlock {
  type: "tool-call";
  id: string;
  name: string;
  arguments: string;
}

export interface ImageToolResultBlockContentItem {
  type: "image";
  attachment: Attachment;
}

export type ToolResultBlockContentItem = TextBlock | ImageToolResultBlockContentItem;

export interface ToolResultBlock {
  type: "tool-result";
  toolCallId: string;
  content: ToolResultBlockContentItem[];
  isError?: boolean;
}

export type Block = TextBlock | ReasoningBlock | ToolCallBlock | ToolResultBlock | ImageToolResultBlockContentItem;

export interface BlockStartChunk {
  type: "block-start";
  index: number;
  blockType: string;
}

export interface TextDeltaChunk {
  type: "text-delta";
  index: number;
  text: string;
}

export interface ReasoningDeltaChunk {
  type: "reasoning-delta";
  index: number;
  text: string;
}

export interface ToolCallDeltaChunk {
  type: "tool-call-delta";
  index: number;
  id: string;
  name?: string;
  argumentsDelta: string;
}

export interface BlockEndChunk {
  type: "block-end";
  index: number;
  block: Block;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
}

export interface UsageChunk {
  type: "usage";
  usage: Usage;
}

export interface Failure {
  message: string;
  code: string;
  status?: number;
  providerRetryAfterMs?: number;
  requestId?: string;
}

export interface FinishChunkReason {
  kind: "stop" | "tool-calls" | "max-tokens" | "aborted" | "error";
  failure?: Failure;
}

export interface FinishChunk {
  type: "finish";
  reason: FinishChunkReason;
  replayState?: unknown;
}

export type Chunk =
  | BlockStartChunk
  | TextDeltaChunk
  | ReasoningDeltaChunk
  | ToolCallDeltaChunk
  | BlockEndChunk
  | UsageChunk
  | FinishChunk;

export type Effort = "off" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export type EventDetail = "none" | "messages" | "all";

export type FinishReason = "completed" | "blocked" | "max-tokens" | "interrupted" | "error" | "aborted";

export interface ImageInputBlock {
  type: "image";
  /** A PNG, JPEG, WebP or GIF in base64. */
  data?: string;
  /** Not needed: the bytes decide. */
  mimeType?: string;
  name?: string;
  /** In place of `data`: an image from an event. */
  attachment?: Attachment;
}

export type InputBlock = TextBlock | ImageInputBlock;

export interface Limits {
  /** Steps, each of which is one reply of the model and its calls. */
  maxSteps?: number;
  /** Input, cached and output tokens of all requests. */
  maxTokens?: number;
  /** By the configured prices. */
  maxCost?: number;
  /** Time on the clock. */
  maxSeconds?: number;
}

export interface MessageSource {
  kind: string;
  provider?: string;
  model?: string;
  callId?: string;
  plugin?: string;
  replayState?: unknown;
}

export interface Message {
  id: string;
  role: "system" | "user" | "assistant";
  content: Block[];
  source: MessageSource;
}

export type PermissionMode = "read-only" | "workspace-write" | "danger-full-access";

export interface QuestionOptionsItem {
  label: string;
  description?: string;
}

export interface Question {
  /** `plan-review` for a plan, whose first option approves it. */
  id: string;
  question: string;
  header?: string;
  /** Markdown to show with it, such as the plan. */
  detail?: string;
  options?: QuestionOptionsItem[];
  multiSelect?: boolean;
}

export interface RunResult {
  /** The text of the last reply. */
  finalResponse: string;
  finishReason: FinishReason;
  /** With the reason `error`. */
  error?: Failure;
  /** The value that matches `outputSchema`. */
  output?: unknown;
  steps: number;
  /** Of its steps and its subagents, without its own summaries and titles. */
  usage: Usage;
}

export interface SessionEvent {
  type: string;
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  /** Its shape depends on the type. */
  data: unknown;
}

export interface SessionState {
  sessionId: string;
  cwd: string;
  preset: string;
  parentSessionId?: string;
  /** From 1 for a subagent. */
  delegationDepth?: number;
  /** In milliseconds since 1970. */
  createdAt: number;
  title: string;
  turns: number;
  lastEnding?: FinishReason;
  status: "idle" | "running";
  provider: string;
  model: string;
  reasoningEffort?: Effort;
  maxTokens?: number;
  permissionMode: PermissionMode;
  /** `custom` if none fits. */
  permissionPreset?: string;
  plan: boolean;
  /** The number that its next event will have. */
  nextSeq: number;
  /** This request made the session. */
  created: boolean;
}

export interface ToolDeclaration {
  /** Up to 64 letters, digits, `_` and `-`. It replaces a built-in namesake. */
  name: string;
  description: string;
  /** A JSON Schema of the type `object`. */
  parameters?: unknown;
  /** Its calls may overlap with other parallel ones. */
  parallel?: boolean;
  timeoutMs?: number;
}

export type ActivityWatchParams = Record<string, never>;

export type ActivityWatchResult = Record<string, never>;

export type ArchiveListParams = Record<string, never>;

export interface ArchiveListResult {
  sessionIds: string[];
}

export interface AttachmentReadParams {
  attachmentId: string;
}

export interface AttachmentReadResult {
  /** In base64. */
  data: string;
}

export interface CommandListParams {
  sessionId: string;
}

export interface CommandListResultCommandsItem {
  /** Without the slash. */
  name: string;
  description: string;
  /** Its arguments. */
  hint?: string;
}

export interface CommandListResult {
  commands: CommandListResultCommandsItem[];
}

export interface CommandRunParams {
  sessionId: string;
  /** Such as `/compact the tests`. */
  line: string;
  /** Any name, by which `session/cancel` can end this run alone. */
  runId?: string;
}

export type CommandRunResult = RunResult;

export interface CredentialSetParams {
  /** A route, or a key's name. */
  name: string;
  /** Without one, the stored key is removed. */
  secret?: string;
}

export interface CredentialSetResult {
  /** For the person. */
  remarks: string[];
}

export interface DemoStartParams {
  /** A pause before each part of a reply. */
  paceMs?: number;
}

export type DemoStartResult = SessionState;

export interface FileCompleteParams {
  cwd: string;
  text: string;
}

export interface FileCompleteResult {
  /** The best 50 at most. */
  paths: string[];
}

export interface FolderCompleteParams {
  text: string;
}

export interface FolderCompleteResult {
  /** The best 50 at most. */
  paths: string[];
}

export interface InitializeCapabilities {
  /** The client answers `user-question/ask`. */
  userQuestions?: boolean;
  /** Which events it gets of its sessions. `messages` leaves out the streamed ones. */
  events?: EventDetail;
}

export interface InitializeParams {
  /** The latest that the client speaks. */
  protocolVersion?: number;
  /** The workspace. By default, where dsh was started. */
  cwd?: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** The client answers `approval/request`. Otherwise all are denied. */
  approvalRequests?: boolean;
  capabilities?: InitializeCapabilities;
}

export interface InitializeResultServerInfo {
  name: string;
  version: string;
}

export interface InitializeResultCapabilities {
  /** Those that the mounted plugins offer. */
  methods: string[];
  maxFrameBytes: number;
}

export interface InitializeResult {
  /** The latest that both speak. */
  protocolVersion: number;
  serverInfo: InitializeResultServerInfo;
  capabilities: InitializeResultCapabilities;
}

export interface ModelListParams {
  /** By default, all. */
  providers?: string[];
}

export interface ModelListResultModelsItem {
  provider: string;
  id: string;
  name?: string;
  contextWindow?: number;
  maxTokens?: number;
  takesImages: boolean;
}

export interface ModelListResultUnavailableItem {
  provider: string;
  code: string;
  message: string;
}

export interface ModelListResult {
  models: ModelListResultModelsItem[];
  unavailable: ModelListResultUnavailableItem[];
}

export interface PluginConfigureParams {
  row: string;
  /** The key, after those of the maps around it. */
  path: string[];
  /** Without one, an earlier change is taken back. */
  value?: unknown;
}

export type PluginConfigureResult = Record<string, never>;

export type PluginListParams = Record<string, never>;

export interface PluginListResultPluginsItem {
  id: string;
  /** Empty for a group. */
  name: string;
  parent?: string;
  /** `active`, `off`, `degraded` or `failed`. */
  state: string;
  /** Why it is not active. */
  reason?: string;
  /** The rest can do without it. */
  switchable: boolean;
  /** As it will be at the next start. */
  disabled: boolean;
  /** Where a change of its config is kept. */
  file: string;
  /** Such a change needs no restart. */
  live: boolean;
  /** A JSON Schema of its config. */
  schema: unknown;
  /** As it was at the start. Values that may be secret are masked. */
  config: unknown;
  /** What that file lays over it. */
  own: unknown;
}

export interface PluginListResult {
  plugins: PluginListResultPluginsItem[];
}

export interface PluginSwitchParams {
  row: string;
  disabled: boolean;
}

export type PluginSwitchResult = Record<string, never>;

export type PresetListParams = Record<string, never>;

export interface PresetListResultPresetsItem {
  id: string;
  name: string;
  description: string;
}

export interface PresetListResult {
  presets: PresetListResultPresetsItem[];
  default: string;
}

export interface PresetReadParams {
  preset: string;
}

export interface PresetReadResult {
  /** As YAML. */
  rows: string;
  /** It is the user's own, in the home. */
  editable: boolean;
}

export interface PresetSaveParams {
  preset: string;
  /** As YAML. */
  rows: string;
}

export type PresetSaveResult = Record<string, never>;

export type ProviderListParams = Record<string, never>;

export interface ProviderListResultProvidersItem {
  id: string;
  keyName?: string;
  /** Where the key in use comes from, if there is one. */
  keySource?: string;
  /** The home's store has one, which can be removed. */
  keyStored: boolean;
  /** It lacks no key or address. Its server has not been asked. */
  ready: boolean;
  /** Its endpoint, or what it lacks. */
  detail: string;
}

export interface ProviderListResult {
  providers: ProviderListResultProvidersItem[];
}

export type RpcDescribeParams = Record<string, never>;

export interface RpcDescribeResult {
  /** By name: `doc`, `params` and `result`. */
  methods: unknown;
  /** The same, for what a client answers. */
  requests: unknown;
  notifications: unknown;
  /** The data of the commonest events, by type. */
  events: unknown;
  /** Names for shapes that recur. */
  types: unknown;
}

export interface RuleAddParams {
  cwd: string;
  /** An open session, whose own rules count too. */
  ofSession?: string;
  /** `user`, `project` or `session`. */
  where: string;
  /** As the list shows it. */
  rule: string;
}

export interface RuleAddResult {
  /** Under `user`, `project` and `session`. */
  rules: Record<string, string[]>;
}

export interface RuleListParams {
  cwd: string;
  /** An open session, whose own rules count too. */
  ofSession?: string;
}

export interface RuleListResult {
  /** Under `user`, `project` and `session`. */
  rules: Record<string, string[]>;
}

export interface RuleRemoveParams {
  cwd: string;
  /** An open session, whose own rules count too. */
  ofSession?: string;
  /** `user`, `project` or `session`. */
  where: string;
  /** As the list shows it. */
  rule: string;
}

export interface RuleRemoveResult {
  /** Under `user`, `project` and `session`. */
  rules: Record<string, string[]>;
}

export type ScreenDescribeParams = Record<string, never>;

export interface ScreenDescribeResultCardsItem {
  /** Its name, or `NAME COMMAND` for one value of its argument `command`. */
  tool: string;
  /** Chooses the icon. */
  kind?: "other" | "read" | "edit" | "search" | "execute" | "fetch" | "think" | "switch_mode";
  /** Opens the title. */
  verb?: string;
  /** The argument that ends the title. */
  subject?: string;
  /** The subject is a path. */
  isFile?: boolean;
  /** The argument with the text to replace. */
  before?: string;
  /** The argument with the new text. */
  after?: string;
  /** Of its result. A table is made of a JSON list of objects. */
  layout?: "text" | "markdown" | "table" | "json";
}

export interface ScreenDescribeResultPanelsItem {
  title: string;
  /** The type of the event, such as `todo/write`. */
  event: string;
  /** The key of its data to show. By default, all of it. */
  field?: string;
  layout?: "text" | "markdown" | "table" | "json";
}

export interface ScreenDescribeResult {
  /** Of two for one tool, the later holds. */
  cards?: ScreenDescribeResultCardsItem[];
  panels?: ScreenDescribeResultPanelsItem[];
  /** Where dsh was started. */
  cwd: string;
  userHome: string;
  permissionPresets: string[];
}

export interface SessionArchiveParams {
  sessionId: string;
  archived?: boolean;
}

export type SessionArchiveResult = Record<string, never>;

export interface SessionCancelParams {
  sessionId: string;
  /** Go on with the queued messages, which are otherwise discarded. */
  keepQueue?: boolean;
  /** End only this run, whether it waits or works. If it has ended, nothing happens. */
  runId?: string;
}

export type SessionCancelResult = Record<string, never>;

export interface SessionCheckpointsParams {
  sessionId: string;
}

export interface SessionCheckpointsResultTurnsItem {
  turn: number;
  /** Its start. */
  prompt: string;
  /** How many paths it changed, if that is known. */
  changes?: number;
}

export interface SessionCheckpointsResult {
  turns: SessionCheckpointsResultTurnsItem[];
}

export interface SessionCloseParams {
  sessionId: string;
}

export type SessionCloseResult = Record<string, never>;

export interface SessionConfigureParams {
  sessionId: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: ToolDeclaration[];
  /** In place of the connection's. */
  events?: EventDetail;
}

export type SessionConfigureResult = SessionState;

export interface SessionCreateParams {
  /** By default, one is made up. */
  sessionId?: string;
  /** The workspace. A session keeps it. */
  cwd?: string;
  /** A session keeps it. */
  preset?: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: ToolDeclaration[];
  /** In place of the connection's. */
  events?: EventDetail;
}

export type SessionCreateResult = SessionState;

export interface SessionDeleteParams {
  sessionId: string;
}

export type SessionDeleteResult = Record<string, never>;

export interface SessionDiffParams {
  sessionId: string;
  /** By default, all. */
  turn?: number;
}

export interface SessionDiffResultFilesItem {
  /** In the workspace. A folder ends in a slash, and odd bytes are `\xNN`. */
  path: string;
  action: "create" | "change" | "delete";
  /** In a diff: unified hunks, or a line that says why there are none. */
  patch?: string;
}

export interface SessionDiffResultNotCoveredItem {
  path: string;
  reason: string;
}

export interface SessionDiffResult {
  files: SessionDiffResultFilesItem[];
  /** Changed, but in no checkpoint. */
  notCovered: SessionDiffResultNotCoveredItem[];
  warnings: string[];
}

export interface SessionExportParams {
  sessionId: string;
  fromSeq?: number;
}

export interface SessionExportResult {
  text: string;
  /** Where the next piece starts, if there is one. */
  nextSeq?: number;
}

export interface SessionForkParams {
  sessionId: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: ToolDeclaration[];
  /** In place of the connection's. */
  events?: EventDetail;
  /** By default, one is made up. */
  newSessionId?: string;
  /** Copy only so many finished turns. */
  turns?: number;
}

export type SessionForkResult = SessionState;

export interface SessionGetParams {
  sessionId: string;
}

export type SessionGetResult = SessionState;

export interface SessionHistoryParams {
  sessionId: string;
  /** The start of the range. */
  fromSeq?: number;
  /** The end of the range, which is not part of it. */
  beforeSeq?: number;
  /** Take the page from the end of the range. */
  newest?: boolean;
  /** A page also ends after about 4 MB. */
  limit?: number;
  /** `all` adds the streamed chunks and live output. */
  events?: EventDetail;
  /** Only events of these types. */
  types?: string[];
}

export interface SessionHistoryResult {
  /** Oldest first. */
  events: SessionEvent[];
  /** The range has further events. */
  hasMore: boolean;
}

export interface SessionJobStopParams {
  sessionId: string;
  jobId: string;
}

export interface SessionJobStopResult {
  id: string;
  kind: string;
  label: string;
  status: "running" | "stopping" | "completed" | "killed" | "failed";
  detail?: string;
  startedAt: number;
  finishedAt?: number;
}

export interface SessionListParams {
  /** Only those of this workspace. */
  cwd?: string;
  /** Only those that hold all these words. */
  search?: string;
  /** Include the sessions of subagents. */
  subagents?: boolean;
  offset?: number;
  limit?: number;
}

export interface SessionListResultSessionsItem {
  sessionId: string;
  cwd: string;
  parentSessionId?: string;
  /** Its parent started it, and not a fork. */
  subagent?: boolean;
  /** In milliseconds since 1970. */
  createdAt: number;
  updatedAt: number;
  title: string;
  turns: number;
  lastEnding?: FinishReason;
  /** If it is open in this process. */
  status?: "idle" | "running";
  /** The passage that a search found. */
  match?: string;
  /** Why it cannot be read. */
  fault?: string;
}

export interface SessionListResult {
  sessions: SessionListResultSessionsItem[];
  hasMore: boolean;
}

export interface SessionOverviewParams {
  sessionId: string;
}

export interface SessionOverviewResultTodosItem {
  content: string;
  status: "pending" | "in_progress" | "completed";
}

export interface SessionOverviewResultGoalBlockedReason {
  code: string;
  message: string;
}

export interface SessionOverviewResultGoal {
  id: string;
  revision: number;
  objective: string;
  phase: "active" | "paused" | "blocked" | "complete";
  blockedReason?: SessionOverviewResultGoalBlockedReason;
  maxGoalRounds: number;
}

export interface SessionOverviewResult {
  cwd: string;
  preset: string;
  parentSessionId?: string;
  /** From 1 for a subagent. */
  delegationDepth?: number;
  title: string;
  turns: number;
  lastEnding?: FinishReason;
  /** Of the latest request or choice. */
  provider?: string;
  model?: string;
  todos: SessionOverviewResultTodosItem[];
  goal?: SessionOverviewResultGoal;
  goalRounds: number;
  /** Further rounds will start by themselves. */
  goalArmed: boolean;
  jobs: SessionJobStopResult[];
  /** Of the next request. Only a guess while the session is closed. */
  contextTokens: number;
  contextWindow?: number;
}

export interface SessionPreviewParams {
  cwd?: string;
  preset?: string;
}

export interface SessionPreviewResult {
  state: SessionState;
  commands: CommandListResultCommandsItem[];
}

export interface SessionPromptParams {
  sessionId: string;
  contentBlocks: InputBlock[];
}

export interface SessionPromptResult {
  messageId: string;
}

export interface SessionQueryParams {
  sessionId: string;
  contentBlocks: InputBlock[];
}

export interface SessionQueryResult {
  kind: "prompt" | "command";
  messageId?: string;
  /** `session.query.completed` names it. */
  commandId?: string;
}

export interface SessionQueueListParams {
  sessionId: string;
}

export interface SessionQueueListResult {
  /** These join the next step. */
  nextStep: Message[];
  /** Each of these starts a turn. */
  nextTurn: Message[];
}

export interface SessionQueueRemoveParams {
  sessionId: string;
  messageId: string;
}

export type SessionQueueRemoveResult = Record<string, never>;

export interface SessionQueueUpdateParams {
  sessionId: string;
  messageId: string;
  contentBlocks?: InputBlock[];
  /** `next-step` makes it steer the running turn. */
  target?: "next-turn" | "next-step";
  /** From 0. */
  position?: number;
}

export type SessionQueueUpdateResult = Record<string, never>;

export interface SessionRenameParams {
  sessionId: string;
  title: string;
}

export interface SessionRenameResult {
  /** Cut to one short line. */
  title: string;
}

export interface SessionRequestReadParams {
  sessionId: string;
  turn: number;
  step: number;
}

export interface SessionRequestReadResultConfig {
  provider: string;
  model: string;
  reasoningEffort?: Effort;
  temperature?: number;
  maxTokens?: number;
  stop?: string[];
}

export interface SessionRequestReadResultToolsItem {
  name: string;
  description: string;
  parameters: unknown;
}

export interface SessionRequestReadResult {
  config: SessionRequestReadResultConfig;
  system?: string;
  tools?: SessionRequestReadResultToolsItem[];
  messages: Message[];
  /** The first part that differs from the request before, if any does. */
  prefixBreak: "none" | "first" | "config" | "system" | "tools" | "messages";
  /** So many messages are those of the request before. */
  sharedMessages: number;
  /** In milliseconds since 1970. */
  sentAt: number;
  firstTokenAt?: number;
}

export interface SessionResumeParams {
  sessionId: string;
  provider?: string;
  /** Without a provider, it may be `ROUTE/ID`. */
  model?: string;
  reasoningEffort?: Effort;
  /** The longest reply. */
  maxTokens?: number;
  /** `danger-full-access` lasts only until the session is closed. */
  permissionMode?: PermissionMode;
  /** A mode and an approval policy, by name. `permissionMode` wins. */
  permissionPreset?: string;
  /** Plan mode: nothing is written until a plan is approved. */
  plan?: boolean;
  /** Added to the system prompt while this client has the session open. */
  instructions?: string;
  /** All those that this client implements, while it has the session open. */
  tools?: ToolDeclaration[];
  /** In place of the connection's. */
  events?: EventDetail;
}

export type SessionResumeResult = SessionState;

export interface SessionRewindParams {
  sessionId: string;
  /** Go back to just before this turn. By default, the last. */
  turn?: number;
  restore?: "both" | "files" | "conversation";
  /** Take back the latest rewind instead. */
  undo?: boolean;
  /** Fail with PREVIEW_STALE unless it would still do as that preview said. */
  previewId?: string;
}

export interface SessionRewindResult {
  /** Stays the same for as long as the rewind would do the same. */
  previewId: string;
  turn: number;
  /** The start of that turn's prompt. */
  prompt?: string;
  undo?: boolean;
  applied: boolean;
  /** Whether the conversation moves to another session. */
  conversation: boolean;
  /** Once applied, the session to go on in. */
  sessionId: string;
  files: SessionDiffResultFilesItem[];
  /** Kept, since somebody has changed them after the turn. */
  conflicts: SessionDiffResultNotCoveredItem[];
  /** Left alone. Those known to have changed come first. */
  notCovered: SessionDiffResultNotCoveredItem[];
  failed: SessionDiffResultNotCoveredItem[];
  warnings: string[];
}

export interface SessionRewindPreviewParams {
  sessionId: string;
  /** Go back to just before this turn. By default, the last. */
  turn?: number;
  restore?: "both" | "files" | "conversation";
  /** Take back the latest rewind instead. */
  undo?: boolean;
}

export interface SessionRewindPreviewResult {
  /** Stays the same for as long as the rewind would do the same. */
  previewId: string;
  turn: number;
  /** The start of that turn's prompt. */
  prompt?: string;
  undo?: boolean;
  applied: boolean;
  /** Whether the conversation moves to another session. */
  conversation: boolean;
  /** Once applied, the session to go on in. */
  sessionId: string;
  files: SessionDiffResultFilesItem[];
  /** Kept, since somebody has changed them after the turn. */
  conflicts: SessionDiffResultNotCoveredItem[];
  /** Left alone. Those known to have changed come first. */
  notCovered: SessionDiffResultNotCoveredItem[];
  failed: SessionDiffResultNotCoveredItem[];
  warnings: string[];
}

export interface SessionRunParams {
  sessionId: string;
  contentBlocks: InputBlock[];
  /** A JSON Schema that the answer must match. */
  outputSchema?: unknown;
  /** Reaching one ends the run with BUDGET_EXCEEDED. */
  limits?: Limits;
  /** Any name, by which `session/cancel` can end this run alone. */
  runId?: string;
}

export type SessionRunResult = RunResult;

export interface SessionStatsParams {
  sessionId: string;
}

export interface SessionStatsResultModelsItem {
  provider?: string;
  model?: string;
  requests: number;
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
  cacheHitRate?: number;
  firstTokenMs?: number;
  tokensPerSecond?: number;
  cost?: number;
}

export interface SessionStatsResult {
  sessions: number;
  turns: number;
  steps: number;
  toolCalls: number;
  models: SessionStatsResultModelsItem[];
  total: SessionStatsResultModelsItem;
  unpriced: string[];
}

export interface SessionSteerParams {
  sessionId: string;
  contentBlocks: InputBlock[];
}

export interface SessionSteerResult {
  messageId: string;
}

export interface SessionSubscribeParams {
  sessionId: string;
  /** By default, only new events. */
  fromSeq?: number;
  /** `none` ends the subscription. */
  events?: EventDetail;
}

export type SessionSubscribeResult = Record<string, never>;

export interface SessionWaitParams {
  sessionId: string;
}

export type SessionWaitResult = Record<string, never>;

export interface SessionWorkingDirectoryGetParams {
  sessionId: string;
}

export interface SessionWorkingDirectoryGetResult {
  cwd: string;
}

export type ShutdownParams = Record<string, never>;

export type ShutdownResult = Record<string, never>;

export interface SubagentListParams {
  sessionId: string;
}

export interface SubagentListResultSubagentsItem {
  sessionId: string;
  parentSessionId: string;
  /** The parent's call that started it. */
  callId: string;
  label: string;
  /** Such as `spawn`, `fork` or `codex`. */
  provider: string;
  model?: string;
  mode: "one-shot" | "continuable";
  /** 1 for a child of a person's session. */
  depth: number;
  /** Of its latest task. */
  status: "running" | "completed" | "failed" | "interrupted";
  /** With `failed`. */
  error?: Failure;
  /** Its own, without its children's. */
  usage: Usage;
  /** Its own, by the configured prices or as its product reports it. */
  cost?: number;
  /** How many it has started. */
  children?: number;
}

export interface SubagentListResult {
  /** Oldest first, each before its own children. */
  subagents: SubagentListResultSubagentsItem[];
  /** Of them all, without the session's own. */
  usage: Usage;
  /** Of those that have one. */
  cost?: number;
}

export interface ApprovalRequestDiff {
  path: string;
  oldText?: string;
  newText: string;
}

export interface ApprovalRequestOffersItem {
  remember: "session" | "project";
  /** The rule that this answer makes. */
  rule: string;
}

export interface ApprovalRequestSubagent {
  sessionId: string;
  label: string;
}

export interface ApprovalRequestParams {
  sessionId: string;
  requestId: string;
  toolName: string;
  callId: string;
  /** Exactly what the tool would get. */
  arguments: unknown;
  reason: string;
  /** If it is about contacting this host, and not about the whole call. */
  host?: string;
  /** If it is about running the call under this mode. */
  sandbox?: string;
  /** What an editor would change. Without `oldText`, it writes the whole file. */
  diff?: ApprovalRequestDiff;
  /** The answers that would last beyond this call. */
  offers?: ApprovalRequestOffersItem[];
  /** If one asks. The call is in its session. */
  subagent?: ApprovalRequestSubagent;
}

export interface ApprovalRequestResult {
  outcome: "allowed-once" | "rejected" | "cancelled" | "unavailable";
  /** With `allowed-once`: takes that one of the request's `offers`. */
  remember?: "session" | "project";
}

export interface UserQuestionAskParams {
  sessionId: string;
  requestId: string;
  callId: string;
  questions: Question[];
  /** If one asks. The call is in its session. */
  subagent?: ApprovalRequestSubagent;
}

export interface UserQuestionAskResult {
  /** A question without one counts as skipped. */
  answers?: Answer[];
  /** Skips them all. */
  cancelled?: boolean;
}

export interface ToolCallParams {
  sessionId: string;
  requestId: string;
  callId: string;
  name: string;
  /** They match the tool's schema. */
  arguments: unknown;
}

export interface ToolCallResult {
  content: InputBlock[];
  isError?: boolean;
}

export interface SessionEventParams {
  sessionId: string;
  event: SessionEvent;
}

export interface SessionStatusParams {
  sessionId: string;
  status: "idle" | "running";
}

export interface SessionClosedParams {
  sessionId: string;
}

export interface ActivitySessionsItem {
  sessionId: string;
  status: "idle" | "running";
  /** An approval or a question is open. Whoever opens the session is asked. */
  waiting: boolean;
  /** How many work in the background, and will wake it. */
  subagents?: number;
}

export interface ActivityParams {
  sessions: ActivitySessionsItem[];
}

export interface SessionQueryCompletedParams {
  sessionId: string;
  commandId: string;
  finalResponse: string;
  finishReason: FinishReason;
}

export interface ApprovalCancelledParams {
  sessionId: string;
  requestId: string;
}

export interface UserQuestionCancelledParams {
  sessionId: string;
  requestId: string;
}

export interface ToolCancelledParams {
  sessionId: string;
  requestId: string;
}

export interface NoticeParams {
  message: string;
}

export interface TurnStartData {
  turn: number;
}

export interface TurnStartEvent {
  type: "turn/start";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: TurnStartData;
}

export interface TurnEndReasonReason {
  kind: string;
}

export interface TurnEndReason {
  kind: FinishReason;
  error?: Failure;
  reason?: TurnEndReasonReason;
}

export interface TurnEndData {
  turn: number;
  reason: TurnEndReason;
}

export interface TurnEndEvent {
  type: "turn/end";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: TurnEndData;
}

export interface StepStartData {
  turn: number;
  step: number;
}

export interface StepStartEvent {
  type: "step/start";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: StepStartData;
}

export interface StepEndEvent {
  type: "step/end";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: StepStartData;
}

export interface UserMessageEvent {
  type: "user/message";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: Message;
}

export interface AssistantChunkData {
  turn: number;
  step: number;
  chunk: Chunk;
}

export interface AssistantChunkEvent {
  type: "assistant/chunk";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: AssistantChunkData;
}

export interface AssistantMessageData {
  turn: number;
  step: number;
  message: Message;
  usage?: Usage;
  interrupted?: boolean;
}

export interface AssistantMessageEvent {
  type: "assistant/message";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: AssistantMessageData;
}

export interface ToolCallData {
  turn: number;
  step: number;
  callId: string;
  name: string;
  arguments: string;
}

export interface ToolCallEvent {
  type: "tool/call";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: ToolCallData;
}

export interface ToolOutputData {
  callId: string;
  stream: "stdout" | "stderr";
  text: string;
  skippedBytes?: number;
}

export interface ToolOutputEvent {
  type: "tool/output";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: ToolOutputData;
}

export interface ToolResultError {
  name: string;
  code: string;
}

export interface ToolResultData {
  turn: number;
  step: number;
  message: Message;
  error?: ToolResultError;
  meta?: unknown;
}

export interface ToolResultEvent {
  type: "tool/result";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: ToolResultData;
}

export interface AgentInboxSplicedData {
  target: "next-turn" | "next-step";
  start: number;
  removedCount?: number;
  inserted: Message[];
  outcome?: string;
}

export interface AgentInboxSplicedEvent {
  type: "agent/inbox/spliced";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: AgentInboxSplicedData;
}

export interface TodoWriteData {
  todos: SessionOverviewResultTodosItem[];
}

export interface TodoWriteEvent {
  type: "todo/write";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: TodoWriteData;
}

export interface SessionTitleSourceModel {
  provider: string;
  model: string;
}

export interface SessionTitleSource {
  kind: string;
  provider?: string;
  model?: SessionTitleSourceModel;
}

export interface SessionTitleData {
  title: string;
  messageSeqs: number[];
  source: SessionTitleSource;
  usage?: Usage;
}

export interface SessionTitleEvent {
  type: "session/title";
  seq: number;
  time: number;
  surfaceOp?: unknown;
  sourceEventSeqs?: number[];
  ignorable?: boolean;
  data: SessionTitleData;
}

/** The commonest events. Others come too, as a SessionEvent. */
export type Event =
  | TurnStartEvent
  | TurnEndEvent
  | StepStartEvent
  | StepEndEvent
  | UserMessageEvent
  | AssistantChunkEvent
  | AssistantMessageEvent
  | ToolCallEvent
  | ToolOutputEvent
  | ToolResultEvent
  | AgentInboxSplicedEvent
  | TodoWriteEvent
  | SessionTitleEvent;

export interface Methods {
  /** Asks for the notification `activity`, now and after each change. */
  "activity/watch": { params: ActivityWatchParams; result: ActivityWatchResult };
  /** The sessions that are marked as put away. */
  "archive/list": { params: ArchiveListParams; result: ArchiveListResult };
  /** The bytes of an image that an event names. */
  "attachment/read": { params: AttachmentReadParams; result: AttachmentReadResult };
  /** The slash commands of a session. */
  "command/list": { params: CommandListParams; result: CommandListResult };
  /** Runs a slash command, and answers when any work that it began has ended. */
  "command/run": { params: CommandRunParams; result: CommandRunResult };
  /** Stores or removes a key, as `dsh auth` does. */
  "credential/set": { params: CredentialSetParams; result: CredentialSetResult };
  /** Plays `dsh demo` in a new session. */
  "demo/start": { params: DemoStartParams; result: DemoStartResult };
  /** The files of a workspace whose paths hold these letters, in this order. */
  "file/complete": { params: FileCompleteParams; result: FileCompleteResult };
  /** The folders whose paths start with this text. */
  "folder/complete": { params: FolderCompleteParams; result: FolderCompleteResult };
  /** Agrees on a version and on capabilities, and sets the defaults of this connection's sessions. */
  initialize: { params: InitializeParams; result: InitializeResult };
  /** Asks each route that has its key which models it serves. */
  "model/list": { params: ModelListParams; result: ModelListResult };
  /** Checks and stores one key of a row's config. */
  "plugin/configure": { params: PluginConfigureParams; result: PluginConfigureResult };
  /** Every row of the profile, each after its group. */
  "plugin/list": { params: PluginListParams; result: PluginListResult };
  /** Turns an optional row on or off, from the next start. */
  "plugin/switch": { params: PluginSwitchParams; result: PluginSwitchResult };
  /** The presets that a new session can have. */
  "preset/list": { params: PresetListParams; result: PresetListResult };
  /** A preset's rows. */
  "preset/read": { params: PresetReadParams; result: PresetReadResult };
  /** Writes one of the user's presets. If this process has used it, the change counts from the next start. */
  "preset/save": { params: PresetSaveParams; result: PresetSaveResult };
  /** The routes, and whether each has its key. */
  "provider/list": { params: ProviderListParams; result: ProviderListResult };
  /** This reference, as JSON Schemas. */
  "rpc/describe": { params: RpcDescribeParams; result: RpcDescribeResult };
  /** Adds a permission rule. */
  "rule/add": { params: RuleAddParams; result: RuleAddResult };
  /** The permission rules for a workspace, remembered approvals among them. */
  "rule/list": { params: RuleListParams; result: RuleListResult };
  /** Removes a permission rule. */
  "rule/remove": { params: RuleRemoveParams; result: RuleRemoveResult };
  /** What a front end needs to know before it draws anything. */
  "screen/describe": { params: ScreenDescribeParams; result: ScreenDescribeResult };
  /** Marks a session as put away, or takes the mark off. Nothing else changes. */
  "session/archive": { params: SessionArchiveParams; result: SessionArchiveResult };
  /** Ends the running turn and commands. It answers before they have stopped. */
  "session/cancel": { params: SessionCancelParams; result: SessionCancelResult };
  /** The turns that a session can be rewound to. */
  "session/checkpoints": { params: SessionCheckpointsParams; result: SessionCheckpointsResult };
  /** Ends its turn and its processes, and frees its memory. It can be resumed. */
  "session/close": { params: SessionCloseParams; result: SessionCloseResult };
  /** Changes what is given, from the next step on. */
  "session/configure": { params: SessionConfigureParams; result: SessionConfigureResult };
  /** Makes a session. If one with this id exists, it is resumed. */
  "session/create": { params: SessionCreateParams; result: SessionCreateResult };
  /** Closes the session, and removes it for good. */
  "session/delete": { params: SessionDeleteParams; result: SessionDeleteResult };
  /** What a turn, or the whole session, changed in the workspace. */
  "session/diff": { params: SessionDiffParams; result: SessionDiffResult };
  /** A piece of the log, as `dsh sessions export` prints it. */
  "session/export": { params: SessionExportParams; result: SessionExportResult };
  /** Copies a session into a new one, and opens that. */
  "session/fork": { params: SessionForkParams; result: SessionForkResult };
  /** The session as it is now. */
  "session/get": { params: SessionGetParams; result: SessionGetResult };
  /** One page of a session's events. It opens nothing, so any session can be read. */
  "session/history": { params: SessionHistoryParams; result: SessionHistoryResult };
  /** Asks a background job to end. */
  "session/job/stop": { params: SessionJobStopParams; result: SessionJobStopResult };
  /** The stored sessions, newest first. */
  "session/list": { params: SessionListParams; result: SessionListResult };
  /** Its to-dos, goal, jobs and use of the context. It opens nothing. */
  "session/overview": { params: SessionOverviewParams; result: SessionOverviewResult };
  /** What a new session would start with. None is kept. */
  "session/preview": { params: SessionPreviewParams; result: SessionPreviewResult };
  /** Queues a message for a turn of its own, and answers at once. An unknown id makes a session. */
  "session/prompt": { params: SessionPromptParams; result: SessionPromptResult };
  /** For what a person typed: runs it if it is a slash command, and otherwise is `session/prompt`. */
  "session/query": { params: SessionQueryParams; result: SessionQueryResult };
  /** The messages that the model does not have yet. */
  "session/queue/list": { params: SessionQueueListParams; result: SessionQueueListResult };
  /** Discards a waiting message. */
  "session/queue/remove": { params: SessionQueueRemoveParams; result: SessionQueueRemoveResult };
  /** Rewrites or moves a waiting message. */
  "session/queue/update": { params: SessionQueueUpdateParams; result: SessionQueueUpdateResult };
  /** Sets the title. A closed session stays closed. */
  "session/rename": { params: SessionRenameParams; result: SessionRenameResult };
  /** What the model was given at one step, before any protocol's encoding. */
  "session/request/read": { params: SessionRequestReadParams; result: SessionRequestReadResult };
  /** Opens a stored session, and repairs what a crash left. It starts no turn. */
  "session/resume": { params: SessionResumeParams; result: SessionResumeResult };
  /** Restores the files, the conversation or both, or undoes that. */
  "session/rewind": { params: SessionRewindParams; result: SessionRewindResult };
  /** Says what `session/rewind` would do, and changes nothing. */
  "session/rewind/preview": { params: SessionRewindPreviewParams; result: SessionRewindPreviewResult };
  /** As `session/prompt`, but answers when the message's turn, and any rounds of a goal, have ended. */
  "session/run": { params: SessionRunParams; result: SessionRunResult };
  /** Its tokens, speed and cost, with its subagents'. It opens nothing. */
  "session/stats": { params: SessionStatsParams; result: SessionStatsResult };
  /** Adds a message to the running turn's next step, or else starts a turn. */
  "session/steer": { params: SessionSteerParams; result: SessionSteerResult };
  /** Sends the session's events from a number on, with no gap before the live ones. Answers when it has caught up. */
  "session/subscribe": { params: SessionSubscribeParams; result: SessionSubscribeResult };
  /** Answers when the agent is idle. */
  "session/wait": { params: SessionWaitParams; result: SessionWaitResult };
  /** The workspace. An unknown id makes a session. */
  "session/working-directory/get": {
    params: SessionWorkingDirectoryGetParams;
    result: SessionWorkingDirectoryGetResult;
  };
  /** Closes every session, answers, and exits. */
  shutdown: { params: ShutdownParams; result: ShutdownResult };
  /** The whole tree of subagents under a session. It opens nothing. */
  "subagent/list": { params: SubagentListParams; result: SubagentListResult };
}

export interface Requests {
  /** Asks whether one call may run. An error counts as a no. */
  "approval/request": { params: ApprovalRequestParams; result: ApprovalRequestResult };
  /** Puts the model's questions, or its plan, to the person. */
  "user-question/ask": { params: UserQuestionAskParams; result: UserQuestionAskResult };
  /** Runs a tool that the client declared. An error is a result for the model. */
  "tool/call": { params: ToolCallParams; result: ToolCallResult };
}

export interface Notifications {
  /** An event of a session's log, once and in order. */
  "session.event": { params: SessionEventParams };
  /** The agent has begun to work, or has nothing left to do. */
  "session.status": { params: SessionStatusParams };
  /** The session is closed. Events that were not yet sent are in its history. */
  "session.closed": { params: SessionClosedParams };
  /** After `activity/watch`: the open sessions, whenever they or the list of sessions may have changed. */
  activity: { params: ActivityParams };
  /** A command from `session/query` has ended, and so has any work that it began. */
  "session.query.completed": { params: SessionQueryCompletedParams };
  /** The approval is no longer wanted. A late answer grants nothing. */
  "approval.cancelled": { params: ApprovalCancelledParams };
  /** The answers are no longer wanted. */
  "user-question.cancelled": { params: UserQuestionCancelledParams };
  /** The tool's result is no longer wanted. */
  "tool.cancelled": { params: ToolCancelledParams };
  /** Something that a person should know. It goes to standard error too. */
  notice: { params: NoticeParams };
}
