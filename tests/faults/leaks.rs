//! What a queue manager holds when it has nothing to do.

use std::collections::BTreeMap;
use std::fs;

use checker::wait_until;

use crate::fixture::*;

#[derive(Debug, PartialEq)]
pub struct Footprint {
    /// By the kernel's account, so with strays and zombies.
    processes: usize,
    descriptors: BTreeMap<String, usize>,
}

impl Footprint {
    /// For a queue manager that no application has used yet.
    pub fn at_rest(fixture: &Fixture) -> Self {
        // A descriptor that is open only for a moment must not count.
        let mut last = None;
        until("the descriptors to settle", || {
            let now = Self::of(fixture);
            if last.as_ref() == Some(&now) { Some(now) } else { last.replace(now).and(None) }
        })
    }

    fn of(fixture: &Fixture) -> Self {
        let listed = fixture.wait_protected().unwrap().processes;
        let descriptors = listed.iter().filter(|it| it.executable != AGENT.0).map(|process| {
            // Bells stay with their ports, and the journal's files come and go with its size.
            let is_counted = |target: &str| {
                !target.contains("eventfd") && !target.starts_with(fixture.home().to_str().unwrap())
            };
            let open = Process::open(process.pid).descriptors();
            let name = format!("{} {} {}", process.executable, process.instance, process.role);
            (name, open.iter().filter(|(_, target)| is_counted(target)).count())
        });
        let supervisor = listed.iter().find(|it| (&*it.executable, it.role) == SUPERVISOR).unwrap();
        let group = process_group(&supervisor.pid.to_string());
        let everyone = fs::read_dir("/proc").unwrap().flatten();
        let members =
            everyone.filter(|it| process_group(&it.file_name().to_string_lossy()) == group);
        Self { processes: members.count(), descriptors: descriptors.collect() }
    }

    /// For when every application has gone and every queue is empty.
    pub fn assert_regained(&self, fixture: &Fixture) {
        fixture.check_arenas().unwrap();
        let _ = wait_until("", || (Self::of(fixture) == *self).then_some(()));
        assert_eq!(Self::at_rest(fixture), *self);
    }
}

fn process_group(pid: &str) -> Option<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(2).map(str::to_owned)
}
