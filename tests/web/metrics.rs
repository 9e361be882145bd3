//! `/metrics`: the values, through deaths, and with many queues.

mod page;
mod replicas;
mod supervision;

use std::thread;
use std::time::Instant;

use checker::{Role, free_port};
use client::{Connection, Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions, Reason};
use ipc::PidFd;
use nix::sys::signal::Signal;

use self::page::Page;
use crate::fixture::Site;

const CONTROLLER: &str = r#"{process="amqzxma0",name=""}"#;
/// Puts, gets, expired and lost.
const COUNTERS: [&str; 4] =
    ["puts_total", "gets_total", "expired_messages_total", "lost_messages_total"];

struct Application(Connection, client::Queue);

impl Application {
    fn open(site: &Site, queue: &str) -> Self {
        let mut connection = site.manager.connect().unwrap();
        let queue = connection.open(queue, OpenOptions::OUTPUT | OpenOptions::INPUT_SHARED);
        Self(connection, queue.unwrap())
    }

    fn put_as(&mut self, mut descriptor: MessageDescriptor, options: PutOptions) {
        self.0.put(self.1, &mut descriptor, options, b"body").unwrap();
    }

    fn put(&mut self, descriptor: MessageDescriptor) {
        self.put_as(descriptor, PutOptions::NO_SYNCPOINT);
    }

    fn get(&mut self) -> Result<(), Reason> {
        let got = self.0.get(self.1, &Get::new(GetOptions::NO_SYNCPOINT));
        got.map(drop).map_err(|error| error.reason())
    }
}

fn plain() -> MessageDescriptor {
    MessageDescriptor::default()
}

fn counters(page: &Page, queue: &str) -> [f64; 4] {
    COUNTERS.map(|name| page.queue(name, queue))
}

#[test]
fn a_queues_counters_never_fall() {
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q) MAXDEPTH(77)");
    site.mqsc("DEFINE QLOCAL(REPORTS)");
    let before = Page::whole(&site);
    let mut application = Application::open(&site, "Q");
    (0..5).for_each(|_| application.put(plain()));
    (0..2).for_each(|_| application.get().unwrap());
    application.put(MessageDescriptor { expiry: 1, ..plain() });
    let (report, reply_to_q) = (libmqm_sys::MQRO_EXPIRATION, mqi::Text::truncating("REPORTS"));
    application.put(MessageDescriptor { expiry: 1, report, reply_to_q, ..plain() });
    application.put_as(plain(), PutOptions::SYNCPOINT);

    let page = Page::when(&site, |page| page.queue("expired_messages_total", "Q") == 2.0);
    let gauges = ["depth", "max_depth", "uncommitted_messages", "input_handles", "output_handles"];
    assert_eq!(gauges.map(|name| page.queue(name, "Q")), [4.0, 77.0, 1.0, 1.0, 1.0]);
    assert_eq!(counters(&page, "Q"), [8.0, 2.0, 2.0, 0.0]);
    assert_eq!(counters(&page, "REPORTS"), [1.0, 0.0, 0.0, 0.0]);
    application.0.disconnect().unwrap();

    site.mqsc("RESET QSTATS(Q)");
    site.mqsc("CLEAR QLOCAL(Q)");
    // The first successor has followed all this, and the second was filled afterwards.
    for _ in 0..2 {
        site.manager.wait_protected().unwrap();
        site.manager.kill("amqzxma0", Role::Primary).unwrap();
        let page = Page::whole(&site);
        assert_eq!((counters(&page, "Q"), page.queue("depth", "Q")), ([8.0, 2.0, 2.0, 0.0], 0.0));
        assert_eq!(COUNTERS.map(|name| page.get(name) - before.get(name)), [9.0, 2.0, 2.0, 0.0]);
    }
}

#[test]
fn a_lost_message_counts_when_a_get_meets_it_whether_or_not_that_fails() {
    let site = Site::stopped();
    page::configure(
        &site,
        r"class CacheManager; object 'a\b'; set MemoryLimit 8MB;
          class QueuePattern; object all; set pattern *; set CacheManager 'a\b';
          object quiet; set pattern QUIET; set IgnoreNPMsgLossErrorOnMQGET T;",
    );
    site.manager.start().unwrap();
    let [mut loud, mut quiet] = ["LOUD", "QUIET"].map(|queue| {
        site.mqsc(&format!("DEFINE QLOCAL({queue})"));
        let mut application = Application::open(&site, queue);
        (0..3).for_each(|_| application.put(plain()));
        application
    });
    let page = Page::whole(&site);
    assert_eq!(page.get(r#"cache_limit_bytes{cache="a\\b"}"#), f64::from(8 << 20));
    assert!(page.get(r#"cache_used_bytes{cache="a\\b"}"#) > 0.0);
    assert_eq!(page.get(r#"cache_used_bytes{cache="DEFAULT"}"#), 0.0);

    let processes = site.manager.status().unwrap().processes;
    let cache = processes.iter().find(|process| process.instance == r"a\b").unwrap();
    PidFd::open(cache.pid).unwrap().signal(Signal::SIGKILL).unwrap();
    let restarts = r#"process_restarts_total{process="amqcache",name="a\\b"}"#;
    Page::when(&site, |page| page.get(restarts) == 1.0 && page.get("protected") == 1.0);
    assert_eq!([loud.get(), loud.get()], [Err(Reason::FILE_SYSTEM_ERROR); 2]);
    assert_eq!(quiet.get(), Err(Reason::NO_MSG_AVAILABLE));
    let page = Page::whole(&site);
    assert_eq!(["LOUD", "QUIET"].map(|it| page.queue("lost_messages_total", it)), [2.0, 3.0]);
    assert_eq!(["LOUD", "QUIET"].map(|it| page.queue("depth", it)), [1.0, 0.0]);
    assert_eq!(page.get("lost_messages_total"), 5.0);
    assert_eq!(page.queue("gets_total", "QUIET"), 0.0);
}

#[test]
fn the_age_is_the_oldest_messages_whatever_its_priority() {
    const AGE: &str = "oldest_message_age_seconds";
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q)");
    assert_eq!(Page::whole(&site).queue(AGE, "Q"), 0.0);
    let (mut application, began) = (Application::open(&site, "Q"), Instant::now());
    application.put(MessageDescriptor { priority: 2, ..plain() });
    let aged = Page::when(&site, |page| page.queue(AGE, "Q") >= 1.0).queue(AGE, "Q");
    assert!(aged <= began.elapsed().as_secs_f64());

    let began = Instant::now();
    for priority in [9, 0] {
        application.put(MessageDescriptor { priority, ..plain() });
    }
    site.manager.kill("amqzxma0", Role::Primary).unwrap();
    assert!(Page::whole(&site).queue(AGE, "Q") >= aged);
    (0..2).for_each(|_| application.get().unwrap());
    let age = Page::whole(&site).queue(AGE, "Q");
    assert!(age <= began.elapsed().as_secs_f64());
}

#[test]
fn the_journals_syncs_and_sizes_outlast_its_process() {
    const SYNCS: &str = "journal_sync_duration_seconds_count";
    let site = Site::start();
    site.mqsc("DEFINE QLOCAL(Q) DEFPSIST(YES)");
    let before = Page::whole(&site);
    let mut application = Application::open(&site, "Q");
    (0..10).for_each(|_| application.put(plain()));
    let live = |page: &Page| page.get("journal_live_bytes");
    let page = Page::when(&site, |page| live(page) > live(&before) + 3_000.0);
    assert!(page.get(SYNCS) >= before.get(SYNCS) + 10.0);
    assert_eq!(page.get(r#"journal_sync_duration_seconds_bucket{le="+Inf"}"#), page.get(SYNCS));
    assert!(page.get("journal_sync_duration_seconds_sum") > 0.0);
    assert!(page.get("journal_file_bytes") > live(&page));
    assert!(page.get("journal_disk_size_bytes") > page.get("journal_disk_available_bytes"));
    assert_eq!(page.get("journal_refusals_total"), 0.0);

    site.manager.kill("amqaudit", Role::Single).unwrap();
    application.put(plain());
    assert!(Page::whole(&site).get(SYNCS) > page.get(SYNCS));
}

#[test]
fn channels_and_connections_are_shown_as_they_stand() {
    let site = Site::start();
    let (port, nobody) = (site.manager.admit_clients().unwrap(), free_port().unwrap());
    site.mqsc("DEFINE QLOCAL(OUT) USAGE(XMITQ)");
    site.mqsc(&format!(
        "DEFINE CHANNEL(OUT) CHLTYPE(SDR) XMITQ(OUT) CONNAME('127.0.0.1({nobody})')"
    ));
    site.mqsc("START CHANNEL(OUT)");
    // More than a page, so that the instance and the stopped channel are on a later one.
    let mut console = site.manager.connect().unwrap();
    for number in 0..130 {
        console.mqsc(&format!("DEFINE CHANNEL(IN.{number}) CHLTYPE(RCVR)")).unwrap();
    }
    console.disconnect().unwrap();
    site.mqsc("STOP CHANNEL(IN.99)");
    let _clients = [(); 2].map(|()| site.manager.client(port).connect().unwrap());

    let has = |page: &Page, channel: &str, kind: &str, status: &str| {
        page.get(&format!(
            r#"channel_status{{channel="{channel}",type="{kind}",status="{status}"}}"#
        ))
    };
    let page = Page::when(&site, |page| {
        has(page, "OUT", "SDR", "RETRYING") == 1.0 && page.get("connections") == 2.0
    });
    assert_eq!(has(&page, "OUT", "SDR", "INACTIVE"), 0.0);
    assert_eq!(has(&page, "IN.99", "RCVR", "STOPPED"), 1.0);
    assert_eq!(has(&page, "IN.98", "RCVR", "INACTIVE"), 1.0);
    assert_eq!(has(&page, "APP", "SVRCONN", "RUNNING"), 1.0);
    assert_eq!(page.get(r#"channel_instances{channel="APP",type="SVRCONN"}"#), 2.0);
    assert_eq!(page.get(r#"channel_in_doubt{channel="OUT",type="SDR"}"#), 0.0);
    assert_eq!(page.count(r#"channel_instances{channel="IN."#), 130);
}

#[test]
fn takeovers_and_restarts_are_counted_for_the_whole_run() {
    let site = Site::start();
    let of = |page: &Page, name: &str, labels: &str| page.get(&format!("{name}{labels}"));
    let page = Page::whole(&site);
    assert_eq!(
        [of(&page, "takeovers_total", CONTROLLER), of(&page, "processes", CONTROLLER)],
        [0.0, 2.0]
    );
    assert!(of(&page, "process_resident_memory_bytes", CONTROLLER) > 1e5);
    assert_eq!(page.count("last_takeover_duration_seconds"), 0);

    site.manager.run("pairmq", &["switch", site.manager.name()]).unwrap();
    let others = [r#"{process="amqssmgr",name="DEFAULT"}"#, r#"{process="amqcchsv",name=""}"#];
    for (executable, labels, takeovers) in
        [("amqzxma0", CONTROLLER, 2.0), ("amqssmgr", others[0], 1.0), ("amqcchsv", others[1], 1.0)]
    {
        site.manager.kill(executable, Role::Primary).unwrap();
        let page = Page::when(&site, |page| {
            of(page, "takeovers_total", labels) == takeovers
                && of(page, "process_restarts_total", labels) == 1.0
                && page.get("protected") == 1.0
        });
        let last = of(&page, "last_takeover_duration_seconds", labels);
        assert!(last > 0.0 && last <= of(&page, "takeover_duration_seconds_total", labels));
    }
    site.manager.kill("amqweb", Role::Single).unwrap();
    let page = Page::whole(&site);
    assert_eq!(page.get(r#"process_restarts_total{process="amqweb",name=""}"#), 1.0);
    assert_eq!(
        [of(&page, "takeovers_total", CONTROLLER), page.get("incarnations_total")],
        [2.0, 1.0]
    );

    let history = supervision::history(&site);
    let timeline = history.takeovers.iter().map(|it| (&*it.executable, it.is_switchover));
    let expected =
        [("amqzxma0", true), ("amqzxma0", false), ("amqssmgr", false), ("amqcchsv", false)];
    assert_eq!(Vec::from_iter(timeline), expected);
}

#[test]
fn what_cannot_be_known_is_left_out_and_the_rest_is_served() {
    let site = Site::start();
    Page::whole(&site);
    let halves =
        [("amqcchsv", Role::Backup), ("amqcchsv", Role::Primary), ("amqzxma0", Role::Primary)].map(
            |(executable, role)| PidFd::open(site.manager.pid(executable, role).unwrap()).unwrap(),
        );
    // With the supervisors stopped too, nobody replaces the controller.
    halves.iter().for_each(|half| half.signal(Signal::SIGSTOP).unwrap());
    let page = checker::wait_until("a scrape without them", || {
        Page::scrape(site.metrics_port)
            .filter(|it| it.get("controller_up") + it.get("supervisor_up") == 0.0)
    });
    let page = page.unwrap();
    assert_eq!([page.count("queue_depth"), page.count("takeovers_total")], [0, 0]);
    assert_eq!(page.get("protected"), 0.0);
    assert!(page.get("journal_file_bytes") > 0.0);
    halves.iter().rev().for_each(|half| half.signal(Signal::SIGCONT).unwrap());
    Page::when(&site, |page| page.get("protected") == 1.0 && page.count("queue_depth") > 0);
}

#[test]
fn ten_thousand_queues_are_each_listed_once_also_to_many_scrapers_during_a_takeover() {
    const QUEUES: usize = 10_000;
    const DEFINERS: usize = 20;
    let site = Site::start();
    site.mqsc("DEFINE QALIAS(Q.5000.ALIAS) TARGET(Q.5000)");
    thread::scope(|scope| {
        // Together, so that they share their syncs.
        for first in 0..DEFINERS {
            let mut console = site.manager.connect().unwrap();
            scope.spawn(move || {
                for number in (first..QUEUES).step_by(DEFINERS) {
                    console.mqsc(&format!("DEFINE QLOCAL(Q.{number})")).unwrap();
                }
            });
        }
    });
    let _temporary = Application::open(&site, "SYSTEM.DEFAULT.MODEL.QUEUE");
    Application::open(&site, "Q.9999").put(plain());
    site.manager.wait_protected().unwrap();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let page = Page::whole(&site);
                assert_eq!(page.count(r#"queue_depth{queue="Q."#), QUEUES);
                assert_eq!(page.count(r#"queue_depth{queue="AMQ."#), 0);
                assert_eq!(["Q.9998", "Q.9999"].map(|it| page.queue("depth", it)), [0.0, 1.0]);
            });
        }
        site.manager.kill("amqzxma0", Role::Primary).unwrap();
    });
}
