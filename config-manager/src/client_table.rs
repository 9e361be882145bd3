//! Writes `@ipcc/AMQCLCHL.TAB`, at each start and whenever the controller asks.
//!
//! The file is not synced: it holds nothing that the journal lacks, and the next start writes it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, mem};

use ccdt::{Address, Channel, table};
use process::{BEAT, Port, fault};
use protocol::controller::{FromController, Lane, ToController};
use protocol::ids::JobNumber;
use protocol::network::ClientChannel;

/// A controller that is recovering, or has died, leaves a request unanswered.
const ASK_AGAIN: Duration = Duration::from_millis(20);
const WRITE_AGAIN: Duration = Duration::from_secs(10);

pub struct Writer {
    path: PathBuf,
    /// The jobs that came since the listing in hand began, which it may therefore not satisfy.
    due: Vec<JobNumber>,
    listing: Option<Listing>,
    /// When to list the channels though no job asks for it.
    unasked_at: Option<Instant>,
    request: u64,
}

struct Listing {
    jobs: Vec<JobNumber>,
    channels: Vec<ClientChannel>,
    ask_at: Instant,
}

impl Writer {
    pub fn new(path: PathBuf) -> Self {
        Self { path, due: Vec::new(), listing: None, unasked_at: Some(Instant::now()), request: 0 }
    }

    /// Does what there is to do, and says how long the process may then sleep.
    pub fn attend(&mut self, port: &mut Port) -> Duration {
        while let Some(message) = port.receive() {
            match message {
                FromController::Job { number, .. } => self.due.push(number),
                FromController::ClientChannels { request, page } if request == self.request => {
                    self.take_page(page, port);
                }
                _ => {}
            }
        }
        let now = Instant::now();
        if self.listing.is_none()
            && (self.unasked_at.take_if(|at| *at <= now).is_some() || !self.due.is_empty())
        {
            let jobs = mem::take(&mut self.due);
            self.listing = Some(Listing { jobs, channels: Vec::new(), ask_at: now });
        }
        let Some(listing) = &mut self.listing else { return BEAT };
        if listing.ask_at <= now && !port.is_backed_up() {
            let after = listing.channels.last().map(|it| it.name.clone()).unwrap_or_default();
            port.send(&ToController::ListClientChannels { request: self.request, after });
            listing.ask_at = now + ASK_AGAIN;
        }
        ASK_AGAIN
    }

    /// An empty page is the last.
    fn take_page(&mut self, page: Vec<ClientChannel>, port: &mut Port) {
        self.request += 1;
        let Some(mut listing) = self.listing.take() else { return };
        if !page.is_empty() {
            listing.channels.extend(page);
            self.listing = Some(Listing { ask_at: Instant::now(), ..listing });
            return;
        }
        let channels: Vec<_> = listing.channels.into_iter().filter_map(entry).collect();
        if !listing.jobs.is_empty() {
            fault::point("config.table.listed");
        }
        // The definitions stand in any case, so their commands are answered.
        if let Err(error) = replace(&self.path, &table::write(&channels)) {
            tracing::error!("cannot write {}: {error}; trying again", self.path.display());
            self.unasked_at = Some(Instant::now() + WRITE_AGAIN);
        }
        for job in listing.jobs {
            port.send(&ToController::Done { lane: Lane::ClientTable, job });
        }
    }
}

/// None if it leads nowhere, as SYSTEM.DEF.CLNTCONN does.
fn entry(defined: ClientChannel) -> Option<Channel> {
    if defined.connection_name.is_empty() {
        return None;
    }
    let addresses = Address::list(&defined.connection_name).inspect_err(|cause| {
        tracing::warn!("channel {} is left out of the channel table: {cause}", defined.name);
    });
    Some(Channel {
        addresses: addresses.ok()?,
        name: defined.name,
        queue_manager: defined.queue_manager,
        weight: defined.weight,
        affinity: defined.affinity.parse().unwrap_or_default(),
        default_reconnect: defined.default_reconnect.parse().unwrap_or_default(),
        heartbeat_s: defined.heartbeat_s,
        message_bytes: defined.message_bytes,
        cipher: defined.cipher,
        certificate_label: defined.certificate_label,
        peer_pattern: defined.peer_pattern,
    })
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    path.parent().map(fs::create_dir_all).transpose()?;
    let new = path.with_extension("new");
    fs::write(&new, text)?;
    fs::rename(new, path)
}
