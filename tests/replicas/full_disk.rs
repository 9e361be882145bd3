//! The members share a disk that really fills.

use crate::fixture::*;

#[test]
fn full_disks_refuse_persistent_puts_and_lose_nothing() {
    checker::on_a_small_disk(400, || {
        let group = Replicas::three();
        let leader = group.whole();
        let body = |number: usize| format!("{number:8}").repeat(32 << 10);
        let mut application = Application::on(group[leader].connect().unwrap());
        let refusal = |number| {
            Some((number, application.put(PutOptions::NO_SYNCPOINT, &body(number)).err()?))
        };
        let (count, reason) = (0..1600).find_map(refusal).expect("it took more than it holds");
        assert_eq!(reason, 2102);
        assert!(count > 50, "only {count} messages fitted");
        assert_eq!(group.whole(), leader);

        let (_, successor) = group.kill_leader();
        let mut application = Application::on(group[successor].connect().unwrap());
        for number in 0..count {
            assert!(application.get(GetOptions::NO_SYNCPOINT) == Ok(body(number)), "{number}");
        }
        eventually("room", || application.put(PutOptions::NO_SYNCPOINT, "again").is_ok());
        assert_eq!(group.drain(), ["again"]);
    });
}
