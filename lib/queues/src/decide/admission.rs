//! Who may connect, and as whom.

use std::net::IpAddr;

use mqi::Reason;
use mqsc::{Attributes, Namespace, ObjectType, Response};
use protocol::controller::Attachment;
use protocol::listener::Rebuff;
use protocol::network::{Applicant, Directory, Origin};
use security::{Authentication, Denial, Identity, PeerPattern, quoted};

use super::Turn;
use crate::state::Change;
use crate::state::security::Security;

impl Turn<'_> {
    pub(super) fn admit(&mut self, applicant: &Applicant) -> Result<Identity, Reason> {
        let (state, mut gate) = (self.state, self.state.gate());
        let remote = match &applicant.origin {
            Origin::Local { .. } => None,
            Origin::Remote(remote) => Some(remote),
        };
        let channel = remote.and_then(|it| state.objects.get(Namespace::Channel, &it.channel));
        let result = gate.admit(applicant, channel);
        let place = || match remote {
            None => "a local connection".to_owned(),
            Some(remote) => format!("{} on channel {}", remote.address, quoted(&remote.channel)),
        };
        self.warn_of(gate.warnings, place);
        result.map_err(|denial| self.deny(&denial, &place()))
    }

    /// BLOCKADDR, before the caller has said anything.
    pub(super) fn check_address(&self, address: IpAddr) -> Result<(), Rebuff> {
        let Some((_, denial)) = self.state.gate().address_block(address) else { return Ok(()) };
        Err(Rebuff { reason: denial.reason, cause: denial.to_string() })
    }

    /// The answer to an attach that has failed, held back if the password was wrong.
    pub(super) fn turn_away(&self, reason: Reason) -> Attachment {
        match self.refusal_delay_s {
            0 => Attachment::Refused(reason),
            delay_s => Attachment::RefusedLater { reason, delay_s },
        }
    }

    pub(super) fn deny(&mut self, denial: &Denial, place: &str) -> Reason {
        self.decision.denials.push(format!("{place}: {denial}"));
        self.refusal_delay_s = denial.delay_s;
        denial.reason
    }

    fn warn_of(&mut self, denials: Vec<Denial>, place: impl Fn() -> String) {
        let line = |denial| format!("{}: but for WARN(YES), would have {denial}", place());
        self.decision.denials.extend(denials.into_iter().map(line));
    }

    pub(super) fn learn_directory(&mut self, directory: Directory, secret: [u8; 32]) {
        let known = &self.state.security;
        if directory.read_us >= known.directory.read_us {
            let (directory, secret) = (directory.into(), known.secret.or(Some(secret)));
            self.record(Change::Security(Box::new(Security {
                directory,
                secret,
                ..known.clone()
            })));
        }
    }

    /// Puts CONNAUTH into effect. If it cannot be used, every client needs a password.
    pub(super) fn refresh_authentication(&mut self) -> Result<(), String> {
        let state = self.state;
        let name = state.manager.as_ref().map_or("", |it| it.attributes.text("CONNAUTH"));
        let usable = match state.objects.get(Namespace::AuthInfo, name) {
            _ if name.is_empty() => Some(Authentication::default()),
            found => (found.filter(|it| it.object_type() == ObjectType::OsAuthInfo))
                .map(|attributes| Authentication::new(name, attributes)),
        };
        let authentication = usable.clone().unwrap_or_else(|| Authentication::strict(name));
        self.record(Change::Security(Box::new(Security {
            authentication,
            ..state.security.clone()
        })));
        usable.map(drop).ok_or_else(|| {
            format!(
                "CONNAUTH({name}) names no AUTHINFO of AUTHTYPE(IDPWOS), so every client needs a \
                 password until it does"
            )
        })
    }
}

/// A channel whose SSLPEER cannot be read would admit nobody.
pub(super) fn check_peer(channel: &Attributes) -> Result<(), Response> {
    let pattern = channel.text("SSLPEER").parse::<PeerPattern>();
    pattern.map(drop).map_err(|error| Response::refused(&format!("SSLPEER: {error}")))
}
