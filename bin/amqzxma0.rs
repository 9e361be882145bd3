//! The execution controller.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: ipc::HugePages = ipc::HugePages;

fn main() -> ExitCode {
    controller::main()
}
