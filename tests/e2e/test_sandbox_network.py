"""The sandbox's network: the host is out of reach, and the rest goes through the proxy."""

import re
import socket
import sys
import urllib.request

import pytest

from harness import bash, call, wait_for
from rpc_client import HOLD, Sdk
from sandboxes import need_bubblewrap
from servers import Server
from tooling import after, make_files

# Never the URL itself, so that a proxy is always asked, even for localhost.
CURL = "curl -sS -m 60 --noproxy ''"


@pytest.fixture
def server():
    with Server() as running:
        yield running


def connect(address, family="AF_INET", kind="SOCK_STREAM"):
    return bash(f"""{sys.executable} -c "from socket import *; socket({family}, {kind}).connect({address!r})" """)


def approving(dsh, *outcomes):
    sdk, pending = Sdk(dsh), list(outcomes)
    sdk.call("initialize", approvalRequests=True)
    sdk.handlers["approval/request"] = lambda _: HOLD if pending[0] is HOLD else {"outcome": pending.pop(0)}
    return sdk


@pytest.mark.parametrize("mode", ["read-only", "workspace-write"])
def test_the_hosts_ports_are_out_of_reach(dsh, newest_backend, server, mode):
    dsh.env["DSH_PERMISSION_MODE"] = mode
    names = ["localhost", "127.0.0.1", "a.localhost", "0x7f.1", "0.0.0.0", "[::ffff:127.0.0.1]"]
    direct, *proxied = dsh.use(
        connect(("127.0.0.1", server.port)),
        *(bash(f"{CURL} -g http://{name}:{server.port}/") for name in names),
        args=["--allow-host", "*", "--allow-host", "localhost"],
    )
    assert "[exit code: 1]" in direct.text and server.seen == []
    assert all(re.search(rf"\[sandbox: .*--allow-host \S+:{server.port}", result.text) for result in proxied)


def test_no_datagram_leaves(dsh, backend):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.setblocking(False)
        dsh.use(bash(f"echo out > /dev/udp/127.0.0.1/{listener.getsockname()[1]}"))
        with pytest.raises(BlockingIOError):
            listener.recv(9)


@pytest.mark.parametrize("kind", ["path", "abstract"])
def test_the_hosts_unix_sockets_are_out_of_reach(dsh, backend, kind):
    address = ("\0" if kind == "abstract" else "") + str(dsh.folder / "service")
    with socket.create_server(address, family=socket.AF_UNIX):
        if kind == "path":
            (dsh.folder / "service").chmod(0o777)
        (result,) = dsh.use(connect(address, "AF_UNIX"))
    assert "[exit code: 1]" in result.text


def test_no_socket_of_a_family_without_a_namespace_can_be_made(dsh, backend):
    (result,) = dsh.use(bash(f"{sys.executable} -c 'from socket import *; socket(AF_VSOCK)'"))
    assert "PermissionError" in result.text


def test_a_rule_allows_a_host_and_a_denial_names_the_way_forward(dsh, newest_backend, server):
    server.be_proxy_of(dsh)
    plain, tunnel, other, port, registry, wrong_port = dsh.use(
        bash(f"{CURL} -d sent -H 'Host: forged.test' http://a.good.test/path?q"),
        bash(f"{CURL} -p http://b.good.test:443/"),
        bash(f"{CURL} https://good.test.evil.test/"),
        bash(f"{CURL} http://one.test:81/"),
        bash(f"{CURL} -p http://pypi.org:443/"),
        bash(f"{CURL} -p http://pypi.org:22/"),
        args=["--allow-host", "*.GOOD.test", "--allow-host", "one.test:80"],
    )
    assert [result.text for result in (plain, tunnel, registry)] == ["sent", "served\n", "served\n"]
    assert server.tunnels == ["a.good.test:80", "b.good.test:443", "pypi.org:443"]
    path, headers = server.seen[0]
    assert (path, headers["Host"], headers["Proxy-Authorization"]) == ("/path?q", "a.good.test", None)
    assert "[sandbox: good.test.evil.test was not contacted" in other.text
    assert "--allow-host one.test" in port.text and "--allow-host pypi.org" in wrong_port.text


@pytest.mark.parametrize("how", ["read-only", "setting"])
def test_the_registries_can_be_closed(dsh, server, how):
    server.be_proxy_of(dsh)
    if how == "setting":
        dsh.write_home("settings.yaml", "network: {registries: false}")
    else:
        dsh.env["DSH_PERMISSION_MODE"] = how
    assert "was not contacted" in dsh.use(bash(f"{CURL} -p http://pypi.org:443/"))[0].text and not server.tunnels


def test_a_name_that_leads_to_this_machine_needs_its_port_allowed(dsh, server):
    name = socket.gethostname()
    try:
        is_local = socket.gethostbyname(name) == "127.0.0.1" and name != "localhost"
    except OSError:
        is_local = False
    if not is_local:
        pytest.skip("this machine's name does not lead to 127.0.0.1")
    fetch = bash(f"{CURL} http://{name}:{server.port}/")
    assert "was not contacted" in dsh.use(fetch, args=["--allow-host", name])[0].text and not server.seen
    assert dsh.use(fetch, args=["--allow-host", f"{name}:{server.port}"])[0].text == "served\n"


def test_the_person_is_asked_once_for_each_host_and_session(dsh, server):
    server.be_proxy_of(dsh)
    sdk = approving(dsh, "allowed-once", "rejected", "rejected")
    many = f"for n in 1 2 3; do {CURL} http://good.test/ & done; wait"
    refused = bash(f"{CURL} http://bad.test/")
    dsh.script(bash(many), bash(f"{CURL} http://good.test:81/"), refused, refused)
    sdk.run()
    dsh.script(bash(f"{CURL} http://good.test/"))
    sdk.run(session="t")
    asked = sdk.sent("approval/request")
    assert [(params["sessionId"], params["host"]) for params in asked] == [
        ("s", "good.test"),
        ("s", "bad.test"),
        ("t", "good.test"),
    ]
    assert asked[0]["arguments"]["command"] == many and len(server.tunnels) == 4
    sdk.finish()


def test_a_question_is_withdrawn_when_its_command_gives_up(dsh):
    sdk = approving(dsh, HOLD)
    dsh.script(bash(f"{CURL} http://slow.test/ & until [ -e asked ]; do sleep 0.01; done; kill $!; sleep 600"))
    sdk.start_run("Go.")
    sdk.until(lambda: sdk.sent("approval/request"))
    (dsh.work / "asked").touch()
    assert sdk.until(lambda: sdk.sent("approval.cancelled"))
    sdk.finish()


def test_the_proxy_wants_its_password_and_a_request(dsh, server):
    server.be_proxy_of(dsh)
    status = "-o /dev/null -w %{http_code}"
    results = dsh.use(
        bash(f"{CURL} {status} -x ${{http_proxy#*@}} http://good.test/"),
        bash(f"{CURL} {status} -x dsh:wrong@${{http_proxy#*@}} http://good.test/"),
        bash(f"curl -s {status} ${{http_proxy#*@}}"),
        bash(f'{CURL} {status} -H "Long: $(printf %070000d 0)" -H "More: $(printf %070000d 0)" http://good.test/'),
        args=["--allow-host", "good.test"],
    )
    assert [result.text for result in results] == ["407", "407", "400", "431"] and not server.tunnels


def test_a_large_body_passes_whole_both_ways(dsh, server):
    (result,) = dsh.use(
        bash(f"head -c 30M /dev/urandom > a; {CURL} --data-binary @a http://localhost:{server.port}/ | cmp - a"),
        args=["--allow-host", f"localhost:{server.port}"],
    )
    assert result.text == "(no output)"


def test_a_local_port_can_be_forwarded_by_rule_or_on_request(dsh, server):
    need_bubblewrap()
    direct = bash(f"curl -s http://localhost:{server.port}/")
    assert dsh.use(direct, args=["--allow-host", f"localhost:{server.port}"])[0].text == "served\n"
    sdk = approving(dsh, "rejected", "allowed-once")
    forward = call("sandbox_port", action="forward", port=server.port)
    restart = after(lambda: make_files(dsh.user_home, {".netrc": ""}), direct)
    dsh.script(forward, direct, forward, direct, restart)
    sdk.run()
    sdk.finish()
    assert [result.text == "served\n" for result in dsh.results("s")] == [False, False, False, True, True]


@pytest.mark.parametrize("address", ["127.0.0.1", "::1"])
def test_a_dev_server_can_be_opened_from_outside(dsh, address):
    need_bubblewrap()
    make_files(dsh.work, {"index.html": "page"})
    start = f"{sys.executable} -u -m http.server -b {address} 0 > log 2>&1 &"
    dsh.script(bash(start))
    sdk = Sdk(dsh)
    sdk.run()
    port = wait_for(lambda: re.search(r"port (\d+)", (dsh.work / "log").read_text()))[1]
    said = sdk.call("command/run", sessionId="s", line=f"/expose {port}")["finalResponse"]
    url = said.split()[-1]
    assert urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read() == b"page"
    sdk.finish()


def test_without_the_proxy_there_is_no_network(dsh, server):
    need_bubblewrap()
    dsh.patch(*({"id": row, "disabled": True} for row in ("sandbox-proxy", "sandbox-ports", "tool-sandbox-port")))
    (result,) = dsh.use(
        bash(f"{CURL} http://localhost:{server.port}/"), args=["--allow-host", f"localhost:{server.port}"]
    )
    assert "[exit code: 7]" in result.text and not server.seen


@pytest.mark.parametrize("rule", ["https://example.com", "a b", "a:0", "a:b", ""])
def test_a_rule_that_is_no_host_is_refused(dsh, rule):
    assert "INVALID_HOST" in dsh.task("--allow-host", rule, "Go.", expect=1).err and not dsh.requests


def test_a_connection_that_needs_no_approval_is_logged_once_a_turn(dsh, server):
    host = f"127.0.0.1:{server.port}"
    dsh.use(bash(f"{CURL} http://{host}/ http://{host}/"), bash(f"{CURL} http://{host}/"), args=["--allow-host", host])
    assert [event["data"] for event in dsh.events("permission/decided")] == [{"effect": "allow", "host": host}]
