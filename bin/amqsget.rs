//! Gets messages and prints them.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqsget::main()
}
