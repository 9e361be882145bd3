//! amqzmgr0: runs the programs of SERVICE objects, and watches the servers among them.
//!
//! It keeps nothing of its own. The controller holds the orders, and each program that has been
//! started has left a claim in the queue manager's folder, so a successor starts nothing twice.

mod claim;
mod launch;
mod tokens;

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::process::{Child, ExitCode};
use std::time::{Duration, Instant};
use std::{env, io};

use ipc::PidFd;
use nix::sys::epoll::{EpollEvent, EpollFlags};
use process::{Failure, Member, Notice, Port, Report, Sleeper, fault};
use protocol::controller::{FromController, ToController};
use protocol::services::{Order, Server, ServiceReport};

use crate::claim::Claims;
use crate::tokens::Tokens;

/// How long it goes on, once told to stop, for the orders that the queue manager's end has given.
const LAST_ORDERS: Duration = Duration::from_secs(2);

pub fn main() -> ExitCode {
    if env::args_os().nth(1).is_some_and(|first| first == launch::FLAG) {
        return launch::become_program(env::args_os().skip(2));
    }
    process::run(|member| {
        let port = Port::attach(&member);
        let sleeper = Sleeper::new(&member, &port)?;
        let claims = Claims::open(member.folder())?;
        let (servers, children, done) = Default::default();
        let mut manager = Manager { member, port, sleeper, claims, servers, children, done };
        for number in manager.claims.numbers()? {
            manager.watch(number)?;
        }
        manager.serve()
    })
}

struct Manager {
    member: Member,
    port: Port,
    sleeper: Sleeper,
    claims: Claims,
    /// By the number of the order that started each.
    servers: BTreeMap<u64, (Server, PidFd)>,
    children: Vec<(String, Child)>,
    done: Option<(u64, Result<(), String>)>,
}

impl Manager {
    fn serve(mut self) -> Result<(), Failure> {
        let (mut epoch, mut ended, mut stop_by) = (self.member.board().epoch(), Vec::new(), None);
        self.report();
        self.member.report(Report::Ready);
        loop {
            while let Some(notice) = self.member.notice() {
                if matches!(notice, Notice::Stop) && stop_by.is_none() {
                    stop_by = Some(Instant::now() + LAST_ORDERS);
                    self.report();
                }
            }
            self.reap();
            for number in ended.drain(..) {
                self.forget(number);
            }
            let mut has_no_orders = false;
            while let Some(message) = self.port.receive() {
                if let FromController::ServiceOrder(order) = message {
                    has_no_orders = order.is_none();
                    self.obey(order)?;
                }
            }
            if stop_by.is_some_and(|deadline| has_no_orders || Instant::now() > deadline) {
                return Ok(());
            }
            let latest = self.member.board().epoch();
            if std::mem::replace(&mut epoch, latest) != latest {
                self.report();
            }
            self.sleeper.sleep(&self.member, &mut self.port, process::BEAT, &mut ended);
        }
    }

    fn report(&mut self) {
        let servers = self.servers.values().map(|(server, _)| server.clone()).collect();
        self.port.send(&ToController::Services(ServiceReport { servers, done: self.done.clone() }));
        self.port.flush();
    }

    fn obey(&mut self, order: Option<Order>) -> io::Result<()> {
        // The controller gives only its oldest order, so no other one can come again.
        let current = order.as_ref().map(|order| order.number);
        for number in self.claims.numbers()? {
            if Some(number) != current && !self.servers.contains_key(&number) {
                self.claims.remove(number);
            }
        }
        let last = self.done.as_ref().map(|(number, _)| *number);
        let Some(order) = order.filter(|_| current != last) else { return Ok(()) };
        let outcome = self.carry_out(&order);
        if let Err(cause) = &outcome {
            tracing::warn!("service {}: {cause}", order.service);
        }
        fault::point("services.launched");
        self.watch(order.number)?;
        self.done = Some((order.number, outcome));
        self.report();
        Ok(())
    }

    fn carry_out(&mut self, order: &Order) -> Result<(), String> {
        let mut servers = self.servers.values().map(|(server, _)| server);
        let server_pid = servers.find(|it| it.service == order.service).map(|it| it.pid);
        let claim = self.claims.path(order.number);
        // A server may have outlived the last run of the queue manager.
        if claim.is_symlink() || (order.starts_server && server_pid.is_some()) {
            return Ok(());
        }
        let tokens = Tokens::of(self.member.folder(), &order.service, server_pid)?;
        let child = launch::start(order, &tokens, &claim, &self.member.heartbeat())?;
        self.children.push((order.service.clone(), child));
        Ok(())
    }

    /// Watches the process that has claimed this order, if it is a server and still alive.
    fn watch(&mut self, number: u64) -> io::Result<()> {
        if !self.servers.contains_key(&number)
            && let Some((server, process)) = self.claims.living_server(number)
        {
            tracing::info!("service {} is running as process {}", server.service, server.pid);
            self.sleeper.watch(process.as_fd(), EpollEvent::new(EpollFlags::EPOLLIN, number))?;
            self.servers.insert(number, (server, process));
        }
        Ok(())
    }

    fn forget(&mut self, number: u64) {
        if let Some((server, process)) = self.servers.remove(&number) {
            tracing::info!("service {} has ended (process {})", server.service, server.pid);
            self.sleeper.forget(process.as_fd());
            self.report();
        }
    }

    fn reap(&mut self) {
        self.children.retain_mut(|(service, child)| match child.try_wait() {
            Ok(None) => true,
            Ok(Some(status)) if !status.success() => {
                tracing::info!("a program of service {service} ended with {status}");
                false
            }
            _ => false,
        });
    }
}
