//! The whole interface, while the controller and the agent are killed over and over.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use crate::fixture::*;
use crate::reports::asking;
use crate::segments::divisible;

const KILLS: usize = 40;

/// One round of some features, on a queue of their own that it leaves empty.
type Scenario = fn(&mut Application, &mut fastrand::Rng);

const SCENARIOS: [(&str, Scenario); 6] = [
    ("DEFREADA(YES)", streaming),
    ("MAXMSGL(500)", grouping),
    ("", selecting),
    ("", reporting),
    ("", replying),
    ("MAXDEPTH(150)", batching),
];

fn any_persistence(random: &mut fastrand::Rng) -> MessageDescriptor {
    either_persistence()[random.usize(..2)]
}

fn name_of(application: &mut Application) -> String {
    let values = application.connection.inquire(application.queue, &[mq::MQCA_Q_NAME]).unwrap();
    let [Attribute::Text(name)] = &values[..] else { panic!("{values:?}") };
    String::from_utf8_lossy(name).into_owned()
}

fn streaming(application: &mut Application, random: &mut fastrand::Rng) {
    let sent: Vec<_> = (0..random.u32(1..100)).map(|_| random.u64(..).to_string()).collect();
    let unit = if random.bool() { PutOptions::SYNCPOINT } else { PutOptions::NONE };
    for data in &sent {
        let descriptor = if random.u8(..10) == 0 { persistent() } else { non_persistent() };
        application.put_with(descriptor, PutOptions::ASYNC_RESPONSE | unit, data).unwrap();
    }
    application.commit();
    assert_eq!(application.connection.async_status().unwrap().succeeded as usize, sent.len());
    assert_eq!(application.drain(), sent);
}

/// As a load does it, until the queue may be full. Over TCP no batch is taken.
fn batching(application: &mut Application, random: &mut fastrand::Rng) {
    let usual = any_persistence(random);
    let sent = Vec::from_iter((0..random.usize(1..200)).map(|_| {
        let descriptor = if random.u8(..50) == 0 { any_persistence(random) } else { usual };
        (descriptor, random.u64(..).to_string().repeat(random.usize(..150)))
    }));
    let (fitting, mut done) = (sent.len().min(150), 0);
    while done < fitting {
        let taken = application.put_batch(&sent[done..]);
        if taken == 0 {
            assert!(application.connection.channel_name().is_some(), "a batch took nothing");
            application.put_in_unit(sent[done].0, &sent[done].1);
        }
        done += taken.max(1);
    }
    application.commit();
    assert!(application.get_batches().iter().eq(sent[..fitting].iter().map(|(_, data)| data)));
    application.commit();
}

fn grouping(application: &mut Application, random: &mut fastrand::Rng) {
    let descriptor = any_persistence(random);
    let sent = [(); 3].map(|()| noise(random.u64(..), random.usize(1..2000)));
    let member = MessageDescriptor::MSG_IN_GROUP;
    for (data, flag) in sent.iter().zip([member, member, MessageDescriptor::LAST_MSG_IN_GROUP]) {
        let descriptor = flagged(divisible(descriptor).msg_flags | flag, descriptor);
        application.put_with(descriptor, PutOptions::LOGICAL_ORDER, data).unwrap();
    }
    let whole =
        GetOptions::LOGICAL_ORDER | GetOptions::COMPLETE_MSG | GetOptions::ALL_MSGS_AVAILABLE;
    for unit in [GetOptions::SYNCPOINT, GetOptions::NO_SYNCPOINT] {
        assert!([(); 3].map(|()| application.get(whole | unit).unwrap().data) == sent);
        application.backout();
    }
}

fn selecting(application: &mut Application, random: &mut fastrand::Rng) {
    let open = Open::new(&name_of(application), ANY_USE).selector("colour = 'red'");
    let red = application.connection.open_with(&open).unwrap().queue;
    for (name, data) in [("grey", "a"), ("red", "b"), ("grey", "c"), ("red", "d")] {
        application.put_properties(any_persistence(random), &colour(name), data);
    }
    let get = |options| Get::new(options).with_handle();
    let lock_next = get(GetOptions::BROWSE_NEXT | GetOptions::LOCK);
    assert_eq!([(); 2].map(|()| text(application.connection.get(red, &lock_next))), ["b", "d"]);
    assert_eq!(application.gather(get(GetOptions::NONE)), ["a", "b", "c"]);
    assert_eq!(text(application.connection.get(red, &get(GetOptions::MSG_UNDER_CURSOR))), "d");
    application.connection.close(red).unwrap();
}

fn reporting(application: &mut Application, random: &mut fastrand::Rng) {
    let reports = application.connection.open("REPORTS", ANY_USE).unwrap();
    let descriptor =
        asking(mq::MQRO_COA_WITH_DATA | mq::MQRO_COD_WITH_DATA, any_persistence(random));
    let data = random.u64(..).to_string();
    let msg_id = application.put(descriptor, &data);
    application.get(if random.bool() { GetOptions::SYNCPOINT } else { GetOptions::NONE }).unwrap();
    application.commit();
    for feedback in [mq::MQFB_COA, mq::MQFB_COD] {
        let report = application.connection.get(reports, &Get::default()).unwrap();
        assert_eq!((report.descriptor.feedback, report.descriptor.correl_id), (feedback, msg_id));
        assert_eq!(report.data, data.as_bytes());
    }
    assert_eq!(reason(application.connection.get(reports, &Get::default())), 2033);
    application.connection.close(reports).unwrap();
}

fn replying(application: &mut Application, random: &mut fastrand::Rng) {
    let (connection, model) =
        (&mut application.connection, ["TEMPDYN", "PERMDYN"][random.usize(..2)]);
    // A fixed name, so that an open that was done twice, or a close that was not done, fails.
    let open = Open::new(model, ANY_USE | OpenOptions::SET).dynamic_name("REPLY");
    let queue = connection.open_with(&open).unwrap().queue;
    let put = |connection: &mut Connection| {
        connection.put1("REPLY", &mut non_persistent(), PutOptions::NONE, b"reply")
    };
    put(connection).unwrap();
    connection.set(queue, &[(mq::MQIA_INHIBIT_PUT, Attribute::Integer(1))]).unwrap();
    assert_eq!(reason(put(connection)), 2051);
    assert_eq!(text(connection.get(queue, &Get::default())), "reply");
    connection.close_with(queue, CloseOptions::DELETE).unwrap();
}

/// Ends the scenarios even if the killing panics.
struct Stopper<'a>(&'a AtomicBool);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn no_kill_shows_in_any_feature() {
    let seed = checker::seed();
    let (manager, mut random) = (Manager::with_queue(""), fastrand::Rng::with_seed(seed));
    manager.run_mqsc("DEFINE QLOCAL(REPORTS)");
    for model in ["TEMPDYN", "PERMDYN"] {
        manager.run_mqsc(&format!("DEFINE QMODEL({model}) DEFTYPE({model})"));
    }
    let (is_over, rounds) = (&AtomicBool::new(false), SCENARIOS.map(|_| AtomicUsize::new(0)));
    thread::scope(|scope| {
        let _stopper = Stopper(is_over);
        for (number, ((attributes, scenario), rounds)) in SCENARIOS.iter().zip(&rounds).enumerate()
        {
            manager.run_mqsc(&format!("DEFINE QLOCAL(Q{number}) {attributes}"));
            let open = Open::new(&format!("Q{number}"), ANY_USE | OpenOptions::INQUIRE);
            let (mut application, mut random) =
                (manager.opening_with(&open).unwrap(), random.fork());
            scope.spawn(move || {
                let _stopper = Stopper(is_over);
                while !is_over.load(Relaxed) {
                    scenario(&mut application, &mut random);
                    assert_eq!(application.drain(), NOTHING);
                    rounds.fetch_add(1, Relaxed);
                }
            });
        }
        for _ in 0..KILLS {
            let before = rounds.each_ref().map(|rounds| rounds.load(Relaxed));
            eventually("a round of every scenario", || {
                let has_moved = |(now, before): (&AtomicUsize, usize)| now.load(Relaxed) > before;
                is_over.load(Relaxed) || rounds.iter().zip(before).all(has_moved)
            });
            if is_over.load(Relaxed) {
                break;
            }
            manager.wait_protected().unwrap();
            let victims = [("amqzxma0", Role::Primary), ("amqzlga0", Role::Single)];
            let (executable, role) = victims[random.usize(..2)];
            manager.kill(executable, role).unwrap();
        }
    });
    assert_eq!(manager.wait_protected().unwrap().incarnations, 1);
}
