//! Shows and changes a queue manager's settings.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::runnscnf::main()
}
