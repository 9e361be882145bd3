"""PyPI's `ibmmq`, a wheel that IBM built, and `pymqi`, compiled against our headers."""

import sys
from pathlib import Path

import pytest

import queue_manager
from queue_manager import NAME, QUEUE, finish, running

KILLS = 10
EXPECTED = """\
by MsgId: b'second', b'MQSTR   ', 7, b'cc'
next: b'first', then 2033
after backing out a put: 2033
under syncpoint: b'kept', backed out 0 times
under syncpoint: b'kept', backed out 1 times
after committing the get: 2033
long: 100000 bytes, unchanged: True
depths: [1, 77], description: New orders
queue manager: QM1
dynamic REPLY.: b'reply'
after closing it: 2085
properties of b'labelled': blue, 42
"""


@pytest.mark.usefixtures("library_path")
@pytest.mark.parametrize("module", ["ibmmq", "pymqi"])
def test_every_step_gives_its_result(module: str, is_killed: bool) -> None:
    script = Path(__file__).with_name("python_client.py")
    kills = KILLS if is_killed else 0
    with running(sys.executable, script, module, NAME, QUEUE) as client:
        queue_manager.wait_for_reader(client)
        for _ in range(kills):
            queue_manager.kill_primary()
        assert finish(client) == EXPECTED
    assert queue_manager.takeovers() == kills
    assert queue_manager.drain() == []
