//! Lists the queue managers.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::dspmq::main()
}
