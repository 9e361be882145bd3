//! amqssmgr: keeps the timers of armed signals, and delivers signals to applications.
//!
//! It is a checkpointing pair, whose state is its timers. It never decides that a signal fires: it
//! tells the controller of a timer that is due, and passes on what the controller decides. It never
//! waits for an application. A notification may be sent twice, and the client drops the repeat.

mod lifelines;
mod primary;
mod timers;

use std::iter;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};

use pair::{Hooks, JoinError, Pair};
use process::{Failure, Member, Notice, Report};

use crate::timers::Timers;

pub fn main() -> ExitCode {
    process::run(|mut member| {
        let region = member.take_pair().ok_or(Failure::Transient("no pair was set up".into()))?;
        let (pair, member) = (Pair::open(region)?, Arc::new(Mutex::new(Some(member))));
        let joined = pair.join::<Timers>(backup_hooks(Arc::clone(&member)));
        let member = member.lock().ok().and_then(|mut member| member.take());
        let member = member.expect("a panic ends the process");
        match joined {
            Ok(primary) => primary::serve(pair, primary, member),
            Err(error) => {
                if matches!(error, JoinError::StateLost) {
                    member.report(Report::NothingToInherit);
                }
                Err(Failure::Transient(error.to_string()))
            }
        }
    })
}

fn backup_hooks(member: Arc<Mutex<Option<Member>>>) -> Hooks {
    let mut was_filled = false;
    Hooks::new().on_round(move |is_filled| {
        let Ok(mut member) = member.lock() else { return };
        let Some(member) = member.as_mut() else { return };
        member.heartbeat().beat();
        if iter::from_fn(|| member.notice()).any(|notice| matches!(notice, Notice::Stop)) {
            member.stop();
        }
        if is_filled && !std::mem::replace(&mut was_filled, true) {
            member.report(Report::Ready);
        }
    })
}
