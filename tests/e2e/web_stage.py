"""`dsh web` on a free port, and tabs that use it as a person would."""

import signal

import pytest

from browser import chromium
from harness import SANITIZER_EXIT, wait_for


class Server:
    def __init__(self, dsh):
        self.dsh, self.process, self.port = dsh, None, 0
        # The app looks for local servers. These addresses lead to the test's own.
        dsh.env |= dict.fromkeys(["OLLAMA_HOST", "LLAMA_BASE_URL", "VLLM_BASE_URL"], dsh.model.url)

    def start(self, *args, opens=False):
        """On the port that it had before, if it had one."""
        patches = [word for path in self.dsh.patches for word in ("--patch", path)]
        self.process = self.dsh.start("web", *patches, "--port", str(self.port), *["--no-open"] * (not opens), *args)
        self.address = self.process.stdout.readline().decode().strip()
        assert self.address, self.process.stderr.read().decode()
        self.url, self.secret = self.address.split("#secret=")
        self.port = int(self.url.rstrip("/").rsplit(":", 1)[1])
        return self

    def stop(self, sign=signal.SIGINT):
        self.process.send_signal(sign)
        run = self.dsh.finish(self.process)
        assert run.code in (128 + sign, -signal.SIGKILL) and run.code != SANITIZER_EXIT, run.err
        return run


class Tab:
    def __init__(self, context, address):
        self.context, self.page = context, context.newPage()
        self.page.goto(address)

    def role(self, role, name):
        return self.page.getByRole(role, name=name, exact=True)

    def click(self, name, role="button"):
        self.role(role, name).last().click()

    def choose(self, picker, value):
        self.role("combobox", picker).focus()
        self.role("combobox", picker).selectOption(value)
        wait_for(lambda: self.role("combobox", picker).inputValue() == value)

    def see(self, text, within="body"):
        self.page.locator(within).getByText(text).first().waitFor()

    def gone(self, selector):
        self.page.locator(selector).first().waitFor(state="detached")

    def texts(self, selector):
        return [text.strip() for text in self.page.locator(selector).allTextContents()]

    def expect(self, selector, texts):
        try:
            wait_for(lambda: self.texts(selector) == texts)
        except AssertionError:
            assert self.texts(selector) == texts

    @property
    def composer(self):
        return self.page.locator(".composer textarea")

    def type(self, text, key="Enter"):
        self.composer.fill(text)
        self.composer.press(key)

    def ask(self, text, answer):
        """A whole turn."""
        self.type(text)
        self.see(answer, ".reply")
        self.until_idle()

    def until_idle(self):
        self.gone(".reply[aria-busy=true], .working span")

    @property
    def session(self):
        return wait_for(lambda: self.page.evaluate("new URLSearchParams(location.hash.slice(1)).get('session')"))


class Web(Server):
    def __init__(self, dsh, browser):
        super().__init__(dsh)
        self.browser, self.contexts = browser, []

    def open(self, address=None, **options):
        """In a browser profile of its own."""
        if not self.process:
            self.start()
        self.contexts.append(self.browser.newContext({"locale": "en-GB", "reducedMotion": "reduce", **options}))
        return Tab(self.contexts[-1], address or self.address)


@pytest.fixture(scope="session")
def browser():
    with chromium() as root:
        yield root


@pytest.fixture
def server(dsh):
    made = Server(dsh)
    yield made
    if made.process and made.process.returncode is None:
        made.stop()


@pytest.fixture
def web(dsh, browser):
    """No page may throw, break its content security policy, or ask for anything from elsewhere."""
    made = Web(dsh, browser)
    yield made
    for context in made.contexts:
        context.close()
    problems, requests = browser.take("problems"), browser.take("requests")
    if made.process and made.process.returncode is None:
        made.stop()
    assert problems == []
    assert [url for url in requests if not url.startswith((made.url, "data:", "blob:"))] == []
