//! How long persistent work stalls when a broker is killed. A peer is restarted at once.

use std::time::{Duration, Instant};

use client::MessageDescriptor;

use super::{is_rival, short, start_peers};
use crate::fixture::{self, Caller};
use crate::ledger::Ledger;
use crate::peers::eager::Eager;
use crate::peers::{Client, Mortal};
use crate::table::{self, Samples};
use crate::{Result, stall};

const KILLS: u32 = 100;
/// A slow peer has only as many kills as begin in this time.
const KILLING_TIME: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_micros(200);

pub fn run() -> Result {
    for (depth, target) in [(0, 20.0), (200_000, 100.0)] {
        let peers = start_peers(true)?;
        table::heading(&format!("Persistent work across a SIGKILL, with {depth} messages queued"))?;
        let scratch = fixture::queue_manager()?;
        let mut keeper = Caller::new(&scratch, "DEEP", MessageDescriptor::PERSISTENT)?;
        keeper.fill(0..depth)?;
        let own = stall::measure("PairMQ's controller", &scratch, stall::CONTROLLER, true, KILLS)?;
        stall::measure("PairMQ's journal", &scratch, stall::JOURNAL, true, KILLS / 5)?;
        keeper.drain(0..depth)?;
        let (mut rivals, mut left_out) = (Vec::new(), String::new());
        for mut peer in peers.into_iter().filter(|peer| is_rival(peer.name())) {
            let name = peer.name().to_owned();
            match measure(&mut peer, depth) {
                Ok(stalls) => stalls.print(&name).map(|()| rivals.push((name, stalls)))?,
                Err(error) => {
                    table::row(&name, format!("NOT MEASURED: {error}"))?;
                    left_out += &format!(", without {}", short(&name));
                }
            }
        }
        if let Some((name, best)) = rivals.iter().min_by_key(|(_, stalls)| stalls.median()) {
            let label = format!("controller's kill, {depth} queued");
            table::lead(
                &label,
                &format!("{}{left_out}", short(name)),
                best.ratio_to(&own),
                target,
            )?;
        }
    }
    Ok(())
}

/// From each SIGKILL to the next acknowledged put.
fn measure(peer: &mut dyn Mortal, depth: u32) -> Result<Samples> {
    let ledger = Ledger::create(peer, "DEEP")?;
    ledger.fill(peer, depth.into())?;
    let put = |client: &mut dyn Client| ledger.put(client, 1);
    let (mut putter, mut stalls) = (Eager::new(&ledger.queue, &[0], RETRY_PAUSE), Samples::new()?);
    let began = Instant::now();
    for _ in (0..KILLS).take_while(|_| began.elapsed() < KILLING_TIME) {
        putter.insist(peer, put)?;
        let killed = peer.kill(0)?;
        peer.restart(0)?;
        stalls.record(putter.insist(peer, put)? - killed)?;
    }
    ledger.audit(peer)?;
    Ok(stalls)
}
