//! Accepts TCP callers. Run by hand, it has the queue manager listen for as long as it lives.

use std::process::ExitCode;

fn main() -> ExitCode {
    if channel::listener::is_supervised() {
        channel::listener::main()
    } else {
        commands::runmqlsr::main()
    }
}
