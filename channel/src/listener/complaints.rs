//! Why callers are turned away, and logging that without letting them fill the log.

use std::collections::HashMap;
use std::fmt;
use std::mem::{self, Discriminant};
use std::time::{Duration, Instant};

use mqi::Reason;
use process::Allowance;
use protocol::link::VERSION;
use protocol::network::ADMISSION_TIME;

/// Of each kind, in each period.
const LINES_MAX: u32 = 10;
const PERIOD: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq)]
pub enum Complaint {
    IbmProtocol,
    BareTls,
    Rubbish,
    OtherVersion,
    Silent,
    NotAdmitted,
    Crowded,
    Refused(Reason, String),
    Trouble(String),
}

impl fmt::Display for Complaint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IbmProtocol => formatter.write_str(
                "it speaks IBM's wire protocol (TSH), which PairMQ does not; \
                 give the program PairMQ's libmqm in place of IBM's client library",
            ),
            Self::BareTls => formatter.write_str(
                "it began with a TLS hello, as IBM's client does; PairMQ's own greets first",
            ),
            Self::Rubbish => formatter.write_str("what it sent is not a PairMQ greeting"),
            Self::OtherVersion => {
                write!(formatter, "it does not speak version {VERSION} of the link")
            }
            Self::Silent => write!(formatter, "it sent no greeting within {ADMISSION_TIME:?}"),
            Self::NotAdmitted => formatter.write_str("it was not admitted in time"),
            Self::Crowded => formatter.write_str("too many callers have yet to be admitted"),
            Self::Refused(reason, cause) => write!(formatter, "{reason}: {cause}"),
            Self::Trouble(cause) => formatter.write_str(cause),
        }
    }
}

#[derive(Default)]
pub struct Complaints(HashMap<Discriminant<Complaint>, Allowance>);

impl Complaints {
    pub fn log(&mut self, caller: impl fmt::Display, complaint: &Complaint) {
        match self.count(complaint, Instant::now()) {
            None => {}
            Some(0) => tracing::warn!("turned away {caller}: {complaint}"),
            Some(left_out) => tracing::warn!(
                "turned away {caller}: {complaint} ({left_out} lines like this were left out)"
            ),
        }
    }

    /// None if the line is to be left out, or else how many before it were.
    fn count(&mut self, complaint: &Complaint, now: Instant) -> Option<u32> {
        let allowance = self.0.entry(mem::discriminant(complaint));
        allowance.or_insert_with(|| Allowance::new(LINES_MAX, PERIOD)).count(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_one_kind_hides_no_other_and_is_owned_up_to() {
        let (mut complaints, now) = (Complaints::default(), Instant::now());
        assert_eq!((0..25).filter_map(|_| complaints.count(&Complaint::Rubbish, now)).count(), 10);
        assert_eq!(complaints.count(&Complaint::IbmProtocol, now), Some(0));
        assert_eq!(complaints.count(&Complaint::Rubbish, now + PERIOD), Some(15));
    }
}
