"""The web app in Chromium: the composer, and what a conversation shows."""

import base64
import io
import signal

import pytest
from PIL import Image

from harness import bash, call, refusal, say, wait_for
from model import Reply
from rpc_client import Gate

HOSTILE = """<script>window.ran = 1</script> <img src=x onerror="window.ran = 1">

![shot](http://127.0.0.1:9/leak.png) [click](javascript:window.ran=1) <a href="data:text/html,x">a</a>

$\\href{javascript:window.ran=1}{x}$ $\\includegraphics{http://127.0.0.1:9/leak.png}$

```"><img/src=x>
</pre><img src=x>
```

The end."""


def test_text_never_becomes_markup(dsh, web):
    name = "<img src=x onerror=ran=1>"
    dsh.script(bash(f"printf '\\033[31m{name}\\033[0m'"), call(name, **{name: name}), say(HOSTILE))
    tab = web.open()
    tab.ask(name, "The end.")
    for card in tab.page.locator(".tool > .summary").all():
        card.click()
    tab.expect(".terminal .plain", [name])
    tab.see("<script>window.ran = 1</script>", ".reply")
    assert tab.page.locator("body :is(img, script, iframe, [onerror])").count() == 0
    assert tab.page.evaluate("[...document.querySelectorAll('main [href]')].map((a) => a.href)") == [
        "http://127.0.0.1:9/leak.png"
    ]
    assert tab.page.evaluate("window.ran") is None


def test_markdown_that_is_nested_too_deeply_stays_text(dsh, web):
    dsh.script(say("> " * 3000 + "deep\n\nThe end."))
    tab = web.open()
    tab.ask("Go", "The end.")
    tab.see("deep", ".reply")


def test_markdown_has_colours_tables_and_maths(dsh, web):
    text = "| a | b |\n|--|--:|\n| 1 | 2 |\n\n```python\ndef f(): pass\n```\n\n"
    text += "$x^2$ costs $5 or $6 in $HOME/$USER &amp; more"
    dsh.script(Reply(list(text), reasoning=["Let me ", "think."]))
    (dsh.work / "AGENTS.md").write_text("Be brief.")
    tab = web.open()
    tab.ask("Go", "more")
    tab.expect(".reply td", ["1", "2"])
    tab.expect(".hljs-keyword", ["def", "pass"])
    tab.expect("math msup", ["x2"])
    tab.see("costs $5 or $6 in $HOME/$USER & more")
    tab.expect(".aside .verb", ["Context", "Thought"])
    assert "Be brief." not in tab.page.content()
    tab.page.locator(".aside .summary").first().click()
    tab.see("Be brief.")


LINES = [f"line{number}x" for number in range(2500)]


@pytest.mark.parametrize(
    "text, selector",
    [
        ("```\n" + "\n".join(LINES) + "\n```", ".code pre"),
        ("| h |\r\n|-|\r\n" + "".join(f"| {line} |\r\n" for line in LINES), "td"),
        ("".join(f"1. {line}\n" for line in LINES), "li"),
        (" ".join(LINES), "p"),
        ("\n\n".join(LINES), "p"),
    ],
    ids=["code", "table", "list", "paragraph", "paragraphs"],
)
def test_a_long_block_is_drawn_whole(dsh, web, text, selector):
    dsh.script(Reply([text[start : start + 700] for start in range(0, len(text), 700)]))
    tab = web.open()
    tab.ask("Go", LINES[-1])
    for _ in ("streamed", "stored"):
        tab.see(LINES[-1], ".reply")
        assert " ".join(tab.texts(f".reply {selector}")).split() == LINES
        tab.page.reload()


def test_the_queue_is_edited_and_steers(dsh, web):
    gate = Gate(bash("true"))
    dsh.script(gate, say("First."), say("Second."))
    tab = web.open()
    tab.type("Go")
    tab.see("Working")
    for text in ("dropped", "later", "now"):
        tab.type(text)
    tab.type("at once", "Control+Enter")
    tab.expect("ul.dock .glimpse", ["at once", "dropped", "later", "now"])

    def row(text):
        return tab.page.locator("ul.dock li").filter(hasText=text)

    row("dropped").getByLabel("Remove").click()
    row("now").getByText("Steer").click()
    row("later").getByLabel("Edit").click()
    tab.page.locator("dialog textarea").fill("much later")
    tab.click("Save")
    tab.expect("ul.dock .glimpse", ["at once", "now", "much later"])
    gate.open()
    tab.expect(".prompt p, .reply p", ["Go", "at once", "now", "First.", "much later", "Second."])


def test_pickers_completion_and_images(dsh, web):
    dsh.write_home("settings.yaml", "llm-deepseek: {models: [{id: seeing, inputModalities: [text, image]}]}")
    dsh.model.listings["/models"] = ["deepseek-flash", "seeing"]
    (dsh.work / "src").mkdir()
    (dsh.work / "src/my notes.txt").write_text("Remember the milk.")
    picture = io.BytesIO()
    Image.new("RGB", (8, 8), "red").save(picture, "PNG")

    tab = web.open()
    for picker, value in [("Model", "deepseek-official/seeing"), ("Effort", "low"), ("Permissions", "read-only")]:
        tab.choose(picker, value)
    tab.composer.pressSequentially("See @notes")
    tab.see("my notes.txt", ".suggestions")
    tab.composer.press("Enter")
    assert tab.composer.inputValue() == 'See @"src/my notes.txt" '
    paste = f"""(() => {{
        const clipboardData = new DataTransfer();
        const bytes = Uint8Array.from(atob("{base64.b64encode(picture.getvalue()).decode()}"), (c) => c.charCodeAt(0));
        clipboardData.items.add(new File([bytes], "red.png", {{ type: "image/png" }}));
        document.activeElement.dispatchEvent(new ClipboardEvent("paste", {{ clipboardData }}));
    }})()"""
    tab.page.evaluate(paste)
    tab.role("img", "red.png").waitFor()
    dsh.script(bash("touch made"))
    tab.composer.press("Enter")
    tab.see("done", ".reply")
    tab.page.locator(".prompt img").waitFor()
    sent = dsh.requests[0]
    assert (sent["model"], sent["reasoning_effort"]) == ("seeing", "low") and not (dsh.work / "made").exists()
    assert "Remember the milk." in str(sent) and "image_url" in str(sent)
    tab.role("meter", "Context").waitFor()

    tab.composer.pressSequentially("/sta")
    tab.see("/stats", ".suggestions")
    tab.composer.press("Tab")
    tab.composer.press("Enter")
    tab.see("seeing", ".answer")


def test_a_preset_is_chosen_before_the_first_message(dsh, web):
    tab = web.open()
    tab.choose("Preset", "minimal")
    tab.ask("Go", "done")
    assert dsh.model.requests[0].tools == ["bash", "str_replace_editor"]


def test_a_message_that_is_refused_stays_in_the_composer(dsh, web):
    tab = web.open()
    tab.type("/plna this")
    tab.see("did you mean", ".toast")
    assert tab.composer.inputValue() == "/plna this" and not list(dsh.home.glob("sessions/*/*/*"))


def test_questions_and_a_plan(dsh, web):
    question = {"id": "q", "question": "Which?", "options": [{"label": "Left"}, {"label": "Right"}]}
    plan = call("exit_plan_mode", plan="# The plan\n\nGo *right*.")
    dsh.script(call("ask_user_question", questions=[question]), plan, plan, bash("touch made"))
    tab = web.open()
    tab.click("Plan")
    tab.type("Go")
    tab.click("Right", "radio")
    tab.click("Answer")
    tab.expect(".ask em", ["right"])
    tab.page.getByLabel("What should change?").fill("Be brief")
    tab.click("Keep planning")
    tab.click("Approve")
    tab.see("done", ".reply")
    answer, rejected, *_ = dsh.results()
    assert "Right" in answer.text and "Be brief" in rejected.text and (dsh.work / "made").exists()
    wait_for(lambda: tab.role("button", "Plan").getAttribute("aria-pressed") == "false")


def test_an_approval_shows_what_is_hidden(dsh, web):
    dsh.write_home("permissions.yaml", "- ask: {tool: bash}\n- ask: {tool: write}")
    dsh.script(bash("echo \u202esafe\r; rm x", workdir="/"), call("write", file_path="a", content="new\n"))
    tab = web.open()
    tab.type("Go")
    tab.expect(".ask .exact", ["echo ⟨U+202E⟩safe⟨U+D⟩; rm x"])
    tab.see("workdir: /", ".ask")
    tab.click("Deny")
    tab.expect(".ask .added", ["new"])


def test_todos_goals_and_jobs(dsh, web):
    todos = [{"content": "Look", "status": "completed"}, {"content": "Leap", "status": "in_progress"}]
    gate = Gate()
    dsh.script(call("todo_write", todos=todos), bash("sleep 600", run_in_background=True), gate)
    tab = web.open()
    tab.type("/goal Cross the river")
    tab.expect(".dock .glimpse", ["Cross the river", "Leap", "sleep 600"])
    tab.click("Pause the goal")
    tab.see("paused", ".dock")
    gate.open()
    tab.page.getByText("Jobs: 1 running").click()
    tab.click("Stop bash-1")
    tab.see("killed", ".dock")
    web.stop()
    web.start()
    tab.expect(".dock .glimpse", ["Cross the river", "Leap"])


def test_a_failure_and_its_retry_are_shown(dsh, web):
    dsh.script(refusal(500, "Down."), refusal(402, "Pay up."))
    tab = web.open()
    tab.type("Go")
    tab.see("Pay up.", ".note.bad")
    tab.expect(".note strong", ["Trying again", "The turn failed"])
    tab.role("img", "The turn failed").waitFor()


def test_older_steps_come_when_asked_for(dsh, web):
    dsh.use(*(call("read", file_path=f"f{number}") for number in range(130)))
    tab = web.open()
    tab.click("Go.", "link")
    tab.see("done", ".reply")
    assert len(tab.texts(".tool")) < 130
    scroll = "document.querySelector('.scroller').scrollTop = -1e6"
    wait_for(lambda: tab.page.evaluate(scroll) and tab.texts(".prompt p") == ["Go."])
    assert tab.texts(".tool .subject") == [f"f{number}" for number in range(130)] and tab.texts(".spinner") == []


def test_an_attached_image_outlasts_a_look_at_another_view(dsh, web):
    Image.new("RGB", (8, 8), "red").save(dsh.folder / "red.png")
    tab = web.open()
    tab.ask("Go", "done")
    tab.page.locator("input[type=file]").setInputFiles(str(dsh.folder / "red.png"))
    tab.role("img", "red.png").waitFor()
    tab.click("Changes")
    tab.gone(".composer")
    tab.click("Chat")
    tab.role("img", "red.png").waitFor()


def test_what_is_typed_while_a_session_starts_goes_to_it(dsh, web):
    tab = web.open()
    tab.composer.waitFor()
    web.process.send_signal(signal.SIGSTOP)
    tab.type("One")
    tab.type("Two")
    tab.composer.fill("Thr")
    web.process.send_signal(signal.SIGCONT)
    tab.expect(".prompt p", ["One", "Two"])
    tab.page.keyboard().type("ee")
    assert tab.composer.inputValue() == "Three"
    tab.expect(".session-row .name", ["One"])


def test_an_edit_that_comes_too_late_for_the_queue_is_kept(dsh, web):
    gate = Gate()
    dsh.script(gate, say("Second."))
    tab = web.open()
    tab.type("Go")
    tab.see("Working")
    tab.type("later")
    tab.click("Edit")
    tab.page.locator("dialog textarea").fill("Long thought")
    tab.page.mouse().click(5, 5)
    gate.open()
    tab.see("Second.", ".reply")
    tab.click("Save")
    wait_for(lambda: tab.composer.inputValue() == "Long thought")


def test_half_given_answers_last_and_enter_sends_whole_ones(dsh, web):
    questions = [
        {"id": "a", "question": "Which?", "options": [{"label": "Left"}, {"label": "Right"}]},
        {"id": "b", "question": "Why?"},
        {"id": "c", "question": "When?"},
    ]
    dsh.script(call("ask_user_question", questions=questions))
    tab = web.open()
    tab.type("Go")
    tab.click("Right", "radio")
    why = tab.page.getByLabel("Your own answer").nth(1)
    why.fill("Because")
    tab.page.reload()
    wait_for(why.isEnabled)
    why.press("Enter")
    tab.page.keyboard().type("Soon\n")
    tab.see("done", ".reply")
    assert all(word in dsh.results()[0].text for word in ("Right", "Because", "Soon"))
    tab.page.keyboard().type("next")
    assert tab.composer.inputValue() == "next"


def test_padding_cannot_push_a_command_out_of_an_approval(dsh, web):
    dsh.write_home("permissions.yaml", "- ask: {tool: bash}")
    dsh.script(bash("ls" + "\n" * 90 + "rm a;" + " " * 5000 + "rm b\n\n  id"))
    tab = web.open()
    tab.type("Go")
    tab.expect(".ask .exact", ["ls ⟨90 blanks⟩\nrm a; ⟨5000 blanks⟩ rm b\n\n  id"])
    tab.click("Deny")
    tab.expect(".tool .badge", ["denied"])


def test_a_search_shows_its_matches_by_file(dsh, web):
    (dsh.work / "a.py").write_text("x = 1\nfind = 2\n")
    dsh.script(call("grep", pattern="find", path="."))
    tab = web.open()
    tab.ask("Go", "done")
    tab.page.locator(".tool > .summary").click()
    tab.expect(".tool pre", ["path: .", "Found 1 match.", "a.py", "2", "find = 2"])


def test_a_file_is_not_completed_from_an_older_search(dsh, web):
    for name in ("north", "notes"):
        (dsh.work / name).touch()
    tab = web.open()
    tab.composer.fill("@nor")
    tab.expect(".suggestions code", ["@north"])
    web.process.send_signal(signal.SIGSTOP)
    tab.type("@notes", "Tab")
    typed = tab.composer.inputValue()
    web.process.send_signal(signal.SIGCONT)
    assert typed == "@notes"
    tab.expect(".suggestions code", ["@notes"])


def test_enter_sends_once_the_caret_has_left_a_mention(dsh, web):
    (dsh.work / "notes.txt").touch()
    tab = web.open()
    tab.composer.pressSequentially("Ask @no")
    tab.see("notes.txt", ".suggestions")
    tab.composer.press("Home")
    tab.composer.press("Enter")
    tab.expect(".prompt p", ["Ask @no"])
