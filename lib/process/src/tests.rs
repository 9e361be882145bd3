//! A board with its ports, as the supervisor, a child and the controller use it.

use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ipc::{Region, socket};
use nix::sys::eventfd::{EfdFlags, EventFd};
use protocol::controller::{FromController, Grant, ToController};
use protocol::home::Home;
use protocol::ids::{ArenaId, ConnectionId, ProcessId};
use protocol::operator::EndMode;

use crate::board::{Milestone, PORTS_MAX};
use crate::control::{self, Setup, ToChild};
use crate::slot::Mark;
use crate::{Board, Member, Notice, Port, Report, Switchboard};

/// More than a ring holds.
const MANY: u32 = 20_000;

struct Child {
    member: Member,
    port: Port,
    supervisor: OwnedFd,
}

fn start(board: &Board, port: u16, launch: u32) -> Child {
    let id = ProcessId { launch, port };
    board.assign(id);
    let (supervisor, socket) = socket::pair().unwrap();
    let queue_manager = "QM".parse().unwrap();
    let setup = Setup {
        queue_manager,
        id,
        instance: 0,
        is_paired: false,
        cpu: None,
        nice: None,
        limit_bytes: 0,
        share: None,
        has_replica_port: false,
        web: None,
    };
    let bell = EventFd::from_flags(EfdFlags::EFD_NONBLOCK).unwrap();
    let descriptors = vec![copy(board), bell.into()];
    let folder = Home::at(Path::new("/")).unwrap().folder(queue_manager);
    let member = Member::new(Arc::new(socket), folder, &setup, descriptors.into()).unwrap();
    Child { port: Port::attach(&member), member, supervisor }
}

fn copy(descriptor: impl AsFd) -> OwnedFd {
    descriptor.as_fd().try_clone_to_owned().unwrap()
}

fn request(request: u32) -> ToController {
    ToController::Lease { request, arena: ArenaId::JOURNAL, bytes: 1 }
}

fn reply(request: u32) -> FromController {
    FromController::Leased { request, result: Grant::Soon }
}

fn has_rung(port: &Port) -> bool {
    let has_rung = socket::wait_readable(port.bell(), Some(Duration::ZERO)).unwrap();
    port.drain_bell();
    has_rung
}

#[test]
fn a_flush_marks_the_port_and_a_successor_sees_what_was_not_advanced() {
    let board = Board::create().unwrap();
    let mut child = start(&board, PORTS_MAX - 1, 7);
    let (mut primary, mut backup) = (Switchboard::new(&board), Switchboard::new(&board));
    child.port.send(&request(1));
    child.port.send(&request(2));
    assert!(!primary.has_ready());
    child.port.flush();

    let (id, mut ready) = (child.member.id(), Vec::new());
    primary.take_ready(&mut ready);
    assert_eq!(ready, [id.port]);
    assert_eq!(primary.peek(id.port), Some((id, request(1))));
    primary.advance(id.port);
    assert_eq!(primary.peek(id.port), Some((id, request(2))));

    assert!(!backup.has_ready());
    backup.mark_all_ready();
    backup.take_ready(&mut ready);
    assert!(ready.contains(&id.port));
    assert_eq!(backup.peek(id.port), Some((id, request(2))));
}

#[test]
fn full_rings_lose_nothing_and_keep_the_order() {
    let board = Board::create().unwrap();
    let (mut child, mut switchboard) = (start(&board, 0, 1), Switchboard::new(&board));
    let id = child.member.id();
    for number in 0..MANY {
        child.port.send(&request(number));
        switchboard.send(id, &reply(number));
    }
    assert!(child.port.is_backed_up() && switchboard.is_backed_up());
    assert!(!switchboard.try_send(id, &reply(0)));
    for number in 0..MANY {
        assert_eq!(switchboard.peek(0), Some((id, request(number))));
        switchboard.advance(0);
        assert_eq!(child.port.receive(), Some(reply(number)));
        child.port.flush();
        switchboard.flush();
    }
    assert!(!child.port.is_backed_up() && !switchboard.is_backed_up());
}

#[test]
fn a_successor_gets_nothing_that_was_meant_for_the_dead() {
    let board = Board::create().unwrap();
    let (mut dead, mut switchboard) = (start(&board, 0, 1), Switchboard::new(&board));
    dead.port.send(&request(1));
    (0..MANY).for_each(|number| switchboard.send(dead.member.id(), &reply(number)));
    board.vacate(0);
    switchboard.flush();
    assert!(!switchboard.is_backed_up() && switchboard.has_ready());

    let mut successor = start(&board, 0, 2);
    assert_eq!(successor.port.receive(), None);
    switchboard.send(dead.member.id(), &reply(1));
    switchboard.send(successor.member.id(), &reply(2));
    assert_eq!(successor.port.receive(), Some(reply(2)));
    assert_eq!(switchboard.peek(0), Some((dead.member.id(), request(1))));
}

#[test]
fn only_a_sleeper_is_rung() {
    let board = Board::create().unwrap();
    let (child, mut switchboard) = (start(&board, 0, 1), Switchboard::new(&board));
    switchboard.add_bell(0, copy(child.port.bell()));
    assert!(has_rung(&child.port));
    for is_asleep in [false, true] {
        if is_asleep {
            child.port.sleep_flag().announce();
        }
        switchboard.send(child.member.id(), &reply(1));
        switchboard.flush();
        assert_eq!(has_rung(&child.port), is_asleep);
    }
}

#[test]
fn a_takeover_touches_only_ports_in_use() {
    let board = Board::create().unwrap();
    let _child = start(&board, 2, 1);
    let (mut switchboard, mut ready) = (Switchboard::new(&board), Vec::new());
    switchboard.mark_all_ready();
    switchboard.take_ready(&mut ready);
    assert_eq!(ready, [0, 1, 2]);
    assert!(ready.iter().all(|&port| switchboard.peek(port).is_none()));
    assert!(Region::open(copy(&board)).unwrap().resident_bytes().unwrap() <= 2 << 20);
}

#[test]
fn a_link_counts_once_from_its_handing_over_until_it_closes() {
    let board = Board::create().unwrap();
    let (mut agent, slot) = (start(&board, 0, 1), board.slot(0));
    slot.set_links_handed(1);
    let link = ToChild::Link { number: 1, connection: ConnectionId::default() };
    control::send(&agent.supervisor, &link, &[board.as_fd()]).unwrap();
    agent.member.set_open_links(0);
    assert_eq!(slot.load(), 1);
    assert!(matches!(agent.member.notice(), Some(Notice::Link { .. })));
    assert_eq!(slot.load(), 1);
    agent.member.set_open_links(0);
    assert_eq!(slot.load(), 0);

    // A supervisor numbers a link and dies before sending it.
    slot.set_links_handed(2);
    control::send(&agent.supervisor, &ToChild::LinksThrough(2), &[]).unwrap();
    assert!(agent.member.notice().is_none());
    assert_eq!(slot.load(), 0);
}

#[test]
fn the_board_remembers_reports_endings_and_the_strongest_end() {
    let board = Board::create().unwrap();
    let (child, slot) = (start(&board, 0, 1), board.slot(0));
    drop(child.supervisor);
    child.member.report(Report::Ready);
    child.member.report(Report::Running);
    assert!(slot.is_ready() && board.has_reached(Milestone::Running));
    assert!(!board.has_reached(Milestone::Finished));

    slot.leave(Mark::FailedForGood, &"é".repeat(5000));
    assert_eq!(slot.mark(), Some(Mark::FailedForGood));
    assert!(slot.last_words().ends_with('é'));
    board.assign(ProcessId { launch: 2, port: 0 });
    assert!(slot.mark().is_none() && !slot.is_ready() && slot.last_words().is_empty());

    board.request_end(EndMode::Immediate);
    board.request_end(EndMode::Controlled);
    assert_eq!(board.end_mode(), Some(EndMode::Immediate));
}
