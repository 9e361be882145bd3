//! Running the calling test again, in a process of its own.

use std::io::{self, Write};
use std::process::Command;
use std::{env, thread};

use tempfile::TempDir;

/// Makes `command` run the calling test, and [`is_rerun`] holds there.
pub fn rerun(command: &mut Command) -> &mut Command {
    let test = thread::current().name().expect("a test's thread has its name").to_owned();
    let tests = env::current_exe().expect("/proc is mounted");
    command.arg(tests).args(["--exact", &test]).env("PAIRMQ_RERUN", "1")
}

pub fn is_rerun() -> bool {
    env::var_os("PAIRMQ_RERUN").is_some()
}

/// Runs `test` with a tmpfs for its temporary folder, in a private mount namespace.
pub fn on_a_small_disk(mebibytes: u32, test: impl FnOnce()) {
    if is_rerun() {
        return test();
    }
    let mount_point = TempDir::new().expect("there is a temporary folder");
    let mount = format!(r#"mount -t tmpfs -o size={mebibytes}m tmpfs "$TMPDIR" && exec "$@""#);
    let with_disk = || {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", &mount, "sh"]);
        command.env("TMPDIR", mount_point.path());
        command
    };
    if !with_disk().arg("true").status().is_ok_and(|status| status.success()) {
        // Written past the test runner's capture, so that it is seen.
        let _ = writeln!(io::stderr(), "NOT TESTED: a full disk, which needs user namespaces");
        return;
    }
    let output = rerun(&mut with_disk()).output().expect("it has just run");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}
