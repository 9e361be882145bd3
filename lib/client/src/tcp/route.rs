//! Where one connection's links are made: wherever its queue manager answers.

use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ccdt::Channel;
use net::{Race, Wire};
use protocol::link::{GRACE, Notification};
use protocol::network::ADMISSION_TIME;

use super::link::Tcp;
use super::members::{Dialled, Member, Members, each_address};
use crate::session::{Dial, Failure, Stream};
use crate::{Error, Reason};

/// Short, since only the QMID decides which address will do.
const HEAD_START: Duration = Duration::from_millis(50);
/// So that the clients of a member that has gone do not swamp the rest of its group.
const LEFT_ALONE: Duration = Duration::from_secs(1);

pub struct Route {
    members: Arc<Members>,
    /// Where the queue manager last answered.
    home: Member,
    /// It has been dialled for the first link.
    wire: Option<Wire>,
    /// The queue manager may turn up under another entry of the table, as a replica does.
    roams: bool,
    outage_began: Option<Instant>,
    round: Option<Round>,
    /// Those that have turned this connection away, and when.
    strangers: Vec<(Member, Instant)>,
}

/// One try at every address.
struct Round {
    race: Race<Member, Dialled>,
    /// Where the last link leads.
    linked: Option<Member>,
    /// How it ends if no address answers.
    failure: Failure,
}

impl Route {
    pub fn new(members: Arc<Members>, home: Member, wire: Option<Wire>, roams: bool) -> Self {
        Self { members, home, wire, roams, outage_began: None, round: None, strangers: Vec::new() }
    }

    /// An attach that may create the connection goes to one address only, or there could be two.
    fn dial_home(&mut self, timeout: Duration) -> Result<Wire, Failure> {
        if let Some(wire) = self.wire.take() {
            return Ok(wire);
        }
        self.members.dial(&self.home, timeout).map_err(Failure::Unreachable)?.ok_or(Failure::Link)
    }

    fn dial_any(&mut self) -> Result<Wire, Failure> {
        let mut round = self.round.take().unwrap_or_else(|| self.begin_round());
        if let Some(broken) = round.linked.take() {
            round.failure = Failure::Link;
            round.race.again(broken);
        }
        while let Some((member, dialled)) = round.race.next() {
            match dialled {
                Ok(Some(wire)) => {
                    self.round = Some(Round { linked: Some(member), ..round });
                    return Ok(wire);
                }
                Ok(None) => round.failure = Failure::Link,
                Err(error) if member == self.home => {
                    if let Failure::Unreachable(cause) = &mut round.failure {
                        *cause = error;
                    }
                }
                Err(error) if error.reason() == Reason::HOST_NOT_AVAILABLE => {}
                Err(_) => {
                    self.strangers.push((member, Instant::now()));
                    continue;
                }
            }
            round.race.again(member);
        }
        Err(round.failure)
    }

    fn begin_round(&mut self) -> Round {
        let own = Channel::clone(&self.home.channel);
        // A table that cannot be read may be in the middle of being copied.
        let table = self.roams.then(|| self.members.finder.candidates().ok()).flatten();
        let mut others = table.unwrap_or_default();
        // The connection's secret ID must not leave TLS.
        others.retain(|other| *other != own && !other.is_weaker_than(&own));
        let mut places = each_address([own].into_iter().chain(others));
        places.sort_by_key(|place| *place != self.home);
        self.strangers.retain(|(_, met)| met.elapsed() < LEFT_ALONE);
        places.retain(|place| self.strangers.iter().all(|(stranger, _)| stranger != place));

        let members = Arc::clone(&self.members);
        let timeout = members.finder.settings().connect_timeout.min(GRACE);
        let began = *self.outage_began.get_or_insert_with(Instant::now);
        Round {
            race: Race::new(places, HEAD_START, began, move |place| members.dial(place, timeout)),
            linked: None,
            failure: Failure::Unreachable(Reason::RECONNECT_QMID_MISMATCH.into()),
        }
    }
}

impl Dial for Route {
    fn dial(&mut self, is_first: bool) -> Result<Box<dyn Stream>, Failure> {
        let timeout = self.members.finder.settings().connect_timeout;
        let (wire, patience) = match is_first {
            true => (self.dial_home(timeout)?, timeout.max(ADMISSION_TIME)),
            false => (self.dial_any()?, GRACE),
        };
        match Tcp::new(wire, &self.members.lookout, patience) {
            Ok(link) => Ok(Box::new(link)),
            Err(error) => {
                Err(Failure::Unreachable(Error::because(Reason::RESOURCE_PROBLEM, error)))
            }
        }
    }

    fn lifeline(&self) -> Option<BorrowedFd<'_>> {
        None
    }

    fn pass_over(&mut self, refusal: Reason) -> bool {
        let is_stranger = |member: &mut Member| match refusal {
            Reason::RECONNECT_QMID_MISMATCH => true,
            // A living connection is resumed only with its own channel and certificate.
            Reason::NOT_AUTHORIZED => member.channel != self.home.channel,
            _ => false,
        };
        let stranger = self.round.as_mut().and_then(|round| round.linked.take_if(is_stranger));
        stranger.map(|member| self.strangers.push((member, Instant::now()))).is_some()
    }

    fn answered(&mut self) {
        if let Some(member) = self.round.take().and_then(|round| round.linked) {
            self.home = member;
        }
        self.outage_began = None;
        self.members.note_answer(&self.home);
    }

    fn notify(&self, notification: Notification) {
        self.members.lookout.tell(|news| news.sort(notification));
    }
}
