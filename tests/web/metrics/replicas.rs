//! The metrics of a group's members.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use checker::{Scratch, free_port, wait_until};

use super::page::Page;

const NAMES: [&str; 3] = ["a", "b", "c"];

fn member(page: &Page, metric: &str, name: &str) -> Option<f64> {
    page.find(&format!(r#"replica_member_{metric}{{member="{name}"}}"#))
}

#[test]
fn a_follower_is_a_standby_and_the_loss_of_members_shows() {
    let executables = Path::new(env!("CARGO_BIN_EXE_amqweb")).parent().unwrap();
    let peers = NAMES.map(|name| format!("{name}=127.0.0.1:{}", free_port().unwrap())).join(",");
    let members = NAMES.map(|name| {
        let (scratch, port) = (Scratch::new(executables).unwrap(), free_port().unwrap());
        let secret = scratch.home().join("secret");
        fs::write(&secret, "what the three members share").unwrap();
        let mut command = scratch.command("pairmq");
        command.args(["run", scratch.name(), "--replica", name, "--peers", &peers]);
        command.args(["--metrics", &format!("localhost:{port}"), "--secret-file"]).arg(secret);
        (scratch, port, command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    });
    let scrape = |index: usize| Page::scrape(members[index].1);
    // A busy machine may cause an election at any time, so each look takes in the whole group.
    let leader = wait_until("a leader and two standbys, all in step", || {
        let pages = [scrape(0)?, scrape(1)?, scrape(2)?];
        let leader = pages.iter().position(|page| page.find("replica_leading") == Some(1.0))?;
        let term = pages[leader].find("replica_term")?;
        let is_settled = pages.iter().enumerate().all(|(index, page)| {
            let (leads, name) = (f64::from(index == leader), NAMES[index]);
            let own =
                ["replica_leading", "controller_up", "standby", "replica_quorum", "replica_term"];
            let seen = ["connected", "voting", "lag_entries"];
            own.map(|it| page.find(it)) == [leads, leads, 1.0 - leads, 1.0, term].map(Some)
                && seen.map(|it| member(&pages[leader], it, name)) == [1.0, 1.0, 0.0].map(Some)
        });
        is_settled.then_some(leader)
    });

    let leader = leader.unwrap();
    let followers = [(leader + 1) % 3, (leader + 2) % 3];
    for (follower, quorum) in followers.into_iter().zip([1.0, 0.0]) {
        members[follower].0.kill_all();
        let shows_it = |page: &Page| {
            member(page, "connected", NAMES[follower]) == Some(0.0)
                && page.find("replica_quorum") == Some(quorum)
        };
        wait_until("the loss to show", || scrape(leader).filter(shows_it)).unwrap();
    }
    for (scratch, _, mut run) in members {
        scratch.kill_all();
        run.wait().unwrap();
    }
}
