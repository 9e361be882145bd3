"""Prometheus' own checker, on what amqweb serves and on the alert rules that we ship."""

import re
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from queue_manager import PATIENCE_SECONDS, QUEUE, kill_primary, polling, put, run
from web_site import Web

PACKAGING = Path(__file__).parent.parent / "packaging"
DOCS = Path(__file__).parent.parent / "docs"


def scrape_after_a_takeover(web: Web) -> str:
    """Only then does every metric have a series, but for those of a replica."""
    put(["one", "two"])
    kill_primary()
    opener = build_opener(ProxyHandler({}))
    for _ in polling("a scrape that shows the takeover"):
        with opener.open(web.metrics_url, timeout=PATIENCE_SECONDS) as reply:
            page: str = reply.read().decode()
        if "\npairmq_last_takeover" in page and "\npairmq_controller_up 1" in page:
            break
    return page


def test_a_scrape_is_clean_and_has_what_the_rules_and_the_manual_name(web: Web) -> None:
    page = scrape_after_a_takeover(web)
    assert f'pairmq_queue_depth{{queue="{QUEUE}"}} 2\n' in page
    assert run("promtool", "check", "metrics", stdin=page) == ""

    def names(path: Path) -> set[str]:
        return {it.removesuffix("_bucket") for it in re.findall(r"pairmq_\w+", path.read_text())}

    # A single queue manager declares the metrics of a replica, and has no series of them.
    assert "\n# TYPE pairmq_replica_" in page
    assert "\npairmq_replica_" not in page
    served = set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))
    assert names(PACKAGING / "alerts.yml") <= served
    assert names(DOCS / "metrics.md") == served


def test_every_alert_fires_when_it_should_and_only_then() -> None:
    rules, tests = PACKAGING / "alerts.yml", PACKAGING / "alerts_test.yml"
    run("promtool", "check", "rules", rules)
    run("promtool", "test", "rules", tests)
    tested = re.findall(r"alertname: (\w+)", tests.read_text())
    assert tested == re.findall(r"alert: (\w+)", rules.read_text())
