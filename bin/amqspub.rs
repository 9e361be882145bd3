//! Publishes lines.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqspub::main()
}
