use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};

use pairmq_pair::{CHECKPOINT_BYTES_MAX, Hooks, JoinError, Pair, Primary};

use crate::fixture::{PATIENCE, wait_until};
use crate::ledger::{FATAL, Ledger};

/// A thread that ends with the state that it took over.
type Backup = JoinHandle<Result<BTreeMap<u32, String>, JoinError>>;

fn first_primary() -> (Pair, Primary<Ledger>) {
    let pair = Pair::create().unwrap();
    let primary = pair.join_plain().unwrap();
    (pair, primary)
}

fn start_backup(pair: &Pair, hooks: Hooks) -> Backup {
    let pair = pair.clone();
    thread::spawn(move || Ok(pair.join::<Ledger>(hooks)?.state().0.clone()))
}

fn fill(pair: &Pair, primary: &mut Primary<Ledger>) {
    wait_until("the pair is protected", || !primary.attend() && pair.status().protected);
}

fn hand_over(primary: Primary<Ledger>, backup: Backup) {
    let state = primary.state().0.clone();
    drop(primary);
    assert!(backup.join().unwrap().unwrap() == state, "the backup's state differs");
}

#[test]
fn a_checkpoint_over_the_limit_evicts_and_a_refill_recovers() {
    // A record takes 13 bytes beyond its text.
    let records = |bytes: usize| {
        [(1, Some("a".repeat(bytes / 2 - 13))), (2, Some("b".repeat(bytes.div_ceil(2) - 13)))]
    };
    let (pair, mut primary) = first_primary();
    let backup = start_backup(&pair, Hooks::new());
    fill(&pair, &mut primary);
    primary.checkpoint([(0, None)]);
    primary.checkpoint(records(CHECKPOINT_BYTES_MAX));
    assert!(pair.status().protected);

    primary.checkpoint(records(CHECKPOINT_BYTES_MAX + 1));
    assert!(!pair.status().protected);
    assert!(matches!(backup.join().unwrap(), Err(JoinError::Evicted)));

    let backup = start_backup(&pair, Hooks::new());
    fill(&pair, &mut primary);
    hand_over(primary, backup);
}

#[test]
fn a_fill_waits_for_room_and_wakes_the_primary() {
    let (pair, mut primary) = first_primary();
    primary.checkpoint((0..20_000).map(|key| (key, Some("x".repeat(1000)))));
    let (wake, wake_ups) = mpsc::channel();
    let (gate, opened) = mpsc::channel::<()>();
    let hooks = Hooks::new().wake_primary(move || _ = wake.send(()));
    let backup = start_backup(&pair, hooks.on_round(move |_| _ = opened.recv()));

    wake_ups.recv_timeout(PATIENCE).unwrap();
    while primary.attend() {}
    assert!(!primary.needs_attention() && !pair.status().protected);

    drop(gate);
    wait_until("the pair is protected", || {
        if wake_ups.try_recv().is_ok() {
            while primary.attend() {}
        }
        pair.status().protected
    });
    hand_over(primary, backup);
}

#[test]
fn a_takeover_does_not_wait_for_the_reader_which_then_ends() {
    let (pair, mut primary) = first_primary();
    let (tell, rounds) = mpsc::channel();
    let (gate, opened) = mpsc::channel::<()>();
    let stall_once_filled = move |is_filled| {
        if is_filled {
            tell.send(()).unwrap();
            let _ = opened.recv();
        }
    };
    let backup = start_backup(&pair, Hooks::new().on_round(stall_once_filled));
    fill(&pair, &mut primary);
    rounds.recv_timeout(PATIENCE).unwrap();

    primary.checkpoint([(1, Some("still in the ring".into()))]);
    hand_over(primary, backup);
    drop(gate);
    assert_eq!(rounds.recv_timeout(PATIENCE), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn a_caught_panic_cannot_split_a_checkpoint() {
    let (pair, mut primary) = first_primary();
    let backup = start_backup(&pair, Hooks::new());
    fill(&pair, &mut primary);
    for last_key in [FATAL, 2] {
        let records = [(1, Some("half".into())), (last_key, None)];
        assert!(catch_unwind(AssertUnwindSafe(|| primary.checkpoint(records))).is_err());
    }
    drop(primary);
    assert!(backup.join().unwrap().unwrap().is_empty());
}

#[test]
fn a_panic_of_the_reader_frees_the_seat() {
    let (pair, _primary) = first_primary();
    let backup = start_backup(&pair, Hooks::new().on_round(|_| panic!("part of the test")));
    wait_until("the backup ends", || backup.is_finished());
    assert!(backup.join().is_err());
    assert_eq!(pair.status().backup, None);
}

#[test]
fn other_memory_is_not_a_pair() {
    let region = ipc::Region::create("other", 4096).unwrap();
    assert!(Pair::open(region.as_fd().try_clone_to_owned().unwrap()).is_err());
}
