//! CONNAUTH: who must give a password, and whom a right one makes them.

use mqsc::Attributes;
use protocol::network::Credentials;
use serde::{Deserialize, Serialize};

use crate::denial::quoted;
use crate::{Denial, Identity};

/// A value of CHCKCLNT or CHCKLOCL, in rising strictness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Check {
    #[default]
    None,
    Optional,
    RequiredOfAdministrators,
    Required,
}

impl Check {
    pub fn named(word: &str) -> Self {
        match word {
            "NONE" | "ASQMGR" => Self::None,
            "OPTIONAL" => Self::Optional,
            "REQDADM" => Self::RequiredOfAdministrators,
            _ => Self::Required,
        }
    }

    pub fn requires_password_of(self, identity: &Identity) -> bool {
        self == Self::Required
            || (self == Self::RequiredOfAdministrators && identity.is_administrator())
    }
}

/// What the AUTHINFO object said at the start, or at the last REFRESH SECURITY. The default checks
/// nothing, as CONNAUTH(' ') does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authentication {
    name: String,
    clients: Check,
    locals: Check,
    adopts: bool,
    delay_s: u32,
}

/// A user whose password was right, and their groups.
pub(crate) type Proven<'a> = (&'a str, &'a [String]);

impl Authentication {
    /// `attributes` are of AUTHTYPE(IDPWOS).
    pub fn new(name: &str, attributes: &Attributes) -> Self {
        Self {
            name: name.to_owned(),
            clients: Check::named(attributes.text("CHCKCLNT")),
            locals: Check::named(attributes.text("CHCKLOCL")),
            adopts: attributes.text("ADOPTCTX") == "YES",
            delay_s: attributes.integer("FAILDLAY").try_into().unwrap_or(u32::MAX),
        }
    }

    /// For an object that cannot be used. It leaves the owner able to repair that.
    pub fn strict(name: &str) -> Self {
        let (clients, locals) = (Check::Required, Check::Optional);
        Self { name: name.to_owned(), clients, locals, adopts: true, delay_s: 1 }
    }

    pub(crate) fn adopts(&self) -> bool {
        self.adopts
    }

    pub(crate) fn checks_clients(&self) -> bool {
        self.clients != Check::None
    }

    fn check(&self, is_local: bool) -> (&'static str, Check) {
        if is_local { ("CHCKLOCL", self.locals) } else { ("CHCKCLNT", self.clients) }
    }

    /// Whom the credentials prove. None if there are none, or they are not looked at.
    pub(crate) fn prove<'a>(
        &self,
        credentials: &'a Credentials,
        is_local: bool,
    ) -> Result<Option<Proven<'a>>, Denial> {
        let (keyword, check) = self.check(is_local);
        match credentials {
            _ if check == Check::None => Ok(None),
            Credentials::None => Ok(None),
            Credentials::Verified { user, groups } => Ok(Some((user, groups))),
            Credentials::Wrong { user } => {
                let cause = format!(
                    "the password is wrong or the user unknown ('pairmq user add' sets one), and \
                     CONNAUTH({}) checks passwords",
                    quoted(&self.name)
                );
                let denial = Denial::new(user, cause, self.relaxed(keyword, "NONE"));
                Err(Denial { delay_s: self.delay_s, ..denial })
            }
        }
    }

    /// For one who has proved nothing.
    pub(crate) fn excuse(&self, identity: &Identity, is_local: bool) -> Result<(), Denial> {
        let (keyword, check) = self.check(is_local);
        if !check.requires_password_of(identity) {
            return Ok(());
        }
        let name = quoted(&self.name);
        let cause = format!("no password was given, and {keyword} of CONNAUTH({name}) needs one");
        Err(Denial::new(identity.user(), cause, self.relaxed(keyword, "OPTIONAL")))
    }

    fn relaxed(&self, keyword: &str, word: &str) -> [String; 2] {
        [
            format!("ALTER AUTHINFO({}) AUTHTYPE(IDPWOS) {keyword}({word})", quoted(&self.name)),
            "REFRESH SECURITY".to_owned(),
        ]
    }
}
