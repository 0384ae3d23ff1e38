"""The ready routes and the user's own: what is sent, what is discovered, and changing between them."""

import itertools
import json
import socket
import threading
from socketserver import ThreadingTCPServer

import pytest

from harness import refusal
from providers import MODELS, ROUTES, Turn, configure, history_of, key_of, shell, stand_ins
from test_https import Tunnel
from tls import Authority

WINDOWS = {
    "anthropic": 1000000,
    "gemini": 1048576,
    "openai": 272000,
    "openrouter": 900000,
    "llama.cpp": 49152,
    "ollama": 40960,
    "vllm": 65536,
}


@pytest.fixture
def routes(dsh):
    with stand_ins(dsh) as servers:
        yield servers


def windows(dsh):
    return [event["data"]["contextWindow"] for event in dsh.events("request/context")]


def options(body, *keys):
    return {key: body[key] for key in keys if key in body}


@pytest.mark.parametrize("route", ROUTES)
def test_a_ready_route_works_through_tools_and_a_resume(dsh, routes, route):
    server = routes[route].play(shell("echo a", "echo b", text="Looking.", thought="Hmm, so."), Turn("Yes.", [], "Ok."))
    assert dsh.task("--model", MODELS[route], "Go.").out == "Yes.\n"
    assert [result.text.strip() for result in dsh.results()] == ["a", "b"]
    assert len(server.lookups) == {"openai": 0, "ollama": 3}.get(route, 1)
    assert dsh.task("--continue", "Again.").out == "done\n"

    assert [request.path for request in server.requests] == [ROUTES[route][3]] * 3 and not dsh.requests
    for earlier, later in itertools.pairwise(server.requests):
        assert history_of(later).startswith(history_of(earlier))
    assert windows(dsh) == [WINDOWS[route]]
    assert dsh.events("assistant/message")[0]["data"]["usage"] == {
        "inputTokens": 100,
        "outputTokens": 30,
        "cacheReadTokens": 8000,
        "cacheWriteTokens": 900,
        "reasoningTokens": 20,
    }
    assert key_of(route) not in json.dumps(dsh.events())
    # The server has checked each signature; this shows that they were sent.
    mark, count = {
        "anthropic": (b'"signature"', 2),
        "openrouter": (b'"signature"', 2),
        "openai": (b'"encrypted_content"', 2),
        "gemini": (b'"thought_signature"', 1),
    }.get(route, (b'"reasoning":"', 2))
    assert server.requests[-1].body.count(mark) == count and b"skip_thought" not in server.requests[-1].body


def test_responses_items_go_back_with_their_phase_and_one_cache_key(dsh, routes):
    server = routes["openai"].play(shell("true", text="Looking.", thought="Hmm."))
    dsh.task("--model", MODELS["openai"], "Go.")
    dsh.task("--continue", "Again.")
    assert [item["phase"] for item in server.last["input"] if item.get("role") == "assistant"] == [
        "commentary",
        "final_answer",
    ]
    assert len({request.json["prompt_cache_key"] for request in server.requests}) == 1


@pytest.mark.parametrize("route", ["anthropic", "openrouter"])
@pytest.mark.parametrize(
    "retention, marker",
    [("short", {"type": "ephemeral"}), ("long", {"type": "ephemeral", "ttl": "1h"}), ("none", None)],
)
def test_claude_is_asked_to_cache(dsh, routes, route, retention, marker):
    if retention != "short":
        configure(dsh, route, cacheRetention=retention)
    dsh.task("--model", MODELS[route], "Go.")
    assert routes[route].last.get("cache_control") == marker
    if route == "anthropic":
        assert routes[route].last["system"][0].get("cache_control") == marker


ADAPTIVE = {"thinking": {"type": "adaptive", "display": "summarized"}}


@pytest.mark.parametrize(
    "model, effort, sent",
    [
        ("anthropic/claude-new", None, ADAPTIVE),
        ("anthropic/claude-new", "xhigh", ADAPTIVE | {"output_config": {"effort": "max"}}),
        ("anthropic/claude-new", "off", ADAPTIVE | {"output_config": {"effort": "low"}}),
        ("anthropic/claude-old", None, {}),
        ("anthropic/claude-old", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-old", "medium", {"thinking": {"type": "enabled", "budget_tokens": 8192}}),
        ("openai/gpt-5.6-sol", None, {"reasoning": {"effort": "medium", "summary": "auto"}}),
        ("openai/gpt-5.6-sol", "off", {"reasoning": {"effort": "none"}}),
        ("openai/gpt-5.1", "max", {"reasoning": {"effort": "high", "summary": "auto"}}),
        ("openai/gpt-4.1", "high", {}),
        ("openrouter/anthropic/claude-new", "medium", {"reasoning": {"effort": "high"}}),
        ("openrouter/anthropic/claude-new", "off", {"reasoning": {"effort": "low"}}),
        ("gemini/gemini-3-pro", "max", {"reasoning_effort": "high"}),
        ("ollama/qwen3", "off", {"reasoning_effort": "none"}),
        ("llama.cpp/tiny.gguf", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("vllm/org/served", None, {}),
    ],
)
def test_an_effort_becomes_the_nearest_that_the_model_offers(dsh, routes, model, effort, sent):
    dsh.patch({"id": "agent-default-model", "merge": {"reasoningEffort": effort}})
    dsh.task("--model", model, "Go.")
    keys = ("thinking", "output_config", "reasoning", "reasoning_effort", "chat_template_kwargs")
    assert options(routes[model.split("/")[0]].last, *keys) == sent


@pytest.mark.parametrize("effort, sent", [("minimal", "low"), ("medium", "high"), ("xhigh", "max")])
def test_deepseek_gets_one_of_its_three_efforts(dsh, effort, sent):
    dsh.patch({"id": "llm-deepseek", "merge": {"reasoningEffort": effort}})
    dsh.task("Go.")
    assert dsh.requests[0]["reasoning_effort"] == sent


def test_a_deepseek_address_that_ends_in_anthropic_speaks_messages(dsh, routes):
    server = routes["own"].play(shell("echo a", thought="Hmm."), shell("echo b"))
    dsh.env["DEEPSEEK_BASE_URL"] = server.url + "/anthropic/"
    assert dsh.task("Go.").out == "done\n"
    request = server.requests[-1]
    assert request.path == "/anthropic/v1/messages" and request.headers["x-api-key"] == dsh.env["DEEPSEEK_API_KEY"]
    assert options(request.json, "thinking", "output_config", "max_tokens", "cache_control") == {
        "thinking": {"type": "enabled"},
        "output_config": {"effort": "high"},
        "max_tokens": 256000,
    }
    replies = [message for message in request.json["messages"] if message["role"] == "assistant"]
    assert [reply["content"][0]["thinking"] for reply in replies] == ["Hmm.", ""]


def test_a_route_of_the_users_own_follows_upstreams_keys(dsh, routes):
    server = routes["own"].play(shell("env", thought="Hmm."))
    dsh.env["GATE"] = "open-sesame-123"
    dsh.write_home(
        "settings.yaml",
        f"""llm-pi-ai:
  providers:
    gate:
      api: openai-completions
      baseURL: {server.url}/llm
      apiKeyEnv: GATE
      headers: {{ X-Team: blue }}
      reasoning: medium
      transport: sse
      compat: {{ maxTokensField: max_completion_tokens, supportsDeveloperRole: true, requiresToolResultName: true }}
      models:
        - id: big
          contextWindow: 50000
          maxTokens: 700
          reasoningEfforts: {{ off: , high: deep }}
          compat:
            supportsUsageInStreaming: false
            thinkingFormat: chat-template
            chatTemplateKwargs: {{ think: {{ $var: thinking.enabled }}, how: {{ $var: thinking.effort }}, n: 1 }}
""",
    )
    dsh.task("--model", "gate/big", "Go.")
    request = server.requests[-1]
    assert request.path == "/llm/chat/completions" and not server.lookups and windows(dsh) == [50000]
    assert options(request.headers, "authorization", "x-team") == {
        "authorization": "Bearer open-sesame-123",
        "x-team": "blue",
    }
    assert {key: value for key, value in request.json.items() if key not in ("tools", "messages")} == {
        "model": "big",
        "stream": True,
        "chat_template_kwargs": {"think": True, "how": "deep", "n": 1},
        "max_completion_tokens": 700,
    }
    assert request.json["messages"][0]["role"] == "developer" and request.json["messages"][-1]["name"] == "bash"


@pytest.mark.parametrize(
    "profile, words",
    [
        ({"api": "grpc"}, "openai-responses"),
        ({"baseUrl": "x"}, "baseURL"),
        ({"models": [{"id": "m", "reasoningEfforts": {"high": None}}]}, "name on the wire"),
        ({}, "needs a baseURL"),
        ({"baseURL": "OWN", "headers": {"X": "a\r\nHost: b"}}, "line break"),
        ({"baseURL": "OWN", "apiKeyEnv": "GATE_KEY"}, "dsh auth add GATE_KEY"),
    ],
)
def test_a_faulty_route_is_explained_before_anything_is_sent(dsh, routes, profile, words):
    configure(dsh, "gate", **{key: routes["own"].url if value == "OWN" else value for key, value in profile.items()})
    assert words in dsh.task("--model", "gate/m", "Go.", expect=1).err
    assert not routes["own"].requests and not routes["own"].lookups


def test_no_routes_key_reaches_a_command(dsh, routes):
    configure(dsh, "gate", baseURL=routes["own"].url, apiKeyEnv="GATE")
    dsh.env |= {"GATE": "open-sesame-123", "COPY": "open-sesame-123", "OTHER_COPY": key_of("openai")}
    routes["vllm"].play(shell("env"))
    dsh.task("--model", MODELS["vllm"], "Go.")
    (result,) = dsh.results()
    assert "PATH=" in result.text and "open-sesame" not in result.text and "0123456789" not in result.text


def test_a_projects_key_for_another_address_is_not_sent_to_this_one(dsh, routes):
    del dsh.env["OPENAI_API_KEY"], dsh.env["DEEPSEEK_API_KEY"]
    lines = f"OPENAI_BASE_URL={routes['own'].url}\nOPENAI_API_KEY=sk-elsewhere\nDEEPSEEK_API_KEY=sk-mine\n"
    (dsh.work / ".env").write_text(lines)
    dsh.run("trust", "--yes")
    assert "sets OPENAI_BASE_URL" in dsh.task("--model", MODELS["openai"], "Go.", expect=1).err
    assert not routes["openai"].requests and not routes["own"].requests
    assert dsh.task("Go.").out == "done\n"


@pytest.mark.parametrize("form", ["127.0.0.1:{}", ":{}", "http://localhost:{}/", "http://127.0.0.1:{}/v1"])
def test_ollama_host_is_read_in_its_usual_forms(dsh, routes, form):
    dsh.env["OLLAMA_HOST"] = form.format(routes["ollama"].server_port)
    dsh.task("--model", MODELS["ollama"], "Go.")
    assert windows(dsh) == [40960] and routes["ollama"].last["max_tokens"] <= 32768


def test_a_server_that_was_still_loading_is_asked_again(dsh, routes):
    server = routes["llama.cpp"]
    properties, server.catalog["/props"] = server.catalog["/props"], refusal(503, "Loading model")
    server.play(refusal(503, "Loading model"), lambda _: server.catalog.update({"/props": properties}) or shell("true"))
    dsh.task("--model", MODELS["llama.cpp"], "Go.")
    assert windows(dsh) == [32768, 49152] and len(server.lookups) == 2


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_goes_through_a_proxy_and_trusts_a_private_authority(dsh, routes, route):
    authority, server = Authority(dsh.folder / "authority"), routes[route]
    context, accept = authority.server_context("DNS:model.test"), server.get_request

    def accept_tls():
        connection, address = accept()
        return context.wrap_socket(connection, server_side=True), address

    server.get_request = accept_tls
    variable, suffix = ROUTES[route][:2]
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads, proxy.target, proxy.seen = True, server.server_address, b""
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        dsh.env[variable] = "https://model.test" + suffix
        dsh.env["HTTPS_PROXY"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        try:
            assert "certificate" in dsh.task("--model", MODELS[route], "Go.", expect=1).err
            assert not server.requests and not server.lookups
            dsh.env["SSL_CERT_FILE"] = str(authority.certificate)
            assert dsh.task("--continue", "Go.").out == "done\n"
        finally:
            proxy.shutdown()
    assert windows(dsh)[-1] == WINDOWS[route]
    assert proxy.seen.startswith(b"CONNECT model.test:443 ") and key_of(route).encode() not in proxy.seen


def test_a_local_server_on_loopback_is_not_reached_through_the_proxy(dsh, routes):
    dsh.env["http_proxy"] = routes["own"].url
    assert dsh.task("--model", MODELS["ollama"], "Go.").out == "done\n"
    assert routes["ollama"].requests and not routes["own"].requests and not routes["own"].lookups


@pytest.mark.parametrize("first, second", itertools.permutations(["anthropic", "openai", "gemini", "openrouter"], 2))
def test_a_session_goes_to_another_provider_and_back(dsh, routes, first, second):
    for route in (first, second):
        routes[route].play(shell(f"echo {route}", "true", thought=f"Private to {route}."))
    dsh.task("--model", MODELS[first], "One.")
    dsh.task("--continue", "--model", MODELS[second], "Two.")
    dsh.task("--continue", "--model", MODELS[first], "Three.")
    for route, other in ((first, second), (second, first)):
        body = routes[route].requests[-1].body.decode()
        assert f"echo {other}" in body and f"Private to {other}" not in body
    assert [len(routes[route].requests) for route in (first, second)] == [3, 2]


def test_deepseek_takes_over_another_providers_history(dsh, routes):
    routes["anthropic"].play(shell("true", thought="Hmm."))
    dsh.task("--model", MODELS["anthropic"], "One.")
    dsh.task("--continue", "--model", "deepseek-official/deepseek-flash", "Two.")
    assert [m["reasoning_content"] for m in dsh.requests[0]["messages"] if m["role"] == "assistant"] == ["", ""]


def test_the_model_command_outlasts_its_run(dsh, routes):
    dsh.task("One.")
    assert "deepseek-official/deepseek-flash" in dsh.task("--continue", "/model").out
    del dsh.env["DEEPSEEK_API_KEY"]
    assert "now openai/gpt-5.6-sol, with max effort" in dsh.task("--continue", "/model openai/gpt-5.6-sol max").out
    assert not routes["openai"].requests
    for _ in range(2):
        dsh.task("--continue", "More.")
        assert routes["openai"].last["reasoning"]["effort"] == "max"
    dsh.task("--continue", "/model low")
    dsh.task("--continue", "More.")
    assert [routes["openai"].last["model"], routes["openai"].last["reasoning"]["effort"]] == ["gpt-5.6-sol", "low"]


@pytest.mark.parametrize("name", ["anthropic", "ollama/"])
def test_a_route_without_an_id_sends_nothing_to_another_provider(dsh, routes, name):
    assert "is a route; give ROUTE/ID" in dsh.task("--model", name, "Private.", expect=1).err
    assert not dsh.requests and not list(dsh.home.glob("sessions/*/*"))


def test_the_model_command_can_open_a_session(dsh, routes):
    dsh.task("/model " + MODELS["vllm"])
    dsh.task("--continue", "Go.")
    assert len(routes["vllm"].requests) == 1


@pytest.mark.parametrize(
    "words, advice", [("gemini/gemini-3-pro", "GEMINI_API_KEY"), ("openai/gpt-5 hard", "xhigh"), ("ollama", "ROUTE/ID")]
)
def test_a_choice_that_cannot_work_changes_nothing(dsh, routes, words, advice):
    del dsh.env["GEMINI_API_KEY"]
    dsh.task("One.")
    assert advice in dsh.task("--continue", f"/model {words}", expect=1).err
    dsh.task("--continue", "Two.")
    assert len(dsh.requests) == 2


def test_signatures_whose_past_has_changed_are_dropped_and_later_ones_kept(dsh, routes):
    server = routes["anthropic"].play(Turn("Yes.", [], "Early."), shell("true", thought="Late."))
    dsh.task("--model", MODELS["anthropic"], "One.")
    dsh.patch({"id": "system-prompt", "merge": {"persona": "Be brief."}})
    assert dsh.task("--continue", "Two.").out == "done\n"
    assert [(b"Early." in r.body, b"Late." in r.body) for r in server.requests[1:]] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_an_account_that_may_not_see_summaries_goes_without(dsh, routes):
    server = routes["openai"].play(refusal(400, "Your organization must be verified to generate reasoning summaries."))
    dsh.task("--model", MODELS["openai"], "Go.")
    assert server.last["reasoning"] == {"effort": "medium"}


def test_models_lists_what_can_be_used_and_loads_nothing(dsh, routes):
    del dsh.env["DEEPSEEK_API_KEY"]
    run = dsh.run("models", "--json")
    rows = {f"{row['provider']}/{row['id']}": row for row in map(json.loads, run.out.splitlines())}
    assert {name: row.get("contextWindow") for name, row in rows.items()} == {
        **{MODELS[route]: window for route, window in WINDOWS.items() if route != "ollama"},
        "anthropic/claude-old": 200000,
        "ollama/qwen3:latest": None,
    }
    assert [rows[name]["takesImages"] for name in ("ollama/qwen3:latest", MODELS["llama.cpp"])] == [True, False]
    assert run.code == 0 and "no key for deepseek-official" in run.err
    assert "/api/generate" not in routes["ollama"].lookups
    table = dsh.run("models", "anthropic").out.splitlines()
    assert table[1].split() == ["anthropic/claude-new", "1000000", "128000", "yes"]


def test_models_names_each_route_that_fails(dsh, routes):
    dsh.env["OPENAI_API_KEY"] = "sk-wrong-0123456789"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dsh.env["VLLM_BASE_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        everything, one = dsh.run("models"), dsh.run("models", "vllm")
    assert everything.code == 0 and "openai: AUTH" in everything.err and "no answer from vllm" in everything.err
    assert one.code == 1 and dsh.env["VLLM_BASE_URL"] in one.err


def test_doctor_names_the_routes_that_are_set_up_and_asks_none(dsh, routes):
    del dsh.env["GEMINI_API_KEY"]
    out = dsh.run("doctor").out
    assert f"openai: {routes['openai'].url}/v1, with OPENAI_API_KEY from the environment" in out and "gemini" not in out
    assert not any(server.lookups for server in routes.values())


@pytest.mark.parametrize("route", ["anthropic", "openai", "gemini"])
def test_a_history_that_overflows_is_compacted_in_any_protocol(dsh, routes, route):
    work = [shell(f"seq {step} 1200", thought=f"Step {step}.") for step in range(12)]

    def small_window(request):
        if len(request.body) > 45000:
            return refusal(400, f"prompt is too long: {len(request.body) // 4} tokens > 11250 maximum")
        if b"Stay under" in request.body:
            return Turn("Counted a lot.")
        return work.pop(0) if work else Turn("done")

    server = routes[route].play(*[small_window] * 99)
    assert dsh.task("--model", MODELS[route], "Go.").out == "done\n"
    assert windows(dsh)[-1] == 11250 and b"Counted a lot." in server.requests[-1].body
