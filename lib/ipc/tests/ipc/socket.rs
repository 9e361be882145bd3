use std::io::ErrorKind;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;
use std::{fs, process};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};
use nix::unistd::geteuid;
use pairmq_ipc::Region;
use pairmq_ipc::socket::{self, Peer, Received};

use crate::fixture::wait_until;

fn message(connection: &OwnedFd) -> (Vec<u8>, Vec<OwnedFd>) {
    let mut buffer = [0; 16];
    match socket::receive(connection, &mut buffer).unwrap() {
        Received::Message { length, descriptors } => (buffer[..length].to_vec(), descriptors),
        other => panic!("expected a message, not {other:?}"),
    }
}

/// Another test's child may hold a copy of the other end until it has started.
fn wait_for_hang_up(connection: &OwnedFd) {
    let hang_up = || [PollFd::new(connection.as_fd(), PollFlags::empty())];
    wait_until("the peer has gone", || poll(&mut hang_up(), 0_u8) == Ok(1));
}

#[test]
fn descriptors_travel_with_their_message() {
    let (left, right) = socket::pair().unwrap();
    let region = Region::create("sent", 12345).unwrap();
    assert!(matches!(socket::receive(&right, &mut [0; 1]), Ok(Received::Nothing)));
    for count in [0, 1, 8] {
        socket::send(&left, b"hello", &vec![region.as_fd(); count]).unwrap();
        let (bytes, descriptors) = message(&right);
        assert_eq!((&bytes[..], descriptors.len()), (&b"hello"[..], count));
        for descriptor in descriptors {
            assert_eq!(fcntl(&descriptor, FcntlArg::F_GETFD), Ok(FdFlag::FD_CLOEXEC.bits()));
            assert_eq!(Region::open(descriptor).unwrap().len(), 12345);
        }
    }
    assert!(socket::send(&left, b"hello", &[region.as_fd(); 9]).is_err());
    assert!(socket::send(&left, b"", &[]).is_err());
}

#[test]
fn last_words_arrive_before_a_reset() {
    let (left, right) = socket::pair().unwrap();
    socket::send(&right, b"never read", &[]).unwrap();
    socket::send(&left, b"last words", &[]).unwrap();
    drop(left);
    wait_for_hang_up(&right);
    assert_eq!(message(&right).0, b"last words");
    assert!(matches!(socket::receive(&right, &mut [0; 1]), Ok(Received::HungUp)));
    assert_eq!(socket::send(&right, b"x", &[]).unwrap_err().kind(), ErrorKind::BrokenPipe);
}

#[test]
fn a_truncated_message_is_an_error_and_leaks_no_descriptor() {
    let (left, right) = socket::pair().unwrap();
    let (sent, kept) = socket::pair().unwrap();
    socket::send(&left, b"too long", &[sent.as_fd()]).unwrap();
    drop(sent);
    assert_eq!(socket::receive(&right, &mut [0; 4]).unwrap_err().kind(), ErrorKind::InvalidData);
    wait_for_hang_up(&kept);
}

#[test]
fn a_full_socket_does_not_block() {
    let (left, right) = socket::pair().unwrap();
    assert!(!socket::wait_readable(&right, Some(Duration::from_millis(1))).unwrap());
    let error = (0..).find_map(|_| socket::send(&left, b"x", &[]).err()).unwrap();
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    assert!(!socket::wait_writable(&left, Some(Duration::ZERO)).unwrap());
    while socket::wait_readable(&right, Some(Duration::ZERO)).unwrap() {
        message(&right);
    }
    assert!(socket::wait_writable(&left, Some(Duration::ZERO)).unwrap());
}

#[test]
fn a_listener_replaces_a_stale_one_at_a_path_of_any_length() {
    let root = tempfile::tempdir().unwrap();
    for folder in [root.path().to_owned(), root.path().join("long".repeat(50))] {
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join("socket");
        drop(socket::listen(&path).unwrap());
        let listener = socket::listen(&path).unwrap();
        assert!(path.exists() && socket::accept(&listener).unwrap().is_none());

        let client = socket::connect(&path).unwrap();
        let server = socket::accept(&listener).unwrap().unwrap();
        let this_process = Peer { pid: process::id().cast_signed(), uid: geteuid().as_raw() };
        assert_eq!(socket::peer(&server).unwrap(), this_process);
        socket::send(&client, b"hello", &[]).unwrap();
        assert_eq!(message(&server).0, b"hello");
    }
}
