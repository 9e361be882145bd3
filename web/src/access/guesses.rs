//! The limit on wrong passwords.
//!
//! Only different passwords count, so a program that repeats an old one locks nobody out. A
//! password that has proved wrong is remembered, so repeating it costs no hash either.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use users::Account;

const REMEMBERED: Duration = Duration::from_secs(60);
/// From one address.
const PER_USER_MAX: usize = 10;
const PER_ADDRESS_MAX: usize = 100;
/// Past this the oldest is forgotten early.
const GUESSES_MAX: usize = 10_000;

#[derive(Clone, PartialEq, Eq)]
pub struct Guess {
    pub address: IpAddr,
    pub user: String,
    pub digest: Vec<u8>,
}

struct Entry {
    made: Instant,
    guess: Guess,
    verdict: Verdict,
}

enum Verdict {
    Unchecked,
    /// For the user as they were then, or for there being no such user.
    WrongFor(Option<Account>),
}

/// Those that are wrong or not yet checked, oldest first.
#[derive(Default)]
pub struct Guesses(VecDeque<Entry>);

impl Guesses {
    /// Counts the guess, unless its address has made too many.
    pub fn admit(&mut self, guess: &Guess, now: Instant) -> bool {
        let stale = self.0.iter().take_while(|it| now >= it.made + REMEMBERED).count();
        self.0.drain(..stale.max(usize::from(self.0.len() >= GUESSES_MAX)));
        let near = self.0.iter().map(|it| &it.guess).filter(|it| it.address == guess.address);
        if near.clone().any(|earlier| earlier == guess) {
            return true;
        }
        let has_room = near.clone().count() < PER_ADDRESS_MAX
            && near.filter(|earlier| earlier.user == guess.user).count() < PER_USER_MAX;
        if has_room {
            self.0.push_back(Entry {
                made: now,
                guess: guess.clone(),
                verdict: Verdict::Unchecked,
            });
        }
        has_room
    }

    pub fn refute(&mut self, guess: &Guess, account: Option<Account>) {
        if let Some(entry) = self.0.iter_mut().find(|it| it.guess == *guess) {
            entry.verdict = Verdict::WrongFor(account);
        }
    }

    pub fn is_refuted(&self, guess: &Guess, present: Option<&Account>) -> bool {
        self.0.iter().any(|it| {
            it.guess == *guess
                && matches!(&it.verdict, Verdict::WrongFor(then) if then.as_ref() == present)
        })
    }

    /// It was right.
    pub fn forget(&mut self, guess: &Guess) {
        self.0.retain(|it| it.guess != *guess);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guess(host: u8, user: usize, password: usize) -> Guess {
        let (address, digest) = ([192, 0, 2, host].into(), password.to_le_bytes().to_vec());
        Guess { address, user: user.to_string(), digest }
    }

    #[test]
    fn each_limit_holds_one_address_for_a_minute() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        assert!((0..PER_USER_MAX).all(|password| guesses.admit(&guess(1, 0, password), now)));
        assert!(!guesses.admit(&guess(1, 0, 99), now));
        assert!(guesses.admit(&guess(2, 0, 99), now));

        assert!((PER_USER_MAX..PER_ADDRESS_MAX).all(|user| guesses.admit(&guess(1, user, 0), now)));
        assert!(!guesses.admit(&guess(1, 1, 0), now));
        assert!(guesses.admit(&guess(1, 0, 99), now + REMEMBERED));
    }
}
