"""Uses the MQI through `ibmmq` or `pymqi`, which have one interface.

    python_client.py MODULE QUEUE_MANAGER QUEUE

It goes through every step over one connection, again and again until standard input ends. It prints
the first round's results, and fails if a later round's differ.
"""

import importlib
import select
import sys
from collections.abc import Callable, Iterator
from typing import Any

module_name, queue_manager_name, queue_name = sys.argv[1:]
mq = importlib.import_module(module_name)
CMQC = mq.CMQC


def reason_of(call: Callable[[], object]) -> int:
    try:
        call()
    except mq.MQMIError as error:
        return int(error.reason)
    return 0


def put_and_get(queue: Any) -> Iterator[str]:
    sent = mq.MD(Format=CMQC.MQFMT_STRING, Priority=7, CorrelId=b"c" * 24)
    queue.put(b"first")
    queue.put(b"second", sent)
    received = mq.MD(MsgId=sent.MsgId)
    data = queue.get(None, received)
    yield f"by MsgId: {data!r}, {received.Format!r}, {received.Priority}, {received.CorrelId[:2]!r}"
    yield f"next: {queue.get()!r}, then {reason_of(queue.get)}"


def syncpoint(connection: Any, queue: Any) -> Iterator[str]:
    def put(data: bytes) -> None:
        descriptor = mq.MD(Persistence=CMQC.MQPER_PERSISTENT)
        queue.put(data, descriptor, mq.PMO(Options=CMQC.MQPMO_SYNCPOINT))

    put(b"dropped")
    connection.backout()
    yield f"after backing out a put: {reason_of(queue.get)}"
    put(b"kept")
    connection.commit()
    for end in (connection.backout, connection.commit):
        descriptor = mq.MD()
        data = queue.get(None, descriptor, mq.GMO(Options=CMQC.MQGMO_SYNCPOINT))
        end()
        yield f"under syncpoint: {data!r}, backed out {descriptor.BackoutCount} times"
    yield f"after committing the get: {reason_of(queue.get)}"


def long_message(queue: Any) -> Iterator[str]:
    """The client offers 4,096 bytes, and tries again after 2080."""
    sent = bytes(range(250)) * 400
    queue.put(sent)
    received = queue.get()
    yield f"long: {len(received)} bytes, unchanged: {received == sent}"


def inquire(connection: Any, queue: Any) -> Iterator[str]:
    queue.put(b"counted")
    numbers = [queue.inquire(it) for it in (CMQC.MQIA_CURRENT_Q_DEPTH, CMQC.MQIA_MAX_Q_DEPTH)]
    queue.get()
    yield f"depths: {numbers}, description: {text(queue.inquire(CMQC.MQCA_Q_DESC))}"
    yield f"queue manager: {text(connection.inquire(CMQC.MQCA_Q_MGR_NAME))}"


def dynamic_queue(connection: Any) -> Iterator[str]:
    model = mq.OD(ObjectName=b"SYSTEM.DEFAULT.MODEL.QUEUE", DynamicQName=b"REPLY.*")
    replies = mq.Queue(connection, model, CMQC.MQOO_INPUT_EXCLUSIVE)
    name = text(model.ObjectName)
    connection.put1(name, b"reply")
    yield f"dynamic {name[:6]}: {replies.get()!r}"
    replies.close()
    yield f"after closing it: {reason_of(lambda: connection.put1(name, b'late'))}"


def properties(queue: Any, sent: Any, received: Any) -> Iterator[str]:
    sent.properties.set(b"colour", "blue")
    sent.properties.set(b"count", 42, property_type=CMQC.MQTYPE_INT32, value_length=4)
    put_options = mq.PMO(Version=CMQC.MQPMO_VERSION_3, OriginalMsgHandle=sent.msg_handle)
    queue.put(b"labelled", mq.MD(), put_options)
    get_options = mq.GMO(
        Version=CMQC.MQGMO_VERSION_4,
        Options=CMQC.MQGMO_PROPERTIES_IN_HANDLE,
        MsgHandle=received.msg_handle,
    )
    data = queue.get(None, mq.MD(), get_options)
    colour, count = (received.properties.get(name) for name in (b"colour", b"count"))
    yield f"properties of {data!r}: {text(colour)}, {count}"


def text(value: str | bytes) -> str:
    return (value.decode() if isinstance(value, bytes) else value).rstrip(" \0")


def main() -> None:
    connection = mq.connect(queue_manager_name)
    options = CMQC.MQOO_OUTPUT | CMQC.MQOO_INPUT_SHARED | CMQC.MQOO_INQUIRE
    queue = mq.Queue(connection, queue_name, options)
    handles = mq.MessageHandle(connection), mq.MessageHandle(connection)

    def one_round() -> list[str]:
        return [
            *put_and_get(queue),
            *syncpoint(connection, queue),
            *long_message(queue),
            *inquire(connection, queue),
            *dynamic_queue(connection),
            *properties(queue, *handles),
        ]

    first = one_round()
    print("\n".join(first))
    is_last = False
    while not is_last:
        is_last = bool(select.select([sys.stdin], [], [], 0)[0])
        later = one_round()
        assert later == first, later
    queue.close()
    connection.disconnect()


if __name__ == "__main__":
    main()
