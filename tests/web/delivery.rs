//! No message is lost or doubled when a caller hangs up or a process dies.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use checker::{Role, wait_until};

use crate::fixture::{LONG_BYTES, MESSAGE, Request, Site};

fn put(site: &Site, text: &str) -> Request {
    let put = site.admin("POST", MESSAGE).header("ibm-mq-md-persistence", "persistent");
    put.body("text/plain", text)
}

fn waiting_get(site: &Site) -> Request {
    site.admin("DELETE", &format!("{MESSAGE}?wait=600000"))
}

#[test]
fn a_waiting_get_ends_when_its_caller_leaves() {
    let site = Site::with_queue();
    let exchange = waiting_get(&site).begin().unwrap();
    site.wait_for_status("IPPROCS(1)");
    drop(exchange);
    site.wait_for_status("IPPROCS(0)");

    // Behind a second request, the hang-up shows only when the reply is to be written.
    let mut exchange = waiting_get(&site).begin().unwrap();
    site.wait_for_status("IPPROCS(1)");
    exchange.send(&site.admin("GET", "/ibmmq")).unwrap();
    drop(exchange);
    put(&site, "kept").send().expect(201);
    site.wait_for_status("IPPROCS(0)");
    assert_eq!(waiting_get(&site).send().text(), "kept");
}

#[test]
fn a_get_is_backed_out_unless_all_its_reply_was_written() {
    let site = Site::with_long_message();
    for is_server_killed in [false, true] {
        let mut exchange = waiting_get(&site).begin().unwrap();
        exchange.head().unwrap().expect(200);
        site.wait_for_status("UNCOM(1)");
        if is_server_killed {
            site.manager.kill("amqweb", Role::Single).unwrap();
            site.wait_serving();
        } else {
            drop(exchange);
        }
        site.wait_for_status("UNCOM(NO)");
    }
    let mut exchange = waiting_get(&site).begin().unwrap();
    assert_eq!(exchange.reply().unwrap().body.len(), LONG_BYTES);

    // The connection's next request comes after the commit.
    exchange.send(&site.admin("GET", MESSAGE)).unwrap();
    exchange.reply().unwrap().expect(204);
    let status = site.mqsc("DISPLAY QSTATUS(Q) ALL");
    assert!(status.contains("CURDEPTH(0)") && status.contains("UNCOM(NO)"), "{status}");
}

#[test]
fn no_call_sees_another_process_die() {
    let site = Site::with_queue();
    let is_over = AtomicBool::new(false);
    let victims = [
        ("amqzxma0", Role::Primary),
        ("amqzlga0", Role::Single),
        ("amqaudit", Role::Single),
        ("amqcchsv", Role::Primary),
        ("amqcnmgr", Role::Single),
    ];
    let waiting = site.admin("DELETE", &format!("{MESSAGE}?wait=600000&correlationId=last"));
    let mut waiting = waiting.begin().unwrap();
    site.wait_for_status("IPPROCS(1)");
    thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            let mut exchange = site.admin("GET", MESSAGE).begin().unwrap();
            exchange.reply().unwrap().expect(204);
            let mut call =
                |request: Request| exchange.send(&request).and_then(|()| exchange.reply());
            for number in (0..).take_while(|&number| number == 0 || !is_over.load(Relaxed)) {
                call(put(&site, &number.to_string())).unwrap().expect(201);
                let got = call(site.admin("DELETE", MESSAGE)).unwrap().expect(200);
                assert_eq!(got.text(), number.to_string());
            }
            call(site.admin("GET", MESSAGE)).unwrap().expect(204);
        });
        let killed = victims.into_iter().try_for_each(|(executable, role)| {
            site.manager.wait_protected()?;
            let pid = site.manager.kill(executable, role)?;
            wait_until("the death to be seen", || {
                let status = site.manager.status().ok()?;
                status.processes.iter().all(|process| process.pid != pid).then_some(())
            })
        });
        is_over.store(true, Relaxed);
        killed.unwrap();
        traffic.join().unwrap();
    });
    put(&site, "last").header("ibm-mq-md-correlationId", "last").send().expect(201);
    assert_eq!(waiting.reply().unwrap().expect(200).text(), "last");
    assert_eq!(site.manager.wait_protected().unwrap().incarnations, 1);
}

#[test]
fn a_controlled_end_is_held_up_by_neither_a_waiting_get_nor_an_idle_connection() {
    let site = Site::with_queue();
    let mut exchange = waiting_get(&site).begin().unwrap();
    site.wait_for_status("IPPROCS(1)");
    site.admin("GET", MESSAGE).send().expect(204);
    site.manager.end("-w").unwrap();
    // The process may end before it has written the refusal.
    exchange.reply().into_iter().for_each(|it| assert_eq!(it.refusal(503, "MQWB0004E"), 2161));
}
