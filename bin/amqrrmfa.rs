//! The cluster repository manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    repository_manager::main()
}
