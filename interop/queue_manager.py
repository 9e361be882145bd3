"""The queue manager QM1 in PAIRMQ_HOME, worked through the commands on PATH.

As a program, it kills that queue manager's primary controller.
"""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NAME = "QM1"
QUEUE = "ORDERS"
PATIENCE_SECONDS = 60
POLL_SECONDS = 0.01


def run(*command: str | Path, stdin: str = "") -> str:
    """Runs a command that must succeed, and returns what it printed, errors included."""
    with running(*command) as process:
        return finish(process, stdin)


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process: subprocess.Popen[str], stdin: str = "", code: int = 0) -> str:
    try:
        printed, _ = process.communicate(stdin, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired as hang:
        raise TimeoutError(f"{process.args!r} hung after printing {hang.output!r}") from None
    assert process.returncode == code, f"{process.args!r} gave {process.returncode}:\n{printed}"
    return printed


def polling(what: str) -> Iterator[None]:
    """Paces a loop that waits for a condition, and fails it when patience runs out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(POLL_SECONDS)
    raise TimeoutError(f"gave up waiting for {what}")


def put(texts: list[str]) -> None:
    run("amqsput", QUEUE, NAME, stdin="".join(f"{text}\n" for text in texts))


def drain() -> list[str]:
    printed = run("amqsget", QUEUE, NAME, "--wait", "0")
    return re.findall(r"^message <(.*)>$", printed, re.MULTILINE)


def wait_for_reader(process: subprocess.Popen[str]) -> None:
    for _ in polling(f"{process.args!r} to open {QUEUE}"):
        assert process.poll() is None, f"{process.args!r} ended early:\n{process.communicate()[0]}"
        if "IPPROCS(1)" in run("runmqsc", NAME, stdin=f"DISPLAY QLOCAL({QUEUE}) IPPROCS"):
            return


def protected_status() -> Any:
    statuses = (json.loads(run("pairmq", "status", NAME, "--json")) for _ in polling("protection"))
    return next(status for status in statuses if status["protected"])


def takeovers() -> int:
    status = protected_status()
    assert status["incarnations"] == 1, "the queue manager had to recover from its journal"
    return int(status["controller_epoch"]) - 1


def kill_primary() -> None:
    """Returns once the supervisor has seen the death, so the next kill waits for a new backup."""

    def primaries(status: Any) -> list[int]:
        wanted = ("amqzxma0", "primary")
        return [p["pid"] for p in status["processes"] if (p["executable"], p["role"]) == wanted]

    [victim] = primaries(protected_status())
    os.kill(victim, signal.SIGKILL)
    for _ in polling("the primary to end"):
        if victim not in primaries(json.loads(run("pairmq", "status", NAME, "--json"))):
            return


if __name__ == "__main__":
    kill_primary()
