//! `pairmq status`: the processes of a running queue manager.

use process::operator;
use protocol::home::Folder;
use protocol::operator::{Answer, Phase, Replica, Replication, Request, Status};
use serde::Serialize;

use crate::failure::{Code, Failure, say};
use crate::target;

#[derive(Serialize)]
struct Document<'a> {
    queue_manager: &'a str,
    log: String,
    #[serde(flatten)]
    status: &'a Status,
}

pub fn show(name: Option<&str>, as_json: bool) -> Result<(), Failure> {
    let folder = target::find_or_default(&target::home()?, name)?;
    let status = ask(&folder)?;
    say(if as_json { json(&folder, &status) } else { table(&folder, &status) });
    Ok(())
}

pub fn ask(folder: &Folder) -> Result<Status, Failure> {
    match operator::ask(folder, &Request::Status) {
        Ok(Answer::Status(status)) => Ok(status),
        Ok(_) => Err(Failure::new(Code::Unexpected, "the supervisor did not answer with a status")),
        Err(error) => Err(target::unanswered(folder, &error)),
    }
}

fn json(folder: &Folder, status: &Status) -> String {
    let (name, log) = (folder.name(), folder.log(1).display().to_string());
    let document = Document { queue_manager: name.as_str(), log, status };
    serde_json::to_string_pretty(&document).expect("it holds only text, numbers and lists")
}

fn table(folder: &Folder, status: &Status) -> String {
    let protection = if status.protected { "protected" } else { "NOT protected" };
    let mut text = match status.phase {
        Phase::Standby => format!("{} is in standby.\n\n", folder.name()),
        phase => format!("{} is {phase} and {protection}.\n\n", folder.name()),
    };
    text.extend(status.replication.as_ref().map(group_table));
    let width = status.processes.iter().map(|process| process.instance.len()).fold(8, usize::max);
    let mut row = |[executable, instance, role, pid, restarts, connections, ready]: [&str; 7]| {
        text += &format!(
            "{executable:10}  {instance:width$}  {role:7}  {pid:>7}  {restarts:>8}  {connections:>11}  {ready}\n"
        );
    };
    row(["EXECUTABLE", "INSTANCE", "ROLE", "PID", "RESTARTS", "CONNECTIONS", "READY"]);
    for process in &status.processes {
        row([
            &process.executable,
            &process.instance,
            &process.role.to_string(),
            &process.pid.to_string(),
            &process.restarts.to_string(),
            &process.connections.to_string(),
            if process.ready { "yes" } else { "no" },
        ]);
    }
    let Status { incarnations, controller_epoch, .. } = status;
    let log = folder.log(1);
    format!(
        "{text}\nIncarnation {incarnations}, controller epoch {controller_epoch}. Log: {}",
        log.display()
    )
}

fn group_table(group: &Replication) -> String {
    let Replication { name, term, members, .. } = group;
    let quorum = if group.quorum { "has a quorum" } else { "has NO quorum" };
    let mut text = format!("This is replica {name}. It {quorum}, in term {term}.\n\n");
    let name_width = members.iter().map(|it| it.name.len()).fold(7, usize::max);
    let width = members.iter().map(|it| it.address.len()).fold(7, usize::max);
    let mut row = |[name, address, role, connected, lag]: [&str; 5]| {
        text += &format!("{name:name_width$}  {address:width$}  {role:8}  {connected:8}  {lag}\n");
    };
    row(["REPLICA", "ADDRESS", "ROLE", "IN TOUCH", "ENTRIES BEHIND"]);
    for Replica { name, address, role, connected, lag_entries } in members {
        let connected = connected.map_or("-", |it| if it { "yes" } else { "no" });
        let lag = lag_entries.map_or("-".to_owned(), |it| it.to_string());
        row([name, address, &role.to_string(), connected, &lag]);
    }
    text + "\n"
}
