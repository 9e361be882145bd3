//! Puts lines as messages.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqsput::main()
}
