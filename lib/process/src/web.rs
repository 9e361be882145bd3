//! The `main` of `amqweb`. Nothing that goes wrong in it may disturb the queue manager.

use std::net::{SocketAddr, TcpListener};
use std::process::ExitCode;
use std::time::Duration;
use std::{io, thread};

use protocol::home::Folder;
use protocol::settings::Web;
use tracing::{error, info};

use crate::{Failure, Line, worker};

const BIND_AGAIN: Duration = Duration::from_secs(1);
/// What made it fail is usually there until an operator has acted.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(10);

/// All that `amqweb` starts with.
#[derive(Debug)]
pub struct Site {
    pub folder: Folder,
    pub settings: Web,
    pub web: Option<Door>,
    pub metrics: Option<Door>,
    pub line: Line,
}

/// An address to listen at, which may be taken for now.
#[derive(Debug)]
pub struct Door {
    purpose: &'static str,
    address: SocketAddr,
    listener: Option<TcpListener>,
}

impl Door {
    fn new(purpose: &'static str, address: SocketAddr) -> Self {
        let listener = listen(purpose, address).inspect_err(|error| {
            error!(
                "cannot listen for {purpose} at {address}: {error}; trying again every second, \
                 while the queue manager carries on"
            );
        });
        Self { purpose, address, listener: listener.ok() }
    }

    /// Blocks until the address can be had. The listener does not block.
    pub fn open(mut self) -> TcpListener {
        loop {
            if let Some(listener) = self.listener {
                return listener;
            }
            thread::sleep(BIND_AGAIN);
            self.listener = listen(self.purpose, self.address).ok();
        }
    }
}

fn listen(purpose: &str, address: SocketAddr) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    info!("listening for {purpose} at {address}");
    Ok(listener)
}

/// Both addresses are tried before the process is ready, and so before a start is over.
pub fn run_web(work: impl FnOnce(Site) -> Result<(), Failure> + Send + 'static) -> ExitCode {
    crate::run(|mut member| {
        let settings = member.take_web();
        let site = Site {
            folder: member.folder().clone(),
            web: settings.address.map(|address| Door::new("HTTPS", address)),
            metrics: settings.metrics_address.map(|address| Door::new("metrics", address)),
            settings,
            line: Line::attach(&member),
        };
        worker::attend(member, || {
            work(site).inspect_err(|cause| {
                error!("{cause}; starting again in {REST_AFTER_FAILURE:?}");
                thread::sleep(REST_AFTER_FAILURE);
            })
        })
    })
}
