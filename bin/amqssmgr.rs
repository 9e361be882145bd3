//! A setsignal manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    setsignal_manager::main()
}
