# Written by scripts/generate-docs. Change the plugins' descriptions, not this file.
"""The API's values, with the keys that they have on the wire."""

from typing import Any, Literal, TypedDict, Union


class _Answer(TypedDict):
    id: str


class Answer(_Answer, total=False):
    selected: list[str]
    custom: str


class _Attachment(TypedDict):
    attachmentId: str
    mediaType: str
    bytes: int
    width: int
    height: int


class Attachment(_Attachment, total=False):
    name: str


class TextBlock(TypedDict):
    type: Literal["text"]
    text: str


class ReasoningBlock(TypedDict):
    type: Literal["reasoning"]
    text: str


class ToolCallBlock(TypedDict):
    type: Literal["tool-call"]
    id: str
    name: str
    arguments: str


class ImageToolResultBlockContentItem(TypedDict):
    type: Literal["image"]
    attachment: Attachment


ToolResultBlockContentItem = Union[TextBlock, ImageToolResultBlockContentItem]


class _ToolResultBlock(TypedDict):
    type: Literal["tool-result"]
    toolCallId: str
    content: list[ToolResultBlockContentItem]


class ToolResultBlock(_ToolResultBlock, total=False):
    isError: bool


Block = Union[TextBlock, ReasoningBlock, ToolCallBlock, ToolResultBlock, ImageToolResultBlockContentItem]


class BlockStartChunk(TypedDict):
    type: Literal["block-start"]
    index: int
    blockType: str


class TextDeltaChunk(TypedDict):
    type: Literal["text-delta"]
    index: int
    text: str


class ReasoningDeltaChunk(TypedDict):
    type: Literal["reasoning-delta"]
    index: int
    text: str


class _ToolCallDeltaChunk(TypedDict):
    type: Literal["tool-call-delta"]
    index: int
    id: str
    argumentsDelta: str


class ToolCallDeltaChunk(_ToolCallDeltaChunk, total=False):
    name: str


class BlockEndChunk(TypedDict):
    type: Literal["block-end"]
    index: int
    block: Block


class _Usage(TypedDict):
    inputTokens: int
    outputTokens: int


class Usage(_Usage, total=False):
    cacheReadTokens: int
    cacheWriteTokens: int
    reasoningTokens: int


class UsageChunk(TypedDict):
    type: Literal["usage"]
    usage: Usage


class _Failure(TypedDict):
    message: str
    code: str


class Failure(_Failure, total=False):
    status: int
    providerRetryAfterMs: int
    requestId: str


class _FinishChunkReason(TypedDict):
    kind: Literal["stop", "tool-calls", "max-tokens", "aborted", "error"]


class FinishChunkReason(_FinishChunkReason, total=False):
    failure: Failure


class _FinishChunk(TypedDict):
    type: Literal["finish"]
    reason: FinishChunkReason


class FinishChunk(_FinishChunk, total=False):
    replayState: Any


Chunk = Union[
    BlockStartChunk,
    TextDeltaChunk,
    ReasoningDeltaChunk,
    ToolCallDeltaChunk,
    BlockEndChunk,
    UsageChunk,
    FinishChunk,
]


Effort = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]


EventDetail = Literal["none", "messages", "all"]


FinishReason = Literal["completed", "blocked", "max-tokens", "interrupted", "error", "aborted"]


class _ImageInputBlock(TypedDict):
    type: Literal["image"]


class ImageInputBlock(_ImageInputBlock, total=False):
    # A PNG, JPEG, WebP or GIF in base64.
    data: str
    # Not needed: the bytes decide.
    mimeType: str
    name: str
    # In place of `data`: an image from an event.
    attachment: Attachment


InputBlock = Union[TextBlock, ImageInputBlock]


class Limits(TypedDict, total=False):
    # Steps, each of which is one reply of the model and its calls.
    maxSteps: int
    # Input, cached and output tokens of all requests.
    maxTokens: int
    # By the configured prices.
    maxCost: float
    # Time on the clock.
    maxSeconds: float


class _MessageSource(TypedDict):
    kind: str


class MessageSource(_MessageSource, total=False):
    provider: str
    model: str
    callId: str
    plugin: str
    replayState: Any


class Message(TypedDict):
    id: str
    role: Literal["system", "user", "assistant"]
    content: list[Block]
    source: MessageSource


PermissionMode = Literal["read-only", "workspace-write", "danger-full-access"]


class _QuestionOptionsItem(TypedDict):
    label: str


class QuestionOptionsItem(_QuestionOptionsItem, total=False):
    description: str


class _Question(TypedDict):
    # `plan-review` for a plan, whose first option approves it.
    id: str
    question: str


class Question(_Question, total=False):
    header: str
    # Markdown to show with it, such as the plan.
    detail: str
    options: list[QuestionOptionsItem]
    multiSelect: bool


class _RunResult(TypedDict):
    # The text of the last reply.
    finalResponse: str
    finishReason: FinishReason
    steps: int
    # Of its steps and its subagents, without its own summaries and titles.
    usage: Usage


class RunResult(_RunResult, total=False):
    # With the reason `error`.
    error: Failure
    # The value that matches `outputSchema`.
    output: Any


class _SessionEvent(TypedDict):
    type: str
    seq: int
    time: int
    # Its shape depends on the type.
    data: Any


class SessionEvent(_SessionEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _SessionState(TypedDict):
    sessionId: str
    cwd: str
    preset: str
    # In milliseconds since 1970.
    createdAt: int
    title: str
    turns: int
    status: Literal["idle", "running"]
    provider: str
    model: str
    permissionMode: PermissionMode
    plan: bool
    # The number that its next event will have.
    nextSeq: int
    # This request made the session.
    created: bool


class SessionState(_SessionState, total=False):
    parentSessionId: str
    # From 1 for a subagent.
    delegationDepth: int
    lastEnding: FinishReason
    reasoningEffort: Effort
    maxTokens: int
    # `custom` if none fits.
    permissionPreset: str


class _ToolDeclaration(TypedDict):
    # Up to 64 letters, digits, `_` and `-`. It replaces a built-in namesake.
    name: str
    description: str


class ToolDeclaration(_ToolDeclaration, total=False):
    # A JSON Schema of the type `object`.
    parameters: Any
    # Its calls may overlap with other parallel ones.
    parallel: bool
    timeoutMs: int


class ActivityWatchParams(TypedDict):
    pass


class ActivityWatchResult(TypedDict):
    pass


class ArchiveListParams(TypedDict):
    pass


class ArchiveListResult(TypedDict):
    sessionIds: list[str]


class AttachmentReadParams(TypedDict):
    attachmentId: str


class AttachmentReadResult(TypedDict):
    # In base64.
    data: str


class CommandListParams(TypedDict):
    sessionId: str


class _CommandListResultCommandsItem(TypedDict):
    # Without the slash.
    name: str
    description: str


class CommandListResultCommandsItem(_CommandListResultCommandsItem, total=False):
    # Its arguments.
    hint: str


class CommandListResult(TypedDict):
    commands: list[CommandListResultCommandsItem]


class _CommandRunParams(TypedDict):
    sessionId: str
    # Such as `/compact the tests`.
    line: str


class CommandRunParams(_CommandRunParams, total=False):
    # Any name, by which `session/cancel` can end this run alone.
    runId: str


CommandRunResult = RunResult


class _CredentialSetParams(TypedDict):
    # A route, or a key's name.
    name: str


class CredentialSetParams(_CredentialSetParams, total=False):
    # Without one, the stored key is removed.
    secret: str


class CredentialSetResult(TypedDict):
    # For the person.
    remarks: list[str]


class DemoStartParams(TypedDict, total=False):
    # A pause before each part of a reply.
    paceMs: int


DemoStartResult = SessionState


class FileCompleteParams(TypedDict):
    cwd: str
    text: str


class FileCompleteResult(TypedDict):
    # The best 50 at most.
    paths: list[str]


class FolderCompleteParams(TypedDict):
    text: str


class FolderCompleteResult(TypedDict):
    # The best 50 at most.
    paths: list[str]


class InitializeCapabilities(TypedDict, total=False):
    # The client answers `user-question/ask`.
    userQuestions: bool
    # Which events it gets of its sessions. `messages` leaves out the streamed ones.
    events: EventDetail


class InitializeParams(TypedDict, total=False):
    # The latest that the client speaks.
    protocolVersion: int
    # The workspace. By default, where dsh was started.
    cwd: str
    provider: str
    # Without a provider, it may be `ROUTE/ID`.
    model: str
    reasoningEffort: Effort
    # The longest reply.
    maxTokens: int
    # The client answers `approval/request`. Otherwise all are denied.
    approvalRequests: bool
    capabilities: InitializeCapabilities


class InitializeResultServerInfo(TypedDict):
    name: str
    version: str


class InitializeResultCapabilities(TypedDict):
    # Those that the mounted plugins offer.
    methods: list[str]
    maxFrameBytes: int


class InitializeResult(TypedDict):
    # The latest that both speak.
    protocolVersion: int
    serverInfo: InitializeResultServerInfo
    capabilities: InitializeResultCapabilities


class ModelListParams(TypedDict, total=False):
    # By default, all.
    providers: list[str]


class _ModelListResultModelsItem(TypedDict):
    provider: str
    id: str
    takesImages: bool


class ModelListResultModelsItem(_ModelListResultModelsItem, total=False):
    name: str
    contextWindow: int
    maxTokens: int


class ModelListResultUnavailableItem(TypedDict):
    provider: str
    code: str
    message: str


class ModelListResult(TypedDict):
    models: list[ModelListResultModelsItem]
    unavailable: list[ModelListResultUnavailableItem]


class _PluginConfigureParams(TypedDict):
    row: str
    # The key, after those of the maps around it.
    path: list[str]


class PluginConfigureParams(_PluginConfigureParams, total=False):
    # Without one, an earlier change is taken back.
    value: Any


class PluginConfigureResult(TypedDict):
    pass


class PluginListParams(TypedDict):
    pass


class _PluginListResultPluginsItem(TypedDict):
    id: str
    # Empty for a group.
    name: str
    # `active`, `off`, `degraded` or `failed`.
    state: str
    # The rest can do without it.
    switchable: bool
    # As it will be at the next start.
    disabled: bool
    # Where a change of its config is kept.
    file: str
    # Such a change needs no restart.
    live: bool
    # A JSON Schema of its config.
    schema: Any
    # As it was at the start. Values that may be secret are masked.
    config: Any
    # What that file lays over it.
    own: Any


class PluginListResultPluginsItem(_PluginListResultPluginsItem, total=False):
    parent: str
    # Why it is not active.
    reason: str


class PluginListResult(TypedDict):
    plugins: list[PluginListResultPluginsItem]


class PluginSwitchParams(TypedDict):
    row: str
    disabled: bool


class PluginSwitchResult(TypedDict):
    pass


class PresetListParams(TypedDict):
    pass


class PresetListResultPresetsItem(TypedDict):
    id: str
    name: str
    description: str


class PresetListResult(TypedDict):
    presets: list[PresetListResultPresetsItem]
    default: str


class PresetReadParams(TypedDict):
    preset: str


class PresetReadResult(TypedDict):
    # As YAML.
    rows: str
    # It is the user's own, in the home.
    editable: bool


class PresetSaveParams(TypedDict):
    preset: str
    # As YAML.
    rows: str


class PresetSaveResult(TypedDict):
    pass


class ProviderListParams(TypedDict):
    pass


class _ProviderListResultProvidersItem(TypedDict):
    id: str
    # The home's store has one, which can be removed.
    keyStored: bool
    # It lacks no key or address. Its server has not been asked.
    ready: bool
    # Its endpoint, or what it lacks.
    detail: str


class ProviderListResultProvidersItem(_ProviderListResultProvidersItem, total=False):
    keyName: str
    # Where the key in use comes from, if there is one.
    keySource: str


class ProviderListResult(TypedDict):
    providers: list[ProviderListResultProvidersItem]


class RpcDescribeParams(TypedDict):
    pass


class RpcDescribeResult(TypedDict):
    # By name: `doc`, `params` and `result`.
    methods: Any
    # The same, for what a client answers.
    requests: Any
    notifications: Any
    # The data of the commonest events, by type.
    events: Any
    # Names for shapes that recur.
    types: Any


class _RuleAddParams(TypedDict):
    cwd: str
    # `user`, `project` or `session`.
    where: str
    # As the list shows it.
    rule: str


class RuleAddParams(_RuleAddParams, total=False):
    # An open session, whose own rules count too.
    ofSession: str


class RuleAddResult(TypedDict):
    # Under `user`, `project` and `session`.
    rules: dict[str, list[str]]


class _RuleListParams(TypedDict):
    cwd: str


class RuleListParams(_RuleListParams, total=False):
    # An open session, whose own rules count too.
    ofSession: str


class RuleListResult(TypedDict):
    # Under `user`, `project` and `session`.
    rules: dict[str, list[str]]


class _RuleRemoveParams(TypedDict):
    cwd: str
    # `user`, `project` or `session`.
    where: str
    # As the list shows it.
    rule: str


class RuleRemoveParams(_RuleRemoveParams, total=False):
    # An open session, whose own rules count too.
    ofSession: str


class RuleRemoveResult(TypedDict):
    # Under `user`, `project` and `session`.
    rules: dict[str, list[str]]


class ScreenDescribeParams(TypedDict):
    pass


class _ScreenDescribeResultCardsItem(TypedDict):
    # Its name, or `NAME COMMAND` for one value of its argument `command`.
    tool: str


class ScreenDescribeResultCardsItem(_ScreenDescribeResultCardsItem, total=False):
    # Chooses the icon.
    kind: Literal["other", "read", "edit", "search", "execute", "fetch", "think", "switch_mode"]
    # Opens the title.
    verb: str
    # The argument that ends the title.
    subject: str
    # The subject is a path.
    isFile: bool
    # The argument with the text to replace.
    before: str
    # The argument with the new text.
    after: str
    # Of its result. A table is made of a JSON list of objects.
    layout: Literal["text", "markdown", "table", "json"]


class _ScreenDescribeResultPanelsItem(TypedDict):
    title: str
    # The type of the event, such as `todo/write`.
    event: str


class ScreenDescribeResultPanelsItem(_ScreenDescribeResultPanelsItem, total=False):
    # The key of its data to show. By default, all of it.
    field: str
    layout: Literal["text", "markdown", "table", "json"]


class _ScreenDescribeResult(TypedDict):
    # Where dsh was started.
    cwd: str
    userHome: str
    permissionPresets: list[str]


class ScreenDescribeResult(_ScreenDescribeResult, total=False):
    # Of two for one tool, the later holds.
    cards: list[ScreenDescribeResultCardsItem]
    panels: list[ScreenDescribeResultPanelsItem]


class _SessionArchiveParams(TypedDict):
    sessionId: str


class SessionArchiveParams(_SessionArchiveParams, total=False):
    archived: bool


class SessionArchiveResult(TypedDict):
    pass


class _SessionCancelParams(TypedDict):
    sessionId: str


class SessionCancelParams(_SessionCancelParams, total=False):
    # Go on with the queued messages, which are otherwise discarded.
    keepQueue: bool
    # End only this run, whether it waits or works. If it has ended, nothing happens.
    runId: str


class SessionCancelResult(TypedDict):
    pass


class SessionCheckpointsParams(TypedDict):
    sessionId: str


class _SessionCheckpointsResultTurnsItem(TypedDict):
    turn: int
    # Its start.
    prompt: str


class SessionCheckpointsResultTurnsItem(_SessionCheckpointsResultTurnsItem, total=False):
    # How many paths it changed, if that is known.
    changes: int


class SessionCheckpointsResult(TypedDict):
    turns: list[SessionCheckpointsResultTurnsItem]


class SessionCloseParams(TypedDict):
    sessionId: str


class SessionCloseResult(TypedDict):
    pass


class _SessionConfigureParams(TypedDict):
    sessionId: str


class SessionConfigureParams(_SessionConfigureParams, total=False):
    provider: str
    # Without a provider, it may be `ROUTE/ID`.
    model: str
    reasoningEffort: Effort
    # The longest reply.
    maxTokens: int
    # `danger-full-access` lasts only until the session is closed.
    permissionMode: PermissionMode
    # A mode and an approval policy, by name. `permissionMode` wins.
    permissionPreset: str
    # Plan mode: nothing is written until a plan is approved.
    plan: bool
    # Added to the system prompt while this client has the session open.
    instructions: str
    # All those that this client implements, while it has the session open.
    tools: list[ToolDeclaration]
    # In place of the connection's.
    events: EventDetail


SessionConfigureResult = SessionState


class SessionCreateParams(TypedDict, total=False):
    # By default, one is made up.
    sessionId: str
    # The workspace. A session keeps it.
    cwd: str
    # A session keeps it.
    preset: str
    provider: str
    # Without a provider, it may be `ROUTE/ID`.
    model: str
    reasoningEffort: Effort
    # The longest reply.
    maxTokens: int
    # `danger-full-access` lasts only until the session is closed.
    permissionMode: PermissionMode
    # A mode and an approval policy, by name. `permissionMode` wins.
    permissionPreset: str
    # Plan mode: nothing is written until a plan is approved.
    plan: bool
    # Added to the system prompt while this client has the session open.
    instructions: str
    # All those that this client implements, while it has the session open.
    tools: list[ToolDeclaration]
    # In place of the connection's.
    events: EventDetail


SessionCreateResult = SessionState


class SessionDeleteParams(TypedDict):
    sessionId: str


class SessionDeleteResult(TypedDict):
    pass


class _SessionDiffParams(TypedDict):
    sessionId: str


class SessionDiffParams(_SessionDiffParams, total=False):
    # By default, all.
    turn: int


class _SessionDiffResultFilesItem(TypedDict):
    # In the workspace. A folder ends in a slash, and odd bytes are `\xNN`.
    path: str
    action: Literal["create", "change", "delete"]


class SessionDiffResultFilesItem(_SessionDiffResultFilesItem, total=False):
    # In a diff: unified hunks, or a line that says why there are none.
    patch: str


class SessionDiffResultNotCoveredItem(TypedDict):
    path: str
    reason: str


class SessionDiffResult(TypedDict):
    files: list[SessionDiffResultFilesItem]
    # Changed, but in no checkpoint.
    notCovered: list[SessionDiffResultNotCoveredItem]
    warnings: list[str]


class _SessionExportParams(TypedDict):
    sessionId: str


class SessionExportParams(_SessionExportParams, total=False):
    fromSeq: int


class _SessionExportResult(TypedDict):
    text: str


class SessionExportResult(_SessionExportResult, total=False):
    # Where the next piece starts, if there is one.
    nextSeq: int


class _SessionForkParams(TypedDict):
    sessionId: str


class SessionForkParams(_SessionForkParams, total=False):
    provider: str
    # Without a provider, it may be `ROUTE/ID`.
    model: str
    reasoningEffort: Effort
    # The longest reply.
    maxTokens: int
    # `danger-full-access` lasts only until the session is closed.
    permissionMode: PermissionMode
    # A mode and an approval policy, by name. `permissionMode` wins.
    permissionPreset: str
    # Plan mode: nothing is written until a plan is approved.
    plan: bool
    # Added to the system prompt while this client has the session open.
    instructions: str
    # All those that this client implements, while it has the session open.
    tools: list[ToolDeclaration]
    # In place of the connection's.
    events: EventDetail
    # By default, one is made up.
    newSessionId: str
    # Copy only so many finished turns.
    turns: int


SessionForkResult = SessionState


class SessionGetParams(TypedDict):
    sessionId: str


SessionGetResult = SessionState


class _SessionHistoryParams(TypedDict):
    sessionId: str


class SessionHistoryParams(_SessionHistoryParams, total=False):
    # The start of the range.
    fromSeq: int
    # The end of the range, which is not part of it.
    beforeSeq: int
    # Take the page from the end of the range.
    newest: bool
    # A page also ends after about 4 MB.
    limit: int
    # `all` adds the streamed chunks and live output.
    events: EventDetail
    # Only events of these types.
    types: list[str]


class SessionHistoryResult(TypedDict):
    # Oldest first.
    events: list[SessionEvent]
    # The range has further events.
    hasMore: bool


class SessionJobStopParams(TypedDict):
    sessionId: str
    jobId: str


class _SessionJobStopResult(TypedDict):
    id: str
    kind: str
    label: str
    status: Literal["running", "stopping", "completed", "killed", "failed"]
    startedAt: int


class SessionJobStopResult(_SessionJobStopResult, total=False):
    detail: str
    finishedAt: int


class SessionListParams(TypedDict, total=False):
    # Only those of this workspace.
    cwd: str
    # Only those that hold all these words.
    search: str
    # Include the sessions of subagents.
    subagents: bool
    offset: int
    limit: int


class _SessionListResultSessionsItem(TypedDict):
    sessionId: str
    cwd: str
    # In milliseconds since 1970.
    createdAt: int
    updatedAt: int
    title: str
    turns: int


class SessionListResultSessionsItem(_SessionListResultSessionsItem, total=False):
    parentSessionId: str
    # Its parent started it, and not a fork.
    subagent: bool
    lastEnding: FinishReason
    # If it is open in this process.
    status: Literal["idle", "running"]
    # The passage that a search found.
    match: str
    # Why it cannot be read.
    fault: str


class SessionListResult(TypedDict):
    sessions: list[SessionListResultSessionsItem]
    hasMore: bool


class SessionOverviewParams(TypedDict):
    sessionId: str


class SessionOverviewResultTodosItem(TypedDict):
    content: str
    status: Literal["pending", "in_progress", "completed"]


class SessionOverviewResultGoalBlockedReason(TypedDict):
    code: str
    message: str


class _SessionOverviewResultGoal(TypedDict):
    id: str
    revision: int
    objective: str
    phase: Literal["active", "paused", "blocked", "complete"]
    maxGoalRounds: int


class SessionOverviewResultGoal(_SessionOverviewResultGoal, total=False):
    blockedReason: SessionOverviewResultGoalBlockedReason


class _SessionOverviewResult(TypedDict):
    cwd: str
    preset: str
    title: str
    turns: int
    todos: list[SessionOverviewResultTodosItem]
    goalRounds: int
    # Further rounds will start by themselves.
    goalArmed: bool
    jobs: list[SessionJobStopResult]
    # Of the next request. Only a guess while the session is closed.
    contextTokens: int


class SessionOverviewResult(_SessionOverviewResult, total=False):
    parentSessionId: str
    # From 1 for a subagent.
    delegationDepth: int
    lastEnding: FinishReason
    # Of the latest request or choice.
    provider: str
    model: str
    goal: SessionOverviewResultGoal
    contextWindow: int


class SessionPreviewParams(TypedDict, total=False):
    cwd: str
    preset: str


class SessionPreviewResult(TypedDict):
    state: SessionState
    commands: list[CommandListResultCommandsItem]


class SessionPromptParams(TypedDict):
    sessionId: str
    contentBlocks: list[InputBlock]


class SessionPromptResult(TypedDict):
    messageId: str


class SessionQueryParams(TypedDict):
    sessionId: str
    contentBlocks: list[InputBlock]


class _SessionQueryResult(TypedDict):
    kind: Literal["prompt", "command"]


class SessionQueryResult(_SessionQueryResult, total=False):
    messageId: str
    # `session.query.completed` names it.
    commandId: str


class SessionQueueListParams(TypedDict):
    sessionId: str


class SessionQueueListResult(TypedDict):
    # These join the next step.
    nextStep: list[Message]
    # Each of these starts a turn.
    nextTurn: list[Message]


class SessionQueueRemoveParams(TypedDict):
    sessionId: str
    messageId: str


class SessionQueueRemoveResult(TypedDict):
    pass


class _SessionQueueUpdateParams(TypedDict):
    sessionId: str
    messageId: str


class SessionQueueUpdateParams(_SessionQueueUpdateParams, total=False):
    contentBlocks: list[InputBlock]
    # `next-step` makes it steer the running turn.
    target: Literal["next-turn", "next-step"]
    # From 0.
    position: int


class SessionQueueUpdateResult(TypedDict):
    pass


class SessionRenameParams(TypedDict):
    sessionId: str
    title: str


class SessionRenameResult(TypedDict):
    # Cut to one short line.
    title: str


class SessionRequestReadParams(TypedDict):
    sessionId: str
    turn: int
    step: int


class _SessionRequestReadResultConfig(TypedDict):
    provider: str
    model: str


class SessionRequestReadResultConfig(_SessionRequestReadResultConfig, total=False):
    reasoningEffort: Effort
    temperature: float
    maxTokens: int
    stop: list[str]


class SessionRequestReadResultToolsItem(TypedDict):
    name: str
    description: str
    parameters: Any


class _SessionRequestReadResult(TypedDict):
    config: SessionRequestReadResultConfig
    messages: list[Message]
    # The first part that differs from the request before, if any does.
    prefixBreak: Literal["none", "first", "config", "system", "tools", "messages"]
    # So many messages are those of the request before.
    sharedMessages: int
    # In milliseconds since 1970.
    sentAt: int


class SessionRequestReadResult(_SessionRequestReadResult, total=False):
    system: str
    tools: list[SessionRequestReadResultToolsItem]
    firstTokenAt: int


class _SessionResumeParams(TypedDict):
    sessionId: str


class SessionResumeParams(_SessionResumeParams, total=False):
    provider: str
    # Without a provider, it may be `ROUTE/ID`.
    model: str
    reasoningEffort: Effort
    # The longest reply.
    maxTokens: int
    # `danger-full-access` lasts only until the session is closed.
    permissionMode: PermissionMode
    # A mode and an approval policy, by name. `permissionMode` wins.
    permissionPreset: str
    # Plan mode: nothing is written until a plan is approved.
    plan: bool
    # Added to the system prompt while this client has the session open.
    instructions: str
    # All those that this client implements, while it has the session open.
    tools: list[ToolDeclaration]
    # In place of the connection's.
    events: EventDetail


SessionResumeResult = SessionState


class _SessionRewindParams(TypedDict):
    sessionId: str


class SessionRewindParams(_SessionRewindParams, total=False):
    # Go back to just before this turn. By default, the last.
    turn: int
    restore: Literal["both", "files", "conversation"]
    # Take back the latest rewind instead.
    undo: bool
    # Fail with PREVIEW_STALE unless it would still do as that preview said.
    previewId: str


class _SessionRewindResult(TypedDict):
    # Stays the same for as long as the rewind would do the same.
    previewId: str
    turn: int
    applied: bool
    # Whether the conversation moves to another session.
    conversation: bool
    # Once applied, the session to go on in.
    sessionId: str
    files: list[SessionDiffResultFilesItem]
    # Kept, since somebody has changed them after the turn.
    conflicts: list[SessionDiffResultNotCoveredItem]
    # Left alone. Those known to have changed come first.
    notCovered: list[SessionDiffResultNotCoveredItem]
    failed: list[SessionDiffResultNotCoveredItem]
    warnings: list[str]


class SessionRewindResult(_SessionRewindResult, total=False):
    # The start of that turn's prompt.
    prompt: str
    undo: bool


class _SessionRewindPreviewParams(TypedDict):
    sessionId: str


class SessionRewindPreviewParams(_SessionRewindPreviewParams, total=False):
    # Go back to just before this turn. By default, the last.
    turn: int
    restore: Literal["both", "files", "conversation"]
    # Take back the latest rewind instead.
    undo: bool


class _SessionRewindPreviewResult(TypedDict):
    # Stays the same for as long as the rewind would do the same.
    previewId: str
    turn: int
    applied: bool
    # Whether the conversation moves to another session.
    conversation: bool
    # Once applied, the session to go on in.
    sessionId: str
    files: list[SessionDiffResultFilesItem]
    # Kept, since somebody has changed them after the turn.
    conflicts: list[SessionDiffResultNotCoveredItem]
    # Left alone. Those known to have changed come first.
    notCovered: list[SessionDiffResultNotCoveredItem]
    failed: list[SessionDiffResultNotCoveredItem]
    warnings: list[str]


class SessionRewindPreviewResult(_SessionRewindPreviewResult, total=False):
    # The start of that turn's prompt.
    prompt: str
    undo: bool


class _SessionRunParams(TypedDict):
    sessionId: str
    contentBlocks: list[InputBlock]


class SessionRunParams(_SessionRunParams, total=False):
    # A JSON Schema that the answer must match.
    outputSchema: Any
    # Reaching one ends the run with BUDGET_EXCEEDED.
    limits: Limits
    # Any name, by which `session/cancel` can end this run alone.
    runId: str


SessionRunResult = RunResult


class SessionStatsParams(TypedDict):
    sessionId: str


class _SessionStatsResultModelsItem(TypedDict):
    requests: int
    inputTokens: int
    outputTokens: int


class SessionStatsResultModelsItem(_SessionStatsResultModelsItem, total=False):
    provider: str
    model: str
    cacheReadTokens: int
    cacheWriteTokens: int
    reasoningTokens: int
    cacheHitRate: float
    firstTokenMs: float
    tokensPerSecond: float
    cost: float


class SessionStatsResult(TypedDict):
    sessions: int
    turns: int
    steps: int
    toolCalls: int
    models: list[SessionStatsResultModelsItem]
    total: SessionStatsResultModelsItem
    unpriced: list[str]


class SessionSteerParams(TypedDict):
    sessionId: str
    contentBlocks: list[InputBlock]


class SessionSteerResult(TypedDict):
    messageId: str


class _SessionSubscribeParams(TypedDict):
    sessionId: str


class SessionSubscribeParams(_SessionSubscribeParams, total=False):
    # By default, only new events.
    fromSeq: int
    # `none` ends the subscription.
    events: EventDetail


class SessionSubscribeResult(TypedDict):
    pass


class SessionWaitParams(TypedDict):
    sessionId: str


class SessionWaitResult(TypedDict):
    pass


class SessionWorkingDirectoryGetParams(TypedDict):
    sessionId: str


class SessionWorkingDirectoryGetResult(TypedDict):
    cwd: str


class ShutdownParams(TypedDict):
    pass


class ShutdownResult(TypedDict):
    pass


class SubagentListParams(TypedDict):
    sessionId: str


class _SubagentListResultSubagentsItem(TypedDict):
    sessionId: str
    parentSessionId: str
    # The parent's call that started it.
    callId: str
    label: str
    # Such as `spawn`, `fork` or `codex`.
    provider: str
    mode: Literal["one-shot", "continuable"]
    # 1 for a child of a person's session.
    depth: int
    # Of its latest task.
    status: Literal["running", "completed", "failed", "interrupted"]
    # Its own, without its children's.
    usage: Usage


class SubagentListResultSubagentsItem(_SubagentListResultSubagentsItem, total=False):
    model: str
    # With `failed`.
    error: Failure
    # Its own, by the configured prices or as its product reports it.
    cost: float
    # How many it has started.
    children: int


class _SubagentListResult(TypedDict):
    # Oldest first, each before its own children.
    subagents: list[SubagentListResultSubagentsItem]
    # Of them all, without the session's own.
    usage: Usage


class SubagentListResult(_SubagentListResult, total=False):
    # Of those that have one.
    cost: float


class _ApprovalRequestDiff(TypedDict):
    path: str
    newText: str


class ApprovalRequestDiff(_ApprovalRequestDiff, total=False):
    oldText: str


class ApprovalRequestOffersItem(TypedDict):
    remember: Literal["session", "project"]
    # The rule that this answer makes.
    rule: str


class ApprovalRequestSubagent(TypedDict):
    sessionId: str
    label: str


class _ApprovalRequestParams(TypedDict):
    sessionId: str
    requestId: str
    toolName: str
    callId: str
    # Exactly what the tool would get.
    arguments: Any
    reason: str


class ApprovalRequestParams(_ApprovalRequestParams, total=False):
    # If it is about contacting this host, and not about the whole call.
    host: str
    # If it is about running the call under this mode.
    sandbox: str
    # What an editor would change. Without `oldText`, it writes the whole file.
    diff: ApprovalRequestDiff
    # The answers that would last beyond this call.
    offers: list[ApprovalRequestOffersItem]
    # If one asks. The call is in its session.
    subagent: ApprovalRequestSubagent


class _ApprovalRequestResult(TypedDict):
    outcome: Literal["allowed-once", "rejected", "cancelled", "unavailable"]


class ApprovalRequestResult(_ApprovalRequestResult, total=False):
    # With `allowed-once`: takes that one of the request's `offers`.
    remember: Literal["session", "project"]


class _UserQuestionAskParams(TypedDict):
    sessionId: str
    requestId: str
    callId: str
    questions: list[Question]


class UserQuestionAskParams(_UserQuestionAskParams, total=False):
    # If one asks. The call is in its session.
    subagent: ApprovalRequestSubagent


class UserQuestionAskResult(TypedDict, total=False):
    # A question without one counts as skipped.
    answers: list[Answer]
    # Skips them all.
    cancelled: bool


class ToolCallParams(TypedDict):
    sessionId: str
    requestId: str
    callId: str
    name: str
    # They match the tool's schema.
    arguments: Any


class _ToolCallResult(TypedDict):
    content: list[InputBlock]


class ToolCallResult(_ToolCallResult, total=False):
    isError: bool


class SessionEventParams(TypedDict):
    sessionId: str
    event: SessionEvent


class SessionStatusParams(TypedDict):
    sessionId: str
    status: Literal["idle", "running"]


class SessionClosedParams(TypedDict):
    sessionId: str


class _ActivitySessionsItem(TypedDict):
    sessionId: str
    status: Literal["idle", "running"]
    # An approval or a question is open. Whoever opens the session is asked.
    waiting: bool


class ActivitySessionsItem(_ActivitySessionsItem, total=False):
    # How many work in the background, and will wake it.
    subagents: int


class ActivityParams(TypedDict):
    sessions: list[ActivitySessionsItem]


class SessionQueryCompletedParams(TypedDict):
    sessionId: str
    commandId: str
    finalResponse: str
    finishReason: FinishReason


class ApprovalCancelledParams(TypedDict):
    sessionId: str
    requestId: str


class UserQuestionCancelledParams(TypedDict):
    sessionId: str
    requestId: str


class ToolCancelledParams(TypedDict):
    sessionId: str
    requestId: str


class NoticeParams(TypedDict):
    message: str


class TurnStartData(TypedDict):
    turn: int


class _TurnStartEvent(TypedDict):
    type: Literal["turn/start"]
    seq: int
    time: int
    data: TurnStartData


class TurnStartEvent(_TurnStartEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class TurnEndReasonReason(TypedDict):
    kind: str


class _TurnEndReason(TypedDict):
    kind: FinishReason


class TurnEndReason(_TurnEndReason, total=False):
    error: Failure
    reason: TurnEndReasonReason


class TurnEndData(TypedDict):
    turn: int
    reason: TurnEndReason


class _TurnEndEvent(TypedDict):
    type: Literal["turn/end"]
    seq: int
    time: int
    data: TurnEndData


class TurnEndEvent(_TurnEndEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class StepStartData(TypedDict):
    turn: int
    step: int


class _StepStartEvent(TypedDict):
    type: Literal["step/start"]
    seq: int
    time: int
    data: StepStartData


class StepStartEvent(_StepStartEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _StepEndEvent(TypedDict):
    type: Literal["step/end"]
    seq: int
    time: int
    data: StepStartData


class StepEndEvent(_StepEndEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _UserMessageEvent(TypedDict):
    type: Literal["user/message"]
    seq: int
    time: int
    data: Message


class UserMessageEvent(_UserMessageEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class AssistantChunkData(TypedDict):
    turn: int
    step: int
    chunk: Chunk


class _AssistantChunkEvent(TypedDict):
    type: Literal["assistant/chunk"]
    seq: int
    time: int
    data: AssistantChunkData


class AssistantChunkEvent(_AssistantChunkEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _AssistantMessageData(TypedDict):
    turn: int
    step: int
    message: Message


class AssistantMessageData(_AssistantMessageData, total=False):
    usage: Usage
    interrupted: bool


class _AssistantMessageEvent(TypedDict):
    type: Literal["assistant/message"]
    seq: int
    time: int
    data: AssistantMessageData


class AssistantMessageEvent(_AssistantMessageEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class ToolCallData(TypedDict):
    turn: int
    step: int
    callId: str
    name: str
    arguments: str


class _ToolCallEvent(TypedDict):
    type: Literal["tool/call"]
    seq: int
    time: int
    data: ToolCallData


class ToolCallEvent(_ToolCallEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _ToolOutputData(TypedDict):
    callId: str
    stream: Literal["stdout", "stderr"]
    text: str


class ToolOutputData(_ToolOutputData, total=False):
    skippedBytes: int


class _ToolOutputEvent(TypedDict):
    type: Literal["tool/output"]
    seq: int
    time: int
    data: ToolOutputData


class ToolOutputEvent(_ToolOutputEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class ToolResultError(TypedDict):
    name: str
    code: str


class _ToolResultData(TypedDict):
    turn: int
    step: int
    message: Message


class ToolResultData(_ToolResultData, total=False):
    error: ToolResultError
    meta: Any


class _ToolResultEvent(TypedDict):
    type: Literal["tool/result"]
    seq: int
    time: int
    data: ToolResultData


class ToolResultEvent(_ToolResultEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class _AgentInboxSplicedData(TypedDict):
    target: Literal["next-turn", "next-step"]
    start: int
    inserted: list[Message]


class AgentInboxSplicedData(_AgentInboxSplicedData, total=False):
    removedCount: int
    outcome: str


class _AgentInboxSplicedEvent(TypedDict):
    type: Literal["agent/inbox/spliced"]
    seq: int
    time: int
    data: AgentInboxSplicedData


class AgentInboxSplicedEvent(_AgentInboxSplicedEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class TodoWriteData(TypedDict):
    todos: list[SessionOverviewResultTodosItem]


class _TodoWriteEvent(TypedDict):
    type: Literal["todo/write"]
    seq: int
    time: int
    data: TodoWriteData


class TodoWriteEvent(_TodoWriteEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


class SessionTitleSourceModel(TypedDict):
    provider: str
    model: str


class _SessionTitleSource(TypedDict):
    kind: str


class SessionTitleSource(_SessionTitleSource, total=False):
    provider: str
    model: SessionTitleSourceModel


class _SessionTitleData(TypedDict):
    title: str
    messageSeqs: list[int]
    source: SessionTitleSource


class SessionTitleData(_SessionTitleData, total=False):
    usage: Usage


class _SessionTitleEvent(TypedDict):
    type: Literal["session/title"]
    seq: int
    time: int
    data: SessionTitleData


class SessionTitleEvent(_SessionTitleEvent, total=False):
    surfaceOp: Any
    sourceEventSeqs: list[int]
    ignorable: bool


# The commonest events. Others come too, as a SessionEvent.
Event = Union[
    TurnStartEvent,
    TurnEndEvent,
    StepStartEvent,
    StepEndEvent,
    UserMessageEvent,
    AssistantChunkEvent,
    AssistantMessageEvent,
    ToolCallEvent,
    ToolOutputEvent,
    ToolResultEvent,
    AgentInboxSplicedEvent,
    TodoWriteEvent,
    SessionTitleEvent,
]
