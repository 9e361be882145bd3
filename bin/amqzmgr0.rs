//! The service manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    service_manager::main()
}
