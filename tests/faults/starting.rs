//! Deaths during a start and its recovery.

use std::{fs, thread};

use ipc::PidFd;
use nix::sys::signal::Signal;

use crate::fixture::*;
use crate::messages::Application;

const MESSAGES: u32 = 5000;

fn filled() -> Fixture {
    let fixture = Fixture::running();
    Application::connect(&fixture).fill(0..MESSAGES);
    fixture
}

#[test]
fn a_start_survives_a_death_at_each_named_point() {
    let fixture = filled();
    for point in [
        "supervisor.filling",
        "supervisor.incarnated",
        "config.resolved",
        "supervisor.configuring",
        "supervisor.spawned",
        "supervisor.checkpointed",
        "supervisor.sharing_arena",
        "controller.filling",
        "controller.restore.decided",
        "controller.restore.checkpointed",
        "controller.restore.consumed",
        "controller.chore.checkpointed",
        "journal.writing",
        "journal.written",
    ] {
        fixture.end("-p").unwrap();
        fixture.arm(point);
        fixture.start().unwrap();
        fixture.wait_reached(point);
    }
    Application::connect(&fixture).assert_drains(0..MESSAGES);
}

#[test]
fn a_start_survives_the_death_of_each_child_as_it_appears() {
    let fixture = filled();
    for (executable, _) in
        [CONFIG_MANAGER, JOURNAL, CONTROLLER, CACHE_MANAGER, SIGNAL_MANAGER, CONSISTENCY_MANAGER]
            .repeat(2)
    {
        fixture.end("-p").unwrap();
        thread::scope(|scope| {
            scope.spawn(|| fixture.start().unwrap());
            let is_wanted = |pid: &u32| {
                fs::read_to_string(format!("/proc/{pid}/comm"))
                    .is_ok_and(|it| it.trim() == executable)
            };
            let child = until(executable, || {
                PidFd::open(fixture.processes().into_iter().find(is_wanted)?).ok()
            });
            child.signal(Signal::SIGKILL).unwrap();
        });
        fixture.wait_protected().unwrap();
    }
    Application::connect(&fixture).assert_drains(0..MESSAGES);
}
