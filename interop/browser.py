"""The console in the system's Chromium, with everything that the browser complains of."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, ConsoleMessage, Locator, Page, expect, sync_playwright

from queue_manager import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)

# These answer 503 while the supervisor or the controller is slow, and the page asks again.
POLLED = re.compile(r"/console/api/(overview|queues)\b")


@contextmanager
def chromium() -> Iterator[Browser]:
    """PAIRMQ_CHROMIUM names it, if it is not `chromium` on PATH."""
    program = shutil.which(os.environ.get("PAIRMQ_CHROMIUM", "chromium"))
    assert program, "chromium is not installed"
    # No name resolves, so neither the browser nor the page can reach beyond this machine.
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--ignore-certificate-errors",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


class Console:
    def __init__(self, page: Page, url: str, password: str) -> None:
        self.page, self.url, self.password = page, url, password
        self.complaints: list[str] = []
        # Parts of the complaints that a test brings about on purpose.
        self.excused: list[str] = []
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        # Chromium reports a breach of the content security policy as a console error.
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.complaints.append(str(error)))

    def _note(self, message: ConsoleMessage) -> None:
        is_passing = "status of 503" in message.text and POLLED.search(message.location["url"])
        if message.type in ("error", "warning") and not is_passing:
            self.complaints.append(message.text)

    def unexcused(self) -> list[str]:
        return [it for it in self.complaints if not any(part in it for part in self.excused)]

    def log_in(self, user: str = "admin", view: str = "") -> Page:
        self.page.goto(f"{self.url}/#/{view}")
        self.page.get_by_label("User").fill(user)
        self.page.get_by_label("Password").fill(self.password)
        self.press("Log in")
        expect(self.page.get_by_role("navigation")).to_be_visible()
        return self.page

    def follow(self, link: str) -> None:
        self._click(self.page.get_by_role("link", name=link, exact=True))

    def press(self, button: str) -> None:
        self._click(self.page.get_by_role("button", name=button, exact=True))

    def press_in_dialog(self, button: str) -> None:
        self._click(self.page.get_by_role("dialog").get_by_role("button", name=button, exact=True))

    def _click(self, target: Locator) -> None:
        """A chart that came to lie under the pointer would show the past instead of the present."""
        target.click()
        self.page.mouse.move(0, 0)

    def panel(self, title: str) -> Locator:
        return self.page.get_by_role("region", name=title, exact=True)

    def rows(self) -> Locator:
        return self.page.locator("tbody tr")

    def tab_to(self, target: Locator) -> None:
        expect(target).to_be_visible()
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"the Tab key does not reach {target}")
