//! Following one other member's pulse.
//!
//! A member is gone once it has been silent for the patience, or at once if its port refuses. Its
//! supervisors keep that port open while only its journal is being replaced.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use super::link::{Link, refusal};
use super::messages::Pulse;
use crate::node::Node;
use crate::roll;

/// While the member may be restarting, while it is gone, and after it has been refused.
const HOPEFUL_PAUSE: Duration = Duration::from_millis(2);
const GONE_PAUSE: Duration = Duration::from_millis(50);
const REFUSED_PAUSE: Duration = Duration::from_millis(500);

struct Watcher {
    node: Arc<Node>,
    name: String,
    /// None while the member is gone.
    deadline: Option<Instant>,
}

pub async fn watch(node: Arc<Node>, name: String) {
    let (mut watcher, mut last_logged) = (Watcher { node, name, deadline: None }, String::new());
    loop {
        let address = watcher.node.roll.address_of(&watcher.name);
        let Err(error) = watcher.follow(&address).await;
        let kind = error.kind();
        let is_certain =
            [ErrorKind::ConnectionRefused, ErrorKind::PermissionDenied].contains(&kind);
        if !is_certain && watcher.deadline.is_some_and(|deadline| Instant::now() < deadline) {
            sleep(HOPEFUL_PAUSE).await;
            continue;
        }
        watcher.node.roll.lose(&watcher.name);
        let line = format!("replica {} at {address} is out of touch: {error}", watcher.name);
        if watcher.deadline.take().is_some() || line != last_logged {
            warn!("{line}");
            last_logged = line;
        }
        sleep(if kind == ErrorKind::PermissionDenied { REFUSED_PAUSE } else { GONE_PAUSE }).await;
    }
}

impl Watcher {
    async fn follow(&mut self, address: &str) -> io::Result<std::convert::Infallible> {
        let (node, patience) = (Arc::clone(&self.node), self.node.config.patience());
        let mut link = self.in_time(Link::dial(&node, (&self.name, address), None)).await?;
        loop {
            // An answer shows only that the member was there at some time after the question.
            let asked = Instant::now();
            let pulse: Pulse = self.in_time(link.ask(&())).await?;
            let own = (node.config.name.as_str(), node.identity());
            roll::check_kinship(own, (&self.name, pulse.identity)).map_err(refusal)?;
            if self.deadline.replace(asked + patience).is_none() {
                info!("replica {} at {address} is in touch", self.name);
            }
            node.roll.hear(&self.name, pulse);
        }
    }

    async fn in_time<T>(&self, step: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let patience = self.node.config.patience();
        let silent = |_| io::Error::new(ErrorKind::TimedOut, format!("silent for {patience:?}"));
        let deadline = self.deadline.unwrap_or_else(|| Instant::now() + patience);
        timeout_at(deadline, step).await.map_err(silent)?
    }
}
