//! The `+TOKEN+` inserts of a service's attributes, and the `service.env` files that add to them.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::{env, fs};

use protocol::home::Folder;

const SERVER_PID: &str = "MQ_SERVER_PID";
const FILE_BYTES_MAX: u64 = 64 * 1024;

#[derive(Default)]
pub struct Tokens {
    built_in: BTreeMap<&'static str, String>,
    variables: BTreeMap<String, String>,
}

impl Tokens {
    pub fn of(folder: &Folder, service: &str, server_pid: Option<u32>) -> Result<Self, String> {
        let (own, executable) = (folder.path(), env::current_exe().unwrap_or_default());
        let home = own.parent().unwrap_or(own);
        // Scripts write +MQ_INSTALL_PATH+bin/runmqtrm, so each folder ends in a slash.
        let slashed = |path: &Path| path.join("").display().to_string();
        let mut built_in = BTreeMap::from([
            ("MQ_DATA_PATH", slashed(home)),
            ("MQ_INSTALL_PATH", slashed(executable.ancestors().nth(2).unwrap_or(Path::new("/")))),
            ("MQ_Q_MGR_DATA_NAME", own.file_name().unwrap_or_default().display().to_string()),
            ("MQ_Q_MGR_DATA_PATH", slashed(own)),
            ("MQ_SERVICE_NAME", service.to_owned()),
            ("QMNAME", folder.name().to_string()),
        ]);
        built_in.extend(server_pid.map(|pid| (SERVER_PID, pid.to_string())));
        let mut tokens = Self { built_in, variables: BTreeMap::new() };
        for path in [home, own].map(|folder| folder.join("service.env")) {
            (read(&path).and_then(|text| tokens.add_variables(&text)))
                .map_err(|cause| format!("{}: {cause}", path.display()))?;
        }
        Ok(tokens)
    }

    fn add_variables(&mut self, text: &[u8]) -> Result<(), String> {
        let text = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text);
        let text = String::from_utf8_lossy(text).replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r']).map(str::trim)) {
            if line.is_empty() || line.starts_with(['#', '*']) {
                continue;
            }
            if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
                return Err(format!("line {number} is not UTF-8 text"));
            }
            let pair = line.split_once('=').map(|(name, value)| (name.trim(), value.trim()));
            let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_whitespace);
            let Some((name, value)) = pair.filter(|(name, _)| is_name(name)) else {
                return Err(format!("line {number} is not NAME=VALUE"));
            };
            self.variables.insert(name.to_owned(), value.to_owned());
        }
        Ok(())
    }

    pub fn environment(&self) -> &BTreeMap<String, String> {
        &self.variables
    }

    /// A `+` that begins no known token stays as it is.
    pub fn replace(&self, mut text: &str) -> Result<String, String> {
        let mut replaced = String::new();
        while let Some((before, after)) = text.split_once('+') {
            replaced += before;
            let (name, rest) = after.split_once('+').unwrap_or_default();
            match self.built_in.get(name).or_else(|| self.variables.get(name)) {
                Some(value) => (replaced, text) = (replaced + value, rest),
                None if name == SERVER_PID => {
                    return Err(format!("+{SERVER_PID}+ has no value, since no server is running"));
                }
                None => (replaced, text) = (replaced + "+", after),
            }
        }
        Ok(replaced + text)
    }
}

/// A file that is missing is empty.
fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match fs::File::open(path).and_then(|it| it.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.to_string()),
        Ok(count) if count as u64 > FILE_BYTES_MAX => {
            Err(format!("it is longer than {FILE_BYTES_MAX} bytes"))
        }
        _ => Ok(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_tokens_are_replaced_however_the_file_was_saved() {
        for file in ["A=+B+\nB=2", "\u{FEFF}# note\r\n\r\n A = +B+ \r\nB=2\r\n", "A=+B+\rB=2\r"] {
            let mut tokens = Tokens::default();
            tokens.add_variables(file.as_bytes()).unwrap();
            assert_eq!(tokens.replace("c++ +X+B+ +A+ +").unwrap(), "c++ +X2 +B+ +");
            assert!(tokens.replace("+MQ_SERVER_PID+").is_err());
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        let cause = |text: &[u8]| Tokens::default().add_variables(text).unwrap_err();
        assert_eq!(cause(b"A=1\r\nexport B=2"), "line 2 is not NAME=VALUE");
        assert_eq!(cause(b"\xff\xfeA\0=\0"), "line 1 is not UTF-8 text");
    }
}
