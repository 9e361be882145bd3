//! `pairmq status`: the processes of a running queue manager.

use process::operator;
use protocol::home::Folder;
use protocol::operator::{Answer, Request, Status};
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
    let mut text = format!("{} is {} and {protection}.\n\n", folder.name(), status.phase);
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
