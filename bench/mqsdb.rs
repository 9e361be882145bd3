//! `pairmq load` and `pairmq dump`, against SQLite's own bulk insert of the same rows.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

use checker::Scratch;
use client::{Id, MessageDescriptor, Text};
use mqsdb::{Row, Writer};

use crate::fixture::{self, BODY};
use crate::{Result, memory, table};

/// The memory for the first is the baseline of that for the second.
const MESSAGES: [u32; 2] = [100_000, 1_000_000];
const ROWS_AT_ONCE: u32 = 1000;
const MAX_TIME_RATIO: f64 = 2.0;
const MAX_MEMORY_RATIO: f64 = 1.25;
const SAMPLING: Duration = Duration::from_millis(10);

const COMMANDS: [&[&str]; 3] = [
    &["load", Scratch::NAME, "DEEP", "rows", "--again"],
    &["dump", Scratch::NAME, "DEEP", "dumps"],
    &["dump", Scratch::NAME, "DEEP", "dumps", "--remove"],
];

pub fn run() -> Result {
    table::heading("Persistent messages to and from an SQLite file")?;
    let scratch = fixture::queue_manager()?;
    scratch.mqsc("DEFINE QLOCAL(DEEP) MAXDEPTH(999999999)")?;
    let (_, few) = round(&scratch, MESSAGES[0])?;
    let (baseline, many) = round(&scratch, MESSAGES[1])?;
    table::row(&format!("baseline: insert {} rows", MESSAGES[1]), format!("{baseline:.2?}"))?;
    for ((arguments, (_, few_kib)), (time, kib)) in COMMANDS.iter().zip(few).zip(many) {
        let name = [&arguments[..1], &arguments[4..]].concat().join(" ");
        table::row(&name, format!("{time:.2?}, {kib} KiB; {few_kib} KiB for {}", MESSAGES[0]))?;
        table::verdict(time.div_duration_f64(baseline), MAX_TIME_RATIO, "x the time")?;
        table::verdict(kib / few_kib, MAX_MEMORY_RATIO, "x the memory")?;
    }
    Ok(())
}

/// The baseline's time, and each command's time and peak memory.
fn round(scratch: &Scratch, messages: u32) -> Result<(Duration, Vec<(Duration, f64)>)> {
    let (rows, dumps) = (scratch.home().join("rows"), scratch.home().join("dumps"));
    let baseline = bulk_insert(&rows, messages)?;
    let mut figures = Vec::new();
    for arguments in COMMANDS {
        fs::create_dir(&dumps)?;
        figures.push(measure(scratch, arguments, messages)?);
        fs::remove_dir_all(&dumps)?;
    }
    fs::remove_file(rows)?;
    Ok((baseline, figures))
}

/// One prepared statement in one transaction, synced at its end.
fn bulk_insert(path: &Path, messages: u32) -> Result<Duration> {
    let descriptor = MessageDescriptor {
        persistence: MessageDescriptor::PERSISTENT,
        reply_to_q_mgr: Text::truncating(Scratch::NAME),
        user_identifier: Text::truncating("bench"),
        put_appl_name: Text::truncating("bench"),
        put_date: Text(*b"20260101"),
        put_time: Text(*b"12000000"),
        msg_id: Id([1; 24]),
        ..Default::default()
    };
    let mut rows = vec![Row { descriptor, data: BODY.to_vec() }; ROWS_AT_ONCE as usize];
    let began = Instant::now();
    let mut writer = Writer::open(path)?;
    for first in (0..messages).step_by(rows.len()) {
        for (number, row) in (first..).zip(&mut rows) {
            row.descriptor.msg_id.0[20..].copy_from_slice(&number.to_be_bytes());
        }
        writer.append(&rows)?;
    }
    writer.commit()?;
    Ok(began.elapsed())
}

fn measure(scratch: &Scratch, arguments: &[&str], messages: u32) -> Result<(Duration, f64)> {
    let (began, mut peak_kib) = (Instant::now(), 0.0);
    let mut command = scratch.command("pairmq");
    let mut child =
        command.args(arguments).current_dir(scratch.home()).stdout(Stdio::piped()).spawn()?;
    while child.try_wait()?.is_none() {
        peak_kib = memory::status_kib(child.id(), "VmHWM").unwrap_or(peak_kib);
        thread::sleep(SAMPLING);
    }
    let (time, printed) = (began.elapsed(), String::from_utf8(child.wait_with_output()?.stdout)?);
    match printed.contains(&format!(" {messages} messages")) {
        true => Ok((time, peak_kib)),
        false => Err(format!("{} did not move every message: {printed}", arguments[0]).into()),
    }
}
