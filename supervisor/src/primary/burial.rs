//! What follows a child's exit.

use std::io;
use std::time::Instant;

use process::fault;
use tracing::{info, warn};

use super::Primary;
use super::notices::Topic;
use crate::death::{Death, Grounds};
use crate::health;
use crate::state::{Change, Identity, Phase, Subject};
use crate::table::Kind;

impl Primary {
    /// The child leaves the state last, so a successor that finds it there does all this again.
    pub(super) fn bury(&mut self, port: u16) -> io::Result<()> {
        if !self.state.children.get(&port).is_some_and(|child| health::has_exited(&child.pidfd)) {
            return Ok(());
        }
        // Its last log lines come before the news of its death.
        self.read_messages(port, usize::MAX)?;
        let (child, grounds) = (&self.state.children[&port], self.watches[&port].grounds);
        let identity = child.identity;
        let death = Death::examine(&child.pidfd, &child.slot, identity.started, grounds);
        let (cause, service) = (format!("{identity} {death}"), child.service());

        // The loss of an incarnation may be known before the death that caused it, which counts.
        let is_restart = !child.is_stopping
            && self.state.phase != Phase::Stopping
            && !child.slot.has_found_loss()
            && !death.is_killed_for(Grounds::IncarnationOver);
        if is_restart || death.is_failure() {
            warn!("{cause}");
        } else if child.is_stopping && service.kind == Kind::Controller && self.state.is_serving() {
            info!("{cause}, for a switchover");
        } else {
            info!("{cause}");
        }
        if is_restart {
            self.judge(Subject::Child(service), death.verdict(), identity.started, &cause)?;
        }

        self.state.current().board.vacate(port);
        if let Kind::Worker(worker) = service.kind {
            self.state.current().board.set_worker_pid(worker, None);
        }
        if self.state.is_serving() {
            self.settle_estate(identity)?;
        }
        fault::point("supervisor.burying");
        let child = &self.state.children[&port];
        self.events.forget(&child.socket);
        self.events.forget(&child.pidfd);
        self.watches.remove(&port);
        self.record(Change::ChildGone(port))?;

        if is_restart {
            self.run.ledger.count_restart(Some(service));
            if self.state.is_serving() && self.posts.contains(&identity.post) {
                self.vacancies.insert(port, Instant::now());
            }
            if service.kind == Kind::Controller {
                self.last_controller_death = Some(cause);
            }
        }
        Ok(())
    }

    fn settle_estate(&mut self, dead: Identity) -> io::Result<()> {
        match dead.post.service.kind {
            Kind::Agent => {
                self.record(Change::DeadAgent(dead.id()))?;
                self.tell_all(Kind::ConsistencyManager, Topic::DeadAgent(dead.id()))
            }
            Kind::CacheManager => {
                let mut orphaned: Vec<_> = self.state.arenas.keys().copied().collect();
                orphaned
                    .retain(|&arena| self.holders_of(arena).all(|it| it.port() == dead.post.port));
                for arena in orphaned {
                    self.withdraw(Kind::Agent, Topic::Arena(arena));
                    self.record(Change::ArenaGone(arena))?;
                }
                self.tell_all(Kind::Agent, Topic::Arenas)
            }
            _ => Ok(()),
        }
    }
}
