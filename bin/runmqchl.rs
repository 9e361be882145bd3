//! Moves messages between queue managers.

fn main() -> std::process::ExitCode {
    channel::runner::main()
}
