//! Gets messages and prints them, as a client.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::amqsget::client_main()
}
