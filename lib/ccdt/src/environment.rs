//! What a process's surroundings say, as a value.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{env, process};

use protocol::home::Home;

/// Those that a client looks at. Others may hold secrets, and are not copied.
const VARIABLES: [&str; 14] = [
    "HOME",
    "MQCCDTURL",
    "MQCERTLABL",
    "MQCHLLIB",
    "MQCHLTAB",
    "MQCLNTCF",
    "MQSERVER",
    "MQSSLCRYP",
    "MQSSLFIPS",
    "MQSSLKEYR",
    "MQSUITEB",
    "MQ_CONNECT_TYPE",
    "MQAPPLNAME",
    "PAIRMQ_CLIENT_LOG",
];

const IBM_DATA_FOLDER: &str = "/var/mqm";
/// No queue manager's name has a `-`.
const LOG_NAME: &str = "client-errors.log";
const MAX_LOG_BYTES: u64 = 1024 * 1024;

/// The default one has no variables, and looks for no file that it is not told of.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    is_real: bool,
}

impl Environment {
    pub fn of_process() -> Self {
        let mut environment = Self { is_real: true, ..Self::default() };
        for name in VARIABLES {
            let value = env::var_os(name).unwrap_or_default();
            environment = environment.with(name, value.to_string_lossy());
        }
        if let Ok(home) = Home::from_environment() {
            environment = environment.with("PAIRMQ_HOME", home.path().to_string_lossy());
        }
        let host = nix::unistd::gethostname().unwrap_or_default();
        environment.with("HOSTNAME", host.to_string_lossy())
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.variables.insert(name.to_owned(), value.into());
        self
    }

    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn working_folder(&self) -> Option<&Path> {
        self.is_real.then_some(Path::new("."))
    }

    /// Ours, and then IBM's.
    pub(crate) fn data_folders(&self) -> impl Iterator<Item = &Path> {
        let folders = [self.get("PAIRMQ_HOME"), self.is_real.then_some(IBM_DATA_FOLDER)];
        folders.into_iter().flatten().map(Path::new)
    }

    /// Adds a line to the client's error log, if it can.
    pub fn log(&self, text: &str) {
        let Some(path) =
            self.get("PAIRMQ_CLIENT_LOG").map(PathBuf::from).or_else(|| self.own_log())
        else {
            return;
        };
        let program = env::current_exe().unwrap_or_default();
        let program = program.file_name().unwrap_or_default().display();
        let text = text.replace(char::is_control, " ");
        let line = format!("{:.3} {program}[{}] {text}\n", jiff::Timestamp::now(), process::id());
        let file = File::options().append(true).create(true).mode(0o600).open(path);
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }

    /// Makes room in the default log. One that the user names is the user's to rotate.
    fn own_log(&self) -> Option<PathBuf> {
        let home = Path::new(self.get("PAIRMQ_HOME")?);
        DirBuilder::new().recursive(true).mode(0o700).create(home).ok()?;
        let path = home.join(LOG_NAME);
        if fs::metadata(&path).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
            let _ = fs::rename(&path, path.with_extension("old"));
        }
        Some(path)
    }
}
