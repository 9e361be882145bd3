"""Three replicas in network namespaces, under load, while nftables drops their packets.

PAIRMQ_ROUNDS sets how often each partition comes, and PAIRMQ_SEED repeats a run's choices.
"""

import json
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pytest

from network import Network, UnavailableError, network
from queue_manager import NAME, finish, polling, run, running

ROUNDS = int(os.environ.get("PAIRMQ_ROUNDS", "1"))
NAMES = "abc"
MEMBERS = range(len(NAMES))
# The applications have a host of their own.
APP = len(NAMES)
DEFINITIONS = """
DEFINE QLOCAL(IN) MAXDEPTH(9999999) REPLACE
DEFINE QLOCAL(OUT) MAXDEPTH(9999999) REPLACE
DEFINE QLOCAL(ISOLATED) DEFPSIST(YES) REPLACE
DEFINE CHANNEL(APP) CHLTYPE(SVRCONN) HBINT(1) REPLACE
ALTER QMGR CHLAUTH(DISABLED) CONNAUTH(' ')
REFRESH SECURITY
DEFINE LISTENER(L) TRPTYPE(TCP) PORT(1414) CONTROL(QMGR) REPLACE
START LISTENER(L) IGNSTATE(YES)
"""
CLIENT_SETTINGS = "CHANNELS:\n DefRecon=YES\n ReconDelay=(50,50)\nTCP:\n Connect_Timeout=1\n"


class Group:
    def __init__(self, hosts: Network, folder: Path) -> None:
        self.hosts = hosts
        self.folder = folder
        self.applications: list[subprocess.Popen[str]] = []

    def on(self, member: int) -> list[str]:
        return [*self.hosts.on(member), "env", f"PAIRMQ_HOME={self.folder / NAMES[member]}"]

    def attempt(self, member: int, *command: str, stdin: str = "") -> str:
        """What a command prints if it succeeds, and otherwise nothing."""
        arguments = [*self.on(member), *command]
        result = subprocess.run(arguments, input=stdin, capture_output=True, text=True)
        return result.stdout if result.returncode == 0 else ""

    def state(self, member: int) -> str:
        [state] = re.findall(r"STATUS\((.*)\)", run(*self.on(member), "dspmq", "-n"))
        assert not state.startswith("ENDED"), f"{NAMES[member]} is {state}"
        return str(state)

    def replication(self, member: int) -> Any:
        status = json.loads(self.attempt(member, "pairmq", "status", NAME, "--json") or "{}")
        return status.get("replication") or {"members": []}

    def leader(self, among: Iterable[int] = MEMBERS) -> int:
        return next(m for _ in polling("a leader") for m in among if self.state(m) == "RUNNING")

    def settle(self) -> int:
        """Waits until a leader has both followers."""
        for _ in polling("the group to settle"):
            leader = self.leader()
            members = self.replication(leader)["members"]
            if [it["role"] for it in members if it["connected"]].count("follower") == 2:
                break
        return leader

    def ask(self, *command: str, stdin: str = "", among: Iterable[int] = MEMBERS) -> str:
        """Repeats a command until a leader has done it."""
        for _ in polling(f"a leader to do {command} {stdin}"):
            for application in self.applications:
                assert application.poll() is None, application.communicate()[0]
            if printed := self.attempt(self.leader(among), *command, stdin=stdin):
                break
        return printed

    def wait_for_traffic(self, among: Iterable[int] = MEMBERS) -> None:
        """Until both applications have committed, through one of these members."""

        def total(queues: str) -> int:
            commands = "".join(f"DISPLAY QSTATUS({queue}) CURDEPTH\n" for queue in queues.split())
            shown = self.ask("runmqsc", NAME, stdin=commands, among=among)
            return sum(map(int, re.findall(r"CURDEPTH\((\d+)\)", shown)))

        goal = total("IN OUT") + 30
        next(_ for _ in polling("traffic") if total("OUT") > goal)

    def part(self, sources: Iterable[int], targets: Iterable[int]) -> None:
        for source in sources:
            for target in targets:
                self.hosts.drop(source, target)

    def part_both_ways(self, member: int, others: Iterable[int]) -> None:
        self.part([member], others)
        self.part(others, [member])

    def replace(self, leader: int) -> None:
        """Waits until a leader has given up, and the others serve the applications."""
        next(_ for _ in polling("the leader to give up") if self.state(leader) == "REPLICA")
        self.wait_for_traffic(among=others_than(leader))


def others_than(member: int) -> list[int]:
    return [other for other in MEMBERS if other != member]


@pytest.fixture
def group(tmp_path: Path) -> Iterator[Group]:
    with ExitStack() as stack:
        try:
            made = Group(stack.enter_context(network(APP + 1)), tmp_path)
        except UnavailableError as cause:
            pytest.skip(f"this user cannot make network namespaces with unshare and ip: {cause}")
        secret = tmp_path / "secret"
        secret.touch(mode=0o600)
        secret.write_text(os.urandom(16).hex())
        peers = ",".join(f"{NAMES[member]}={Network.address(member)}:9414" for member in MEMBERS)
        for member in MEMBERS:
            flags = ["--replica", NAMES[member], "--peers", peers, "--secret-file", str(secret)]
            run(*made.on(member), "crtmqm", *flags, NAME)
            stack.callback(made.attempt, member, "endmqm", "-p", NAME)
            with running(*made.on(member), "strmqm", NAME) as start:
                finish(start, code=94)
        made.settle()
        made.ask("runmqsc", NAME, stdin=DEFINITIONS)
        yield made


def isolate_the_leader(group: Group, leader: int, _: random.Random) -> None:
    """Its clients hear nothing either, and what it is given meanwhile is never acknowledged."""
    group.part_both_ways(leader, [*others_than(leader), APP])
    assert not group.attempt(leader, "amqsput", "ISOLATED", NAME, stdin="never\n")
    group.replace(leader)
    with running(*group.on(leader), "amqsput", "ISOLATED", NAME) as refused:
        assert "2543" in finish(refused, "nor this\n", code=1)


def deafen_the_leader(group: Group, leader: int, _: random.Random) -> None:
    group.part(others_than(leader), [leader])
    group.replace(leader)


def mute_the_leader(group: Group, leader: int, _: random.Random) -> None:
    group.part([leader], others_than(leader))
    group.replace(leader)


def isolate_a_follower(group: Group, leader: int, chance: random.Random) -> None:
    follower = chance.choice(others_than(leader))
    group.part_both_ways(follower, others_than(follower))
    next(_ for _ in polling("it to miss the others") if not group.replication(follower)["quorum"])
    group.wait_for_traffic(among=others_than(follower))


def cut_one_link(group: Group, leader: int, chance: random.Random) -> None:
    """The third member still hears both."""
    follower = chance.choice(others_than(leader))
    group.part_both_ways(leader, [follower])
    for _ in polling("the cut to be noticed"):
        if any(not it["connected"] for it in group.replication(leader)["members"]):
            break
    group.wait_for_traffic()


def flap(group: Group, leader: int, chance: random.Random) -> None:
    """Some cuts are shorter than the members' patience, and some longer."""
    for member in [leader, *chance.choices(MEMBERS, k=3)]:
        group.part_both_ways(member, others_than(member))
        time.sleep(chance.uniform(0.1, 1.8))
        group.hosts.heal()
        time.sleep(chance.uniform(0, 0.3))


PARTITIONS = [
    isolate_the_leader,
    deafen_the_leader,
    mute_the_leader,
    isolate_a_follower,
    cut_one_link,
    flap,
]


@pytest.mark.usefixtures("library_path")
def test_nothing_is_lost_or_doubled_by_partitions(group: Group, tmp_path: Path) -> None:
    seed = int(os.environ.get("PAIRMQ_SEED", random.getrandbits(32)))
    print(f"PAIRMQ_SEED={seed}")
    chance = random.Random(seed)
    settings = tmp_path / "mqclient.ini"
    settings.write_text(CLIENT_SETTINGS)
    addresses = ",".join(f"{Network.address(member)}(1414)" for member in MEMBERS)
    variables = [f"MQSERVER=APP/TCP/{addresses}", f"MQCLNTCF={settings}", "MQ_CONNECT_TYPE=CLIENT"]
    script = str(Path(__file__).with_name("replica_client.py"))
    client = [*group.hosts.on(APP), "env", *variables, sys.executable, script]

    with running(*client, "produce") as producer, running(*client, "move") as mover:
        group.applications = [producer, mover]
        group.wait_for_traffic()
        for partition in PARTITIONS * ROUNDS:
            began = time.monotonic()
            partition(group, group.settle(), chance)
            group.hosts.heal()
            group.wait_for_traffic()
            print(f"{partition.__name__} took {time.monotonic() - began:.1f} s")
        group.settle()
        group.applications = []
        count = int(finish(producer))
        finish(mover)

    def drain(queue: str) -> list[str]:
        printed = run(*group.on(group.settle()), "amqsget", queue, NAME, "--wait", "0")
        return re.findall(r"^message <(.*)>$", printed, re.MULTILINE)

    print(f"{count} messages")
    assert drain("OUT") == [str(number) for number in range(count)]
    assert drain("IN") == drain("ISOLATED") == []
