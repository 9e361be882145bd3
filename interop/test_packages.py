"""The tarball and the .deb, unpacked outside the checkout and used by someone who is not root."""

import gzip
import os
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

from queue_manager import NAME, QUEUE, finish, polling, run, running
from test_python import EXPECTED

NOBODY = 65534
CHECKOUT = Path(__file__).parent.parent
# What only the supervisor starts. Every other executable is an operator's command.
INTERNAL = re.compile(r"amq(?!s(put|get|pub|sub))|runmqchl")


@dataclass
class Package:
    kind: str
    prefix: Path
    commands: Path
    share: Path
    pkgconfig: Path
    unit: Path
    work: Path

    def as_user(self, *command: str | Path) -> list[str | Path]:
        """The command, with nothing of this process's environment or privileges."""
        drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        return [
            *(drop if os.getuid() == 0 else []),
            *("env", "--ignore-environment", f"--chdir={self.work}"),
            f"PATH={self.commands}:/usr/bin:/bin",
            f"PAIRMQ_HOME={self.work}/home",
            f"TMPDIR={self.work}",
            *command,
        ]


@pytest.fixture(autouse=True)
def _queue_manager() -> None:
    """These tests make their own, from the package."""


@pytest.fixture(scope="module", params=["tarball", "deb"])
def package(request: pytest.FixtureRequest) -> Iterator[Package]:
    built = Path(os.environ["PAIRMQ_PACKAGES"])
    # pytest's own folders, and perhaps TMPDIR, are closed to other users.
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        root, work = Path(name, "root"), Path(name, "work")
        for folder in (root.parent, root, work):
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
        if os.getuid() == 0:
            os.chown(work, NOBODY, NOBODY)
        if request.param == "tarball":
            [file] = built.glob("*.tar*")
            run("tar", "--extract", "--strip-components=1", "--file", file, "--directory", root)
            prefix, usr, pkgconfig = root, root, root / "lib64/pkgconfig"
        else:
            [file] = built.glob("*.deb")
            run("dpkg-deb", "--extract", file, root)
            usr = root / "usr"
            prefix, pkgconfig = usr / "lib/pairmq", usr / "share/pkgconfig"
        # Left to the kernel, writing all this back would stall a queue manager's syncs.
        subprocess.run(["sync", "--file-system", built, root], check=True)
        unit = root / "lib/systemd/system/pairmq@.service"
        yield Package(request.param, prefix, usr / "bin", usr / "share", pkgconfig, unit, work)


def test_it_runs_the_demo(package: Package) -> None:
    assert run(*package.as_user("id", "-u")) != "0\n"
    printed = run(*package.as_user("pairmq", "demo"))
    assert printed.count("kill -9") == 4
    assert re.search(r"^received +[1-9]\d*\nlost +0\ndoubled +0\nerrors +0$", printed, re.MULTILINE)


def test_it_serves_a_python_client(package: Package) -> None:
    work = package.work
    for folder in Path(sysconfig.get_path("platlib")).glob("ibmmq*"):
        shutil.copytree(folder, work / folder.name)
    shutil.copy(CHECKOUT / "interop/python_client.py", work)
    (work / "queue.mqsc").write_text(f"DEFINE QLOCAL({QUEUE}) MAXDEPTH(77) DESCR('New orders')")
    run("chmod", "-R", "a+rX", work)

    with running(*package.as_user("pairmq", "run", NAME, "--mqsc", "queue.mqsc")) as server:
        try:
            for _ in polling("the queue manager to be ready"):
                assert server.poll() is None, server.communicate()[0]
                ready = subprocess.run(package.as_user("chkmqready"), capture_output=True)
                if ready.returncode == 0:
                    break
            library = f"LD_LIBRARY_PATH={package.prefix}/lib64"
            client = ("/usr/bin/python3", "python_client.py", "ibmmq", NAME, QUEUE)
            assert run(*package.as_user(library, *client)) == EXPECTED
        finally:
            server.send_signal(signal.SIGTERM)
            finish(server)


def test_every_command_has_a_page_and_completions(package: Package) -> None:
    share = package.share
    executables = {source.stem for source in (CHECKOUT / "bin").iterdir()}
    assert {file.name for file in (package.prefix / "bin").iterdir()} == executables
    for name in sorted(name for name in executables if not INTERNAL.match(name)):
        [file] = (share / "man/man1").glob(f"{name}.1*")
        page = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        [zsh] = share.glob(f"zsh/*/_{name}")
        bash = share / "bash-completion/completions" / name
        run("bash", "-n", bash)
        texts = [page.decode().replace("\\-", "-"), zsh.read_text(), bash.read_text()]
        for flag in re.findall(r"^ +(-[-\w]+)", run(package.commands / name, "--help"), re.M):
            assert all(flag in text for text in texts), f"{name} {flag}"
        assert name in (share / f"fish/vendor_completions.d/{name}.fish").read_text()
    for file_name in ("pairmq/alerts.yml", "doc/pairmq/LICENSE", "doc/pairmq/docs/operations.md"):
        assert (share / file_name).stat().st_size > 0


def test_pkg_config_finds_the_library(package: Package) -> None:
    search = f"PKG_CONFIG_PATH={package.pkgconfig}"
    folder = Path(run("env", search, "pkg-config", "--variable=libdir", "pairmq").strip())
    installed = package.prefix if package.kind == "tarball" else Path("/usr/lib/pairmq")
    assert folder.resolve() == (installed / "lib64").resolve()


def test_systemd_finds_no_fault_in_the_unit(package: Package, tmp_path: Path) -> None:
    # systemd looks for the command only in the system's own folders.
    unit = re.sub(
        "ExecStart=(/usr/bin/)?", f"ExecStart={package.commands}/", package.unit.read_text()
    )
    (tmp_path / "pairmq@.service").write_text(unit)
    printed = run("systemd-analyze", "verify", "--man=no", tmp_path / "pairmq@QM1.service")
    assert "pairmq@" not in printed
