//! Writes the headers and copybooks into a folder, for `make install`.

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let Some(folder) = std::env::args_os().nth(1).map(PathBuf::from) else {
        eprintln!("usage: write_headers FOLDER");
        return ExitCode::FAILURE;
    };
    if let Err(error) = pairmq_headers::write_all(&folder) {
        eprintln!("cannot write the headers in {}: {error}", folder.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
