//! What processes use, by the kernel's account. One that has ended uses nothing.

use std::fs::{self, DirEntry};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Their proportional set sizes.
pub fn memory_kib(pids: &[u32]) -> u64 {
    let of_one = |pid| {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        first_number(rollup.lines().find_map(|line| line.strip_prefix("Pss:"))?)
    };
    pids.iter().filter_map(of_one).sum()
}

/// The same, of the mappings that are chosen by their paths. An anonymous one's is empty.
pub fn mapped_kib(pids: &[u32], is_chosen: impl Fn(&str) -> bool) -> u64 {
    let of_one = |pid| {
        let mappings = fs::read_to_string(format!("/proc/{pid}/smaps")).unwrap_or_default();
        let (mut path, mut kib) = ("", 0);
        for line in mappings.lines() {
            let mut words = line.split_whitespace();
            match words.next() {
                Some("Pss:") if is_chosen(path) => kib += words.find_map(first_number)?,
                Some(first) if !first.ends_with(':') => path = words.nth(4).unwrap_or_default(),
                _ => {}
            }
        }
        Some(kib)
    };
    pids.iter().filter_map(of_one).sum()
}

/// The memory that the kernel has given to a shared region, if the process holds one of this name.
pub fn region_bytes(pid: u32, name: &str) -> Option<u64> {
    let wanted = format!("/memfd:{name} (deleted)");
    let is_wanted = |path: &PathBuf| fs::read_link(path).is_ok_and(|it| it == Path::new(&wanted));
    let region = entries(format!("/proc/{pid}/fd")).map(|it| it.path()).find(is_wanted)?;
    Some(fs::metadata(region).ok()?.blocks() * 512)
}

/// The time that their living threads have run.
pub fn cpu_time(pids: &[u32]) -> Duration {
    let threads = pids.iter().flat_map(|pid| entries(format!("/proc/{pid}/task")));
    let of_one =
        |it: DirEntry| first_number(&fs::read_to_string(it.path().join("schedstat")).ok()?);
    Duration::from_nanos(threads.filter_map(of_one).sum())
}

pub fn descriptors(pids: &[u32]) -> u64 {
    pids.iter().flat_map(|pid| entries(format!("/proc/{pid}/fd"))).map(|_| 1).sum()
}

/// Of everything under the folder.
pub fn disk_kib(folder: &Path) -> u64 {
    let of_one = |entry: DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some(if metadata.is_dir() { disk_kib(&entry.path()) } else { metadata.blocks() / 2 })
    };
    entries(folder).filter_map(of_one).sum()
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn first_number(text: &str) -> Option<u64> {
    text.split_whitespace().next()?.parse().ok()
}
