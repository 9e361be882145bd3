//! Finding a group's leader, and being its client.

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use std::{fs, io, thread};

use client::{Connect, Reconnect};
use process::run_state;
use protocol::operator::{MemberRole, Phase, Replication, Status};

use super::Group;
use crate::{PATIENCE, Persistence, Plan, Workload, wait_until};

/// Under load no follower stays level, so one this near has caught up.
const NEAR_ENTRIES: u64 = 32;
/// Asking every member without a pause would slow them down.
const SURVEY_PAUSE: Duration = Duration::from_millis(10);

impl Group {
    /// Whether it has been started, has not ended, and is not paused.
    pub fn is_up(&self, member: usize) -> bool {
        !self.members[member].is_paused.load(Relaxed)
            && run_state::read(self[member].folder()).0.is_live()
    }

    /// How the group looks to a member. It waits until the member's journal has said.
    pub fn replication(&self, member: usize) -> io::Result<Replication> {
        wait_until("a replica's status", || {
            let view = self[member].status().ok()?.replication?;
            view.members.iter().all(|it| it.connected.is_some()).then_some(view)
        })
    }

    /// The member that serves now, by its own account.
    pub fn serving(&self) -> Option<usize> {
        let serves = |&member: &usize| self[member].status().is_ok_and(|status| leads(&status));
        self.members().filter(|&member| self.is_up(member)).find(serves)
    }

    /// Waits until a member serves.
    pub fn leader(&self) -> io::Result<usize> {
        wait_until("a leader", || self.serving())
    }

    /// Waits until the leader is protected, and every member that is up follows it, votes and has
    /// caught up. Returns the leader.
    pub fn settle(&self) -> io::Result<usize> {
        let mut statuses = Vec::new();
        let settled = wait_until("the group to settle", || {
            thread::sleep(SURVEY_PAUSE);
            let up = self.members().filter(|&member| self.is_up(member));
            statuses = up.map(|member| (member, self[member].status().ok())).collect();
            agreed_leader(&statuses)
        });
        settled.map_err(|error| io::Error::other(format!("{error}: {statuses:?}")))
    }

    /// Waits until the group has settled, and opens it to [`Self::client`].
    pub fn admit_clients(&self) -> io::Result<()> {
        let (delays, timeout) = ("ReconDelay=(20,20)", PATIENCE.as_secs());
        let settings = format!("CHANNELS:\n {delays}\n MQReconnectTimeout={timeout}\n");
        fs::write(self.client_settings(), settings)?;
        let port = self[self.settle()?].admit_clients()?;
        self.client_port.set(port).map_err(|_| io::Error::other("clients are admitted already"))
    }

    /// Where clients call. It is the same on every member, and open only on the leader.
    pub fn port(&self) -> u16 {
        *self.client_port.get().expect("clients have been admitted")
    }

    /// A client that follows the leader.
    pub fn client(&self) -> Connect {
        self.client_at(self.port())
    }

    /// The same through another port, such as a proxy's.
    pub fn client_at(&self, port: u16) -> Connect {
        let settings = self.client_settings().display().to_string();
        let environment = ccdt::Environment::default().with("MQCLNTCF", settings);
        self[0].client(port).environment(environment).reconnect(Reconnect::Any)
    }

    /// Persistent traffic through [`Self::client`], in which only 2003 is no error.
    pub fn workload(&self, plan: Plan) -> io::Result<Workload> {
        let (persistence, connect) = (Persistence::Persistent, Some(self.client()));
        self[self.leader()?].workload(Plan { persistence, connect, failover: true, ..plan })
    }

    /// Members on one machine share the clients' port, and a paused or deposed leader may still
    /// have held it when its successor began. If so, this has the successor try again.
    pub fn reopen_port(&self) {
        if let Some(leader) = self.serving().filter(|&it| self[it].log().contains("already in use"))
        {
            // It fails while the port is held, or if the leader changes, and is then called again.
            let _ = self[leader].mqsc(&format!("START LISTENER(PORT.{})", self.port()));
        }
    }

    fn client_settings(&self) -> PathBuf {
        self[0].home().join("group-client.ini")
    }
}

fn leads(status: &Status) -> bool {
    let view = status.replication.as_ref();
    status.phase == Phase::Running
        && view.is_some_and(|view| view.role == MemberRole::Leader && view.quorum)
}

fn agreed_leader(statuses: &[(usize, Option<Status>)]) -> Option<usize> {
    let (leader, led) = statuses.iter().find_map(|(member, status)| {
        let status = status.as_ref().filter(|status| leads(status) && status.protected)?;
        Some((*member, status.replication.as_ref()?))
    })?;
    for (member, status) in statuses.iter().filter(|(member, _)| *member != leader) {
        let own = status.as_ref().filter(|status| status.complete)?.replication.as_ref()?;
        let seen = led.members.iter().find(|seen| seen.name == Group::name(*member))?;
        let follows = (own.role, seen.role) == (MemberRole::Follower, MemberRole::Follower)
            && (own.term, &own.leader) == (led.term, &led.leader);
        if !(follows && seen.lag_entries.is_some_and(|lag| lag <= NEAR_ENTRIES)) {
            return None;
        }
    }
    Some(leader)
}
