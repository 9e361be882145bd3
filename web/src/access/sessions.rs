//! Login sessions, which a cookie names.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use users::Account;

use crate::ApiError;

/// As in IBM MQ, use does not lengthen it.
const LIFETIME: Duration = Duration::from_secs(2 * 60 * 60);
/// Past this, the user's oldest session ends.
const PER_USER_MAX: usize = 100;
const SESSIONS_MAX: usize = 10_000;

#[derive(Default)]
pub struct Sessions(HashMap<String, Session>);

struct Session {
    account: Account,
    ends: Instant,
}

impl Sessions {
    pub fn begin(&mut self, account: &Account, now: Instant) -> Result<String, ApiError> {
        self.0.retain(|_, session| session.ends > now);
        let own = self.0.iter().filter(|(_, it)| it.account.user().name == account.user().name);
        if own.clone().count() >= PER_USER_MAX
            && let Some(oldest) = own.min_by_key(|(_, it)| it.ends).map(|(token, _)| token.clone())
        {
            self.end(&oldest);
        }
        if self.0.len() >= SESSIONS_MAX {
            return Err(ApiError::unavailable(format_args!("There are {SESSIONS_MAX} sessions")));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(ApiError::internal)?;
        let token = mqsc::hex(&random);
        self.0.insert(token.clone(), Session { account: account.clone(), ends: now + LIFETIME });
        Ok(token)
    }

    pub fn find(&self, token: &str, now: Instant) -> Option<Account> {
        self.0.get(token).filter(|session| session.ends > now).map(|it| it.account.clone())
    }

    pub fn end(&mut self, token: &str) {
        self.0.remove(token);
    }
}
