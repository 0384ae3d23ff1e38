# Written by scripts/generate-docs. Change the plugins' descriptions, not this file.
"""A typed call for each method of the API."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

if TYPE_CHECKING:
    from . import types as _types
    from ._async import AsyncSession
    from ._sync import Session
    from ._tools import ToolLike
    from ._values import Json, Prompt, Result, StrPath


class ClientMethods:
    def _invoke(self, method: str, params: Json) -> Any:
        raise NotImplementedError

    def watch_activity(self) -> None:
        """Asks for the notification `activity`, now and after each change."""
        params: Json = {}
        self._invoke("activity/watch", params)

    def list_archives(self) -> _types.ArchiveListResult:
        """The sessions that are marked as put away."""
        params: Json = {}
        return cast("_types.ArchiveListResult", self._invoke("archive/list", params))

    def read_attachment(self, attachment_id: str) -> _types.AttachmentReadResult:
        """The bytes of an image that an event names."""
        params: Json = {"attachmentId": attachment_id}
        return cast("_types.AttachmentReadResult", self._invoke("attachment/read", params))

    def set_credential(self, name: str, *, secret: str | None = None) -> _types.CredentialSetResult:
        """Stores or removes a key, as `dsh auth` does.

        :param name: A route, or a key's name.
        :param secret: Without one, the stored key is removed.
        """
        params: Json = {"name": name, "secret": secret}
        return cast("_types.CredentialSetResult", self._invoke("credential/set", params))

    def start_demo(self, *, pace_ms: int | None = None) -> _types.SessionState:
        """Plays `dsh demo` in a new session.

        :param pace_ms: A pause before each part of a reply.
        """
        params: Json = {"paceMs": pace_ms}
        return cast("_types.SessionState", self._invoke("demo/start", params))

    def complete_file(self, cwd: StrPath, text: str) -> _types.FileCompleteResult:
        """The files of a workspace whose paths hold these letters, in this order."""
        params: Json = {"cwd": cwd, "text": text}
        return cast("_types.FileCompleteResult", self._invoke("file/complete", params))

    def complete_folder(self, text: str) -> _types.FolderCompleteResult:
        """The folders whose paths start with this text."""
        params: Json = {"text": text}
        return cast("_types.FolderCompleteResult", self._invoke("folder/complete", params))

    def list_models(self, *, providers: list[str] | None = None) -> _types.ModelListResult:
        """Asks each route that has its key which models it serves.

        :param providers: By default, all.
        """
        params: Json = {"providers": providers}
        return cast("_types.ModelListResult", self._invoke("model/list", params))

    def configure_plugin(self, row: str, path: list[str], *, value: Any | None = None) -> None:
        """Checks and stores one key of a row's config.

        :param path: The key, after those of the maps around it.
        :param value: Without one, an earlier change is taken back.
        """
        params: Json = {"row": row, "path": path, "value": value}
        self._invoke("plugin/configure", params)

    def list_plugins(self) -> _types.PluginListResult:
        """Every row of the profile, each after its group."""
        params: Json = {}
        return cast("_types.PluginListResult", self._invoke("plugin/list", params))

    def switch_plugin(self, row: str, disabled: bool) -> None:
        """Turns an optional row on or off, from the next start."""
        params: Json = {"row": row, "disabled": disabled}
        self._invoke("plugin/switch", params)

    def list_presets(self) -> _types.PresetListResult:
        """The presets that a new session can have."""
        params: Json = {}
        return cast("_types.PresetListResult", self._invoke("preset/list", params))

    def read_preset(self, preset: str) -> _types.PresetReadResult:
        """A preset's rows."""
        params: Json = {"preset": preset}
        return cast("_types.PresetReadResult", self._invoke("preset/read", params))

    def save_preset(self, preset: str, rows: str) -> None:
        """Writes one of the user's presets. If this process has used it, the change counts from the next start.

        :param rows: As YAML.
        """
        params: Json = {"preset": preset, "rows": rows}
        self._invoke("preset/save", params)

    def list_providers(self) -> _types.ProviderListResult:
        """The routes, and whether each has its key."""
        params: Json = {}
        return cast("_types.ProviderListResult", self._invoke("provider/list", params))

    def describe(self) -> _types.RpcDescribeResult:
        """This reference, as JSON Schemas."""
        params: Json = {}
        return cast("_types.RpcDescribeResult", self._invoke("rpc/describe", params))

    def add_rule(self, cwd: StrPath, where: str, rule: str, *, of_session: str | None = None) -> _types.RuleAddResult:
        """Adds a permission rule.

        :param where: `user`, `project` or `session`.
        :param rule: As the list shows it.
        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "where": where, "rule": rule, "ofSession": of_session}
        return cast("_types.RuleAddResult", self._invoke("rule/add", params))

    def list_rules(self, cwd: StrPath, *, of_session: str | None = None) -> _types.RuleListResult:
        """The permission rules for a workspace, remembered approvals among them.

        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "ofSession": of_session}
        return cast("_types.RuleListResult", self._invoke("rule/list", params))

    def remove_rule(
        self,
        cwd: StrPath,
        where: str,
        rule: str,
        *,
        of_session: str | None = None,
    ) -> _types.RuleRemoveResult:
        """Removes a permission rule.

        :param where: `user`, `project` or `session`.
        :param rule: As the list shows it.
        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "where": where, "rule": rule, "ofSession": of_session}
        return cast("_types.RuleRemoveResult", self._invoke("rule/remove", params))

    def describe_screen(self) -> _types.ScreenDescribeResult:
        """What a front end needs to know before it draws anything."""
        params: Json = {}
        return cast("_types.ScreenDescribeResult", self._invoke("screen/describe", params))

    def create_session(
        self,
        *,
        session_id: str | None = None,
        cwd: StrPath | None = None,
        preset: str | None = None,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> Session:
        """Makes a session. If one with this id exists, it is resumed.

        :param session_id: By default, one is made up.
        :param cwd: The workspace. A session keeps it.
        :param preset: A session keeps it.
        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "sessionId": session_id,
            "cwd": cwd,
            "preset": preset,
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("Session", self._invoke("session/create", params))

    def list_sessions(
        self,
        *,
        cwd: StrPath | None = None,
        search: str | None = None,
        subagents: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> _types.SessionListResult:
        """The stored sessions, newest first.

        :param cwd: Only those of this workspace.
        :param search: Only those that hold all these words.
        :param subagents: Include the sessions of subagents.
        """
        params: Json = {"cwd": cwd, "search": search, "subagents": subagents, "offset": offset, "limit": limit}
        return cast("_types.SessionListResult", self._invoke("session/list", params))

    def preview_session(self, *, cwd: StrPath | None = None, preset: str | None = None) -> _types.SessionPreviewResult:
        """What a new session would start with. None is kept."""
        params: Json = {"cwd": cwd, "preset": preset}
        return cast("_types.SessionPreviewResult", self._invoke("session/preview", params))

    def resume_session(
        self,
        session_id: str,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> Session:
        """Opens a stored session, and repairs what a crash left. It starts no turn.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "sessionId": session_id,
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("Session", self._invoke("session/resume", params))


class SessionMethods:
    def _invoke(self, method: str, params: Json) -> Any:
        raise NotImplementedError

    def list_commands(self) -> _types.CommandListResult:
        """The slash commands of a session."""
        params: Json = {}
        return cast("_types.CommandListResult", self._invoke("command/list", params))

    def run_command(self, line: str, *, run_id: str | None = None) -> Result:
        """Runs a slash command, and answers when any work that it began has ended.

        :param line: Such as `/compact the tests`.
        :param run_id: Any name, by which `session/cancel` can end this run alone.
        """
        params: Json = {"line": line, "runId": run_id}
        return cast("Result", self._invoke("command/run", params))

    def archive(self, *, archived: bool | None = None) -> None:
        """Marks a session as put away, or takes the mark off. Nothing else changes."""
        params: Json = {"archived": archived}
        self._invoke("session/archive", params)

    def cancel(self, *, keep_queue: bool | None = None, run_id: str | None = None) -> None:
        """Ends the running turn and commands. It answers before they have stopped.

        :param keep_queue: Go on with the queued messages, which are otherwise discarded.
        :param run_id: End only this run, whether it waits or works. If it has ended, nothing happens.
        """
        params: Json = {"keepQueue": keep_queue, "runId": run_id}
        self._invoke("session/cancel", params)

    def checkpoints(self) -> _types.SessionCheckpointsResult:
        """The turns that a session can be rewound to."""
        params: Json = {}
        return cast("_types.SessionCheckpointsResult", self._invoke("session/checkpoints", params))

    def close(self) -> None:
        """Ends its turn and its processes, and frees its memory. It can be resumed."""
        params: Json = {}
        self._invoke("session/close", params)

    def configure(
        self,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> _types.SessionState:
        """Changes what is given, from the next step on.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("_types.SessionState", self._invoke("session/configure", params))

    def delete(self) -> None:
        """Closes the session, and removes it for good."""
        params: Json = {}
        self._invoke("session/delete", params)

    def diff(self, *, turn: int | None = None) -> _types.SessionDiffResult:
        """What a turn, or the whole session, changed in the workspace.

        :param turn: By default, all.
        """
        params: Json = {"turn": turn}
        return cast("_types.SessionDiffResult", self._invoke("session/diff", params))

    def export(self, *, from_seq: int | None = None) -> _types.SessionExportResult:
        """A piece of the log, as `dsh sessions export` prints it."""
        params: Json = {"fromSeq": from_seq}
        return cast("_types.SessionExportResult", self._invoke("session/export", params))

    def fork(
        self,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
        new_session_id: str | None = None,
        turns: int | None = None,
    ) -> Session:
        """Copies a session into a new one, and opens that.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        :param new_session_id: By default, one is made up.
        :param turns: Copy only so many finished turns.
        """
        params: Json = {
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
            "newSessionId": new_session_id,
            "turns": turns,
        }
        return cast("Session", self._invoke("session/fork", params))

    def get(self) -> _types.SessionState:
        """The session as it is now."""
        params: Json = {}
        return cast("_types.SessionState", self._invoke("session/get", params))

    def history(
        self,
        *,
        from_seq: int | None = None,
        before_seq: int | None = None,
        newest: bool | None = None,
        limit: int | None = None,
        events: _types.EventDetail | None = None,
        types: list[str] | None = None,
    ) -> _types.SessionHistoryResult:
        """One page of a session's events. It opens nothing, so any session can be read.

        :param from_seq: The start of the range.
        :param before_seq: The end of the range, which is not part of it.
        :param newest: Take the page from the end of the range.
        :param limit: A page also ends after about 4 MB.
        :param events: `all` adds the streamed chunks and live output.
        :param types: Only events of these types.
        """
        params: Json = {
            "fromSeq": from_seq,
            "beforeSeq": before_seq,
            "newest": newest,
            "limit": limit,
            "events": events,
            "types": types,
        }
        return cast("_types.SessionHistoryResult", self._invoke("session/history", params))

    def stop_job(self, job_id: str) -> _types.SessionJobStopResult:
        """Asks a background job to end."""
        params: Json = {"jobId": job_id}
        return cast("_types.SessionJobStopResult", self._invoke("session/job/stop", params))

    def overview(self) -> _types.SessionOverviewResult:
        """Its to-dos, goal, jobs and use of the context. It opens nothing."""
        params: Json = {}
        return cast("_types.SessionOverviewResult", self._invoke("session/overview", params))

    def prompt(self, content_blocks: Prompt) -> _types.SessionPromptResult:
        """Queues a message for a turn of its own, and answers at once. An unknown id makes a session."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionPromptResult", self._invoke("session/prompt", params))

    def query(self, content_blocks: Prompt) -> _types.SessionQueryResult:
        """For what a person typed: runs it if it is a slash command, and otherwise is `session/prompt`."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionQueryResult", self._invoke("session/query", params))

    def list_queued(self) -> _types.SessionQueueListResult:
        """The messages that the model does not have yet."""
        params: Json = {}
        return cast("_types.SessionQueueListResult", self._invoke("session/queue/list", params))

    def remove_queued(self, message_id: str) -> None:
        """Discards a waiting message."""
        params: Json = {"messageId": message_id}
        self._invoke("session/queue/remove", params)

    def update_queued(
        self,
        message_id: str,
        *,
        content_blocks: Prompt | None = None,
        target: Literal["next-turn", "next-step"] | None = None,
        position: int | None = None,
    ) -> None:
        """Rewrites or moves a waiting message.

        :param target: `next-step` makes it steer the running turn.
        :param position: From 0.
        """
        params: Json = {
            "messageId": message_id,
            "contentBlocks": content_blocks,
            "target": target,
            "position": position,
        }
        self._invoke("session/queue/update", params)

    def rename(self, title: str) -> _types.SessionRenameResult:
        """Sets the title. A closed session stays closed."""
        params: Json = {"title": title}
        return cast("_types.SessionRenameResult", self._invoke("session/rename", params))

    def read_request(self, turn: int, step: int) -> _types.SessionRequestReadResult:
        """What the model was given at one step, before any protocol's encoding."""
        params: Json = {"turn": turn, "step": step}
        return cast("_types.SessionRequestReadResult", self._invoke("session/request/read", params))

    def rewind(
        self,
        *,
        turn: int | None = None,
        restore: Literal["both", "files", "conversation"] | None = None,
        undo: bool | None = None,
        preview_id: str | None = None,
    ) -> _types.SessionRewindResult:
        """Restores the files, the conversation or both, or undoes that.

        :param turn: Go back to just before this turn. By default, the last.
        :param undo: Take back the latest rewind instead.
        :param preview_id: Fail with PREVIEW_STALE unless it would still do as that preview said.
        """
        params: Json = {"turn": turn, "restore": restore, "undo": undo, "previewId": preview_id}
        return cast("_types.SessionRewindResult", self._invoke("session/rewind", params))

    def preview_rewind(
        self,
        *,
        turn: int | None = None,
        restore: Literal["both", "files", "conversation"] | None = None,
        undo: bool | None = None,
    ) -> _types.SessionRewindPreviewResult:
        """Says what `session/rewind` would do, and changes nothing.

        :param turn: Go back to just before this turn. By default, the last.
        :param undo: Take back the latest rewind instead.
        """
        params: Json = {"turn": turn, "restore": restore, "undo": undo}
        return cast("_types.SessionRewindPreviewResult", self._invoke("session/rewind/preview", params))

    def stats(self) -> _types.SessionStatsResult:
        """Its tokens, speed and cost, with its subagents'. It opens nothing."""
        params: Json = {}
        return cast("_types.SessionStatsResult", self._invoke("session/stats", params))

    def steer(self, content_blocks: Prompt) -> _types.SessionSteerResult:
        """Adds a message to the running turn's next step, or else starts a turn."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionSteerResult", self._invoke("session/steer", params))

    def wait(self) -> None:
        """Answers when the agent is idle."""
        params: Json = {}
        self._invoke("session/wait", params)

    def get_working_directory(self) -> _types.SessionWorkingDirectoryGetResult:
        """The workspace. An unknown id makes a session."""
        params: Json = {}
        return cast("_types.SessionWorkingDirectoryGetResult", self._invoke("session/working-directory/get", params))

    def list_subagents(self) -> _types.SubagentListResult:
        """The whole tree of subagents under a session. It opens nothing."""
        params: Json = {}
        return cast("_types.SubagentListResult", self._invoke("subagent/list", params))


class AsyncClientMethods:
    async def _invoke(self, method: str, params: Json) -> Any:
        raise NotImplementedError

    async def watch_activity(self) -> None:
        """Asks for the notification `activity`, now and after each change."""
        params: Json = {}
        await self._invoke("activity/watch", params)

    async def list_archives(self) -> _types.ArchiveListResult:
        """The sessions that are marked as put away."""
        params: Json = {}
        return cast("_types.ArchiveListResult", await self._invoke("archive/list", params))

    async def read_attachment(self, attachment_id: str) -> _types.AttachmentReadResult:
        """The bytes of an image that an event names."""
        params: Json = {"attachmentId": attachment_id}
        return cast("_types.AttachmentReadResult", await self._invoke("attachment/read", params))

    async def set_credential(self, name: str, *, secret: str | None = None) -> _types.CredentialSetResult:
        """Stores or removes a key, as `dsh auth` does.

        :param name: A route, or a key's name.
        :param secret: Without one, the stored key is removed.
        """
        params: Json = {"name": name, "secret": secret}
        return cast("_types.CredentialSetResult", await self._invoke("credential/set", params))

    async def start_demo(self, *, pace_ms: int | None = None) -> _types.SessionState:
        """Plays `dsh demo` in a new session.

        :param pace_ms: A pause before each part of a reply.
        """
        params: Json = {"paceMs": pace_ms}
        return cast("_types.SessionState", await self._invoke("demo/start", params))

    async def complete_file(self, cwd: StrPath, text: str) -> _types.FileCompleteResult:
        """The files of a workspace whose paths hold these letters, in this order."""
        params: Json = {"cwd": cwd, "text": text}
        return cast("_types.FileCompleteResult", await self._invoke("file/complete", params))

    async def complete_folder(self, text: str) -> _types.FolderCompleteResult:
        """The folders whose paths start with this text."""
        params: Json = {"text": text}
        return cast("_types.FolderCompleteResult", await self._invoke("folder/complete", params))

    async def list_models(self, *, providers: list[str] | None = None) -> _types.ModelListResult:
        """Asks each route that has its key which models it serves.

        :param providers: By default, all.
        """
        params: Json = {"providers": providers}
        return cast("_types.ModelListResult", await self._invoke("model/list", params))

    async def configure_plugin(self, row: str, path: list[str], *, value: Any | None = None) -> None:
        """Checks and stores one key of a row's config.

        :param path: The key, after those of the maps around it.
        :param value: Without one, an earlier change is taken back.
        """
        params: Json = {"row": row, "path": path, "value": value}
        await self._invoke("plugin/configure", params)

    async def list_plugins(self) -> _types.PluginListResult:
        """Every row of the profile, each after its group."""
        params: Json = {}
        return cast("_types.PluginListResult", await self._invoke("plugin/list", params))

    async def switch_plugin(self, row: str, disabled: bool) -> None:
        """Turns an optional row on or off, from the next start."""
        params: Json = {"row": row, "disabled": disabled}
        await self._invoke("plugin/switch", params)

    async def list_presets(self) -> _types.PresetListResult:
        """The presets that a new session can have."""
        params: Json = {}
        return cast("_types.PresetListResult", await self._invoke("preset/list", params))

    async def read_preset(self, preset: str) -> _types.PresetReadResult:
        """A preset's rows."""
        params: Json = {"preset": preset}
        return cast("_types.PresetReadResult", await self._invoke("preset/read", params))

    async def save_preset(self, preset: str, rows: str) -> None:
        """Writes one of the user's presets. If this process has used it, the change counts from the next start.

        :param rows: As YAML.
        """
        params: Json = {"preset": preset, "rows": rows}
        await self._invoke("preset/save", params)

    async def list_providers(self) -> _types.ProviderListResult:
        """The routes, and whether each has its key."""
        params: Json = {}
        return cast("_types.ProviderListResult", await self._invoke("provider/list", params))

    async def describe(self) -> _types.RpcDescribeResult:
        """This reference, as JSON Schemas."""
        params: Json = {}
        return cast("_types.RpcDescribeResult", await self._invoke("rpc/describe", params))

    async def add_rule(
        self,
        cwd: StrPath,
        where: str,
        rule: str,
        *,
        of_session: str | None = None,
    ) -> _types.RuleAddResult:
        """Adds a permission rule.

        :param where: `user`, `project` or `session`.
        :param rule: As the list shows it.
        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "where": where, "rule": rule, "ofSession": of_session}
        return cast("_types.RuleAddResult", await self._invoke("rule/add", params))

    async def list_rules(self, cwd: StrPath, *, of_session: str | None = None) -> _types.RuleListResult:
        """The permission rules for a workspace, remembered approvals among them.

        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "ofSession": of_session}
        return cast("_types.RuleListResult", await self._invoke("rule/list", params))

    async def remove_rule(
        self,
        cwd: StrPath,
        where: str,
        rule: str,
        *,
        of_session: str | None = None,
    ) -> _types.RuleRemoveResult:
        """Removes a permission rule.

        :param where: `user`, `project` or `session`.
        :param rule: As the list shows it.
        :param of_session: An open session, whose own rules count too.
        """
        params: Json = {"cwd": cwd, "where": where, "rule": rule, "ofSession": of_session}
        return cast("_types.RuleRemoveResult", await self._invoke("rule/remove", params))

    async def describe_screen(self) -> _types.ScreenDescribeResult:
        """What a front end needs to know before it draws anything."""
        params: Json = {}
        return cast("_types.ScreenDescribeResult", await self._invoke("screen/describe", params))

    async def create_session(
        self,
        *,
        session_id: str | None = None,
        cwd: StrPath | None = None,
        preset: str | None = None,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> AsyncSession:
        """Makes a session. If one with this id exists, it is resumed.

        :param session_id: By default, one is made up.
        :param cwd: The workspace. A session keeps it.
        :param preset: A session keeps it.
        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "sessionId": session_id,
            "cwd": cwd,
            "preset": preset,
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("AsyncSession", await self._invoke("session/create", params))

    async def list_sessions(
        self,
        *,
        cwd: StrPath | None = None,
        search: str | None = None,
        subagents: bool | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> _types.SessionListResult:
        """The stored sessions, newest first.

        :param cwd: Only those of this workspace.
        :param search: Only those that hold all these words.
        :param subagents: Include the sessions of subagents.
        """
        params: Json = {"cwd": cwd, "search": search, "subagents": subagents, "offset": offset, "limit": limit}
        return cast("_types.SessionListResult", await self._invoke("session/list", params))

    async def preview_session(
        self,
        *,
        cwd: StrPath | None = None,
        preset: str | None = None,
    ) -> _types.SessionPreviewResult:
        """What a new session would start with. None is kept."""
        params: Json = {"cwd": cwd, "preset": preset}
        return cast("_types.SessionPreviewResult", await self._invoke("session/preview", params))

    async def resume_session(
        self,
        session_id: str,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> AsyncSession:
        """Opens a stored session, and repairs what a crash left. It starts no turn.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "sessionId": session_id,
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("AsyncSession", await self._invoke("session/resume", params))


class AsyncSessionMethods:
    async def _invoke(self, method: str, params: Json) -> Any:
        raise NotImplementedError

    async def list_commands(self) -> _types.CommandListResult:
        """The slash commands of a session."""
        params: Json = {}
        return cast("_types.CommandListResult", await self._invoke("command/list", params))

    async def run_command(self, line: str, *, run_id: str | None = None) -> Result:
        """Runs a slash command, and answers when any work that it began has ended.

        :param line: Such as `/compact the tests`.
        :param run_id: Any name, by which `session/cancel` can end this run alone.
        """
        params: Json = {"line": line, "runId": run_id}
        return cast("Result", await self._invoke("command/run", params))

    async def archive(self, *, archived: bool | None = None) -> None:
        """Marks a session as put away, or takes the mark off. Nothing else changes."""
        params: Json = {"archived": archived}
        await self._invoke("session/archive", params)

    async def cancel(self, *, keep_queue: bool | None = None, run_id: str | None = None) -> None:
        """Ends the running turn and commands. It answers before they have stopped.

        :param keep_queue: Go on with the queued messages, which are otherwise discarded.
        :param run_id: End only this run, whether it waits or works. If it has ended, nothing happens.
        """
        params: Json = {"keepQueue": keep_queue, "runId": run_id}
        await self._invoke("session/cancel", params)

    async def checkpoints(self) -> _types.SessionCheckpointsResult:
        """The turns that a session can be rewound to."""
        params: Json = {}
        return cast("_types.SessionCheckpointsResult", await self._invoke("session/checkpoints", params))

    async def close(self) -> None:
        """Ends its turn and its processes, and frees its memory. It can be resumed."""
        params: Json = {}
        await self._invoke("session/close", params)

    async def configure(
        self,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
    ) -> _types.SessionState:
        """Changes what is given, from the next step on.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        """
        params: Json = {
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
        }
        return cast("_types.SessionState", await self._invoke("session/configure", params))

    async def delete(self) -> None:
        """Closes the session, and removes it for good."""
        params: Json = {}
        await self._invoke("session/delete", params)

    async def diff(self, *, turn: int | None = None) -> _types.SessionDiffResult:
        """What a turn, or the whole session, changed in the workspace.

        :param turn: By default, all.
        """
        params: Json = {"turn": turn}
        return cast("_types.SessionDiffResult", await self._invoke("session/diff", params))

    async def export(self, *, from_seq: int | None = None) -> _types.SessionExportResult:
        """A piece of the log, as `dsh sessions export` prints it."""
        params: Json = {"fromSeq": from_seq}
        return cast("_types.SessionExportResult", await self._invoke("session/export", params))

    async def fork(
        self,
        *,
        provider: str | None = None,
        model: str | None = None,
        reasoning_effort: _types.Effort | None = None,
        max_tokens: int | None = None,
        permission_mode: _types.PermissionMode | None = None,
        permission_preset: str | None = None,
        plan: bool | None = None,
        instructions: str | None = None,
        tools: Sequence[ToolLike] | None = None,
        new_session_id: str | None = None,
        turns: int | None = None,
    ) -> AsyncSession:
        """Copies a session into a new one, and opens that.

        :param model: Without a provider, it may be `ROUTE/ID`.
        :param max_tokens: The longest reply.
        :param permission_mode: `danger-full-access` lasts only until the session is closed.
        :param permission_preset: A mode and an approval policy, by name. `permissionMode` wins.
        :param plan: Plan mode: nothing is written until a plan is approved.
        :param instructions: Added to the system prompt while this client has the session open.
        :param tools: All those that this client implements, while it has the session open.
        :param new_session_id: By default, one is made up.
        :param turns: Copy only so many finished turns.
        """
        params: Json = {
            "provider": provider,
            "model": model,
            "reasoningEffort": reasoning_effort,
            "maxTokens": max_tokens,
            "permissionMode": permission_mode,
            "permissionPreset": permission_preset,
            "plan": plan,
            "instructions": instructions,
            "tools": tools,
            "newSessionId": new_session_id,
            "turns": turns,
        }
        return cast("AsyncSession", await self._invoke("session/fork", params))

    async def get(self) -> _types.SessionState:
        """The session as it is now."""
        params: Json = {}
        return cast("_types.SessionState", await self._invoke("session/get", params))

    async def history(
        self,
        *,
        from_seq: int | None = None,
        before_seq: int | None = None,
        newest: bool | None = None,
        limit: int | None = None,
        events: _types.EventDetail | None = None,
        types: list[str] | None = None,
    ) -> _types.SessionHistoryResult:
        """One page of a session's events. It opens nothing, so any session can be read.

        :param from_seq: The start of the range.
        :param before_seq: The end of the range, which is not part of it.
        :param newest: Take the page from the end of the range.
        :param limit: A page also ends after about 4 MB.
        :param events: `all` adds the streamed chunks and live output.
        :param types: Only events of these types.
        """
        params: Json = {
            "fromSeq": from_seq,
            "beforeSeq": before_seq,
            "newest": newest,
            "limit": limit,
            "events": events,
            "types": types,
        }
        return cast("_types.SessionHistoryResult", await self._invoke("session/history", params))

    async def stop_job(self, job_id: str) -> _types.SessionJobStopResult:
        """Asks a background job to end."""
        params: Json = {"jobId": job_id}
        return cast("_types.SessionJobStopResult", await self._invoke("session/job/stop", params))

    async def overview(self) -> _types.SessionOverviewResult:
        """Its to-dos, goal, jobs and use of the context. It opens nothing."""
        params: Json = {}
        return cast("_types.SessionOverviewResult", await self._invoke("session/overview", params))

    async def prompt(self, content_blocks: Prompt) -> _types.SessionPromptResult:
        """Queues a message for a turn of its own, and answers at once. An unknown id makes a session."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionPromptResult", await self._invoke("session/prompt", params))

    async def query(self, content_blocks: Prompt) -> _types.SessionQueryResult:
        """For what a person typed: runs it if it is a slash command, and otherwise is `session/prompt`."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionQueryResult", await self._invoke("session/query", params))

    async def list_queued(self) -> _types.SessionQueueListResult:
        """The messages that the model does not have yet."""
        params: Json = {}
        return cast("_types.SessionQueueListResult", await self._invoke("session/queue/list", params))

    async def remove_queued(self, message_id: str) -> None:
        """Discards a waiting message."""
        params: Json = {"messageId": message_id}
        await self._invoke("session/queue/remove", params)

    async def update_queued(
        self,
        message_id: str,
        *,
        content_blocks: Prompt | None = None,
        target: Literal["next-turn", "next-step"] | None = None,
        position: int | None = None,
    ) -> None:
        """Rewrites or moves a waiting message.

        :param target: `next-step` makes it steer the running turn.
        :param position: From 0.
        """
        params: Json = {
            "messageId": message_id,
            "contentBlocks": content_blocks,
            "target": target,
            "position": position,
        }
        await self._invoke("session/queue/update", params)

    async def rename(self, title: str) -> _types.SessionRenameResult:
        """Sets the title. A closed session stays closed."""
        params: Json = {"title": title}
        return cast("_types.SessionRenameResult", await self._invoke("session/rename", params))

    async def read_request(self, turn: int, step: int) -> _types.SessionRequestReadResult:
        """What the model was given at one step, before any protocol's encoding."""
        params: Json = {"turn": turn, "step": step}
        return cast("_types.SessionRequestReadResult", await self._invoke("session/request/read", params))

    async def rewind(
        self,
        *,
        turn: int | None = None,
        restore: Literal["both", "files", "conversation"] | None = None,
        undo: bool | None = None,
        preview_id: str | None = None,
    ) -> _types.SessionRewindResult:
        """Restores the files, the conversation or both, or undoes that.

        :param turn: Go back to just before this turn. By default, the last.
        :param undo: Take back the latest rewind instead.
        :param preview_id: Fail with PREVIEW_STALE unless it would still do as that preview said.
        """
        params: Json = {"turn": turn, "restore": restore, "undo": undo, "previewId": preview_id}
        return cast("_types.SessionRewindResult", await self._invoke("session/rewind", params))

    async def preview_rewind(
        self,
        *,
        turn: int | None = None,
        restore: Literal["both", "files", "conversation"] | None = None,
        undo: bool | None = None,
    ) -> _types.SessionRewindPreviewResult:
        """Says what `session/rewind` would do, and changes nothing.

        :param turn: Go back to just before this turn. By default, the last.
        :param undo: Take back the latest rewind instead.
        """
        params: Json = {"turn": turn, "restore": restore, "undo": undo}
        return cast("_types.SessionRewindPreviewResult", await self._invoke("session/rewind/preview", params))

    async def stats(self) -> _types.SessionStatsResult:
        """Its tokens, speed and cost, with its subagents'. It opens nothing."""
        params: Json = {}
        return cast("_types.SessionStatsResult", await self._invoke("session/stats", params))

    async def steer(self, content_blocks: Prompt) -> _types.SessionSteerResult:
        """Adds a message to the running turn's next step, or else starts a turn."""
        params: Json = {"contentBlocks": content_blocks}
        return cast("_types.SessionSteerResult", await self._invoke("session/steer", params))

    async def wait(self) -> None:
        """Answers when the agent is idle."""
        params: Json = {}
        await self._invoke("session/wait", params)

    async def get_working_directory(self) -> _types.SessionWorkingDirectoryGetResult:
        """The workspace. An unknown id makes a session."""
        params: Json = {}
        return cast(
            "_types.SessionWorkingDirectoryGetResult",
            await self._invoke("session/working-directory/get", params),
        )

    async def list_subagents(self) -> _types.SubagentListResult:
        """The whole tree of subagents under a session. It opens nothing."""
        params: Json = {}
        return cast("_types.SubagentListResult", await self._invoke("subagent/list", params))
