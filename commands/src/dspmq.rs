//! `dspmq`: lists the queue managers and their states.

use std::fs;
use std::process::ExitCode;

use process::run_state::{self, RunState};
use protocol::home::{Folder, Home};
use replica::Config;

use crate::failure::{Code, Failure, say};
use crate::flags::Effect::Does;
use crate::flags::{Arguments, Flag, Syntax};
use crate::target;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "dspmq",
    operand: "",
    about: "Lists the queue managers under $PAIRMQ_HOME, and their states.",
    flags: &[
        Flag("-m QMGR", Does("Only this queue manager")),
        Flag("-a", Does("Only those that are active; exits with 5 if there are any")),
        Flag("-s", Does("Show the status (the default)")),
        Flag("-o FIELD", Does("Show all, status, default, standby or installation")),
        Flag("-x", Does("Show the running instance")),
        Flag("-n", Does("Show values in capitals, for scripts")),
    ],
    misuse: Code::BadArguments,
};

const FIELDS: [&str; 5] = ["all", "status", "default", "standby", "installation"];
const NAME_COLUMNS: usize = 57;

pub fn main() -> ExitCode {
    let mut lists_active = false;
    let code = SYNTAX.run(|arguments| {
        lists_active = display(arguments)? > 0 && arguments.has("-a");
        Ok(())
    });
    if lists_active { ExitCode::from(Code::Running as u8) } else { code }
}

/// Returns how many it listed.
fn display(arguments: &Arguments) -> Result<usize, Failure> {
    if let Some(field) = arguments.values("-o").find(|field| !FIELDS.contains(field)) {
        return Err(SYNTAX.misused(format!("-o takes one of {}, not '{field}'", FIELDS.join(", "))));
    }
    let home = target::home()?;
    let folders = match arguments.value("-m") {
        Some(name) => {
            let folder = home.folder(target::parse_name(name)?);
            if !folder.exists() {
                let home = home.path().display();
                let cause = format!("AMQ7048E: There is no queue manager '{name}' in {home}.");
                return Err(Failure::new(Code::BadName, cause));
            }
            vec![folder]
        }
        None => home.folders().map_err(Failure::of_step("list", home.path()))?,
    };
    let mut listed = 0;
    for folder in folders {
        let (state, _) = run_state::read(&folder);
        if state.is_live() || !arguments.has("-a") {
            say(describe(&home, &folder, state, arguments)?);
            listed += 1;
        }
    }
    Ok(listed)
}

fn describe(
    home: &Home,
    folder: &Folder,
    state: RunState,
    arguments: &Arguments,
) -> Result<String, Failure> {
    let shows = |field| arguments.values("-o").any(|shown| shown == field || shown == "all");
    let item = |keyword: &str, value: &str| match arguments.has("-n") {
        true => format!(" {keyword}({})", value.to_uppercase().replace('-', "")),
        false => format!(" {keyword}({value})"),
    };
    let mut text = format!("{:NAME_COLUMNS$}", format!("QMNAME({})", folder.name()));
    if shows("status") || arguments.has("-s") || !arguments.has("-o") {
        text += &item("STATUS", &state.to_string());
    }
    if shows("default") {
        let is_default = home.default_queue_manager() == Some(folder.name());
        text += &item("DEFAULT", if is_default { "yes" } else { "no" });
    }
    if shows("standby") {
        let standby = match () {
            () if !state.is_live() => "Not applicable",
            () if Config::path(folder).exists() => "Permitted",
            () => "Not permitted",
        };
        text += &item("STANDBY", standby);
    }
    if shows("installation") {
        let executables = target::installation()?;
        let prefix = executables.parent().unwrap_or(&executables).display();
        text +=
            &format!(" INSTNAME(PairMQ) INSTPATH({prefix}) INSTVER({})", env!("CARGO_PKG_VERSION"));
    }
    if arguments.has("-x") && state.is_live() {
        let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
        let mode = if state == RunState::Replica { "Replica" } else { "Active" };
        text += &format!("\n    INSTANCE({}){}", host.trim_end(), item("MODE", mode));
    }
    Ok(text)
}
