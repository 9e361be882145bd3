//! A cache manager.

use std::process::ExitCode;

fn main() -> ExitCode {
    cache_manager::main()
}
