//! Two queue managers and the channel `A.B`, through a proxy. `Q` on A leads to `Q` on B.

use std::fs;

use checker::{Proxy, Scratch};

use crate::fixture::*;

pub const STATUS: &str = "DISPLAY CHSTATUS(A.B) ALL";
pub const SAVED: &str = "DISPLAY CHSTATUS(A.B) SAVED ALL";

pub struct Pair {
    pub a: Node,
    pub b: Node,
    pub proxy: Proxy,
}

impl Pair {
    pub fn new() -> Self {
        Self::with("", "")
    }

    /// The sender and the receiver have these further attributes.
    pub fn with(sender: &str, receiver: &str) -> Self {
        let (a, b) = (faulty("A"), faulty("B"));
        let proxy = Proxy::to(b.listen().unwrap()).unwrap();
        join(&a, &b, proxy.port());
        a.script(&format!(
            "DEFINE QREMOTE(Q) RNAME(Q) RQMNAME(B) \n ALTER CHANNEL(A.B) CHLTYPE(SDR) {sender}"
        ));
        b.script(&format!("DEFINE QLOCAL(Q) \n ALTER CHANNEL(A.B) CHLTYPE(RCVR) {receiver}"));
        Self { a, b, proxy }
    }

    /// Adds the channel `B.A`.
    pub fn both_ways(self) -> Self {
        join(&self.b, &self.a, self.a.listen().unwrap());
        self
    }

    /// Nothing waits on the transmission queue, is being sent or is in doubt.
    pub fn is_settled(&self) -> bool {
        let status = self.a.ask("DISPLAY QSTATUS(B) CURDEPTH UNCOM");
        status.contains("CURDEPTH(0)") && status.contains("UNCOM(NO)")
    }

    #[track_caller]
    pub fn settle(&self) {
        eventually("the channel to settle", || self.is_settled());
    }

    /// Sends a persistent message, and checks that it is the next to arrive.
    #[track_caller]
    pub fn cross(&self, text: &str) {
        self.a.put("Q", persistent(), text);
        self.expect(text);
    }

    #[track_caller]
    pub fn expect(&self, text: &str) {
        assert_eq!(String::from_utf8_lossy(&self.b.get("Q").data), text);
        self.settle();
    }
}

/// The channel `FROM.TO`, which retries without a pause, and the transmission queue `TO`.
pub fn join(from: &Node, to: &Node, port: u16) {
    let (channel, queue) = (format!("CHANNEL({}.{})", from.name(), to.name()), to.name());
    to.script(&format!("DEFINE {channel} CHLTYPE(RCVR) MRRTY(0)"));
    from.script(&format!(
        "DEFINE QLOCAL({queue}) USAGE(XMITQ) MAXDEPTH(999999999)
         DEFINE {channel} CHLTYPE(SDR) XMITQ({queue}) CONNAME('127.0.0.1({port})') \
            SHORTTMR(0) SHORTRTY(999999999)"
    ));
}

fn faulty(name: &str) -> Node {
    let mut scratch = Scratch::named(name, executables()).unwrap();
    let faults = scratch.home().join("armed-faults");
    fs::create_dir(&faults).unwrap();
    scratch.set_variable("PAIRMQ_FAULTS", faults);
    Node::start_with(scratch, "")
}

#[track_caller]
pub fn eventually(awaited: &str, mut holds: impl FnMut() -> bool) {
    checker::wait_until(awaited, || holds().then_some(())).unwrap();
}

impl Node {
    #[track_caller]
    pub fn await_shown(&self, command: &str, keyword: &str, value: &str) {
        eventually(&format!("{keyword}({value})"), || self.shown(command, keyword) == value);
    }

    #[track_caller]
    pub fn await_logged(&self, text: &str) {
        eventually(text, || self.log().contains(text));
    }

    /// Returns once a process has died there.
    #[track_caller]
    pub fn die_at(&self, point: &str) {
        let armed = self.home().join("armed-faults").join(point);
        fs::write(&armed, "").unwrap();
        eventually(point, || !armed.exists());
    }

    /// Kills every process, so that only what the journal has written is left, and starts again.
    pub fn crash_and_start(&self) {
        self.kill_all();
        self.0.start().unwrap();
    }
}
