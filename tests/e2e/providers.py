"""Loopback stand-ins for the ready routes, as strict as each provider's reference says that it is."""

import base64
import hashlib
import itertools
import json
import re
import threading
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from harness import refusal
from model import Model, Raw, _Handler, chat_chunk, sse

# Route: the variable of its address, what follows the host there, the variable of its key, and its request path.
ROUTES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY", "/v1/messages"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "", "GEMINI_API_KEY", "/v1beta/openai/chat/completions"),
    "openai": ("OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY", "/v1/responses"),
    "openrouter": ("OPENROUTER_BASE_URL", "/api/v1", "OPENROUTER_API_KEY", "/api/v1/chat/completions"),
    "llama.cpp": ("LLAMA_BASE_URL", "", None, "/v1/chat/completions"),
    "ollama": ("OLLAMA_HOST", "", None, "/v1/chat/completions"),
    "vllm": ("VLLM_BASE_URL", "/v1", None, "/v1/chat/completions"),
}
MODELS = {
    "anthropic": "anthropic/claude-new",
    "gemini": "gemini/gemini-3-pro",
    "openai": "openai/gpt-5.6-sol",
    "openrouter": "openrouter/anthropic/claude-new",
    "llama.cpp": "llama.cpp/tiny.gguf",
    "ollama": "ollama/qwen3",
    "vllm": "vllm/org/served",
}
YES, NO = {"supported": True}, {"supported": False}
CLAUDE_NEW = {
    "id": "claude-new",
    "display_name": "Claude New",
    "max_input_tokens": 1000000,
    "max_tokens": 128000,
    "capabilities": {
        "image_input": YES,
        "effort": {"supported": True, "low": YES, "medium": YES, "high": YES, "xhigh": None, "max": YES},
        "thinking": {"supported": True, "types": {"adaptive": YES, "enabled": NO, "disabled": NO}},
    },
}
CLAUDE_OLD = {
    "id": "claude-old",
    "max_input_tokens": 200000,
    "max_tokens": 64000,
    "capabilities": {
        "image_input": YES,
        "effort": NO,
        "thinking": {"supported": True, "types": {"adaptive": NO, "enabled": YES, "disabled": YES}},
    },
}
GEMINI = {
    "name": "models/gemini-3-pro",
    "inputTokenLimit": 1048576,
    "outputTokenLimit": 65536,
    "supportedGenerationMethods": ["generateContent"],
}
ROUTED = {
    "id": "anthropic/claude-new",
    "context_length": 1000000,
    "architecture": {"input_modalities": ["text", "image"]},
    "top_provider": {"context_length": 900000, "max_completion_tokens": 64000},
    "supported_parameters": ["tools", "reasoning"],
    "reasoning": {"mandatory": True, "supported_efforts": ["high", "low"]},
}
CATALOGS = {
    "anthropic": {
        "/v1/models": {"data": [CLAUDE_NEW, CLAUDE_OLD]},
        "/v1/models/claude-new": CLAUDE_NEW,
        "/v1/models/claude-old": CLAUDE_OLD,
    },
    "gemini": {
        "/v1beta/models": {"models": [GEMINI, {"name": "models/veo", "supportedGenerationMethods": ["predict"]}]},
        "/v1beta/models/gemini-3-pro": GEMINI,
    },
    "openai": {"/v1/models": {"data": [{"id": "gpt-5.6-sol"}, {"id": "text-embedding-3-small"}]}},
    "openrouter": {"/api/v1/models": {"data": [ROUTED]}, "/api/v1/model/anthropic/claude-new": {"data": ROUTED}},
    "llama.cpp": {
        "/v1/models": {"data": [{"id": "tiny.gguf", "meta": {"n_ctx_train": 131072}}]},
        "/props": {"default_generation_settings": {"n_ctx": 49152}, "modalities": {"vision": False}},
    },
    "ollama": {
        "/api/tags": {"models": [{"name": "qwen3:latest"}]},
        "/api/ps": {"models": []},
        "/api/generate": {"done_reason": "load"},
        "/api/show": {
            "capabilities": ["completion", "tools", "thinking", "vision"],
            "model_info": {"general.architecture": "qwen3", "qwen3.context_length": 262144},
        },
    },
    "vllm": {"/v1/models": {"data": [{"id": "org/served", "max_model_len": 65536}]}},
}
_serial = itertools.count(1)


def key_of(route):
    return f"sk-{route}-0123456789"


def seal(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@dataclass
class Turn:
    """A reply that any protocol can carry, signed where that provider signs."""

    text: str = ""
    calls: list = field(default_factory=list)
    thought: str = ""


def shell(*commands, **rest):
    return Turn(calls=[("bash", {"command": command, "description": "Test"}) for command in commands], **rest)


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def wire(events):
    return Raw([b"".join(sse(event, named=True) for event in events)])


def messages_events(turn, body):
    blocks = []
    if turn.thought:
        signature = seal(body["model"], body.get("system"), body["messages"], turn.thought)
        deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(turn.thought)]
        deltas.append({"type": "signature_delta", "signature": signature})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        blocks.append(({"type": "redacted_thinking", "data": "opaque"}, []))
    if turn.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in halves(turn.text)]))
    for name, arguments in turn.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(json.dumps(arguments))]
        blocks.append(({"type": "tool_use", "id": f"toolu_{next(_serial)}", "name": name, "input": {}}, deltas))
    usage = {"input_tokens": 100, "cache_read_input_tokens": 8000, "cache_creation_input_tokens": 900}
    events = [{"type": "message_start", "message": {"usage": {**usage, "output_tokens": 1}}}, {"type": "ping"}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    usage = {"input_tokens": None, "output_tokens": 30, "output_tokens_details": {"thinking_tokens": 20}}
    stop = {"stop_reason": "tool_use" if turn.calls else "end_turn"}
    return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]


def responses_events(turn, body):
    items = []
    if turn.thought:
        item = {"type": "reasoning", "id": f"rs_{next(_serial)}", "summary": []}
        whole = {"summary": [{"type": "summary_text", "text": turn.thought}], "status": None}
        if "reasoning.encrypted_content" in body.get("include", []):
            whole["encrypted_content"] = seal(body["model"], item["id"])
        items.append((item, "reasoning_summary_text", turn.thought, whole))
    if turn.text:
        phase = "commentary" if turn.calls else "final_answer"
        item = {"type": "message", "id": f"msg_{next(_serial)}", "role": "assistant", "phase": phase, "content": []}
        items.append((item, "output_text", turn.text, {"content": [{"type": "output_text", "text": turn.text}]}))
    for name, arguments in turn.calls:
        item = {"type": "function_call", "id": f"fc_{next(_serial)}", "call_id": f"call_{next(_serial)}", "name": name}
        text = json.dumps(arguments)
        items.append(({**item, "arguments": ""}, "function_call_arguments", text, {"arguments": text}))
    events = [{"type": "response.created", "response": {"error": None}}]
    for index, (item, kind, text, whole) in enumerate(items):
        at = {"output_index": index}
        events.append({"type": "response.output_item.added", **at, "item": item})
        events += [{"type": f"response.{kind}.delta", **at, "item_id": item["id"], "delta": h} for h in halves(text)]
        events.append({"type": "response.output_item.done", **at, "item": item | whole})
    usage = {
        "input_tokens": 9000,
        "input_tokens_details": {"cached_tokens": 8000, "cache_write_tokens": 900},
        "output_tokens": 30,
        "output_tokens_details": {"reasoning_tokens": 20},
    }
    output = [item | whole for item, _, _, whole in items]
    return [
        *events,
        {"type": "response.completed", "response": {"status": "completed", "output": output, "usage": usage}},
    ]


def chat_reply(turn, body, route):
    deltas = [{"reasoning": half} for half in halves(turn.thought) if route != "gemini"]
    if turn.thought and route == "openrouter":
        detail = {"type": "reasoning.text", "index": 0}
        deltas += [{"reasoning_details": [{**detail, "text": half}]} for half in halves(turn.thought)]
        deltas.append({"reasoning_details": [{**detail, "signature": seal(body["model"], turn.thought)}]})
    deltas += [{"content": half} for half in halves(turn.text)]
    for index, (name, arguments) in enumerate(turn.calls):
        # An id that only its own provider takes.
        call = {"index": index, "id": f"functions.{name}:{next(_serial)}"}
        if route == "gemini" and index == 0:
            call["extra_content"] = {"google": {"thought_signature": seal(body["model"], call["id"])}}
        deltas.append({"tool_calls": [{**call, "function": {"name": name, "arguments": json.dumps(arguments)}}]})
    usage = {
        "prompt_tokens": 9000,
        "prompt_tokens_details": {"cached_tokens": 8000, "cache_write_tokens": 900},
        "completion_tokens": 10 if route == "gemini" else 30,
        "completion_tokens_details": {"reasoning_tokens": 20},
        "total_tokens": 9030,
    }
    return Raw([b"".join([*map(chat_chunk, deltas), chat_chunk({}, "stop", usage=usage), b"data: [DONE]\n\n"])])


def only(value, keys):
    assert set(value) <= set(keys.split()), f"unknown keys: {set(value) - set(keys.split())}"


def check_image(media_type, data):
    assert base64.b64decode(data, validate=True).startswith(
        {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8"}[media_type]
    )


def check_data_url(url):
    check_image(*re.fullmatch("data:(.*);base64,(.*)", url).groups())


def check_messages(body, headers):
    """Returns the complaint that a correct client can also meet: a signature whose past has changed."""
    only(body, "model stream max_tokens messages system tools thinking output_config cache_control temperature")
    assert headers["anthropic-version"] == "2023-06-01" and body["max_tokens"] >= 1
    assert json.dumps(body).count('"cache_control"') <= 4
    thinking = body.get("thinking", {})
    if body["model"] == "claude-new":
        assert thinking["type"] == "adaptive" and "temperature" not in body and body["max_tokens"] <= 128000
        assert body.get("output_config", {}).get("effort") in (None, "low", "medium", "high", "max")
    if body["model"] == "claude-old":
        assert thinking.get("type") != "adaptive" and "output_config" not in body and body["max_tokens"] <= 64000
        assert thinking.get("type") != "enabled" or 1024 <= thinking["budget_tokens"] < body["max_tokens"]
    for tool in body.get("tools", []):
        assert set(tool) == {"name", "description", "input_schema"} and tool["input_schema"]["type"] == "object"
    open_calls, seen = [], set()
    for at, message in enumerate(body["messages"]):
        assert message["role"] == ("user", "assistant")[at % 2]
        content = message["content"]
        assert [block.get("tool_use_id") for block in content[: len(open_calls)]] == open_calls
        assert sum(block["type"] == "tool_result" for block in content) == len(open_calls)
        assert "thinking" not in content[-1]["type"]
        open_calls = [block["id"] for block in content if block["type"] == "tool_use"]
        for block in [*content, *(inner for block in content for inner in block.get("content", []))]:
            if block["type"] == "text":
                assert block["text"].strip()
            elif block["type"] == "image":
                check_image(block["source"]["media_type"], block["source"]["data"])
            elif block["type"] == "tool_use":
                assert re.fullmatch("[a-zA-Z0-9_-]+", block["id"]) and block["id"] not in seen
                assert isinstance(block["input"], dict)
                seen.add(block["id"])
            elif block["type"] == "thinking" and body["model"].startswith("claude"):
                assert block["signature"] and content[content.index(block) + 1]["type"] == "redacted_thinking"
                if block["signature"] != seal(
                    body["model"], body.get("system"), body["messages"][:at], block["thinking"]
                ):
                    return f"messages.{at}.content.0: Invalid `signature` in `thinking` block."
    assert not open_calls and body["messages"][-1]["role"] == "user"


def check_responses(body):
    only(
        body,
        "model stream store input instructions tools reasoning include max_output_tokens temperature "
        "prompt_cache_key prompt_cache_retention",
    )
    assert body["store"] is False and body.get("max_output_tokens", 16) >= 16
    if body["model"].startswith("gpt-4"):
        assert "reasoning" not in body and "include" not in body
    for tool in body.get("tools", []):
        assert tool["type"] == "function" and tool["name"] and tool["strict"] is False
    open_calls, reasoned = set(), False
    for item, following in zip(body["input"], [*body["input"][1:], {}]):
        if item["type"] == "reasoning":
            only(item, "type id summary content encrypted_content")
            assert item["encrypted_content"] == seal(body["model"], item["id"]) and "summary" in item
            assert following["id"], "reasoning needs the item that followed it"
            reasoned = True
        elif item["type"] == "function_call":
            assert len(item["call_id"]) <= 64 and isinstance(json.loads(item["arguments"]), dict)
            assert reasoned or "id" not in item
            open_calls.add(item["call_id"])
        elif item["type"] == "function_call_output":
            open_calls.remove(item["call_id"])
            reasoned = False
        else:
            kinds = {"output_text"} if item["role"] == "assistant" else {"input_text", "input_image"}
            assert item["content"] and {part["type"] for part in item["content"]} <= kinds
            assert reasoned or "id" not in item
            reasoned = reasoned and item["role"] == "assistant"
        for part in [*item.get("content", []), *item.get("output", [])]:
            if isinstance(part, dict) and part["type"] == "input_image":
                check_data_url(part["image_url"])
    assert not open_calls


def check_chat(body, route):
    if route == "gemini":
        only(body, "model stream stream_options messages tools reasoning_effort max_tokens temperature")
    open_calls = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            assert isinstance(message["content"], str), "a tool's message holds no image"
            open_calls.remove(message["tool_call_id"])
            continue
        assert not open_calls
        if route == "gemini":
            only(message, "role content tool_calls")
        for part in message["content"]:
            if isinstance(part, dict) and part["type"] == "image_url":
                check_data_url(part["image_url"]["url"])
        for detail in message.get("reasoning_details", []):
            assert route == "openrouter" and detail["signature"] == seal(body["model"], detail["text"])
        for index, call in enumerate(message.get("tool_calls", [])):
            open_calls.add(call["id"])
            if route == "gemini" and index == 0:
                signature = call["extra_content"]["google"]["thought_signature"]
                assert signature in (seal(body["model"], call["id"]), "skip_thought_signature_validator")
            else:
                assert "extra_content" not in call
    assert not open_calls


class _CatalogHandler(_Handler):
    def do_GET(self):
        path = self.path.split("?")[0]
        self.server.lookups.append(path)
        answer = self.server.catalog.get(path)
        if not self.server.authorized({k.lower(): v for k, v in self.headers.items()}, path):
            answer = refusal(401)
        if path == "/api/generate":
            self.server.catalog["/api/ps"] = {"models": [{"name": "qwen3:latest", "context_length": 40960}]}
        self._send(answer if isinstance(answer, Raw) else Raw([json.dumps(answer).encode()], 200 if answer else 404))

    def do_POST(self):
        if self.path not in self.server.catalog:
            return super().do_POST()
        self._read_body()
        self.do_GET()


class Provider(Model):
    """Plays `replies` in order, and then says "done". A function is called with the request."""

    def __init__(self, route):
        super().__init__(None)
        self.RequestHandlerClass = _CatalogHandler
        self.route, self.catalog = route, dict(CATALOGS.get(route, {}))
        self.replies, self.lookups, self.faults = [], [], []

    def authorized(self, headers, path):
        sent = {name: headers[name] for name in ("authorization", "x-api-key", "x-goog-api-key") if name in headers}
        if self.route not in ROUTES:
            return True
        if not ROUTES[self.route][2]:
            return not sent
        if self.route == "gemini" and "/openai/" not in path:
            return sent == {"x-goog-api-key": key_of("gemini")}
        key = key_of(self.route)
        return sent == ({"x-api-key": key} if self.route == "anthropic" else {"authorization": f"Bearer {key}"})

    def answer(self, request):
        body, protocol = request.json, request.path.rsplit("/", 1)[-1]
        self.requests.append(request)
        try:
            assert self.authorized(request.headers, request.path) and body["stream"] is True
            if protocol == "messages" and (complaint := check_messages(body, request.headers)):
                return refusal(400, complaint)
            if protocol == "responses":
                check_responses(body)
            if protocol == "completions":
                check_chat(body, self.route)
        except (AssertionError, KeyError) as fault:
            self.faults.append(fault)
            return refusal(422, repr(fault))
        reply = self.replies.pop(0) if self.replies else Turn("done")
        reply = reply(request) if callable(reply) else reply
        if not isinstance(reply, Turn):
            return reply
        if protocol == "completions":
            return chat_reply(reply, body, self.route)
        return wire((messages_events if protocol == "messages" else responses_events)(reply, body))

    def play(self, *replies):
        self.replies = list(replies)
        return self

    @property
    def last(self):
        return self.requests[-1].json


@contextmanager
def stand_ins(dsh):
    """A server for every ready route, so that no test can reach a real one, and `own` for a route of the test's."""
    with ExitStack() as stack:
        servers = {route: Provider(route) for route in [*ROUTES, "own"]}
        stack.callback(close_all, servers.values())
        for route, (address, suffix, key, _) in ROUTES.items():
            dsh.env[address] = servers[route].url + suffix
            if key:
                dsh.env[key] = key_of(route)
        quick = {"retryPolicy": {"backoff": {"initialDelayMs": 1, "maxDelayMs": 1}}}
        dsh.patch({"id": "llm-pi-ai", "merge": {"providers": {route: quick for route in ROUTES}}})
        yield servers
        for server in servers.values():
            for fault in server.faults:
                raise fault


def close_all(servers):
    closers = [threading.Thread(target=server.__exit__) for server in servers]
    for closer in closers:
        closer.start()
    for closer in closers:
        closer.join()


def configure(dsh, route, **profile):
    dsh.write_home("settings.yaml", json.dumps({"llm-pi-ai": {"providers": {route: profile}}}))


def history_of(request):
    """The bytes of a request up to the end of its last message."""
    key = "input" if "input" in request.json else "messages"
    text = request.body.decode()
    return text[: json.JSONDecoder().raw_decode(text, text.index(f',"{key}":[') + len(key) + 4)[1] - 1]
