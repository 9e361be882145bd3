//! Child processes that run the calling test again, and take its other branch.

use std::os::fd::AsFd;
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use pairmq_ipc::Region;

pub const PATIENCE: Duration = Duration::from_secs(30);
const CHILD: &str = "IPC_TEST_CHILD";

/// Killed and reaped when dropped.
pub struct Child(pub process::Child);

impl Child {
    pub fn start(region: &Region) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([thread::current().name().unwrap(), "--exact"]).env(CHILD, "1");
        command.stdin(region.as_fd().try_clone_to_owned().unwrap());
        Child(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }

    pub fn wait(mut self) -> ExitStatus {
        wait_until("the child ends", || self.0.try_wait().unwrap().is_some());
        self.0.wait().unwrap()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// In a child, the region that it was started with.
pub fn child_region() -> Option<Region> {
    env::var_os(CHILD)?;
    set_pdeathsig(Signal::SIGKILL).unwrap();
    Some(Region::open(io::stdin().as_fd().try_clone_to_owned().unwrap()).unwrap())
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "timed out waiting until {what}");
        thread::sleep(Duration::from_micros(100));
    }
}

pub fn wait_to_be_killed() -> ! {
    loop {
        thread::park();
    }
}

/// Set `SEED` to repeat a run.
pub fn random() -> fastrand::Rng {
    let seed = env::var("SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    fastrand::Rng::with_seed(seed)
}
