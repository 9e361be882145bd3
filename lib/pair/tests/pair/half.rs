//! What a child process does: it joins the pair, reports how that went, and obeys orders.

use std::io::stdin;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ipc::socket::{self, Received};
use ipc::{Region, codec};
use pairmq_pair::{JoinError, Pair, Primary};
use serde::{Deserialize, Serialize};

use crate::ledger::{self, FATAL, Ledger};

/// The offset, on the board, of the last step that a primary told the world of.
pub const TOLD: usize = 0;

#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Steps(u32),
    /// Keep taking steps between orders.
    Churn,
    /// Stop attending, except as ordered.
    Neglect,
    Attend,
    Hold(Option<[u64; 3]>),
    CrashInApply,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Report {
    Leading { epoch: u64, poison: Option<[u64; 3]> },
    Damaged { is_intact: bool, steps: u64, told: u64 },
    StateLost,
    Evicted,
    Done,
}

pub fn run() -> ! {
    let mut seed = [0; 8];
    let Ok(Received::Message { mut descriptors, .. }) = socket::receive(stdin(), &mut seed) else {
        panic!("the test sends a seed and descriptors before it starts a half");
    };
    let board = Region::open(descriptors.pop().unwrap()).unwrap();
    let pair = Pair::open(descriptors.pop().unwrap()).unwrap();
    Pair::crash_fast();
    match pair.join_plain() {
        Ok(primary) => lead(primary, &board, u64::from_le_bytes(seed)),
        Err(JoinError::StateLost) => report(&Report::StateLost),
        Err(JoinError::Evicted) => report(&Report::Evicted),
        Err(error) => panic!("{error}"),
    }
    std::process::exit(0)
}

fn lead(mut primary: Primary<Ledger>, board: &Region, seed: u64) {
    let (is_intact, steps) = (primary.state().is_intact(), primary.state().steps());
    // One step may have been published and not yet told.
    let told = board.word64(TOLD).swap(steps, SeqCst);
    if !is_intact || !(told..=told + 1).contains(&steps) {
        return report(&Report::Damaged { is_intact, steps, told });
    }
    assert_eq!(primary.takeover().is_some(), primary.epoch() > 1);
    report(&Report::Leading { epoch: primary.epoch(), poison: primary.poison() });

    let mut random = fastrand::Rng::with_seed(seed);
    let mut take_steps = |primary: &mut Primary<Ledger>, count| {
        for _ in 0..count {
            ledger::step(primary, &mut random);
            board.word64(TOLD).store(primary.state().steps(), SeqCst);
        }
    };
    let (mut churns, mut attends) = (false, true);
    loop {
        take_steps(&mut primary, if churns { 20 } else { 0 });
        let is_busy = (attends && primary.attend()) || churns;
        let Some(order) = next_order(Duration::from_millis((!is_busy).into())) else { continue };
        match order {
            Order::Steps(count) => take_steps(&mut primary, count),
            Order::Churn => churns = true,
            Order::Neglect => attends = false,
            Order::Attend => {
                crate::fixture::wait_until("there is a backup", || primary.needs_attention());
                primary.attend();
            }
            Order::Hold(token) => primary.set_in_hand(token),
            Order::CrashInApply => primary.checkpoint([(0, Some("half".into())), (FATAL, None)]),
        }
        report(&Report::Done);
    }
}

fn next_order(timeout: Duration) -> Option<Order> {
    socket::wait_readable(stdin(), Some(timeout)).unwrap();
    let mut buffer = [0; 64];
    match socket::receive(stdin(), &mut buffer).unwrap() {
        Received::Message { length, .. } => Some(codec::decode(&buffer[..length]).unwrap()),
        Received::Nothing => None,
        Received::HungUp => std::process::exit(0),
    }
}

fn report(report: &Report) {
    let mut bytes = Vec::new();
    codec::encode(report, &mut bytes);
    socket::send(stdin(), &bytes, &[]).unwrap();
}
