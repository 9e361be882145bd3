"""The samples of npm's `ibmmq`, run where npm put them. They assert nothing, so these tests do."""

import os
import re
from pathlib import Path

import pytest

import queue_manager
from queue_manager import NAME, QUEUE, run

pytestmark = pytest.mark.usefixtures("library_path")

TEXTS = ["one", "naïve two", "three"]
OPENED = [f"MQCONN to {NAME} successful", f"MQOPEN of {QUEUE} successful"]
CLOSED = ["MQCLOSE successful", "MQDISC successful"]


def sample(name: str, is_killed: bool) -> list[str]:
    """Runs a sample, and returns the lines after its greeting, with single spaces."""
    script = Path(os.environ["NODE_PATH"], "ibmmq", "samples", f"{name}.js")
    hook = [f"--require={Path(__file__).with_name('kill_before_verbs.js')}"] if is_killed else []
    before = queue_manager.takeovers()
    # The samples start MQCLOSE without waiting for MQPUT. One worker thread keeps them in order.
    printed = run("env", "UV_THREADPOOL_SIZE=1", "node", *hook, script, QUEUE, NAME)
    takeovers = queue_manager.takeovers() - before
    assert takeovers >= 3 if is_killed else takeovers == 0, printed
    return [" ".join(line.split()) for line in printed.splitlines()[1:]]


def test_put(is_killed: bool) -> None:
    lines = sample("amqsput", is_killed)
    assert re.fullmatch("MsgId: (?!0{48})[0-9a-f]{48}", lines[2]), lines
    assert lines == [*OPENED, lines[2], "MQPUT successful", *CLOSED]
    [text] = queue_manager.drain()
    assert text.startswith("Hello from Node at ")


def test_get(is_killed: bool) -> None:
    queue_manager.put(TEXTS)
    messages = [f"message len={len(text.encode())} <{text}>" for text in TEXTS]
    assert sample("amqsget", is_killed) == [*OPENED, *messages, "no more messages", *CLOSED]
    assert queue_manager.drain() == []


@pytest.mark.parametrize(("name", "commits"), [("amqsgeta", 0), ("amqsgetac", len(TEXTS))])
def test_callback(name: str, commits: int, is_killed: bool) -> None:
    queue_manager.put(TEXTS)
    lines = sample(name, is_killed)
    assert lines.count("Commit OK") == commits, lines
    # These samples exit without waiting for their MQCLOSE, so they never report it.
    assert [line for line in lines if line not in ("MQ call successful", "Commit OK")] == [
        *OPENED,
        *(f"message <{text}>" for text in TEXTS),
        "No more messages available.",
        "Exiting ...",
    ]
    assert queue_manager.drain() == []


def test_properties(is_killed: bool) -> None:
    lines = sample("amqsprop", is_killed)
    # The sample's get does not wait for its put. If the get wins, the next run finds that message.
    left_over = int("no more messages" in lines)
    if left_over:
        lines = sample("amqsprop", is_killed)
    assert not [line for line in lines if "failed" in line]
    assert lines[-2:] == CLOSED
    assert [line for line in lines if line.startswith(("Property", "value", "No more"))] == [
        *("Property name : PROP1STRING", "value : helloStringProperty"),
        *("Property name : PROP2INT", "value : 42"),
        *("Property name : PROP3BOOL", "value : true"),
        *("Property name : PROP4BYTEARRAY", "value : [ 100 101 102 103 104 105 ]"),
        # The package leaves the value of MQTYPE_NULL unset.
        *("Property name : PROP5NULL", "value : undefined"),
        "No more properties",
    ]
    assert sum(line.startswith("message <Hello from Node at ") for line in lines) == 1
    depth = run("runmqsc", NAME, stdin=f"DISPLAY QLOCAL({QUEUE}) CURDEPTH")
    assert f"CURDEPTH({left_over})" in depth
