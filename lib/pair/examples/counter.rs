//! A counter that survives SIGKILL. It starts two copies of itself, and kills the primary five times.

use std::error::Error;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, io, thread};

use pairmq_pair::{Machine, Pair};

/// A state of one entry, so `()` is key enough.
#[derive(Default)]
struct Counter(u64);

impl Machine for Counter {
    type Record = u64;
    type Key = ();

    fn key(_: &u64) {}

    fn apply(&mut self, count: u64) {
        self.0 = count;
    }

    fn entry_after(&self, after: Option<&()>) -> Option<u64> {
        after.is_none().then_some(self.0)
    }
}

fn count() -> Result<(), Box<dyn Error>> {
    // The backup waits here until the primary dies.
    let mut primary = Pair::from_stdin()?.join_plain::<Counter>()?;
    loop {
        primary.checkpoint([primary.state().0 + 1]);
        println!("process {} counts {}", std::process::id(), primary.state().0);
        while primary.attend() {}
        thread::sleep(Duration::from_millis(50));
    }
}

fn supervise() -> Result<(), Box<dyn Error>> {
    let pair = Pair::create()?;
    let start_half = || -> io::Result<Child> {
        Command::new(env::current_exe()?).arg("half").stdin(pair.to_stdin()?).spawn()
    };
    let mut halves = [start_half()?, start_half()?];
    let mut kills = 0;
    while kills < 5 {
        thread::sleep(Duration::from_millis(120));
        let status = pair.status();
        let primary = halves.iter_mut().find(|half| Some(half.id()) == status.primary);
        if let Some(primary) = primary.filter(|_| status.protected) {
            println!("killing {}", primary.id());
            primary.kill()?;
            primary.wait()?;
            *primary = start_half()?;
            kills += 1;
        }
    }
    thread::sleep(Duration::from_millis(120));
    // The backup goes first, or it would take over.
    halves.sort_by_key(|half| Some(half.id()) == pair.status().primary);
    for mut half in halves {
        half.kill()?;
        half.wait()?;
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    if env::args().len() > 1 { count() } else { supervise() }
}
