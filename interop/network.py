"""Hosts on one switch, each a network namespace. They need no privilege, and reach nothing else."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from queue_manager import run

# A namespace lasts while this process does, and it ends when its input closes.
HOLDER = ["sh", "-c", "echo ready; exec cat"]


class UnavailableError(Exception):
    pass


class Network:
    def __init__(self, stack: ExitStack, size: int) -> None:
        self._stack = stack
        self._switch = self._hold("unshare", "--map-root-user", "--net")
        self._ip(self._switch, "link add switch type bridge", "link set switch up")
        self._hosts = [self._add_host(index) for index in range(size)]

    @staticmethod
    def address(index: int) -> str:
        return f"192.0.2.{index + 1}"

    def on(self, index: int) -> list[str]:
        """What to put before a command to run it on a host."""
        return self._inside(self._hosts[index])

    def cut_off(self, index: int) -> None:
        """Its packets vanish, and nobody is told."""
        self._ip(self._switch, f"link set port{index} nomaster")

    def reconnect(self, index: int) -> None:
        self._ip(self._switch, f"link set port{index} master switch")

    def drop(self, source: int, target: int) -> None:
        """The packets from one host to another vanish. Those the other way still arrive."""
        rules = f"""table inet faults {{
            chain arriving {{
                type filter hook input priority filter
                ip saddr {self.address(source)} drop
            }}
        }}
        """
        run(*self.on(target), "nft", "--file", "-", stdin=rules)

    def heal(self) -> None:
        """Undoes every `drop`."""
        for index in range(len(self._hosts)):
            run(*self.on(index), "nft", "flush", "ruleset")

    def _add_host(self, index: int) -> int:
        host = self._hold(*self._inside(self._switch), "unshare", "--net")
        self._ip(
            self._switch,
            f"link add port{index} type veth peer name wire netns {host}",
            f"link set port{index} master switch up",
        )
        address = f"address add {self.address(index)}/24 dev wire"
        self._ip(host, address, "link set wire up", "link set lo up")
        return host

    def _hold(self, *command: str) -> int:
        pipe = subprocess.PIPE
        holder = self._stack.enter_context(
            subprocess.Popen(
                [*command, *HOLDER], stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True
            )
        )
        assert holder.stdout is not None
        said = holder.stdout.readline()
        assert said == "ready\n", said
        return holder.pid

    def _ip(self, holder: int, *commands: str) -> None:
        run(*self._inside(holder), "ip", "-batch", "-", stdin="".join(f"{c}\n" for c in commands))

    @staticmethod
    def _inside(holder: int) -> list[str]:
        return ["nsenter", f"--target={holder}", "--user", "--net", "--preserve-credentials"]


@contextmanager
def network(size: int) -> Iterator[Network]:
    with ExitStack() as stack:
        try:
            made = Network(stack, size)
        except (AssertionError, FileNotFoundError) as refusal:
            raise UnavailableError(str(refusal).strip()) from None
        yield made
