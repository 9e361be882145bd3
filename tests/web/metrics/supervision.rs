//! `amqweb` as a supervised process, and `pairmq run` as a service.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;

use checker::{PATIENCE, Role, free_port};
use protocol::operator::{Answer, History, Request};

use super::page::{self, Page};
use crate::fixture::Site;

pub fn history(site: &Site) -> History {
    match process::operator::ask(site.manager.folder(), &Request::History).unwrap() {
        Answer::History(history) => history,
        other => panic!("{other:?}"),
    }
}

#[test]
fn its_settings_are_frozen_and_without_an_address_it_does_not_run() {
    let site = Site::stopped();
    site.manager.start().unwrap();
    TcpStream::connect((Ipv4Addr::LOCALHOST, site.metrics_port)).unwrap();
    page::configure(&site, "reset all;");
    site.manager.kill("amqweb", Role::Single).unwrap();
    Page::whole(&site);

    site.manager.end("-w").unwrap();
    site.manager.start().unwrap();
    assert!(site.manager.pid("amqweb", Role::Single).is_err());
}

#[test]
fn the_metrics_address_serves_nothing_else() {
    let site = Site::start();
    for path in ["/", "/ibmmq/rest/v3/login"] {
        assert!(site.metrics(path).send().expect(404).text().contains("/metrics"));
    }
}

#[test]
fn a_port_that_is_taken_is_logged_once_and_opened_when_it_falls_free() {
    let site = Site::stopped();
    let rival = TcpListener::bind((Ipv4Addr::LOCALHOST, site.metrics_port)).unwrap();
    site.manager.start().unwrap();
    site.manager.wait_protected().unwrap();
    site.wait_serving();
    drop(rival);
    let page = Page::whole(&site);
    assert_eq!(page.get(r#"process_restarts_total{process="amqweb",name=""}"#), 0.0);

    site.manager.end("-w").unwrap();
    let complaint =
        format!("cannot listen for metrics at 127.0.0.1:{}: Address already", site.metrics_port);
    assert_eq!(site.manager.log().matches(&complaint).count(), 1, "{}", site.manager.log());
}

#[test]
fn pairmq_run_overrides_an_address_and_keeps_systemd_informed() {
    let (site, port) = (Site::stopped(), free_port().unwrap());
    let path = site.manager.home().join("notify");
    let systemd = UnixDatagram::bind(&path).unwrap();
    systemd.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = |awaited: &str| {
        loop {
            let mut buffer = [0; 256];
            let length = systemd.recv(&mut buffer).unwrap();
            let news = String::from_utf8_lossy(&buffer[..length]).into_owned();
            if news.lines().any(|line| line == awaited) {
                return news;
            }
            assert!(news.lines().all(|line| line.starts_with("STATUS=")), "{news}");
        }
    };
    let mut command = site.manager.command("pairmq");
    command.args(["run", site.manager.name(), "--metrics", &format!("localhost:{port}")]);
    command.env("NOTIFY_SOCKET", &path).stdout(Stdio::null()).stderr(Stdio::null());
    let mut run = command.spawn().unwrap();

    assert!(hear("READY=1").contains("STATUS=Running"));
    Page::when_at(port, |page| page.get("protected") == 1.0);
    site.wait_serving();
    for pid in site.manager.processes().into_iter().filter(|&pid| pid != run.id()) {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&environment).contains("NOTIFY_SOCKET="));
    }
    site.manager.end("-i").unwrap();
    hear("STOPPING=1");
    assert!(run.wait().unwrap().success());
}
