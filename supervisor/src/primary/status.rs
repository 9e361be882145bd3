//! How the queue manager stands.

use process::board::Milestone;
use protocol::operator::{self, EndMode, History, Process, Role, Status};

use super::Primary;
use super::partner::Partner;
use crate::health::Health;
use crate::restart::Streak;
use crate::state::{Phase, Subject};
use crate::table::{Half, Kind, Post, SUPERVISOR_EXECUTABLE, Service};

impl Primary {
    /// Whether nothing is known to be missing. It makes no system call, so it can lag a death.
    pub(super) fn is_complete(&self) -> bool {
        let is_up = |post: Post| match post.half {
            Half::Only => self.state.children.get(&post.port).is_some_and(|it| self.is_fit(it)),
            Half::First | Half::Second => self.is_backed_up(post.service),
        };
        self.state.is_serving()
            && (self.is_standby() || self.has_reached(Milestone::Running))
            && self.wanted_posts().filter(|&post| self.is_awaited(post)).all(is_up)
            && self.partner.as_ref().is_some_and(Partner::is_filled_backup)
    }

    /// No application depends on `amqweb`. A start waits only for its first attempt, so that its
    /// ports are open afterwards if they can be.
    fn is_awaited(&self, post: Post) -> bool {
        post.service.kind != Kind::WEB
            || (self.state.phase == Phase::Starting
                && self.state.streak(Subject::Child(post.service)) == Streak::default())
    }

    pub(super) fn history(&self) -> History {
        let mut services = vec![None];
        services.extend(self.posts.iter().map(|post| Some(post.service)));
        services.push(Some(Kind::Agent.service()));
        services.dedup();
        let describe = |service: Option<Service>| {
            let terms = service.map(|service| self.state.terms(service));
            operator::ServiceHistory {
                executable: service.map_or(SUPERVISOR_EXECUTABLE, |it| it.kind.executable()).into(),
                instance: terms.map_or("", |terms| terms.name).into(),
                is_pair: terms.is_none_or(|terms| terms.is_pair),
                restarts: self.run.ledger.restarts(service),
                takeovers: 0,
                pause_us: 0,
            }
        };
        self.run.ledger.takeovers().history(services.into_iter().map(|it| (it, describe(it))))
    }

    pub(super) fn has_controller_pair(&self) -> bool {
        self.state.terms(Kind::Controller.service()).is_pair
    }

    pub(super) fn status(&self) -> Status {
        let is_complete =
            (self.state.phase == Phase::Running || self.is_standby()) && self.is_complete();
        let mut processes = self.supervisors();
        for child in self.state.children.values() {
            let role = match child.identity.post.half {
                Half::Only => Role::Single,
                _ if self.state.is_primary(child) => Role::Primary,
                _ => Role::Backup,
            };
            let process = Process {
                executable: child.kind().executable().into(),
                instance: self.state.terms(child.service()).name.into(),
                role,
                pid: child.identity.pid,
                restarts: self.run.ledger.restarts(Some(child.service())),
                connections: if child.kind() == Kind::Agent { child.slot.load() } else { 0 },
                ready: child.slot.is_ready(),
            };
            match Health::of(process.pid, &child.pidfd) {
                // A retiring agent's exit is no loss.
                Health::Dying if child.is_stopping => {}
                health => processes.push((process, health)),
            }
        }
        let complete = is_complete
            && processes.iter().all(|(process, health)| {
                *health == Health::Sound || process.executable == Kind::WEB.executable()
            });
        // The reaper is listed, but protects nothing.
        processes.splice(..0, self.reaper());
        processes.retain(|(_, health)| *health != Health::Dying);
        Status {
            protected: complete && self.has_controller_pair() && !self.is_standby(),
            complete,
            phase: self.public_phase(),
            incarnations: self.run.ledger.incarnations(),
            controller_epoch: self.state.controllers().map_or(0, |pair| pair.epoch),
            processes: processes.into_iter().map(|(process, _)| process).collect(),
            replication: None,
        }
    }

    fn supervisors(&self) -> Vec<(Process, Health)> {
        let restarts = self.run.ledger.restarts(None);
        let describe = |role, pid, ready| Process { role, restarts, ready, ..amqcchsv(pid) };
        let mut supervisors = vec![(describe(Role::Primary, self.this.pid, true), Health::Sound)];
        if let Some(backup) = self.partner.as_ref().filter(|partner| partner.is_backup()) {
            let pid = backup.process.pid;
            let process = describe(Role::Backup, pid, backup.is_filled_backup());
            supervisors.push((process, Health::of(pid, &backup.process.pidfd)));
        }
        supervisors
    }

    fn reaper(&self) -> Option<(Process, Health)> {
        let pid = self.run.reaper_pid;
        let health = self.reaper_lives.then(|| Health::of_pid(pid))?;
        // It may have been reaped since the last look at its socket.
        let is_gone = matches!(
            ipc::socket::receive(&self.reaper, &mut [0]),
            Ok(ipc::socket::Received::HungUp)
        );
        (!is_gone).then(|| (Process { instance: "reaper".into(), ..amqcchsv(pid) }, health))
    }

    fn public_phase(&self) -> operator::Phase {
        match (self.state.phase, self.run.ledger.end_mode()) {
            (Phase::Stopping, _) => operator::Phase::Ending,
            (_, Some(EndMode::Controlled)) => operator::Phase::Quiescing,
            (_, Some(_)) => operator::Phase::Ending,
            _ if self.is_standby() => operator::Phase::Standby,
            (Phase::Running, None) => operator::Phase::Running,
            _ if self.run.ledger.last_running() > 0 => operator::Phase::Recovering,
            _ => operator::Phase::Starting,
        }
    }
}

fn amqcchsv(pid: u32) -> Process {
    Process {
        executable: SUPERVISOR_EXECUTABLE.into(),
        instance: String::new(),
        role: Role::Single,
        pid,
        restarts: 0,
        connections: 0,
        ready: true,
    }
}

#[cfg(test)]
mod tests {
    use protocol::operator::{ANSWER_BYTES_MAX, Answer};

    use super::*;

    #[test]
    fn a_status_with_every_port_in_use_fits_one_message() {
        let process = Process { instance: "N".repeat(48), ..amqcchsv(1) };
        let answer = Answer::Status(Status {
            protected: true,
            complete: true,
            phase: operator::Phase::Running,
            incarnations: 1,
            controller_epoch: 1,
            processes: vec![process; usize::from(process::board::PORTS_MAX) + 3],
            replication: None,
        });
        let (supervisor, command) = ipc::socket::pair().unwrap();
        process::control::send(supervisor, &answer, &[]).unwrap();
        assert!(ipc::socket::receive(command, &mut vec![0; ANSWER_BYTES_MAX]).is_ok());
    }
}
