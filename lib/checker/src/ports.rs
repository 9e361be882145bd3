//! Ports that stay free from when they are chosen until a queue manager listens, and while it is
//! restarted.

use std::ops::{Range, RangeInclusive};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::sync::{Mutex, PoisonError};
use std::{fs, io};

use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, SockaddrIn, sockopt};

const PORTS: Range<u16> = 10_000..65_500;
/// A process claims this many at a time, since each claim costs it a descriptor.
const BLOCK_PORTS: u16 = 100;

struct Claims {
    /// Each holds an abstract name, which the kernel gives to one socket and frees at its exit.
    names: Vec<UnixDatagram>,
    unused: Range<u16>,
}

/// A free loopback port. No other call returns it, here or in another process, until this process
/// has ended. It is outside the range of outgoing connections, unless that leaves no room.
pub fn free_port() -> io::Result<u16> {
    static CLAIMS: Mutex<Claims> = Mutex::new(Claims { names: Vec::new(), unused: 0..0 });
    let mut claims = CLAIMS.lock().unwrap_or_else(PoisonError::into_inner);
    loop {
        match claims.unused.next() {
            Some(port) if is_free(port)? => return Ok(port),
            Some(_) => {}
            None => claims.add_block()?,
        }
    }
}

impl Claims {
    fn add_block(&mut self) -> io::Result<()> {
        for block in blocks(&ephemeral_ports()) {
            let name = SocketAddr::from_abstract_name(format!("pairmq-ports-{}", block.start))?;
            match UnixDatagram::bind_addr(&name) {
                Err(error) if error.kind() == io::ErrorKind::AddrInUse => {}
                claimed => {
                    self.names.push(claimed?);
                    self.unused = block;
                    return Ok(());
                }
            }
        }
        Err(io::Error::other("no loopback port is free"))
    }
}

/// In random order, but those that the kernel may hand out come last.
fn blocks(ephemeral: &RangeInclusive<u16>) -> Vec<Range<u16>> {
    let firsts = PORTS.step_by(BLOCK_PORTS.into());
    let mut blocks = Vec::from_iter(firsts.map(|first| first..first + BLOCK_PORTS));
    fastrand::shuffle(&mut blocks);
    blocks.sort_by_key(|block| block.start <= *ephemeral.end() && *ephemeral.start() < block.end);
    blocks
}

fn ephemeral_ports() -> RangeInclusive<u16> {
    const LINUX_DEFAULT: RangeInclusive<u16> = 32_768..=60_999;
    let stated = fs::read_to_string("/proc/sys/net/ipv4/ip_local_port_range").unwrap_or_default();
    let mut bounds = stated.split_whitespace().filter_map(|word| word.parse().ok());
    bounds.next().zip(bounds.next()).map_or(LINUX_DEFAULT, |(first, last)| first..=last)
}

/// The probe does not listen. A child that another thread is starting has a copy of it until its
/// exec, and a listening copy would keep the port from its user.
fn is_free(port: u16) -> io::Result<bool> {
    let probe =
        socket::socket(AddressFamily::Inet, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
    socket::setsockopt(&probe, sockopt::ReuseAddr, &true)?;
    Ok(socket::bind(probe.as_raw_fd(), &SockaddrIn::new(127, 0, 0, 1, port)).is_ok())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    #[test]
    fn no_port_is_given_twice_or_to_another_claimant() {
        let ports = BTreeSet::from_iter((0..250).map(|_| free_port().unwrap()));
        assert_eq!(ports.len(), 250);
        let mut other = Claims { names: Vec::new(), unused: 0..0 };
        for _ in 0..100 {
            other.add_block().unwrap();
            assert_eq!(ports.range(other.unused.clone()).next(), None);
        }
    }

    #[test]
    fn a_port_with_a_listener_is_not_free() {
        let port = free_port().unwrap();
        let _listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).unwrap();
        assert!(!is_free(port).unwrap());
    }

    #[test]
    fn the_kernels_own_ports_are_the_last_resort() {
        let mut blocks = blocks(&(10_100..=65_399));
        blocks[..2].sort_by_key(|block| block.start);
        assert_eq!(blocks[..2], [10_000..10_100, 65_400..65_500]);
    }
}
