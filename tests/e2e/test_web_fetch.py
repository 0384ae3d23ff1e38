"""The web_fetch tool, against servers of the tests' own."""

import gzip
import re
from pathlib import Path

import pytest

from harness import call
from model import Reply
from test_plugins import listen, notes
from tooling import codes
from websites import PUBLIC, Site, in_private_network, page, redirect

LOCAL = ["127.0.0.1", "localhost"]


@pytest.fixture
def site():
    with Site() as server:
        yield server


def fetch(url):
    return call("web_fetch", url=url)


def allow(dsh, hosts=LOCAL, private=LOCAL, **config):
    dsh.patch(
        {"id": "allowed-hosts", "config": {"allowHosts": hosts}},
        {"id": "web-fetch-http", "config": {"privateHosts": private, **config}},
    )


def fetch_each(dsh, site, pages):
    site.pages.update({f"/{number}": content for number, content in enumerate(pages)})
    return dsh.use(*(fetch(f"{site.url}/{number}") for number in range(len(pages))))


def body(result):
    assert result.code is None, result.text
    return result.text.split("\n\n", 1)[1]


def test_html_becomes_markdown(dsh, site):
    allow(dsh)
    cases = {
        "<title>A &amp; B</title><style>p{}</style><nav>menu</nav><h2>Use <a href=#use>¶</a></h2><script>x()</script>"
        "<p>One\n  <b>two </b>three<br>four<p hidden>no": "Title: A & B\n\n## Use\n\nOne **two** three\nfour",
        "<a href='/a b'>go</a>, <a href='javascript:x()'>stay</a>": "[go](/a%20b), stay",
        "<img alt=cat src='data:,x'><img src=y>": "![cat]()",
        "<ol start=9><li>a<ul><li><input type=checkbox checked>b</ul></ol>c": "9. a\n   - [x] b\n\nc",
        "<ul><li><p>c<p>d<li>e</ul>": "- c\n\n  d\n- e",
        "<pre><code class='x language-py'>if a &lt; b:\n  <i>```</i>\n</code></pre>": "````py\nif a < b:\n  ```\n````",
        "run <code>a`b</code>.": "run `` a`b ``.",
        "<table><tr><th>k<th>v<tr><td>a|b<td><p>c<p>d</table>": "| k | v |\n| --- | --- |\n| a\\|b | c d |",
        "<table><tr><td colspan=2>e</table>": "| e |  |\n| --- | --- |",
        "<table><tr><td><h1>Layout</h1><td>text</table>": "# Layout\n\ntext",
        "<blockquote><p>a<p>b</blockquote>x<sup>2</sup>": "> a\n>\n> b\n\nx^2",
        "<span>" * 5000 + "deep": "deep",
        "": "(no text)",
    }
    assert [body(result) for result in fetch_each(dsh, site, [page(html) for html in cases])] == list(cases.values())


def test_charsets_and_compression(dsh, site):
    allow(dsh)
    cases = [
        (page("中文".encode("gbk"), "text/html; charset=GB2312"), "中文"),
        (page('<meta charset="Shift_JIS">日本語'.encode("shift_jis")), "日本語"),
        (page("“é”".encode("cp1252"), "text/plain; charset=iso-8859-1"), "“é”"),
        (page("é".encode("utf-16"), "text/plain; charset=iso-8859-1"), "é"),
        (page("\ufeffé", "text/html; charset=nonsense"), "é"),
        (page(b"a\xffb", "text/plain; charset=utf-8"), "a\ufffdb"),
        (page(gzip.compress(b'{"a": "<b>"}'), "application/json", Content_Encoding="gzip"), '{"a": "<b>"}'),
    ]
    assert [body(result) for result in fetch_each(dsh, site, [each for each, _ in cases])] == [
        text for _, text in cases
    ]


def test_limits(dsh, site):
    allow(dsh)
    dsh.patch({"id": "tool-web", "config": {"fetchTimeoutMs": 2000}})
    cases = [
        (page(b"%PDF", "application/pdf"), "WEB_UNSUPPORTED_CONTENT_TYPE"),
        (page(b"\0\1", "application/octet-stream"), "WEB_UNSUPPORTED_CONTENT_TYPE"),
        (page(gzip.compress(bytes(50_000_000)), Content_Encoding="gzip"), "WEB_FETCH_TOO_LARGE"),
        (site.stall, "WEB_FETCH_TIMEOUT"),
        (redirect("/4"), "WEB_REDIRECT_BLOCKED"),
        (redirect("file:///etc/hostname"), "WEB_REDIRECT_BLOCKED"),
        (page("gone", status=410), None),
    ]
    results = fetch_each(dsh, site, [each for each, _ in cases])
    assert codes(results) == [code for _, code in cases] and "(HTTP 410)" in results[-1].text
    assert sum(request.path == "/4" for request in site.seen) == 6


def test_a_page_that_defeats_the_parser_is_one_failed_call(dsh, site):
    allow(dsh)
    nested, fine = fetch_each(dsh, site, [page("<div>" * 900_000), page("fine")])
    assert nested.code == "WEB_FETCH_TOO_LARGE" and body(fine) == "fine"


def test_a_long_page_is_whole_in_a_file(dsh, site):
    allow(dsh)
    (long,) = fetch_each(dsh, site, [page("".join(f"<p>paragraph {n}" for n in range(50_000)))])
    assert Path(re.search(r"all of it is in (\S+)\]", long.text)[1]).read_text().count("paragraph") == 50_000


def test_bad_urls_contact_nobody(dsh, site):
    allow(dsh)
    host = site.url.removeprefix("http://")
    urls = [
        "",
        host,
        f"ftp://{host}/",
        f"http://a:b@{host}/",
        f"{site.url}/a\r\nX: y",
        f"{site.url}/\0",
        f"{site.url}/" + "a" * 3000,
    ]
    assert codes(dsh.use(*map(fetch, urls))) == ["WEB_INVALID_URL"] * len(urls) and site.seen == []


def test_urls_are_sent_encoded_and_without_keys(dsh, site):
    allow(dsh)
    site.pages.update({"/a%20b/%E4%B8%AD?q=%C3%A9": redirect("../next#part"), "/next": page("there")})
    (result,) = dsh.use(fetch(f"{site.url}/a b/中?q=é#top"))
    assert result.text == f"{site.url}/next (HTTP 200)\n\nthere"
    assert set(site.seen[0].headers) == {"Host", "User-Agent", "Accept", "Accept-Encoding"}


def test_with_nobody_to_ask_the_denial_names_the_way_forward(dsh, site):
    allow(dsh, hosts=[])
    (denied,) = dsh.use(fetch(site.url))
    assert denied.code == "APPROVAL_DENIED" and "allowHosts" in denied.text and site.seen == []
    dsh.write_home("settings.yaml", "network: {allowHosts: ['127.0.0.*']}")
    assert codes(dsh.use(fetch(site.url))) == [None]


def test_each_host_is_asked_about_once_also_after_a_redirect(dsh, site):
    allow(dsh, hosts=[])
    listen(
        dsh, {"approval/request": "note(p['reason']) or ('rejected' if 'localhost' in p['reason'] else 'allowed-once')"}
    )
    site.pages.update({"/away": redirect(f"http://LOCALHOST:{site.server_port}/there")})
    results = dsh.use(
        Reply(calls=[("web_fetch", {"url": f"{site.url}/{n}"}) for n in range(3)]), fetch(f"{site.url}/away")
    )
    assert codes(results) == [None, None, None, "APPROVAL_DENIED"]
    assert [reason.split()[1] for reason in notes(dsh)] == ["127.0.0.1", "localhost"] and len(site.seen) == 4


def test_full_access_asks_nothing_and_still_refuses_private_addresses(dsh, site):
    dsh.patch({"id": "sandbox-policy", "merge": {"mode": "danger-full-access"}})
    hosts = ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "127.1", "[::ffff:127.0.0.1]", "%31%32%37.0.0.1"]
    results = dsh.use(*(fetch(f"http://{host}:{site.server_port}/") for host in hosts))
    assert codes(results) == ["WEB_BLOCKED_URL"] * len(hosts) and site.seen == []


def test_each_hop_is_checked_on_its_resolved_address(dsh, site, request):
    if not in_private_network(request, dsh.folder):
        return
    allow(dsh, hosts=["*"], private=[])
    with Site(PUBLIC) as outer:
        port = outer.server_port
        outer.pages.update(
            {"/": page("hello", "text/plain"), "/in": redirect(f"http://inner.test:{site.server_port}/")}
        )
        urls = [f"{host}:{port}/" for host in ("outer.test", "Bücher.test", PUBLIC, "mixed.test", "absent.test")]
        results = dsh.use(*(fetch(f"http://{url}") for url in [*urls, f"outer.test:{port}/in"]))
    assert codes(results) == [None, None, None, "WEB_BLOCKED_URL", "WEB_PROVIDER_ERROR", "WEB_BLOCKED_URL"]
    assert site.seen == [] and outer.seen[1].headers["Host"] == f"xn--bcher-kva.test:{port}"


def test_a_proxy_is_no_way_around_the_check(dsh, site, request):
    if not in_private_network(request, dsh.folder):
        return
    dsh.env.update(http_proxy=site.url, no_proxy="127.0.0.1")
    allow(dsh, hosts=["*"], private=[])
    calls = [fetch(f"http://{host}/") for host in ("outer.test", "inner.test", "absent.test")]
    results = dsh.use(*calls)
    assert codes(results) == [None, "WEB_BLOCKED_URL", "WEB_PROVIDER_ERROR"] and "trustProxy" in results[2].text
    allow(dsh, hosts=["*"], private=[], trustProxy=True)
    assert codes(dsh.use(*calls)) == [None, "WEB_BLOCKED_URL", None]
    assert [seen.path for seen in site.seen] == ["http://outer.test/"] * 2 + ["http://absent.test/"]
