"""An `ibmmq` client that works on through changes of leader, and bears no failure but 2003.

replica_client.py produce   numbers messages onto IN until standard input ends, and counts them
replica_client.py move      moves them to OUT in units of work, until the producer's last
"""

import select
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import ibmmq as mq  # type: ignore[import-untyped]

CMQC = mq.CMQC
LAST = b"last"


def commit(connection: Any, work: Callable[[], bool]) -> bool:
    """Does the work until it is committed. So a 2003 that is untrue shows as a doubled message."""
    while True:
        try:
            result = work()
            connection.commit()
            return result
        except mq.MQMIError as error:
            if error.reason != CMQC.MQRC_BACKED_OUT:
                raise
            connection.backout()


def put(queue: Any, data: bytes, options: int = CMQC.MQPMO_SYNCPOINT) -> None:
    queue.put(data, mq.MD(Persistence=CMQC.MQPER_PERSISTENT), mq.PMO(Options=options))


def produce(connection: Any) -> None:
    queue = mq.Queue(connection, "IN", CMQC.MQOO_OUTPUT)

    def put_two(first: int) -> bool:
        for number in (first, first + 1):
            put(queue, b"%d" % number)
        return True

    count = 0
    while not select.select([sys.stdin], [], [], 0.002)[0]:
        put(queue, b"%d" % count, CMQC.MQPMO_NO_SYNCPOINT)
        commit(connection, partial(put_two, count + 1))
        count += 3
    put(queue, LAST, CMQC.MQPMO_NO_SYNCPOINT)
    print(count)


def move(connection: Any) -> None:
    source = mq.Queue(connection, "IN", CMQC.MQOO_INPUT_SHARED)
    target = mq.Queue(connection, "OUT", CMQC.MQOO_OUTPUT)
    options = CMQC.MQGMO_SYNCPOINT | CMQC.MQGMO_WAIT

    def move_some() -> bool:
        for _ in range(10):
            waiting = mq.GMO(Options=options, WaitInterval=CMQC.MQWI_UNLIMITED)
            data = source.get(None, mq.MD(), waiting)
            if data == LAST:
                return False
            put(target, data)
        return True

    while commit(connection, move_some):
        pass


if __name__ == "__main__":
    {"produce": produce, "move": move}[sys.argv[1]](mq.connect("QM1"))
