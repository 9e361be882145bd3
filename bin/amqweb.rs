//! The web server.

use std::process::ExitCode;

fn main() -> ExitCode {
    web::main()
}
