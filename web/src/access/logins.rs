//! Checking passwords and cookies against the user file as it is at that moment.

use std::collections::HashMap;
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use process::Allowance;
use protocol::home::Folder;
use protocol::network::{Credentials, Directory};
use ring::hmac;
use ring::rand::SystemRandom;
use users::{Account, Roster};

use super::guesses::{Guess, Guesses};
use super::sessions::Sessions;
use crate::error::Kind;
use crate::{ApiError, lock};

pub struct Logins {
    folder: Folder,
    /// It names only the owner.
    directory: Directory,
    /// Passwords are remembered only as digests under this key.
    key: hmac::Key,
    /// One hash at a time, so that strangers cannot take more than a core.
    hashing: Arc<tokio::sync::Mutex<()>>,
    roster: Mutex<Roster>,
    proven: Mutex<HashMap<String, (Account, Vec<u8>)>>,
    guesses: Mutex<Guesses>,
    sessions: Mutex<Sessions>,
    complaints: Mutex<Allowance>,
}

impl Logins {
    pub fn new(folder: Folder) -> io::Result<Self> {
        let (owner, _) = users::local_origin(nix::unistd::geteuid().as_raw());
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new());
        Ok(Self {
            folder,
            directory: Directory { owner, ..Directory::default() },
            key: key.map_err(|_| io::Error::other("there are no random numbers"))?,
            hashing: Arc::default(),
            roster: Mutex::default(),
            proven: Mutex::default(),
            guesses: Mutex::default(),
            sessions: Mutex::default(),
            complaints: Mutex::new(Allowance::new(100, Duration::from_secs(10))),
        })
    }

    pub async fn check(
        self: &Arc<Self>,
        address: IpAddr,
        user: &str,
        password: &[u8],
    ) -> Result<Account, ApiError> {
        if user.len() > users::NAME_BYTES_MAX || password.len() > users::PASSWORD_BYTES_MAX {
            return Err(wrong());
        }
        let digest = hmac::sign(&self.key, password).as_ref().to_vec();
        let guess = Guess { address, user: user.to_owned(), digest };
        // It counts before it is answered, or a caller could hang up on each slow answer.
        if !lock(&self.guesses).admit(&guess, Instant::now()) {
            return Err(ApiError::new(Kind::TOO_MANY_GUESSES, "The password was not looked at"));
        }
        if let Some(account) = self.recall(&guess)? {
            return Ok(account);
        }
        let turn = self.hashing.clone().lock_owned().await;
        // The thread notes the verdict itself, since the caller may hang up meanwhile.
        let (logins, password) = (self.clone(), password.to_vec());
        tokio::task::spawn_blocking(move || {
            let _turn = turn;
            logins.recall(&guess)?.map_or_else(|| logins.hash(&guess, &password), Ok)
        })
        .await?
    }

    /// The verdict of an earlier hash, if the user has not changed since. None if there is none.
    fn recall(&self, guess: &Guess) -> Result<Option<Account>, ApiError> {
        let present = self.find(&guess.user)?;
        let is_proven = (lock(&self.proven).get(&guess.user))
            .is_some_and(|(it, digest)| Some(it) == present.as_ref() && *digest == guess.digest);
        let mut guesses = lock(&self.guesses);
        if is_proven {
            guesses.forget(guess);
            Ok(present)
        } else if guesses.is_refuted(guess, present.as_ref()) {
            Err(wrong())
        } else {
            Ok(None)
        }
    }

    fn hash(&self, guess: &Guess, password: &[u8]) -> Result<Account, ApiError> {
        let Guess { address, user, digest } = guess;
        let before = self.find(user)?;
        let credentials = users::verify(&self.folder, user, password);
        let is_right = matches!(credentials, Credentials::Verified { .. });
        let is_unchanged = before == self.find(user)?;
        match before {
            Some(account) if is_right && is_unchanged => {
                lock(&self.proven).insert(user.clone(), (account.clone(), digest.clone()));
                lock(&self.guesses).forget(guess);
                Ok(account)
            }
            _ => {
                lock(&self.guesses).refute(guess, before);
                self.complain(&format!(
                    "refused user {user:?} at {address}: the password is wrong or the user unknown \
                     ('pairmq user add' sets one)"
                ));
                Err(wrong())
            }
        }
    }

    /// Returns the new session's token.
    pub fn begin(&self, account: &Account) -> Result<String, ApiError> {
        lock(&self.sessions).begin(account, Instant::now())
    }

    pub fn resume(&self, token: &str) -> Result<Account, ApiError> {
        let account = lock(&self.sessions).find(token, Instant::now());
        match account {
            Some(account) if self.find(&account.user().name)?.as_ref() == Some(&account) => {
                Ok(account)
            }
            _ => Err(ApiError::new(Kind::STALE_COOKIE, "The cookie names no session")),
        }
    }

    pub fn end(&self, token: &str) {
        lock(&self.sessions).end(token);
    }

    pub fn is_administrator(&self, account: &Account) -> bool {
        let users::User { name, groups } = account.user();
        security::Identity::named(&self.directory, name, groups).is_administrator()
    }

    fn find(&self, user: &str) -> Result<Option<Account>, ApiError> {
        lock(&self.roster).find(&self.folder, user).map_err(|error| {
            self.complain(&format!("no password can be checked: {error}"));
            ApiError::internal("The users cannot be read")
        })
    }

    fn complain(&self, line: &str) {
        if lock(&self.complaints).count(Instant::now()).is_some() {
            tracing::warn!("{line}");
        }
    }
}

fn wrong() -> ApiError {
    ApiError::new(Kind::WRONG_LOGIN, "The user or the password is wrong")
}
