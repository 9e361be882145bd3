//! The log's lines and files.
//!
//! The reaper and both supervisors append to it, each opening it afresh for every batch.

use std::fmt::Write as _;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use jiff::Timestamp;
use process::logging::{Level, Line};
use protocol::home::Folder;

const FILE_BYTES_MAX: u64 = 8 << 20;
const FILES: u8 = 3;

/// Appends one line to `output`. Control characters are escaped, so no text can forge another.
pub fn format(executable: &str, pid: u32, line: &Line, output: &mut String) {
    let time = Timestamp::try_from(line.time).unwrap_or(Timestamp::UNIX_EPOCH);
    let level = match line.level {
        Level::Info => "INFO",
        Level::Warning => "WARN",
        Level::Error => "ERROR",
    };
    let _ = write!(output, "{time:.6} {level:5} {executable}[{pid}] ");
    for character in line.text.chars() {
        if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}') {
            output.extend(character.escape_default());
        } else {
            output.push(character);
        }
    }
    output.push('\n');
}

pub fn append(folder: &Folder, text: &str) -> io::Result<()> {
    let path = folder.log(1);
    let mut file = open(&path)?;
    let is_full = |bytes: u64| bytes > 0 && bytes + text.len() as u64 > FILE_BYTES_MAX;
    // The lock and the second look keep two writers from rotating the same file.
    if is_full(file.metadata()?.len()) && file.try_lock().is_ok() {
        if fs::metadata(&path).is_ok_and(|current| is_full(current.len())) {
            for number in (1..FILES).rev() {
                // An older file may not exist yet.
                let _ = fs::rename(folder.log(number), folder.log(number + 1));
            }
        }
        file = open(&path)?;
    }
    file.write_all(text.as_bytes())
}

fn open(path: &Path) -> io::Result<File> {
    let open = || OpenOptions::new().append(true).create(true).mode(0o600).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            // Another writer may be quicker.
            let _ = DirBuilder::new().mode(0o700).create(parent);
            open()
        }
        (result, _) => result,
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use protocol::home::Home;

    use super::*;

    #[test]
    fn a_line_stays_one_line_of_plain_text() {
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(86_400_120);
        let line = Line { time, level: Level::Warning, text: "é\n\u{1b}[2J".into() };
        let mut output = String::new();
        format("amqaudit", 42, &line, &mut output);
        assert_eq!(output, "1970-01-02T00:00:00.120000Z WARN  amqaudit[42] é\\n\\u{1b}[2J\n");
    }

    #[test]
    fn the_log_rotates_through_three_files() {
        let home = tempfile::tempdir().unwrap();
        let folder = Home::at(home.path()).unwrap().folder("QM".parse().unwrap());
        fs::create_dir(folder.path()).unwrap();
        for letter in ["a", "b", "c", "d", "e", "f", "g"] {
            append(&folder, &letter.repeat(4 << 20)).unwrap();
        }
        let summary = |number| fs::read(folder.log(number)).map(|it| (it[0], it.len() >> 20)).ok();
        let expected = [Some((b'g', 4)), Some((b'e', 8)), Some((b'c', 8)), None];
        assert_eq!([1, 2, 3, 4].map(summary), expected);
    }
}
