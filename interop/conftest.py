"""Gives each test a running queue manager of its own. Run the tests with `make interop`."""

import os
import signal
from collections.abc import Iterator
from pathlib import Path

import pytest

from queue_manager import NAME, QUEUE, run
from web_site import Web, restart_with_web

# A queue manager is detached, so only the fixture's clean-up can end it.
for number in (signal.SIGHUP, signal.SIGTERM):
    signal.signal(number, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _queue_manager(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    monkeypatch.setenv("PAIRMQ_HOME", str(tmp_path / "home"))
    run("crtmqm", NAME)
    try:
        run("strmqm", NAME)
        run("runmqsc", NAME, stdin=f"DEFINE QLOCAL({QUEUE}) MAXDEPTH(77) DESCR('New orders')")
        yield
    finally:
        run("endmqm", "-p", NAME)


@pytest.fixture
def web(_queue_manager: None) -> Web:
    return restart_with_web()


@pytest.fixture
def prefix() -> Path:
    return Path(os.environ["MQ_FILE_PATH"])


@pytest.fixture
def examples() -> Path:
    return Path(__file__).parent.parent / "examples"


@pytest.fixture
def library_path(prefix: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib64"))


@pytest.fixture(params=["steady", "killed"])
def is_killed(request: pytest.FixtureRequest) -> bool:
    """Runs a test twice: undisturbed, and while the primary controller is killed."""
    return bool(request.param == "killed")
