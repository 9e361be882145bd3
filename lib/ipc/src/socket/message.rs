//! Sending and receiving, neither of which ever blocks.

use std::io::{self, IoSlice};
use std::mem;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};

use crate::readiness::retry_interrupted;

/// The most descriptors that one message carries.
pub const DESCRIPTORS_MAX: usize = 8;

/// What [`receive`] found.
#[derive(Debug)]
pub enum Received {
    /// One whole message.
    Message {
        /// How much of the buffer it fills.
        length: usize,
        /// The descriptors that came with it.
        descriptors: Vec<OwnedFd>,
    },
    /// No message yet.
    Nothing,
    /// The peer has closed its end, and everything it sent has been received.
    HungUp,
}

/// Sends one message, or fails with `WouldBlock`. A message with neither bytes nor descriptors is
/// refused, because it would look like a hang-up.
pub fn send(connection: impl AsFd, bytes: &[u8], descriptors: &[BorrowedFd]) -> io::Result<()> {
    if descriptors.len() > DESCRIPTORS_MAX || (bytes.is_empty() && descriptors.is_empty()) {
        let problem = "the message is empty or has too many descriptors";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
    }
    let numbers: Vec<RawFd> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
    let rights = [ControlMessage::ScmRights(&numbers)];
    let control = if numbers.is_empty() { &[][..] } else { &rights };
    let flags = MsgFlags::MSG_DONTWAIT | MsgFlags::MSG_NOSIGNAL;
    let connection = connection.as_fd().as_raw_fd();
    retry_interrupted(|| sendmsg::<()>(connection, &[IoSlice::new(bytes)], control, flags, None))?;
    Ok(())
}

/// Receives one message. One that lost bytes or descriptors on the way in is an error.
pub fn receive(connection: impl AsFd, buffer: &mut [u8]) -> io::Result<Received> {
    let mut end_seen = false;
    loop {
        match receive_once(connection.as_fd(), buffer) {
            Ok(None) => {
                let problem = "the message's bytes or descriptors did not fit";
                return Err(io::Error::new(io::ErrorKind::InvalidData, problem));
            }
            // Linux looks at the queue and then at the shutdown, so it can report the end just
            // after a last message has arrived. A second look cannot miss one.
            Ok(Some(Received::HungUp)) if !end_seen => end_seen = true,
            Ok(Some(received)) => return Ok(received),
            Err(Errno::EAGAIN) => return Ok(Received::Nothing),
            // A peer that closes with unread messages causes one reset, which Linux reports
            // *before* what that peer had sent. The end follows those messages.
            Err(Errno::EINTR | Errno::ECONNRESET) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// A control message of descriptors, as the kernel lays it out.
#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    descriptors: [RawFd; DESCRIPTORS_MAX],
}

/// `None` is a truncated message. nix would hide, and so leak, the descriptors of one.
fn receive_once(connection: BorrowedFd, buffer: &mut [u8]) -> nix::Result<Option<Received>> {
    // SAFETY: both are C structures of integers and raw pointers, for which zero is valid.
    let (mut message, mut rights): (libc::msghdr, Rights) = unsafe { mem::zeroed() };
    let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    message.msg_iov = &raw mut data;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut rights).cast();
    message.msg_controllen = size_of::<Rights>() as _;
    let flags = libc::MSG_DONTWAIT | libc::MSG_CMSG_CLOEXEC;
    // SAFETY: `message` points to `buffer` and `rights` with their true sizes, and all outlive
    // the call.
    let length = unsafe { libc::recvmsg(connection.as_raw_fd(), &raw mut message, flags) };
    let length = Errno::result(length)?.cast_unsigned();

    let mut descriptors = Vec::new();
    if (rights.header.cmsg_level, rights.header.cmsg_type) == (libc::SOL_SOCKET, libc::SCM_RIGHTS) {
        let control_bytes: usize = rights.header.cmsg_len as _;
        let count = (control_bytes - mem::offset_of!(Rights, descriptors)) / size_of::<RawFd>();
        for &number in &rights.descriptors[..count] {
            // SAFETY: the kernel has just installed this descriptor, so nothing else owns it.
            descriptors.push(unsafe { OwnedFd::from_raw_fd(number) });
        }
    }
    Ok(if message.msg_flags & (libc::MSG_TRUNC | libc::MSG_CTRUNC) != 0 {
        None
    } else if length == 0 && descriptors.is_empty() {
        Some(Received::HungUp)
    } else {
        Some(Received::Message { length, descriptors })
    })
}
