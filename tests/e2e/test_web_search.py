"""The web_search tool. Every provider's URL is a server of the test's own."""

import json

import pytest

from harness import KEY, call
from tooling import codes
from websites import Site, answer, in_private_network, page

SHOWN = "1. Title\n   https://a.test/\n   2026-01-02\n   The snippet."
ENTRY = {"title": "Title", "url": "https://a.test/"}
DEEPSEEK = {
    "content": [
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "q"}},
        {
            "type": "web_search_tool_result",
            "content": [{"type": "web_search_result", **ENTRY, "page_age": "2026-01-02"}],
        },
        {"type": "text", "text": "See https://made.up/", "citations": [{**ENTRY, "cited_text": "The\nsnippet."}]},
    ]
}


@pytest.fixture
def api(dsh):
    with Site() as site:
        dsh.env["DEEPSEEK_SEARCH_BASE_URL"] = f"{site.url}/deepseek/"
        dsh.patch(
            *(
                {"id": f"web-search-{name}", "config": {"baseURL": f"{site.url}/{name}"}}
                for name in ("exa", "perplexity")
            )
        )
        site.pages["/deepseek/messages"] = answer(DEEPSEEK)
        site.pages["/exa/search"] = answer(
            {"results": [{**ENTRY, "publishedDate": "2026-01-02", "highlights": ["The snippet."]}]}
        )
        site.pages["/perplexity/search"] = answer(
            {"results": [{**ENTRY, "date": "2026-01-02", "snippet": "The snippet."}]}
        )
        yield site


def search(*queries):
    return call("web_search", queries=queries)


@pytest.mark.parametrize(
    "provider, header, key, sent",
    [
        ("", "x-api-key", KEY, {"tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": 5}]}),
        ("exa", "x-api-key", "exa-key", {"query": 'say "中"', "numResults": 8, "contents": {"highlights": True}}),
        ("perplexity", "Authorization", "Bearer pplx-key", {"query": 'say "中"', "max_results": 8}),
    ],
)
def test_each_provider(dsh, api, provider, header, key, sent):
    dsh.env.update(EXA_API_KEY="exa-key", PERPLEXITY_API_KEY="pplx-key", DSH_WEB_SEARCH_PROVIDER=provider)
    (result,) = dsh.use(search('say "中"'))
    (request,) = api.seen
    assert result.text == SHOWN and request.headers[header] == key
    assert sent.items() <= json.loads(request.body).items()


def use_another_key_for_the_model(dsh):
    dsh.env["OTHER_KEY"] = dsh.env.pop("DEEPSEEK_API_KEY")
    dsh.patch({"id": "llm-deepseek", "merge": {"apiKeyEnv": "OTHER_KEY"}})


def test_only_a_provider_whose_key_is_set_gets_a_query(dsh, api):
    use_another_key_for_the_model(dsh)
    (unset,) = dsh.use(search("q"))
    assert unset.code == "WEB_PROVIDER_CREDENTIAL_MISSING" and "EXA_API_KEY is not set" in unset.text
    dsh.env.update(PERPLEXITY_API_KEY="pplx-key", DSH_WEB_SEARCH_PROVIDER="exa")
    assert codes(dsh.use(search("q"))) == ["WEB_PROVIDER_CREDENTIAL_MISSING"]
    dsh.env.update(DSH_WEB_SEARCH_PROVIDER="bing")
    assert codes(dsh.use(search("q"))) == ["WEB_PROVIDER_CONFIGURED_MISSING"] and api.seen == []
    del dsh.env["DSH_WEB_SEARCH_PROVIDER"]
    assert codes(dsh.use(search("q"))) == [None] and [seen.path for seen in api.seen] == ["/perplexity/search"]


def test_another_servers_key_does_not_go_to_deepseek(dsh, request):
    if not in_private_network(request, dsh.folder):  # So that a fault here could reach nobody.
        return
    (refused,) = dsh.use(search("q"))
    assert refused.code == "WEB_PROVIDER_CREDENTIAL_MISSING" and "DEEPSEEK_SEARCH_BASE_URL" in refused.text


def test_queries_share_the_cap_and_one_may_fail(dsh, api):
    def by_query(request):
        query = json.loads(request.body)["query"]
        urls = ["same", *(f"{query}{n}" for n in range(8))]
        return answer({"error": "busy"}, 429) if query == "bad" else answer({"results": [{"url": url} for url in urls]})

    dsh.env.update(EXA_API_KEY="exa-key", DSH_WEB_SEARCH_PROVIDER="exa")
    api.pages["/exa/search"] = by_query
    *sources, failure = dsh.use(search("a", "bad", "b"))[0].text.splitlines()
    assert [line.split()[1] for line in sources] == "same a0 b0 a1 b1 a2 b2 a3".split() and "HTTP 429" in failure


def test_failures_are_never_an_empty_result(dsh, api):
    dsh.patch({"id": "tool-web", "config": {"searchTimeoutMs": 1500}})
    replies = [
        answer({"error": f"bad key {KEY}"}, 401),
        page("<html>"),
        answer({"content": [{"type": "text", "text": "I know it already."}]}),
        answer({"content": [{"type": "web_search_tool_result", "content": {"error_code": "unavailable"}}]}),
        answer({"content": [{"type": "web_search_tool_result", "content": []}]}),
    ]
    api.pages["/deepseek/messages"] = lambda request: replies.pop(0) if replies else api.stall(request)
    results = dsh.use(*(search(f"q{n}") for n in range(6)), search(), search(" "), search(*"abcde"))
    assert codes(results) == ["WEB_PROVIDER_ERROR"] * 4 + [None, "TOOL_TIMEOUT"] + ["INVALID_ARGS"] * 3
    assert KEY not in results[0].text and "unavailable" in results[3].text and results[4].text == "Nothing was found."
