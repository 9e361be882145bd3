//! Waiting for a condition, with a deadline.

use std::time::{Duration, Instant};
use std::{io, thread};

/// How long anything that should be prompt may take on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

const PAUSE: Duration = Duration::from_millis(2);

/// Polls until `attempt` gives something. After [`PATIENCE`] the error names what was `awaited`.
pub fn wait_until<T>(awaited: &str, mut attempt: impl FnMut() -> Option<T>) -> io::Result<T> {
    let began = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return Ok(result);
        }
        if began.elapsed() > PATIENCE {
            let cause = format!("waited {PATIENCE:?} in vain for {awaited}");
            return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
        }
        thread::sleep(PAUSE);
    }
}
