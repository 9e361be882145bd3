//! Who is at the other end of a link, and what its attach says of them.

use std::fmt;
use std::os::fd::OwnedFd;
use std::time::Instant;

use mqi::Text;
use nix::unistd::geteuid;
use protocol::controller::{Application, Claim, Newcomer, ToController};
use protocol::home::Folder;
use protocol::ids::{ConnectionId, LinkId, SyncId};
use protocol::link::{Attach, MAX_CREDENTIAL_BYTES};
use protocol::network::{Applicant, Credentials, Origin, Remote};
use ring::digest::{self, SHA256};
use zerocopy::{FromBytes, IntoBytes};

#[derive(Clone)]
pub enum Peer {
    Local {
        connection: ConnectionId,
        pid: i32,
        uid: u32,
        is_worker: bool,
    },
    /// With its channel's HBINT and MAXMSGL.
    Remote {
        remote: Remote,
        heartbeat_s: u32,
        message_bytes: u32,
    },
}

impl Peer {
    /// A dead worker's pid can pass to another user's process before the board is told.
    fn is_own_worker(&self) -> bool {
        matches!(*self, Self::Local { uid, is_worker: true, .. } if uid == geteuid().as_raw())
    }
}

/// A TCP caller's place among those that the listener has passed on, until it is admitted.
/// A local user other than the owner has no ticket, and is on probation until it attaches.
pub struct Probation {
    pub _ticket: Option<OwnedFd>,
    pub ends: Instant,
}

/// An attach frame, read.
pub struct Attaching {
    pub attach: Attach,
    peer: Peer,
    unanswered: SyncId,
    own_user: String,
    user: String,
    password: Vec<u8>,
}

impl Attaching {
    /// None if no client library would send this.
    pub fn read(payload: &[u8], unanswered: SyncId, peer: &Peer) -> Option<Self> {
        let (mut attach, mut rest) = Attach::read_from_prefix(payload).ok()?;
        let [own_user, user, password] = attach.text_bytes.map(|bytes| {
            rest.split_off(..bytes as usize).filter(|text| text.len() <= MAX_CREDENTIAL_BYTES)
        });
        if let Peer::Local { connection, .. } = peer
            && let Some(uid) = connection.stranger()
        {
            attach.connection = attach.connection.of_stranger(uid);
        }
        let is_greeted = match peer {
            Peer::Local { connection, .. } => *connection == attach.connection,
            Peer::Remote { .. } => true,
        };
        let is_countable = i64::try_from(attach.numbered_after.0).is_ok();
        (rest.is_empty() && is_greeted && is_countable).then_some(Self {
            attach,
            peer: peer.clone(),
            unanswered,
            own_user: str::from_utf8(own_user?).ok()?.to_owned(),
            user: str::from_utf8(user?).ok()?.to_owned(),
            password: password?.to_vec(),
        })
    }

    pub fn link(&self) -> LinkId {
        LinkId { connection: self.attach.connection, number: self.attach.link_number }
    }

    /// Whether [`Self::message`] hashes a password or asks the system about another user.
    pub fn is_slow(&self, owner: u32) -> bool {
        let is_stranger = matches!(self.peer, Peer::Local { uid, .. } if uid != owner);
        self.attach.may_create != 0 && (is_stranger || !self.user.is_empty())
    }

    pub fn message(&self, folder: &Folder) -> ToController {
        let claim = Claim {
            proof: self.proof(),
            queue_manager_id: stated(&self.attach.queue_manager_id),
            leaves: self.attach.flags & Attach::LEAVES != 0,
        };
        let newcomer = (self.attach.may_create != 0).then(|| self.newcomer(folder).into());
        ToController::Attach { link: self.link(), newcomer, claim, unanswered: self.unanswered }
    }

    fn newcomer(&self, folder: &Folder) -> Newcomer {
        let is_worker = self.peer.is_own_worker();
        let (applicant, pid, is_worker) = match self.peer {
            Peer::Local { pid, .. } if self.password == users::VOUCHER => {
                (self.vouched_for(folder, is_worker), pid, false)
            }
            Peer::Local { pid, uid, .. } => {
                (self.applicant(folder, users::local_origin(uid)), pid, is_worker)
            }
            Peer::Remote { ref remote, .. } => {
                let claimed = (self.own_user.clone(), Origin::Remote(remote.clone()));
                (self.applicant(folder, claimed), 0, false)
            }
        };
        let name = self.attach.application.to_string().replace(char::is_control, "?");
        Newcomer {
            application: Application { name, user: String::new(), pid, is_worker },
            applicant,
            queue_manager: stated(&self.attach.queue_manager),
            numbered_after: self.attach.numbered_after,
            reconnects: self.attach.flags & Attach::RECONNECTS != 0,
        }
    }

    fn applicant(&self, folder: &Folder, (user, origin): (String, Origin)) -> Applicant {
        let credentials = match self.user.as_str() {
            "" => Credentials::None,
            user => users::verify(folder, user, &self.password),
        };
        Applicant { origin, user, credentials }
    }

    /// A web user, who is never the owner, whatever CONNAUTH makes of the credentials. If the
    /// voucher is not good the name is blank, and that is never admitted.
    fn vouched_for(&self, folder: &Folder, is_worker: bool) -> Applicant {
        let known = is_worker.then(|| users::list(folder).ok()).flatten().unwrap_or_default();
        let (user, groups, credentials) = match known.into_iter().find(|it| it.name == self.user) {
            Some(users::User { name, groups }) => {
                (name.clone(), groups.clone(), Credentials::Verified { user: name, groups })
            }
            None => (String::new(), Vec::new(), Credentials::Wrong { user: self.user.clone() }),
        };
        Applicant { origin: Origin::Local { is_owner: false, groups }, user, credentials }
    }

    /// A later link is admitted by presenting all this again. So resuming costs no password hash,
    /// and a password that has been changed since does not make a process's death visible.
    fn proof(&self) -> [u8; 32] {
        let seen: [&[u8]; 3] = match &self.peer {
            Peer::Local { uid, .. } => [&[], uid.as_bytes(), &[]],
            Peer::Remote { remote: Remote { channel, tls, .. }, .. } => {
                let (subject, issuer) =
                    tls.as_ref().map_or(("", ""), |tls| (&tls.subject, &tls.issuer));
                [channel.as_bytes(), subject.as_bytes(), issuer.as_bytes()]
            }
        };
        let said = [self.own_user.as_bytes(), self.user.as_bytes(), &self.password];
        let mut digest = digest::Context::new(&SHA256);
        digest.update(self.attach.connection.as_bytes());
        for part in seen.into_iter().chain(said) {
            digest.update(part.len().as_bytes());
            digest.update(part);
        }
        digest.finish().as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }
}

fn stated(field: &Text<48>) -> Option<String> {
    Some(field.to_string()).filter(|text| !text.is_empty())
}

/// As the log names it.
impl fmt::Display for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { pid, .. } => write!(formatter, "pid {pid}"),
            Self::Remote { remote, .. } => {
                write!(formatter, "{} on channel {}", remote.address, remote.channel)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workers_pid_counts_only_with_the_owners_uid() {
        let (connection, owner) = (ConnectionId::default(), geteuid().as_raw());
        let peer = |uid, is_worker| Peer::Local { connection, pid: 1, uid, is_worker };
        assert!(peer(owner, true).is_own_worker());
        assert!(!peer(owner, false).is_own_worker());
        assert!(!peer(owner ^ 1, true).is_own_worker());
    }
}
