//! Fixing the settings for a run.

use std::os::fd::OwnedFd;
use std::{fs, io};

use ipc::scheduling;
use process::{Step, frozen};
use protocol::home::Folder;
use settings::Overrides;

pub struct Frozen {
    pub region: OwnedFd,
    /// What went wrong and does not stop the start. It is for the log, which has not begun.
    pub warnings: Vec<io::Error>,
}

/// It also confines this thread to the allowed CPUs, and so all that is started after it.
pub fn freeze(folder: &Folder, overrides: Overrides) -> io::Result<Frozen> {
    let read = || settings::freeze(folder, overrides).map_err(io::Error::other);
    let mut text = read()?;
    // An edit between the reading and the marking would make the two differ.
    let marked = loop {
        let marked = mark_as_active(folder);
        if std::mem::replace(&mut text, read()?) == text {
            break marked;
        }
    };
    let allowed = settings::resolve(&text).map_err(io::Error::other)?.allowed_cpus;
    let confined = (!allowed.is_empty()).then(|| scheduling::keep_to(&allowed));
    let confined = confined.unwrap_or(Ok(())).step(format_args!("keep to CPUs {allowed:?}"));
    let warnings = [marked, confined].into_iter().filter_map(Result::err).collect();
    Ok(Frozen { region: frozen::create(&text)?, warnings })
}

/// A save replaces the file, so a second name keeps the present one, and needs no space. Where
/// nothing has been set there is neither file.
fn mark_as_active(folder: &Folder) -> io::Result<()> {
    let unless_absent = |result: io::Result<()>| match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    };
    let (stored, active) = (folder.settings(), folder.active_settings());
    let link = || fs::hard_link(&stored, &active).or_else(|_| fs::copy(&stored, &active).map(drop));
    (unless_absent(fs::remove_file(&active)).and_then(|()| unless_absent(link())))
        .step(format_args!("note the active settings in {}", active.display()))
}
