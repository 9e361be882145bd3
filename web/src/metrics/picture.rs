//! The processes: what the supervisor says of them, and what the kernel says that they use.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use process::operator;
use protocol::home::Folder;
use protocol::operator::{Answer, History, Request, Status};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Picture {
    pub unix_ms: i64,
    pub status: Status,
    /// By process ID. One that has just died is missing.
    pub usage: BTreeMap<u32, Usage>,
    pub history: History,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    /// Since the process began.
    pub cpu_seconds: f64,
    /// Shared memory counts for each process that has touched it.
    pub resident_bytes: u64,
}

impl Picture {
    pub(super) fn take(folder: &Folder) -> Option<Self> {
        let ask = |request| operator::ask(folder, &request).ok();
        let (Answer::Status(status), Answer::History(history)) =
            (ask(Request::Status)?, ask(Request::History)?)
        else {
            return None;
        };
        let usage = status.processes.iter().filter_map(|it| Some((it.pid, Usage::of(it.pid)?)));
        Some(Self { unix_ms: ipc::clock::unix_ms(), usage: usage.collect(), status, history })
    }
}

impl Usage {
    fn of(pid: u32) -> Option<Self> {
        let cpu = clock_getcpuclockid(Pid::from_raw(pid.cast_signed())).ok()?.now().ok()?;
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
        let resident_kib: u64 = resident.split_whitespace().next()?.parse().ok()?;
        Some(Self {
            cpu_seconds: Duration::from(cpu).as_secs_f64(),
            resident_bytes: resident_kib << 10,
        })
    }
}
