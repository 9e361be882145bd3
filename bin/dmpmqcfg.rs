//! Writes a configuration as MQSC.

use std::process::ExitCode;

fn main() -> ExitCode {
    commands::dmpmqcfg::main()
}
