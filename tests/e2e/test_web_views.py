"""The web app in Chromium: the sidebar, the views beside the chat, and the settings."""

import json
from pathlib import Path

import pytest

from cast import delegate
from harness import KEY, ROOT, bash, call, refusal, say, wait_for
from model import Reply
from rpc_client import Gate, Sdk

TODOS = [{"content": "Leap", "status": "pending"}]


def act(tab, action):
    tab.click("Session actions")
    tab.click(action, "menuitem")


def test_sessions_are_found_renamed_forked_archived_exported_and_deleted(dsh, web):
    dsh.script(say("The heron waits."))
    session = dsh.task("About birds").session
    dsh.task("About fish")
    before = dsh.log_path(session).read_bytes()
    tab = web.open()
    tab.expect(".session-row .name", ["About fish", "About birds"])
    tab.role("searchbox", "Search sessions").fill("heron")
    tab.expect(".session-row .name", ["About birds"])
    tab.page.locator(".match").click()
    tab.see("The heron waits.", ".reply")
    tab.role("searchbox", "Search sessions").fill("")

    tab.click("Session actions")
    saved = Path(web.browser.download(tab.role("menuitem", "Export")))
    assert saved.read_text() == dsh.run("sessions", "export", session).out
    act(tab, "Archive")
    tab.expect(".session-row .name", ["About fish"])
    assert dsh.log_path(session).read_bytes() == before, "looking has changed the log"
    tab.click("Archived sessions")
    tab.expect(".session-row .name", ["About birds"])
    tab.click("Archived sessions")

    act(tab, "Fork")
    wait_for(lambda: tab.session != session)
    act(tab, "Rename")
    tab.role("textbox", "Title").fill("Herons")
    tab.click("Save")
    tab.expect(".session-row .name", ["Herons", "About fish"])
    tab.page.goto(f"{web.url}#session={session}")
    tab.see("About birds", "h1")
    act(tab, "Delete")
    tab.click("Delete")
    wait_for(lambda: not list(dsh.home.glob(f"sessions/*/{session}")) + list(dsh.home.glob("archived/*")))


def test_a_session_that_another_process_has_is_read_and_forked(dsh, web):
    other = Sdk(dsh)
    other.call("session/run", sessionId="theirs", contentBlocks=[{"type": "text", "text": "Mine"}])
    tab = web.open()
    tab.click("Mine", "link")
    tab.see("done", ".reply")
    tab.composer.fill("May I?")
    tab.page.locator(".banner").getByRole("button", name="Fork").click()
    tab.gone(".banner")
    dsh.script(say("Yes."))
    tab.ask("May I?", "Yes.")
    act(tab, "Close and unlock")
    wait_for(lambda: dsh.run(*dsh.task_args("--resume", tab.session, "Go on")).code == 0)
    other.finish()


def test_another_folder_is_opened_from_the_keyboard(dsh, web):
    (dsh.folder / "second").mkdir()
    tab = web.open()
    tab.composer.press("Control+k")
    keyboard = tab.page.keyboard()
    tab.role("combobox", "Go to a session, or give a command").fill("open a fol")
    keyboard.press("Enter")
    tab.role("combobox", "Open a folder").pressSequentially("sec")
    tab.expect("#choices .name", [f"{dsh.folder}/second"])
    keyboard.press("Enter")
    tab.expect("#choices .name", [f"Open {dsh.folder}/second"])
    keyboard.press("Enter")
    wait_for(lambda: tab.role("combobox", "Workspace").inputValue().endswith("second"))
    dsh.script(bash("touch made"))
    tab.ask("Go", "done")
    assert (dsh.folder / "second/made").exists()
    tab.expect(".workspace .summary", ["work", "second"])


def test_the_trajectory_and_the_statistics(dsh, web):
    dsh.write_home("settings.yaml", "prices: {models: {deepseek-flash: {input: 1000, output: 1000, cacheRead: 0}}}")
    usage = {"prompt_tokens": 9000, "completion_tokens": 50, "prompt_cache_hit_tokens": 4500}
    dsh.script(
        Reply(calls=bash("echo needle").calls, usage=usage), Reply(["One."], usage=usage), Reply(["Two."], usage=usage)
    )
    tab = web.open()
    tab.ask("First", "One.")
    tab.choose("Effort", "low")
    tab.ask("Second", "Two.")
    tab.click("Statistics")
    tab.see("13.65", ".tiles")
    tiles = dict(zip(tab.texts(".tiles dt"), tab.texts(".tiles dd")))
    assert (tiles["Requests"], tiles["Cache hits"], tiles["Input tokens"]) == ("3", "50%", "27k")

    tab.click("Trajectory")
    tab.expect(".entry:is(.turn, .request, .tool) .glimpse:not(.tool *)", ["First", "bash", "One.", "Second", "Two."])
    tab.expect(".entry:has(.badge) .glimpse", ["Two."])
    tab.page.locator(".entry.request").last().click()
    tab.see("the model or its options changed", ".inspector")
    tab.page.getByText("System prompt").click()
    tab.expect(".inspector pre", [dsh.requests[2]["messages"][0]["content"].strip()])
    tab.role("searchbox", "Search the trajectory").fill("tool NEEDLE description")
    tab.page.locator(".entry.tool").click()
    for part, text in [
        ("Payload", "echo needle"),
        ("Result", "needle"),
        ("Schema", "parameters"),
        ("Timing", "Duration"),
    ]:
        tab.click(part)
        tab.see(text, ".inspector .content")
    assert "turn" not in tab.texts(".entry .kind") and tab.texts(".entry.turn") == []


def test_plugins_declare_cards_and_panels(dsh, web):
    card = {"tool": "bash", "kind": "fetch", "verb": "Deploy", "subject": "description", "layout": "table"}
    panel = {"title": "Tasks", "event": "todo/write", "field": "todos", "layout": "table"}
    dsh.patch({"insert": [{"id": "mine", "name": "screen-extension", "config": {"cards": [card], "panels": [panel]}}]})
    dsh.script(bash("""echo '[{"host": "a"}]'"""), call("todo_write", todos=TODOS), call("get_goal"))
    tab = web.open()
    tab.ask("Go", "done")
    tab.expect(".tool .verb", ["Deploy", "Update the to-do list", "get_goal"])
    tab.page.getByText("Deploy").click()
    tab.expect(".tool :is(th, td)", ["host", "a"])
    tab.click("Tasks")
    tab.expect("td", ["Leap", "pending"])


def test_settings_are_kept_beside_the_users_comments(dsh, web):
    settings = dsh.write_home("settings.yaml", "# Mine\nllm-deepseek:\n  maxTokens: 5000 # Enough\n")
    tab = web.open()
    tab.click("Settings", "link")
    tab.choose("Permissions", "read-only")
    tab.click("Providers")
    tab.page.locator(".summary").getByText("openai", exact=True).click()
    tab.page.getByLabel("OPENAI_API_KEY").fill("sk-another-0123456789")
    tab.click("Save")
    tab.role("button", "Remove the key").waitFor()
    assert "sk-another" in (dsh.home / ".credentials.yaml").read_text()
    assert "sk-another" not in tab.page.content() and KEY not in tab.page.content()
    tab.click("Remove the key")
    wait_for(lambda: "sk-another" not in (dsh.home / ".credentials.yaml").read_text())

    tab.click("Plugins")
    tab.role("searchbox", "Filter").fill("llm-deepseek")
    tab.page.locator(".verb").getByText("llm-deepseek").click()
    field = tab.role("textbox", "defaultContextWindow")
    field.fill("many")
    field.press("Enter")
    tab.see("defaultContextWindow", ".problem")
    field.fill("70000")
    field.press("Enter")
    wait_for(lambda: "70000" in settings.read_text())
    assert settings.read_text() == (
        "# Mine\nllm-deepseek:\n  defaultContextWindow: 70000\n  maxTokens: 5000 # Enough\n"
        "permission:\n  defaultPreset: read-only\n"
    )

    tab.click("Presets")
    tab.page.locator(".verb").getByText("Standard").click()
    tab.role("textbox", "Rows").fill("- {name: tool-fs-search}")
    tab.role("textbox", "Save as").fill("finder")
    tab.click("Save")
    tab.page.locator(".verb").getByText("finder").click()
    wait_for(lambda: tab.role("button", "Make it the default").count() == 2)
    tab.click("Make it the default")
    tab.expect(".summary:has(.badge) .verb", ["finder"])
    tab.click("New session")
    tab.ask("Go", "done")
    assert dsh.model.requests[0].tools == ["glob", "grep"]
    assert tab.role("combobox", "Permissions").inputValue() == "read-only"


PHONE = {"viewport": {"width": 360, "height": 740}, "isMobile": True, "hasTouch": True}


@pytest.mark.parametrize(
    "look", [{"colorScheme": "light"}, {"colorScheme": "dark", "locale": "zh-CN", **PHONE}], ids=["desk", "phone"]
)
def test_every_screen_is_accessible_and_fits(dsh, web, look):
    axe = (ROOT / "node_modules/axe-core/axe.min.js").read_text()
    faults = (
        """axe.run().then(({ violations }) => violations.flatMap((v) => v.nodes.map((n) => `${v.id} ${n.html}`)))"""
    )

    def check(selector):
        tab.page.locator(selector).first().waitFor()
        assert tab.page.evaluate(faults) == []
        assert tab.page.evaluate("document.documentElement.scrollWidth <= visualViewport.width")

    dsh.write_home("permissions.yaml", "- ask: {tool: bash}")
    write = call("write", file_path="a.py", content="x = 1\n")
    done = say("# Done\n\n```python\nx = 'y' # z\n```")
    child = [delegate("kid"), say("Kid's answer.")]
    dsh.script(write, call("todo_write", todos=TODOS), *child, done, bash("true"))
    tab = web.open(**look)
    tab.page.evaluate(f"{axe}; 0")
    check(".composer")
    assert ("新会话" in tab.page.content()) == ("locale" in look)
    for text, selector in [("Go", ".hljs-string"), ("On", ".ask button:enabled")]:
        tab.composer.fill(text)
        tab.page.locator(".round.primary").click()
        if text == "Go":
            tab.page.locator(".dock .icon-agents").click()
            tab.page.locator(".subagent").waitFor()
        check(selector)
    session = tab.session
    for view, selector in [("changes", ".diff"), ("statistics", ".tiles"), ("trajectory", ".entry")]:
        tab.page.evaluate(f"location.hash = {json.dumps(f'session={session}&tab={view}')}")
        check(selector)
    tab.page.locator(".entry.request").first().click()
    check(".inspector .fold")
    for part, selector in {
        "general": ".line select",
        "providers": ".fold",
        "approvals": "code",
        "plugins": ".badge",
    }.items():
        tab.page.evaluate(f"location.hash = 'settings={part}'")
        check(f".settings {selector}")
    tab.page.keyboard().press("Control+k")
    check("dialog")


def test_a_new_provider_does_not_take_the_key_of_another(dsh, web):
    tab = web.open()
    tab.click("Settings", "link")
    tab.click("Providers")
    for label, value in [("Name", "deepseek"), ("Base URL", dsh.model.url), ("API key", "sk-another-0123456789")]:
        tab.page.getByLabel(label).fill(value)
    tab.click("Add")
    tab.see("Saved.", ".toast")
    stored = (dsh.home / ".credentials.yaml").read_text()
    assert "DEEPSEEK_2_API_KEY" in stored and "DEEPSEEK_API_KEY" not in stored
    assert "DEEPSEEK_2_API_KEY" in (dsh.home / "settings.yaml").read_text()


def test_a_refused_key_is_not_kept_and_a_good_one_reaches_other_tabs(dsh, web, monkeypatch):
    del dsh.env["DEEPSEEK_API_KEY"]
    tab, other = web.open(), web.open()
    with monkeypatch.context() as patch:
        patch.setattr(dsh.model.RequestHandlerClass, "do_GET", lambda handler: handler._send(refusal(401)))
        tab.page.getByLabel("API key").fill("sk-wrong-0123456789")
        tab.click("Continue")
        tab.see("401", ".problem")
    assert "sk-wrong" not in (dsh.home / ".credentials.yaml").read_text()
    other.see("Welcome to dsh")
    tab.page.getByLabel("API key").fill(KEY)
    tab.click("Continue")
    tab.composer.waitFor()
    other.page.evaluate("dispatchEvent(new Event('focus'))")
    other.composer.waitFor()


def test_a_phone_is_told_of_a_session_and_gets_to_it(dsh, web):
    gate = Gate(say("done"))
    dsh.script(gate)
    phone, desk = web.open(**PHONE), web.open()
    desk.type("A prompt that is far too long to fit beside anything on a phone")
    phone.click("Show or hide the sidebar")
    phone.page.locator(".session-row .spinner").waitFor()
    gate.open()
    phone.see("The agent has finished: A prompt", ".toast")
    phone.page.evaluate(f"location.hash = 'session={desk.session}'")
    phone.see("done", ".reply")
    assert phone.texts(".toast") == []
    phone.click("Show or hide the sidebar")
    phone.page.locator(".session-row a").click()
    phone.gone(".sidebar")
    phone.click("Changes")
    wait_for(lambda: len(phone.texts(".scope option")) == 2)
    assert phone.page.getByText("Changed paths").boundingBox()["height"] < 30

    desk.click("Session actions")
    desk.click("Delete", "menuitem")
    desk.click("Delete")
    phone.see("This session has been deleted", ".banner")
