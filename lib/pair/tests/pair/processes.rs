use nix::sys::signal::Signal::{SIGABRT, SIGCONT, SIGKILL, SIGSEGV, SIGSTOP};

use crate::fixture::{Rig, wait_until};
use crate::half::{Order, Report};

const TOKEN: [u64; 3] = [1, 2, 3];

#[test]
fn random_kills_lose_nothing_while_the_state_changes() {
    let mut rig = Rig::new();
    let mut primary = rig.start_primary();
    for epoch in 2..30 {
        primary.obey(Order::Churn);
        while rig.random.bool() {
            let doomed = rig.start_half();
            rig.wait_until_seated(&doomed);
            rig.let_steps_pass(2000);
        }
        let backup = rig.start_filled_backup();
        rig.let_steps_pass(2000);
        primary.signal(SIGKILL);
        backup.expect_to_lead(epoch);
        primary = backup;
    }
}

#[test]
fn a_kill_around_the_end_of_a_fill_gives_all_of_the_state_or_none() {
    let mut rig = Rig::new();
    for _ in 0..15 {
        let primary = rig.start_primary();
        primary.obey(Order::Churn);
        let backup = rig.start_half();
        rig.wait_until_seated(&backup);
        rig.let_steps_pass(2000);
        let was_protected = rig.pair.status().protected;
        primary.signal(SIGKILL);
        match backup.report() {
            Some(Report::StateLost) => assert!(!was_protected),
            report => assert_eq!(report, Some(Report::Leading { epoch: 2, poison: None })),
        }
    }
}

#[test]
fn a_kill_during_the_fill_loses_the_state_for_good() {
    let mut rig = Rig::new();
    let primary = rig.start_primary();
    primary.obey(Order::Neglect);
    let backup = rig.start_half();
    (0..5).for_each(|_| primary.obey(Order::Attend));
    let status = rig.pair.status();
    assert_eq!((status.primary, status.backup), (primary.pid(), backup.pid()));
    assert!(!status.protected);

    primary.signal(SIGKILL);
    assert_eq!(backup.report(), Some(Report::StateLost));
    assert_eq!(rig.start_half().report(), Some(Report::StateLost));
    let status = rig.pair.status();
    assert_eq!((status.epoch, status.primary, status.backup), (1, None, None));
}

#[test]
fn two_takeovers_follow_each_other_at_once() {
    let mut rig = Rig::new();
    let first = rig.start_primary();
    let second = rig.start_filled_backup();
    let third = rig.start_half();
    first.obey(Order::Churn);
    second.order(Order::Churn);

    first.signal(SIGKILL);
    rig.wait_until_protected_by(&third);
    second.signal(SIGKILL);
    second.expect_to_lead(2);
    third.expect_to_lead(3);
}

#[test]
fn a_stopped_backup_is_evicted_and_never_takes_over() {
    let mut rig = Rig::new();
    let primary = rig.start_primary();
    let backup = rig.start_filled_backup();
    backup.signal(SIGSTOP);
    primary.obey(Order::Churn);
    wait_until("the backup is evicted", || rig.pair.status().evicted == backup.pid());
    assert!(!rig.pair.status().protected);
    primary.obey(Order::Steps(1));

    drop(primary);
    backup.signal(SIGCONT);
    assert_eq!(backup.report(), Some(Report::Evicted));
    assert_eq!(rig.pair.status().epoch, 1);
}

#[test]
fn an_evicted_backup_makes_way_for_another() {
    let mut rig = Rig::new();
    let primary = rig.start_primary();
    let stopped = rig.start_filled_backup();
    let next = rig.start_half();
    stopped.signal(SIGSTOP);
    primary.obey(Order::Churn);
    wait_until("the backup is evicted", || rig.pair.status().evicted == stopped.pid());

    stopped.signal(SIGCONT);
    assert_eq!(stopped.report(), Some(Report::Evicted));
    rig.wait_until_protected_by(&next);
    assert_eq!(rig.pair.status().evicted, None);
    primary.signal(SIGKILL);
    next.expect_to_lead(2);
}

#[test]
fn a_crash_poisons_the_request_in_hand_once() {
    let mut rig = Rig::new();
    let first = rig.start_primary();
    let second = rig.start_filled_backup();
    first.obey(Order::Hold(Some(TOKEN)));
    first.order(Order::CrashInApply);
    assert_eq!(second.report(), Some(Report::Leading { epoch: 2, poison: Some(TOKEN) }));

    let third = rig.start_filled_backup();
    second.obey(Order::Hold(Some([4, 5, 6])));
    second.signal(SIGSEGV);
    assert_eq!(third.report(), Some(Report::Leading { epoch: 3, poison: Some([4, 5, 6]) }));

    let fourth = rig.start_filled_backup();
    third.obey(Order::Hold(Some(TOKEN)));
    third.signal(SIGKILL);
    fourth.expect_to_lead(4);
}

#[test]
fn a_crash_with_nothing_in_hand_poisons_nothing() {
    let mut rig = Rig::new();
    let primary = rig.start_primary();
    let backup = rig.start_filled_backup();
    primary.obey(Order::Hold(Some(TOKEN)));
    primary.obey(Order::Hold(None));
    primary.signal(SIGABRT);
    backup.expect_to_lead(2);
}

#[test]
fn a_crash_of_the_backup_poisons_nothing() {
    let mut rig = Rig::new();
    let primary = rig.start_primary();
    primary.obey(Order::Hold(Some(TOKEN)));
    let crashed = rig.start_filled_backup();
    crashed.signal(SIGSEGV);
    assert_eq!(crashed.report(), None);

    let backup = rig.start_filled_backup();
    primary.signal(SIGKILL);
    backup.expect_to_lead(2);
}
