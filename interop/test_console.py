"""Works the console in a real browser. Any error that the browser reports fails the test."""

import json
import os
import re
import signal
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import Browser, expect

from browser import Console, chromium
from queue_manager import (
    NAME,
    QUEUE,
    drain,
    finish,
    kill_primary,
    polling,
    protected_status,
    put,
    run,
    running,
    takeovers,
)
from web_site import Web

HOSTILE = '</pre><img src=x onerror="document.title=1"><script>alert(1)</script><b>&amp;'


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as browser:
        yield browser


@pytest.fixture
def console(web: Web, browser: Browser) -> Iterator[Console]:
    with browser.new_context(reduced_motion="reduce") as context:
        console = Console(context.new_page(), web.url, web.password)
        yield console
    assert console.unexcused() == []


def mqsc(*commands: str) -> None:
    run("runmqsc", NAME, stdin="\n".join(commands))


def pid_of(executable: str, role: str) -> int:
    processes = protected_status()["processes"]
    [pid] = [it["pid"] for it in processes if (it["executable"], it["role"]) == (executable, role)]
    return int(pid)


@contextmanager
def traffic() -> Iterator[None]:
    """Puts numbers meanwhile, and then checks that each is on the queue once."""
    mqsc(f"ALTER QLOCAL({QUEUE}) MAXDEPTH(999999) DEFPSIST(YES)")
    sent: list[str] = []
    is_over = threading.Event()
    with running("amqsput", QUEUE, NAME) as putter:

        def feed() -> None:
            while not is_over.wait(0.01):
                sent.append(str(len(sent)))
                print(sent[-1], file=putter.stdin, flush=True)

        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            yield
        finally:
            is_over.set()
            feeder.join()
        finish(putter)
    assert drain() == sent


def test_the_front_page_follows_a_kill_and_a_switchover_under_traffic(console: Console) -> None:
    page = console.log_in()
    controller = page.get_by_role("group", name="Controller")
    timeline = console.panel("Takeovers").get_by_role("listitem")

    def expect_protected() -> None:
        for role in ("primary", "backup"):
            shown = f"{role.title()}{pid_of('amqzxma0', role)}"
            expect(controller.locator(f".{role} p").first).to_have_text(shown)
        expect(page.get_by_role("heading", level=1)).to_have_text("Protected")

    with traffic():
        expect_protected()
        expect(controller.locator(".primary")).to_contain_text(re.compile(r"% CPU[\d.]+ MiB"))
        kill_primary()
        expect(timeline).to_have_text([re.compile(r"Controllerfailed[\d.,]+ [µm]?s$")])
        expect(controller).to_contain_text("1 restart")
        expect_protected()

        heir = pid_of("amqzxma0", "backup")
        console.press("Switch over")
        console.press_in_dialog("Switch over")
        expect(timeline).to_contain_text(["Controllerswitched", "Controllerfailed"])
        expect_protected()
        assert pid_of("amqzxma0", "primary") == heir
        expect(console.panel("Traffic").locator(".mark")).to_have_count(2)
        expect(console.panel("Traffic").locator(".key").first).to_have_text(re.compile("^[1-9]"))
    assert takeovers() == 2


def test_hostile_text_stays_text_and_json_keeps_its_digits(console: Console) -> None:
    put([HOSTILE, '{"amount":12345678901234567890.10,"tags":["<i>",{}]}'])
    mqsc(f"ALTER QLOCAL({QUEUE}) DESCR('<img src=x>')")
    page = console.log_in(view=f"queues/{QUEUE}")
    panel = page.get_by_role("tabpanel")
    markup = page.locator(":is(main, dialog) :is(img, script, b, i)")
    console.press(HOSTILE)
    expect(panel).to_have_text(HOSTILE)
    expect(page.locator("details")).to_contain_text("<img src=x>")
    expect(markup).to_have_count(0)
    for tab, text in [("Hex", "00000000  3C 2F 70"), ("Descriptor", "PutApplNameamqsput")]:
        page.get_by_role("tab", name=tab).click()
        expect(panel).to_contain_text(text)
    console.press_in_dialog("Close")

    page.get_by_role("button", name="amount").click()
    page.get_by_role("tab", name="JSON").click()
    lines = ["{", '  "amount": 12345678901234567890.10,', '  "tags": [', '    "<i>",', "    {}"]
    assert panel.inner_text().splitlines() == [*lines, "  ]", "}"]
    expect(markup).to_have_count(0)
    assert console.unexcused() == []

    # The policy is a second wall, and its breach is a complaint that would fail any other test.
    console.excused.append("TrustedHTML")
    with page.expect_console_message(lambda message: "TrustedHTML" in message.text):
        page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch {} }")


def test_a_queue_is_found_filled_downloaded_and_cleared(console: Console) -> None:
    mqsc(*(f"DEFINE QLOCAL(BULK.{number:02})" for number in range(60)), "DEFINE QLOCAL('a/b%')")
    put(["one", "two"])
    page = console.log_in(view="queues")
    expect(console.rows()).to_have_count(50)
    console.press("Next")
    expect(page.get_by_text("51–62 of 62")).to_be_visible()
    console.press("Depth")
    expect(console.rows().first).to_contain_text(QUEUE)
    page.get_by_role("searchbox").fill("nothing like it")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("searchbox").fill("A/B")
    console.follow("a/b%")

    expect(console.panel("Messages")).to_contain_text("No messages")
    console.press("Put")
    page.get_by_label("Text").fill("Grüße €")
    page.get_by_label("Priority").fill("7")
    page.get_by_label("Persistent").check()
    console.press_in_dialog("Put")
    expect(console.rows()).to_have_text([re.compile("^Grüße €.*Yes711 B$")])
    expect(console.panel("Depth").locator(".key")).to_have_text("1messages")

    console.press("Clear")
    console.press_in_dialog("Cancel")
    with page.expect_download() as download:
        console.press("Download")
    assert re.fullmatch(r"QM1-a&b.-[\d_]+\.mqsdb", download.value.suggested_filename)
    with closing(sqlite3.connect(download.value.path())) as file:
        rows = file.execute("SELECT Data FROM IBM_MQ_MESSAGES").fetchall()
    assert rows == [("Grüße €".encode(),)]

    console.press("Clear")
    console.press_in_dialog("Clear")
    expect(console.panel("Messages")).to_contain_text("No messages")
    assert drain() == ["one", "two"]


def test_the_keyboard_is_enough(console: Console) -> None:
    put(["by keyboard"])
    page, keyboard = console.page, console.page.keyboard
    page.goto(f"{console.url}/ibmmq/console")
    expect(page.get_by_label("User")).to_be_focused()
    keyboard.type("admin")
    keyboard.press("Tab")
    keyboard.type(f"{console.password}\n")
    opener = page.get_by_role("button", name="by keyboard")
    for target in [*(page.get_by_role("link", name=it) for it in ("Queues", QUEUE)), opener]:
        console.tab_to(target)
        keyboard.press("Enter")
    expect(page.get_by_role("tab", name="Text")).to_be_focused()
    keyboard.press("ArrowRight")
    expect(page.get_by_role("tabpanel", name="Hex")).to_contain_text("62 79 20")
    keyboard.press("Escape")
    expect(opener).to_be_focused()

    for target in (page.get_by_role("link", name="MQSC"), page.get_by_role("textbox")):
        console.tab_to(target)
        keyboard.press("Enter")
    keyboard.type(f"dis ql({QUEUE}) +\n maxdepth\nnonsense")
    keyboard.press("Control+Enter")
    expect(page.get_by_role("article")).to_contain_text(["MAXDEPTH(77)", "AMQ8405I"])


def test_every_view_fits_a_narrow_dark_window(console: Console) -> None:
    put(["x" * 500])
    mqsc(
        f"DEFINE QLOCAL({'W' * 48})",
        "DEFINE CHANNEL(TO.QM1) CHLTYPE(CLUSRCVR) CLUSTER(SHOP) CONNAME('127.0.0.1(1)')",
    )
    console.page.set_viewport_size({"width": 360, "height": 700})
    console.page.emulate_media(color_scheme="dark")
    page = console.log_in()
    for link, text in [
        ("Overview", "Backup"),
        ("Queues", "W" * 48),
        (QUEUE, "x" * 100),
        ("Connections", "amqweb"),
        ("Channels", "TO.QM1CLUSRCVRInactive"),
        ("Cluster", "QM1SHOPThis one"),
        ("MQSC", "No commands yet"),
        ("Log", "amqcchsv"),
    ]:
        console.follow(link)
        expect(page.get_by_role("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, link
    expect(page.locator("body")).to_have_css("background-color", "rgb(11, 14, 22)")
    console.press("Change between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 249)")


def test_a_user_is_told_what_they_may_not_do(console: Console) -> None:
    run("pairmq", "user", "add", NAME, "clerk", stdin=f"{console.password}\n")
    mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('clerk') AUTHADD(CONNECT)")
    console.excused.append("status of 403")
    page = console.log_in("clerk")
    expect(page.get_by_role("heading", level=1)).to_have_text("Not authorized")
    mqsc("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('clerk') AUTHADD(DSP)")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("Protected")
    expect(page.get_by_role("button", name="Switch over")).to_have_count(0)
    for link, text in [("Queues", "No queues"), ("Log", "For administrators only")]:
        console.follow(link)
        expect(page.get_by_role("main")).to_contain_text(text)
    page.goto(f"{console.url}/console/#/queues/{QUEUE}")
    expect(console.panel("Messages").get_by_role("alert")).to_contain_text("2035")

    console.excused.append("status of 401")
    console.press("Log out")
    expect(page.get_by_label("User")).to_be_visible()
    page.reload()
    page.get_by_label("User").fill("clerk")
    page.get_by_label("Password").fill("wrong")
    console.press("Log in")
    expect(page.get_by_role("alert")).to_contain_text("wrong")


def test_the_web_servers_death_leads_back_to_the_login(console: Console) -> None:
    page = console.log_in(view="queues")
    expect(console.rows()).to_have_count(1)
    console.excused += ["net::ERR_", "status of 401"]
    os.kill(pid_of("amqweb", "single"), signal.SIGKILL)
    expect(page.get_by_text("Your session has ended.")).to_be_visible()
    console.log_in(view="queues")
    expect(console.rows()).to_have_count(1)


def test_a_replicated_status_and_a_lost_server_are_shown(console: Console) -> None:
    """The answer is a real one, with a made-up group added."""
    page = console.log_in()
    expect(page.get_by_role("heading", level=1)).to_have_text("Protected")
    expect(console.panel("Replication")).to_have_count(0)
    fetch = "fetch('api/overview').then(reply => reply.ok ? reply.json() : null)"
    overview = next(filter(None, (page.evaluate(fetch) for _ in polling("the overview"))))
    keys = ("name", "address", "role", "connected", "lag_entries")
    members = [
        ("a", "192.0.2.1:1415", "leader", None, None),
        ("b", "192.0.2.2:1415", "follower", True, 12),
        ("c", "192.0.2.3:1415", "unknown", False, None),
    ]
    group = {"name": "a", "role": "leader", "term": 7, "quorum": True, "leader": "a"}
    group["members"] = [dict(zip(keys, member, strict=True)) for member in members]
    overview["status"]["replication"] = group
    page.route(re.compile("/api/overview"), lambda route: route.fulfill(body=json.dumps(overview)))
    expect(console.panel("Replication")).to_contain_text("Term 7 · led by aQuorum")
    shown = console.panel("Replication").get_by_role("listitem")
    expect(shown).to_contain_text(["(this one)Leader", "12 entries behind", "Not connected"])

    console.excused.append("net::ERR_")
    page.route(re.compile("/api/overview"), lambda route: route.abort())
    expect(page.get_by_role("heading", level=1)).to_have_text("No contact")
    expect(page.get_by_role("button", name="Switch over")).to_be_disabled()
