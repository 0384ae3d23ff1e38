"""The web app in Chromium: whole tasks, and all that can interrupt one."""

import signal

import pytest

from harness import KEY, bash, call, say, stream, wait_for
from model import Reply
from rpc_client import Gate
from web_stage import Tab

ESCALATE = {"sandbox_permissions": "danger-full-access", "justification": "It lies outside."}


def test_a_task_from_the_first_run_to_a_rewind(dsh, web):
    del dsh.env["DEEPSEEK_API_KEY"]
    (dsh.work / "a.txt").write_text("one\ntwo\nthree\n")
    outside = dsh.folder / "outside"
    tab = web.open()
    tab.page.getByLabel("API key").fill(KEY)
    tab.click("Continue")

    edit = call("edit", file_path="a.txt", old_string="two", new_string="2")
    dsh.script(call("read", file_path="a.txt"), edit, bash(f"touch made {outside}", **ESCALATE), say("All **done**."))
    tab.type("Change it")
    tab.see(f"touch made {outside}", ".ask")
    assert not outside.exists()
    tab.click("Allow once")
    tab.expect(".reply strong", ["done"])
    tab.expect(".tool .diff :is(.added, .removed)", ["two", "2"])
    assert outside.exists() and dsh.model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in tab.page.content() and web.secret not in tab.page.url()

    tab.until_idle()
    first = tab.session
    tab.click("Changes")
    tab.expect(".file .subject", ["a.txt", "made"])
    tab.click("Chat")
    tab.click("Rewind to before this turn")
    tab.expect("dialog .paths li", ["a.txt change", "made delete"])
    tab.click("Rewind")
    tab.see("Rewound.")
    tab.expect(".prompt", [])
    assert (dsh.work / "a.txt").read_text() == "one\ntwo\nthree\n" and not (dsh.work / "made").exists()

    tab.click("Undo")
    tab.expect("dialog .paths li", ["a.txt change", "made create"])
    tab.role("dialog", "Undo the rewind").getByRole("button", name="Undo").click()
    tab.see("Change it", ".prompt")
    assert tab.session == first and (dsh.work / "made").exists()


def test_a_message_is_edited_and_sent_again(dsh, web):
    tab = web.open()
    dsh.script(say("First."), bash("touch wrong"), say("Second."), say("Better."))
    tab.ask("One", "First.")
    tab.ask("Two", "Second.")
    tab.click("Edit and resend")
    tab.page.locator("dialog textarea").fill("Two, mended")
    tab.click("Resend")
    tab.expect(".reply .markdown", ["First.", "Better."])
    tab.expect(".prompt p", ["One", "Two, mended"])
    assert not (dsh.work / "wrong").exists() and tab.composer.inputValue() == ""
    assert "Second." not in str(dsh.requests[-1])


def test_a_reload_in_mid_stream_loses_and_repeats_nothing(dsh, web):
    tab = web.open()
    dsh.script(bash("true"), stream({"content": "Alpha "}, {"content": "beta"}, finish=None, then="hang"))
    tab.type("Go")
    tab.expect(".reply", ["Alpha beta"])
    tab.click("Session actions")
    tab.click("Rename", "menuitem")  # It puts a whole event among the chunks.
    tab.role("textbox", "Title").fill("Streaming")
    tab.click("Save")
    tab.see("Streaming", "h1")
    tab.composer.fill("half a thought")
    tab.page.reload()
    tab.expect(".reply[aria-busy=true]", ["Alpha beta"])
    tab.expect(".prompt p, .tool .subject", ["Go", "true"])
    assert tab.composer.inputValue() == "half a thought"
    tab.composer.press("Escape")
    tab.see("Stopped", ".note")
    tab.expect(".reply", ["Alpha beta"])


def test_reloads_during_a_running_stream_end_with_the_whole_reply(dsh, web):
    words = [f"w{number} " for number in range(1500)]
    reply = stream(*({"content": word} for word in words))
    reply.parts = [part + b"\n\n" for part in reply.parts[0].split(b"\n\n")]
    dsh.script(reply)
    tab = web.open()
    tab.type("Go")
    for _ in range(3):
        tab.see("w0", ".reply")
        assert "".join(words).startswith(" ".join(" ".join(tab.texts(".reply p")).split()))
        tab.page.reload()
    tab.see("w1499", ".reply")
    assert " ".join(tab.texts(".reply p")).split() == "".join(words).split()


def test_two_tabs_share_a_session_and_the_first_answer_counts(dsh, web):
    one = web.open()
    one.ask("Hello", "done")
    two = Tab(one.context, one.page.url())
    dsh.script(bash("echo x >> count", **ESCALATE), say("Counted."))
    two.type("Count")
    for tab in (one, two):
        tab.see("echo x >> count", ".ask")
    one.click("Allow once")
    for tab in (one, two):
        tab.expect(".prompt p, .reply p", ["Hello", "done", "Count", "Counted."])
        tab.gone(".ask")
    assert (dsh.work / "count").read_text() == "x\n"


def test_an_approval_waits_for_a_tab_and_calls_for_one(dsh, web):
    gate = Gate(bash("touch made", **ESCALATE))
    dsh.script(gate)
    first = web.open()
    first.type("Go")
    gate.wait()
    first.page.close()
    gate.open()
    wait_for(lambda: dsh.events("approval/asked"))

    first.context.addInitScript(
        """document.hasFocus = () => false; window.told = [];
        window.Notification = Object.assign(function (title) { told.push(title); }, { permission: "granted" });"""
    )
    tab = Tab(first.context, web.url)
    tab.role("img", "Waiting for you").click()
    assert wait_for(lambda: tab.page.evaluate("told")) == ["The agent needs you"] and tab.page.title().startswith("●")
    tab.role("button", "Deny").hover()
    tab.composer.pressSequentially("yyy")
    assert not dsh.events("approval/decided")
    tab.composer.press("Control+.")
    wait_for(tab.role("button", "Deny").isEnabled)
    tab.page.keyboard().press("a")
    tab.see("done", ".reply")
    assert (dsh.work / "made").exists()

    tab.click("Settings", "link")
    tab.click("Approvals")
    tab.see("touch made", "[aria-label='This project']")
    tab.page.getByRole("button", name="Remove allow").click()
    tab.expect(".settings code", [])
    assert "touch made" not in dsh.run("permissions").out


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGKILL])
def test_a_restart_is_shown_and_survived(dsh, web, sign):
    tab = web.open()
    dsh.script(say("Before."), bash("echo started; sleep 600"), say("After."))
    tab.ask("One", "Before.")
    tab.type("Two")
    tab.see("started", ".live")
    web.stop(sign)
    tab.see("Disconnected")
    tab.type("Three")
    assert tab.composer.inputValue() == "Three"
    web.start()
    tab.gone(".banner")
    tab.ask("Three", "After.")
    tab.expect(".prompt p, .reply p", ["One", "Before.", "Two", "Three", "After."])
    assert len(tab.texts(".tool .badge.bad")) == 1 and tab.texts(".spinner") == []


def test_a_queued_message_outlasts_a_restart_and_can_be_sent(dsh, web):
    dsh.script(stream({"content": "So far"}, finish=None, then="hang"))
    tab = web.open()
    tab.type("Go")
    tab.see("So far")
    tab.type("later")
    tab.type("last")
    tab.expect("ul.dock .glimpse", ["later", "last"])
    web.stop()
    tab.see("Disconnected")
    web.start()
    tab.gone(".banner")
    tab.role("button", "Steer").first().click()
    tab.expect(".prompt p", ["Go", "later", "last"])
    tab.see("done", ".reply")
    tab.gone("ul.dock")


def test_only_its_own_server_is_given_the_secret(dsh, web):
    tab = web.open()
    tab.composer.waitFor()
    web.stop()
    (dsh.home / "web-secret").unlink()
    tab.page.evaluate(
        "window.sockets = 0, WebSocket = new Proxy(WebSocket, {construct: (t, a) => (sockets++, new t(...a))}), 0"
    )
    web.start()
    tab.see("Sign in")
    assert tab.page.evaluate("sockets") == 0
    tab.page.getByLabel("Sign-in address").fill(web.address)
    tab.click("Sign in")
    tab.ask("Hello", "done")
    Tab(tab.context, web.url + "#secret=wrong").composer.waitFor()


def test_the_demo_and_a_local_server_need_no_key(dsh, web):
    del dsh.env["DEEPSEEK_API_KEY"]
    dsh.env["TMPDIR"] = str(dsh.folder)
    dsh.env["VLLM_BASE_URL"] += "/local"
    dsh.model.listings["/local/v1/models"] = ["small"]
    tab = web.open()
    tab.click("Play the demo")
    tab.see("The test now passes", ".reply")
    assert not dsh.requests

    tab.page.goto(web.url + "#new=")
    tab.click("Use this model")
    dsh.script(Reply(["Local."]))
    tab.ask("Hello", "Local.")
    assert dsh.model.requests[0].path == "/local/v1/chat/completions" and dsh.requests[0]["model"] == "small"
