"""Logs in the shapes of DeepSeek Harness's formats. scripts/check-import tries files that it really wrote."""

import hashlib
import json

import zstandard

IMAGE = b"not really an image"
DIGEST = hashlib.sha256(IMAGE).hexdigest()
START = 1_700_000_000_000


def text(words):
    return [{"type": "text", "text": words}]


class UpstreamLog:
    def __init__(self, version, id, cwd):
        self.version, self.events, self.turns = version, [], 0
        self.header = {"type": "session", "version": version, "id": id, "createdAt": START, "cwd": str(cwd)}
        self.header |= {"delegationDepth": 0} | ({"isSeeded": False} if version >= 2 else {})

    def add(self, kind, data, **keys):
        seq = len(self.events)
        self.events.append({"type": kind, "seq": seq, "time": START + seq, "data": data, **keys})
        return seq

    def message(self, role, content, **source):
        return {"id": f"m{len(self.events)}", "role": role, "content": content, "source": source}

    def reply(self, at, content):
        source = {"provider": "deepseek-official", "model": "deepseek-v4-flash", "replayState": {"theirs": 1}}
        data = at | {"message": self.message("assistant", content, kind="model", **source)}
        data["usage"] = {"inputTokens": 10, "outputTokens": 2, "totalTokens": 12}
        if self.version >= 2:
            return self.add("assistant/message", data | {"stream": []}, surfaceOp="append")
        chunk = at | {"chunk": {"type": "text-delta", "index": 0, "text": "."}}
        run = [self.add("assistant/chunk", chunk) for _ in range(3)]
        return self.add("assistant/message", data, surfaceOp="append", sourceEventSeqs=[[run[0], run[-1]]])

    def turn(self, prompt, image=False):
        """A prompt, a call with its result, and an answer."""
        self.turns += 1
        first, second = ({"turn": self.turns, "step": step} for step in (1, 2))
        self.add("turn/start", {"turn": self.turns})
        self.add("step/start", first)
        if self.version >= 3:
            kind, role = ("system/message", "system") if self.turns == 1 else ("developer/message", "developer")
            self.add(kind, first | {"message": self.message(role, text("Theirs."), kind="x")}, surfaceOp="append")
        self.add("user/message", self.message("user", text(prompt), kind="user"), surfaceOp="append")
        config = {"provider": "deepseek-official", "model": "deepseek-v4-flash", "reasoningEffort": "novel"}
        self.add("request/header", {"header": {"config": config}, "reason": "initial"})
        call = {"name": "bash", "arguments": '{"command":"echo 你好","description":"Greet"}'}
        id = f"call-{self.turns}"
        self.reply(first, [{"type": "tool-call", "id": id, **call}])
        self.add("tool/call", first | {"callId": id, **call})
        self.add("job/registered", {"jobId": "theirs"})
        content = text("你好")
        if image:
            size = {"bytes": len(IMAGE), "width": 1, "height": 1}
            attachment = {"attachmentId": "sha256:" + DIGEST, "mediaType": "image/png", **size}
            content += [{"type": "image", "attachment": attachment}, {"type": "file", "name": "report.pdf"}]
        if self.version >= 4:
            result = self.message("tool", content, kind="tool", callId=id) | {"toolCallId": id, "isError": False}
        else:
            block = {"type": "tool-result", "toolCallId": id, "content": content}
            result = self.message("user", [block], kind="tool", callId=id)
        self.add("tool/result", first | {"message": result}, surfaceOp="append")
        self.add("step/end", first)
        self.add("step/start", second)
        self.reply(second, text("Greeted."))
        self.add("step/end", second)
        self.add("turn/end", {"turn": self.turns, "reason": {"kind": "completed"}})
        return self

    def summarise_last_turn(self, summary):
        seqs = [event["seq"] for event in self.events if "surfaceOp" in event and event["type"] != "system/message"]
        span = seqs[-5:] if self.version >= 3 else seqs[-4:]
        ends = ("startSeq", "endSeq") if self.version >= 3 else ("start", "end")
        source = {"kind": "compact-checkpoint"} if self.version >= 4 else {"kind": "plugin", "plugin": "compact"}
        op = {"op": "replace", ends[0]: span[0], ends[1]: span[-1]}
        self.add("user/message", self.message("user", text(summary), **source), surfaceOp=op, sourceEventSeqs=span)
        return self

    def save(self, home, compressed=True):
        name = f"session{f'.v{self.version}' * bool(self.version)}.jsonl{'.zstd' * compressed}"
        path = home / "sessions/--project--" / self.header["id"].replace(" ", "~0020") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [json.dumps(record).encode() + b"\n" for record in (self.header, *self.events)]
        path.write_bytes(b"".join(map(zstandard.compress, lines) if compressed else lines))
        return path
