//! What `pairmq run` does to a queue manager: its users, its scripts and its listener.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use client::CommandOutcome;
use mqsc::{Script, Statement, printable, quoted};
use protocol::home::Folder;
use protocol::listener::DEFAULT_PORT;

use super::Options;
use crate::console::Console;
use crate::failure::{Code, Failure, warn};
use crate::input::{self, Event, Input, Reader};

/// Each user of `--dev`, the variable that holds its password, and its group.
pub const DEV_USERS: [(&str, &str, &str); 2] =
    [("admin", "MQ_ADMIN_PASSWORD", "mqm"), ("app", "MQ_APP_PASSWORD", "mqclient")];

/// Tells the listener that an earlier run defined from the user's own.
const DESCRIPTION: &str = "Defined by pairmq run";
/// Failures that say only that an earlier run has done the same.
const DONE_BEFORE: [&str; 2] = ["already exists", "already active"];

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    host: String,
    port: u16,
}

pub fn parse_address(text: &str) -> Result<Address, String> {
    let address = text.rsplit_once(':').and_then(|(host, port)| {
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        let host = bracketed.or(Some(host).filter(|host| !host.contains(':')))?;
        let port = port.parse().ok().filter(|&port| port > 0 && !host.is_empty())?;
        Some(Address { host: host.to_owned(), port })
    });
    address.ok_or_else(|| "write it as 127.0.0.1:1414, 0.0.0.0:1414 or [::1]:1414".to_owned())
}

pub struct Setup {
    /// Each with its name, for messages.
    scripts: Vec<(String, Vec<Statement>)>,
    listener: Option<(&'static str, Address)>,
}

impl Setup {
    /// Reads and checks every script, so that a bad one is found before anything is changed.
    pub fn read(options: &Options) -> Result<Self, Failure> {
        let mut scripts = Vec::new();
        if options.dev {
            let source = Reader::new(include_bytes!("dev.mqsc").as_slice());
            scripts.push(read_script("--dev".to_owned(), Ok(Box::new(source)))?);
        }
        for given in &options.mqsc {
            for path in script_paths(given).map_err(Failure::of_step("list", given))? {
                let name = printable(&path.to_string_lossy());
                scripts.push(read_script(name, input::open_script(Some(&path)))?);
            }
        }
        let loopback = || Address { host: "127.0.0.1".to_owned(), port: DEFAULT_PORT };
        let address = options.listen.clone().or_else(|| options.dev.then(loopback));
        let name = if options.dev { "DEV.LISTENER.TCP" } else { "PAIRMQ.LISTENER.TCP" };
        Ok(Self { scripts, listener: address.map(|address| (name, address)) })
    }

    /// The port opens last, when the rules for who may use it are in place. An earlier run's is open
    /// until then, under that run's rules.
    pub fn apply(&self, console: &mut Console) -> Result<(), Failure> {
        for name in console.listeners(&format!("LISTENER(*) WHERE(DESCR EQ '{DESCRIPTION}')"))? {
            console.stop_listener(&name)?;
            console.run(format_args!("DELETE LISTENER('{name}')"))?;
        }
        for (name, statements) in &self.scripts {
            statements.iter().try_for_each(|statement| run(console, name, statement))?;
            warn(format!("pairmq run: applied {name}"));
        }
        if let Some((name, Address { host, port })) = &self.listener {
            console.run(format_args!(
                "DEFINE LISTENER({name}) TRPTYPE(TCP) IPADDR({}) PORT({port}) CONTROL(QMGR) \
                 DESCR('{DESCRIPTION}') REPLACE",
                quoted(host)
            ))?;
            // A script may have started one of this name, somewhere else.
            console.stop_listener(name)?;
        }
        for name in console.automatic_listeners()? {
            console.run(format_args!("START LISTENER('{name}') IGNSTATE(YES)"))?;
        }
        Ok(())
    }
}

/// A user whose variable is not set stays as it is, or absent.
pub fn set_dev_passwords(folder: &Folder) -> Result<(), Failure> {
    for (user, variable, group) in DEV_USERS {
        match env::var_os(variable).filter(|password| !password.is_empty()) {
            None => warn(format!("pairmq run: {variable} is not set, so {user} gets no password")),
            Some(password) => users::set(folder, user, password.as_bytes(), &[group.to_owned()])
                .map(drop)
                .map_err(|error| Failure::new(Code::Failed, format!("{variable}: {error}")))?,
        }
    }
    Ok(())
}

fn run(console: &mut Console, script: &str, statement: &Statement) -> Result<(), Failure> {
    let response = console.ask(&statement.text)?;
    let report = format!("{script}, line {}: {}", statement.line, response.text.trim_end());
    if response.outcome == CommandOutcome::Done {
        Ok(())
    } else if DONE_BEFORE.iter().any(|words| response.text.contains(words)) {
        warn(format!("pairmq run: left as it is: {report}"));
        Ok(())
    } else {
        Err(Failure::new(Code::Failed, report))
    }
}

/// A file itself, or a folder's `*.mqsc` files in the order of their names.
fn script_paths(given: &Path) -> io::Result<Vec<PathBuf>> {
    if !given.is_dir() {
        return Ok(vec![given.to_owned()]);
    }
    let entries = fs::read_dir(given)?.map(|entry| Ok(entry?.path()));
    let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("mqsc")));
    paths.sort();
    if paths.is_empty() {
        warn(format!("pairmq run: there is no .mqsc file in {}", given.display()));
    }
    Ok(paths)
}

fn read_script(
    name: String,
    input: io::Result<Box<dyn Input>>,
) -> Result<(String, Vec<Statement>), Failure> {
    let mut input = input.map_err(|error| Failure::new(Code::Failed, error))?;
    let fault = |line, cause: &str| {
        Failure::new(Code::Failed, format!("{name}, line {line}: {}", cause.trim_end()))
    };
    let (mut script, mut statements) = (Script::new(), Vec::new());
    while !script.has_ended() {
        let event = input.next(false);
        let event = event.map_err(|error| fault(script.lines_read() + 1, &error.to_string()))?;
        let Event::Line(line) = event else { break };
        statements.extend(script.feed(&line));
    }
    statements.extend(script.finish());
    for statement in &statements {
        statement.parse().map_err(|error| fault(statement.line, &error.response().text))?;
    }
    Ok((name, statements))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_a_host_and_a_port() {
        assert_eq!(parse_address("[::1]:7"), Ok(Address { host: "::1".into(), port: 7 }));
        assert_eq!(parse_address("mq:1414"), Ok(Address { host: "mq".into(), port: 1414 }));
        for text in ["1414", ":1414", "::1", "mq:0", "mq:65536", "mq:"] {
            assert!(parse_address(text).is_err(), "{text}");
        }
    }
}
