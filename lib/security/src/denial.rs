//! Why something was refused, and what would allow it.

use std::fmt;

use mqi::Reason;

/// No user, rule or distinguished name is longer.
const QUOTED_CHARACTERS_MAX: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    pub reason: Reason,
    pub user: String,
    pub cause: String,
    /// Commands, one after the other.
    pub remedy: Vec<String>,
    /// FAILDLAY: how long the answer is to be held back.
    pub delay_s: u32,
}

impl Denial {
    pub fn new(user: &str, cause: String, remedy: impl Into<Vec<String>>) -> Self {
        let (user, remedy) = (user.to_owned(), remedy.into());
        Self { reason: Reason::NOT_AUTHORIZED, user, cause, remedy, delay_s: 0 }
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { reason, user, cause, remedy, .. } = self;
        let who = if user.is_empty() { "(unnamed)".to_owned() } else { quoted(user) };
        write!(formatter, "refused user {who} with {}: {cause}.", reason.0)?;
        if remedy.is_empty() {
            return Ok(());
        }
        write!(formatter, " To allow it: {}", remedy.join("; "))
    }
}

/// As an MQSC string on one line, so that a caller's text can forge neither a command nor a log line.
pub fn quoted(text: &str) -> String {
    let text: String = text.chars().take(QUOTED_CHARACTERS_MAX).collect();
    format!("'{}'", mqsc::printable(&text).replace('\'', "''"))
}
