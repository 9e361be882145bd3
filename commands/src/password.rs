//! Reading a password.

use std::io::{self, BufRead, Read};

use nix::sys::termios::{LocalFlags, SetArg, tcgetattr, tcsetattr};

/// One line of the input, which a terminal does not echo.
pub fn read(prompt: &str) -> io::Result<Vec<u8>> {
    let (input, mut line) = (io::stdin(), Vec::new());
    let usual = tcgetattr(&input).ok();
    if let Some(mut quiet) = usual.clone() {
        quiet.local_flags.remove(LocalFlags::ECHO);
        quiet.local_flags.insert(LocalFlags::ECHONL);
        tcsetattr(&input, SetArg::TCSANOW, &quiet)?;
        eprint!("{prompt}");
    }
    let read = input.lock().take(2 * users::PASSWORD_BYTES_MAX as u64).read_until(b'\n', &mut line);
    if let Some(usual) = usual {
        tcsetattr(&input, SetArg::TCSANOW, &usual)?;
    }
    read?;
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    Ok(line.strip_suffix(b"\r").unwrap_or(line).to_vec())
}
