//! The workload algorithm's table of cases.

use pairmq_cluster::workload::{Candidate, Health, Rules, Usage, choose};

use crate::world::name;

const RULES: Rules = Rules { prefers_local: true, channels_max: usize::MAX, turn: 0 };
const ANY: Rules = Rules { prefers_local: false, ..RULES };

/// `A rank=1 down` is an instance on member A, by a channel called A. `A2` is its second channel.
fn candidate(text: &str) -> Candidate {
    let mut words = text.split_whitespace();
    let channel = words.next().unwrap();
    let mut it = Candidate {
        member: name(&channel[..1]),
        channel: channel.parse().unwrap(),
        is_local: false,
        channel_rank: 0,
        queue_rank: 0,
        is_put_inhibited: false,
        is_suspended: false,
        health: Health::Ready,
        network_priority: 0,
        channel_priority: 0,
        queue_priority: 0,
        weight: 50,
        usage: Usage::default(),
    };
    for word in words {
        let (key, number) =
            word.split_once('=').map_or((word, 0), |(k, n)| (k, n.parse().unwrap()));
        match key {
            "local" => it.is_local = true,
            "rank" => it.channel_rank = number,
            "queue_rank" => it.queue_rank = number,
            "inhibited" => it.is_put_inhibited = true,
            "suspended" => it.is_suspended = true,
            "starting" => it.health = Health::Starting,
            "down" => it.health = Health::Retrying,
            "stopped" => it.health = Health::Stopped,
            "net" => it.network_priority = number,
            "priority" => it.channel_priority = number,
            "queue_priority" => it.queue_priority = number,
            "weight" => it.weight = number,
            "used" => it.usage = Usage { load: u64::from(number) * 1_000_000, last_turn: 1 },
            _ => panic!("{word}"),
        }
    }
    it
}

fn choices(instances: &str, rules: Rules, count: u64) -> Vec<String> {
    let mut candidates: Vec<_> = instances.split(',').map(candidate).collect();
    let mut next = |turn| {
        let winner = choose(&candidates, Rules { turn, ..rules }).unwrap();
        *candidates.iter_mut().find(|it| it.channel == winner.channel).unwrap() = winner;
        winner.channel.to_string()
    };
    (2..count + 2).map(&mut next).collect()
}

#[test]
fn each_step_narrows_the_choice_in_its_turn() {
    let two = Rules { channels_max: 2, ..RULES };
    for (why, instances, rules, expected) in [
        ("equals take turns", "A, B, C", RULES, "A B C A B C"),
        ("channel rank", "A, B rank=1, C rank=1", RULES, "B C B C"),
        ("queue rank", "A queue_rank=2, B queue_rank=1", RULES, "A A"),
        ("channel rank before queue rank", "A queue_rank=9, B rank=1", RULES, "B B"),
        ("rank holds messages", "A, B rank=1 down", RULES, "B B"),
        ("rank before put-inhibit", "A, B queue_rank=1 inhibited", RULES, "B B"),
        ("rank before the local instance", "A local, B rank=1", RULES, "B B"),
        ("put-inhibit", "A inhibited, B stopped", RULES, "B B"),
        ("put-inhibit before the local instance", "A local inhibited, B", RULES, "B B"),
        ("CLWLUSEQ(LOCAL)", "A priority=9, B local suspended", RULES, "B B"),
        ("CLWLUSEQ(ANY)", "A, B local", ANY, "A B A B"),
        ("a local instance's priority", "A priority=1, B local", ANY, "A A"),
        ("suspension", "A suspended, B", RULES, "B B"),
        ("suspension is not exclusion", "A suspended, B suspended", RULES, "A B A B"),
        ("suspension before channel state", "A suspended, B down", RULES, "B B"),
        ("running before starting", "A starting, B", RULES, "B B"),
        ("starting before retrying", "A down, B starting", RULES, "B B"),
        ("retrying before stopped", "A stopped, B down, C down", RULES, "B C B C"),
        ("NETPRTY among one member's routes", "A, A2 net=1, B", RULES, "A2 B A2 B"),
        ("equal routes each get a share", "A, A2, B", RULES, "A A2 B A"),
        ("channel state before NETPRTY", "A, A2 net=1 down", RULES, "A A"),
        ("NETPRTY before priority", "A priority=5, A2 net=1, B priority=1", RULES, "B B"),
        ("channel priority", "A, B priority=1", RULES, "B B"),
        ("queue priority", "A queue_priority=1, B", RULES, "A A"),
        ("channel priority before the queue's", "A queue_priority=9, B priority=1", RULES, "B B"),
        ("priority fails over", "A priority=9 down, B priority=1, C", RULES, "B B"),
        ("CLWLMRUC", "A, B, C", two, "A B A B A B"),
        ("CLWLMRUC keeps the recent", "A, B, C used=1", two, "A C A C"),
        ("weight", "A weight=20, B weight=10", RULES, "A B A B A A B A A"),
        ("a newcomer does not catch up", "A used=200, B", RULES, "B A B A"),
    ] {
        let count = expected.split(' ').count() as u64;
        assert_eq!(choices(instances, rules, count).join(" "), expected, "{why}");
    }
    assert!(choose(&[], RULES).is_none());
}

#[test]
fn shares_follow_the_weights() {
    let chosen = choices("A weight=1, B weight=50, C weight=99", RULES, 15_000);
    for (member, expected) in [("A", 100), ("B", 5_000), ("C", 9_900)] {
        let share = chosen.iter().filter(|it| *it == member).count();
        assert!(share.abs_diff(expected) <= 1, "{member} got {share}");
    }
}
