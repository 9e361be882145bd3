//! Telling systemd how the run stands, if it has asked with `Type=notify`.

use std::env;

use process::run_state::{self, RunState};
use protocol::home::Folder;
use sd_notify::NotifyState;

use crate::failure::warn;

pub const SOCKET_VARIABLE: &str = "NOTIFY_SOCKET";

#[derive(Default)]
pub struct Systemd {
    told: Option<(RunState, bool)>,
}

impl Systemd {
    /// Sends whatever has changed. `is_prepared` means that the scripts have been applied.
    pub fn update(&mut self, folder: &Folder, is_prepared: bool) {
        if env::var_os(SOCKET_VARIABLE).is_none() {
            return;
        }
        let state = run_state::read(folder).0;
        // Until the reaper has the lock, the state is still the last run's.
        let has_begun = self.told.is_some() || state.is_live();
        if !has_begun || self.told.replace((state, is_prepared)) == self.told {
            return;
        }
        let (status, milestone) = match state {
            RunState::Starting => (state.to_string(), None),
            RunState::Replica => (state.to_string(), Some(NotifyState::Ready)),
            RunState::Running if is_prepared => (state.to_string(), Some(NotifyState::Ready)),
            RunState::Running => ("Applying scripts".to_owned(), None),
            _ => (state.to_string(), Some(NotifyState::Stopping)),
        };
        let news = Vec::from_iter([NotifyState::Status(&status)].into_iter().chain(milestone));
        if let Err(error) = sd_notify::notify(&news) {
            warn(format!("pairmq run: cannot write to {SOCKET_VARIABLE}: {error}"));
        }
    }
}
