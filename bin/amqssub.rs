//! Prints publications.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqssub::main()
}
