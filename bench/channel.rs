//! Persistent messages streamed across one channel, against the same stream through a local queue.

use std::thread;
use std::time::{Duration, Instant};

use checker::{PATIENCE, Scratch};
use client::{Get, GetOptions, MessageDescriptor, OpenOptions, PutOptions};

use crate::Result;
use crate::fixture::{self, BODY};
use crate::table::{self, Samples};

const ROUNDS: u32 = 7;
const MESSAGES: u32 = 30_000;
/// The default BATCHSZ.
const UNIT_MESSAGES: u32 = 50;

pub fn run() -> Result {
    table::heading(&format!(
        "{MESSAGES} persistent messages from a producer to a consumer, in units of {UNIT_MESSAGES}"
    ))?;
    let (near, far) = (fixture::queue_manager_named("NEAR")?, fixture::queue_manager_named("FAR")?);
    let port = far.listen()?;
    far.mqsc("DEFINE QLOCAL(REMOTE) MAXDEPTH(999999999)")?;
    far.mqsc("DEFINE CHANNEL(TO.FAR) CHLTYPE(RCVR)")?;
    near.mqsc("DEFINE QLOCAL(LOCAL) MAXDEPTH(999999999)")?;
    near.mqsc("DEFINE QLOCAL(FAR) USAGE(XMITQ) MAXDEPTH(999999999)")?;
    near.mqsc("DEFINE QREMOTE(REMOTE) RNAME(REMOTE) RQMNAME(FAR)")?;
    near.mqsc(&format!(
        "DEFINE CHANNEL(TO.FAR) CHLTYPE(SDR) XMITQ(FAR) CONNAME('127.0.0.1({port})')"
    ))?;

    let (mut local, mut across) = (Samples::new()?, Samples::new()?);
    // The rounds alternate, so that whatever else the machine does falls on both.
    for _ in 0..ROUNDS {
        local.record(stream(&near, &near, "LOCAL")?)?;
        across.record(stream(&near, &far, "REMOTE")?)?;
    }
    for (what, samples) in [("baseline: a local queue", &local), ("across a channel", &across)] {
        let rate = f64::from(MESSAGES) / samples.median().as_secs_f64();
        table::row(what, format!("{rate:>8.0} a second"))?;
    }
    table::verdict(across.ratio_to(&local), 2.0, "x the local time")
}

/// From the first put to the commit of the last get.
fn stream(source: &Scratch, target: &Scratch, queue: &str) -> Result<Duration> {
    let (mut producer, mut consumer) = (source.connect()?, target.connect()?);
    let output = producer.open(queue, OpenOptions::OUTPUT)?;
    let input = consumer.open(queue, OpenOptions::INPUT_SHARED)?;
    let ends_unit = |number: u32| number.is_multiple_of(UNIT_MESSAGES);
    let began = Instant::now();
    let producing = thread::spawn(move || -> Result {
        for number in 1..=MESSAGES {
            let mut descriptor = MessageDescriptor {
                persistence: MessageDescriptor::PERSISTENT,
                ..Default::default()
            };
            descriptor.correl_id.0[..4].copy_from_slice(&number.to_le_bytes());
            producer.put(output, &mut descriptor, PutOptions::SYNCPOINT, BODY)?;
            ends_unit(number).then(|| producer.commit()).transpose()?;
        }
        Ok(producer.disconnect()?)
    });
    for number in 1..=MESSAGES {
        let message = consumer.get(input, &Get::new(GetOptions::SYNCPOINT).wait(PATIENCE))?;
        if message.descriptor.correl_id.0[..4] != number.to_le_bytes() || message.data != BODY {
            return Err(format!("message {number} came out of turn, or changed").into());
        }
        ends_unit(number).then(|| consumer.commit()).transpose()?;
    }
    let time = began.elapsed();
    producing.join().map_err(|_| "the producer panicked")??;
    consumer.disconnect()?;
    Ok(time)
}
