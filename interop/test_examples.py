"""Our C and COBOL examples, built as the documentation says."""

import random
import re
import shlex
from pathlib import Path

import pytest

import queue_manager
from queue_manager import NAME, QUEUE, finish, run, running

VALGRIND = ["valgrind", "--quiet", "--error-exitcode=99", "--leak-check=full"]


@pytest.mark.parametrize(("compiler", "language"), [("cc", "c"), ("c++", "c++")], ids=["c", "cpp"])
def test_request_and_reply_are_clean_under_valgrind(
    compiler: str, language: str, prefix: Path, examples: Path, tmp_path: Path
) -> None:
    program = tmp_path / "request_reply"
    search = f"PKG_CONFIG_PATH={prefix}/lib64/pkgconfig"
    flags = shlex.split(run("env", search, "pkg-config", "--cflags", "--libs", "pairmq"))
    source = examples / "request_reply.c"
    run(compiler, "-g", "-Wall", "-Werror", "-o", program, "-x", language, source, *flags)

    command = [*VALGRIND, str(program), NAME, QUEUE]
    with running(*command, "serve") as server:
        queue_manager.wait_for_reader(server)
        assert run(*command, "ask", "two loaves") == "TWO LOAVES\n"
        queue_manager.kill_primary()
        assert run(*command, "ask", "stop") == "STOP\n"
        assert finish(server) == ""
    assert queue_manager.drain() == []


@pytest.mark.usefixtures("library_path")
def test_cobol_gets_what_it_put(prefix: Path, examples: Path, tmp_path: Path) -> None:
    program = tmp_path / "put_get"
    flags = ["-x", "-fbinary-byteorder=native", "-fstatic-call", f"-I{prefix}/inc/cobcpy64"]
    run("cobc", *flags, "-o", program, examples / "put_get.cob", f"-L{prefix}/lib64", "-lmqmcb")

    queue_manager.put(["someone else's"])
    assert run(program, NAME, QUEUE, "two loaves") == "message <two loaves>\n"
    assert queue_manager.drain() == ["someone else's"]
    with running(program, NAME, "MISSING", "two loaves") as process:
        assert finish(process, code=1) == "MQOPEN ended with reason code 2085\n"


def test_the_cluster_example_spreads_and_reroutes(examples: Path) -> None:
    port = random.randrange(10_000, 32_000)
    printed = run("env", f"PORT={port}", examples / "cluster" / "run.sh")
    rows = [re.findall(r"[A-Z]+ (\d+) *(?=[A-Z]|$)", line) for line in printed.splitlines()]
    one, three, each, rerouted, fixed = (sorted(map(int, row)) for row in rows if row)
    assert (one, three, each) == ([0, 0, 30], [10, 10, 10], [10, 10, 10]), printed
    assert (sum(rerouted), fixed) == (30, [5]), printed
