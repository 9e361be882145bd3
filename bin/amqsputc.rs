//! Puts lines as messages, as a client.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqsput::client_main()
}
