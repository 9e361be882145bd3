//! A TCP proxy on loopback that fails at a chosen byte.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    ToServer,
    ToClient,
}

/// What befalls a link. The bytes behind the chosen one are not passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// Both ends see it close.
    Cut,
    /// The same, and no new link gets through until [`Proxy::mend`].
    Outage,
    /// Neither end sees anything, and no new link gets through until [`Proxy::mend`].
    Silence,
    /// Only the client sees it close. The server gets the rest at [`Proxy::deliver_late`].
    Delay,
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    is_stuck: bool,
    late: Vec<u8>,
}

#[derive(Default)]
struct State {
    links: Vec<Option<Link>>,
    /// With how many more bytes pass first.
    planned: Option<(Way, usize, Mishap)>,
    is_down: bool,
    is_ended: bool,
}

/// Dropping it closes every link.
pub struct Proxy {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub fn to(server_port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let proxy = Self { port: listener.local_addr()?.port(), state: Arc::default() };
        let state = Arc::clone(&proxy.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !lock(&state).is_ended) {
                // A client whose server is away sees a hang-up.
                let _ = join(client, server_port, &state);
            }
        });
        Ok(proxy)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Strikes the link that tries to pass more than `bytes` this way, counted from now.
    pub fn plan(&self, way: Way, bytes: usize, mishap: Mishap) {
        lock(&self.state).planned = Some((way, bytes, mishap));
    }

    pub fn has_struck(&self) -> bool {
        lock(&self.state).planned.is_none()
    }

    /// Drops the plan. True if it had struck already.
    pub fn call_off(&self) -> bool {
        lock(&self.state).planned.take().is_none()
    }

    /// Strikes every link now.
    pub fn strike(&self, mishap: Mishap) {
        let mut state = lock(&self.state);
        (0..state.links.len()).for_each(|index| state.strike(index, mishap));
        state.is_down |= matches!(mishap, Mishap::Outage | Mishap::Silence);
    }

    /// Lets new links through again.
    pub fn mend(&self) {
        lock(&self.state).is_down = false;
    }

    /// Sends what was delayed, and says how many bytes that was.
    pub fn deliver_late(&self) -> usize {
        let mut state = lock(&self.state);
        let deliver = |link: &mut Link| {
            // A server that has closed the link has ignored them, too.
            let _ = link.server.write_all(&link.late);
            std::mem::take(&mut link.late).len()
        };
        state.links.iter_mut().flatten().map(deliver).sum()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.strike(Mishap::Outage);
        lock(&self.state).is_ended = true;
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

impl State {
    fn strike(&mut self, index: usize, mishap: Mishap) {
        self.is_down |= matches!(mishap, Mishap::Outage | Mishap::Silence);
        let Some(link) = &mut self.links[index] else { return };
        link.is_stuck = true;
        if mishap != Mishap::Silence {
            let _ = link.client.shutdown(Shutdown::Both);
        }
        if matches!(mishap, Mishap::Cut | Mishap::Outage) {
            let _ = link.server.shutdown(Shutdown::Both);
            self.links[index] = None;
        }
    }
}

fn join(client: TcpStream, server_port: u16, shared: &Arc<Mutex<State>>) -> io::Result<()> {
    let mut state = lock(shared);
    if state.is_down {
        return Ok(());
    }
    let (server, index) =
        (TcpStream::connect((Ipv4Addr::LOCALHOST, server_port))?, state.links.len());
    for (way, from, to) in [(Way::ToServer, &client, &server), (Way::ToClient, &server, &client)] {
        to.set_nodelay(true)?;
        let (from, to, shared) = (from.try_clone()?, to.try_clone()?, Arc::clone(shared));
        thread::spawn(move || pump((index, way), from, to, &shared));
    }
    state.links.push(Some(Link { client, server, is_stuck: false, late: Vec::new() }));
    Ok(())
}

fn pump((index, way): (usize, Way), mut from: TcpStream, mut to: TcpStream, shared: &Mutex<State>) {
    let (mut buffer, is_stuck) = (vec![0; 64 * 1024], |state: &State| {
        state.links.get(index).is_none_or(|it| it.as_ref().is_none_or(|it| it.is_stuck))
    });
    while let Ok(read @ 1..) = from.read(&mut buffer) {
        let mut state = lock(shared);
        if is_stuck(&state) {
            return;
        }
        match &mut state.planned {
            Some((planned, left, mishap)) if *planned == way && read > *left => {
                let ((passed, rest), mishap) = (buffer[..read].split_at(*left), *mishap);
                let _ = to.write_all(passed);
                state.links[index].iter_mut().for_each(|link| link.late = rest.to_vec());
                state.planned = None;
                return state.strike(index, mishap);
            }
            Some((planned, left, _)) if *planned == way => *left -= read,
            _ => {}
        }
        drop(state);
        if to.write_all(&buffer[..read]).is_err() {
            // What the other pump has read is still to be passed on.
            return;
        }
    }
    let mut state = lock(shared);
    if !is_stuck(&state) {
        state.strike(index, Mishap::Cut);
    }
}

fn lock(state: &Mutex<State>) -> MutexGuard<'_, State> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}
