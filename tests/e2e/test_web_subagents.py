"""The web app in Chromium: the tree of agents under a session."""

from cast import Cast, delegate
from harness import bash, say, stream, wait_for
from rpc_client import Gate

NAMES, STATES = ".subagent .name", ".subagent .badge"


def test_the_tree_is_live_and_a_child_opens_like_a_session(dsh, web):
    dsh.write_home("permissions.yaml", "- ask: {tool: bash}")
    gate, asking = Gate(delegate("grandkid")), Gate(bash("id"))
    cast = Cast(dsh, main=[delegate("kid")], kid=[gate, say("Kid's answer."), say("Again.")], grandkid=[asking])
    tab = web.open()
    tab.type("Go")
    tab.expect(NAMES, ["kid"])
    gate.open()
    tab.expect(NAMES, ["kid", "grandkid"])
    tab.expect(STATES, ["running", "running"])
    root = tab.session
    asking.open()

    tab.click("From the subagent “grandkid”", "link")
    tab.see("grandkid", "h1")
    tab.see("[role grandkid]", ".aside")
    tab.click("Allow once")
    tab.see("grandkid done", ".reply")
    tab.click("Back to the parent", "link")
    tab.see("Kid's answer.", ".reply")
    tab.ask("More", "Again.")
    assert "More" in cast.heard("kid")
    tab.click("Back to the parent", "link")
    tab.see("main done", ".reply")
    assert tab.session == root and tab.texts(".session-row .name") == ["Go"]

    web.stop()
    web.start()
    tab.page.reload()
    tab.page.getByText("Subagents: 0 of 2 running").click()
    tab.expect(STATES, ["completed", "completed"])
    tab.click("Statistics")
    assert wait_for(lambda: tab.texts(".tiles dd"))[2] == str(len(dsh.requests))
    tab.click("Chat")
    tab.page.locator(".tool > .summary").click()
    tab.click("Open the subagent “kid”", "link")
    tab.see("Again.", ".reply")


def test_children_in_the_background_keep_a_session_at_work_and_can_be_stopped(dsh, web):
    endless = stream({"content": "So far"}, finish=None, then="hang")
    Cast(dsh, main=[delegate("one", background=True), delegate("two", background=True)], one=[endless], two=[endless])
    tab = web.open()
    tab.type("Go")
    tab.see("Waiting for subagents", ".working")
    tab.page.locator(".session-row .spinner").waitFor()
    tab.click("one", "link")
    tab.expect(".reply[aria-busy=true]", ["So far"])
    tab.page.setViewportSize({"width": 360, "height": 740})
    tab.click("Back to the parent", "link")
    tab.page.setViewportSize({"width": 1280, "height": 720})
    tab.click("Stop one")
    tab.expect(STATES, ["interrupted", "running"])
    tab.see("From a subagent", ".aside")
    tab.click("Stop")
    tab.see("Subagents: 0 of 2 running")
    tab.gone(".session-row .spinner")
