//! The consistency manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    consistency_manager::main()
}
