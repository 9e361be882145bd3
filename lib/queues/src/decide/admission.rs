//! Who may connect, and as whom.

use mqi::Reason;
use protocol::network::{Applicant, Origin};
use security::Identity;

use super::Turn;

impl Turn<'_> {
    pub(super) fn admit(&mut self, applicant: &Applicant) -> Result<Identity, Reason> {
        match applicant.origin {
            Origin::Local { is_owner: true, .. } => Ok(Identity::administrator(&applicant.user)),
            _ => Err(Reason::NOT_AUTHORIZED),
        }
    }
}
