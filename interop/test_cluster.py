"""A cluster in network namespaces, under load, with partitions and kills.

PAIRMQ_MEMBERS sets its size, PAIRMQ_ROUNDS how often each mishap comes, and PAIRMQ_SEED repeats a
run's choices.
"""

import json
import os
import random
import re
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import pytest

from network import Network, UnavailableError, network
from queue_manager import finish, polling, run, running

SIZE = int(os.environ.get("PAIRMQ_MEMBERS", "4"))
ROUNDS = int(os.environ.get("PAIRMQ_ROUNDS", "1"))
# The applications run on the last member. The others host WORK, and the first two are repositories.
APP = SIZE - 1
HOSTS = range(APP)
VICTIMS = ["amqzxma0", "amqaudit", "amqzlga0", "runmqchl", "runmqlsr", "amqrrmfa"]
# Long, so that the pipe to a program holds few, and it ends soon after its input does.
MESSAGE_BYTES = 1000


def name(index: int) -> str:
    return f"M{index}"


def display(index: int, command: str) -> str:
    """The response, also if nothing is found."""
    arguments = ["runmqsc", "-e", name(index)]
    return subprocess.run(arguments, input=command, capture_output=True, text=True).stdout


def wait_for(index: int, command: str, text: str, times: int = 1) -> None:
    for _ in polling(f"{times} of {text} from {command} on {name(index)}"):
        if display(index, command).count(text) == times:
            return


def depth(index: int) -> int:
    [found] = re.findall(r"CURDEPTH\((\d+)\)", display(index, "DISPLAY QLOCAL(WORK) CURDEPTH"))
    return int(found)


def wait_for_traffic(index: int) -> None:
    before = depth(index)
    next(_ for _ in polling(f"messages to reach {name(index)}") if depth(index) > before)


def wait_for_sender(host: int, status: str) -> None:
    wait_for(APP, f"DISPLAY CLUSQMGR({name(host)}) STATUS", f"STATUS({status})")


def processes(index: int) -> list[tuple[str, int]]:
    """Those of a member, once it is protected. The backups come last."""
    for _ in polling(f"{name(index)} to be protected"):
        status = json.loads(run("pairmq", "status", name(index), "--json"))
        if status["protected"]:
            break
    ordered = sorted(status["processes"], key=lambda process: process["role"] == "backup")
    return [(process["executable"], process["pid"]) for process in ordered]


def definitions(index: int) -> str:
    def channel(member: int, kind: str) -> str:
        return (
            f"DEFINE CHANNEL(TO.{name(member)}) CHLTYPE({kind}) CLUSTER(C) HBINT(1) "
            f"CONNAME('{Network.address(member)}(1414)') SHORTTMR(1) SHORTRTY(9999)"
        )

    lines = [
        "ALTER QMGR REPOS(C)" if index < 2 else "",
        "DEFINE LISTENER(L) TRPTYPE(TCP) PORT(1414) CONTROL(QMGR)",
        "START LISTENER(L)",
        channel(index, "CLUSRCVR"),
        channel((index + 1) % 2, "CLUSSDR"),
        "DEFINE QLOCAL(WORK) CLUSTER(C) DEFBIND(NOTFIXED) DEFPSIST(YES) MAXDEPTH(9999999)"
        if index in HOSTS
        else "DEFINE QALIAS(FIXED) TARGET(WORK) DEFBIND(OPEN) DEFPSIST(YES)",
    ]
    return "\n".join(lines)


@pytest.fixture
def hosts() -> Iterator[Network]:
    with ExitStack() as stack:
        try:
            made = stack.enter_context(network(SIZE))
        except UnavailableError as cause:
            pytest.skip(f"this user cannot make network namespaces with unshare and ip: {cause}")
        for index in range(SIZE):
            run("crtmqm", name(index))
            stack.callback(subprocess.run, ["endmqm", "-p", name(index)], capture_output=True)
            run(*made.on(index), "strmqm", name(index))
            run("runmqsc", name(index), stdin=definitions(index))
        wait_for(APP, "DISPLAY CLUSQMGR(*)", "CHANNEL(", SIZE)
        for repository in (0, 1):
            wait_for(repository, "DISPLAY QCLUSTER(WORK)", "TYPE(QCLUSTER)", len(HOSTS))
        yield made


@contextmanager
def putting(queue: str) -> Iterator[list[str]]:
    """Keeps one program putting. Afterwards the list has what it put, and no put has failed."""
    sent: list[str] = []
    is_over = threading.Event()
    with running("amqsput", queue, name(APP)) as program:

        def feed() -> None:
            assert program.stdin is not None
            with suppress(BrokenPipeError):
                while not is_over.is_set():
                    sent.append(f"{queue} {len(sent)}".ljust(MESSAGE_BYTES, "."))
                    print(sent[-1], file=program.stdin, flush=True)

        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        try:
            yield sent
        finally:
            is_over.set()
        feeder.join()
        finish(program)


def partition(hosts: Network, host: int) -> None:
    hosts.cut_off(host)
    wait_for_sender(host, "RETRYING")
    wait_for_traffic((host + 1) % len(HOSTS))
    hosts.reconnect(host)


def isolate_the_applications(hosts: Network, host: int) -> None:
    hosts.cut_off(APP)
    wait_for_sender(host, "RETRYING")
    hosts.reconnect(APP)


def kill_everything(hosts: Network, host: int) -> None:
    """As a power cut would, without giving any process the time to act on another's death."""
    pids = [pid for _, pid in processes(host)]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    # Its reaper may have survived, and be starting it again.
    subprocess.run(["endmqm", "-p", name(host)], capture_output=True)
    wait_for_sender(host, "RETRYING")
    run(*hosts.on(host), "strmqm", name(host))


def kill_one(index: int, victim: str) -> None:
    for _ in polling(f"{victim} to run on {name(index)}"):
        for executable, pid in processes(index):
            if executable == victim:
                os.kill(pid, signal.SIGKILL)
                next(_ for _ in polling("its end") if (victim, pid) not in processes(index))
                return


def test_nothing_is_lost_or_doubled(hosts: Network) -> None:
    seed = int(os.environ.get("PAIRMQ_SEED", random.getrandbits(32)))
    print(f"PAIRMQ_SEED={seed}")
    choose = random.Random(seed).choice
    with putting("WORK") as free, putting("FIXED") as fixed:
        for _ in range(ROUNDS):
            for mishap in (partition, kill_everything, isolate_the_applications):
                host = choose(HOSTS)
                wait_for_sender(host, "RUNNING")
                wait_for_traffic(host)
                mishap(hosts, host)
                wait_for_sender(host, "RUNNING")
            for victim in VICTIMS:
                kill_one(choose([APP, choose(HOSTS)]), victim)
    backlog = "DISPLAY QSTATUS(SYSTEM.CLUSTER.TRANSMIT.QUEUE) WHERE(UNCOM EQ NO)"
    wait_for(APP, backlog, "CURDEPTH(0)")

    printed = (run("amqsget", "WORK", name(host), "--wait", "0") for host in HOSTS)
    arrived = [re.findall(r"^message <(.*)>$", text, re.MULTILINE) for text in printed]
    print(f"{len(free)} not fixed and {len(fixed)} fixed arrived as {list(map(len, arrived))}")
    assert sorted(text for texts in arrived for text in texts) == sorted(free + fixed)
    assert all(arrived), "a member got no share"
    assert fixed in [[text for text in texts if text.startswith("FIXED")] for texts in arrived]
