//! The config manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    config_manager::main()
}
