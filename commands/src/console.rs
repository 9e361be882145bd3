//! Giving MQSC to a queue manager on this host, for the commands that are built on it.

use std::fmt::Display;

use client::{CommandOutcome, Connection};
use mqi::Reason;
use mqsc::Response;
use protocol::home::{Folder, Home};

use crate::failure::{Code, Failure};

/// It holds the connection until it is dropped.
pub struct Console(Option<Connection>);

impl Console {
    pub fn open(home: &Home, folder: &Folder) -> Result<Self, Failure> {
        let connection = Connection::connect_in(home.path(), folder.name().as_str());
        Ok(Self(Some(connection.map_err(unanswered)?)))
    }

    /// It fails only if no answer comes.
    pub fn ask(&mut self, command: &str) -> Result<Response, Failure> {
        let connection = self.0.as_mut().expect("it has not been dropped");
        let response = connection.mqsc(command).map_err(unanswered)?;
        Ok(Response { outcome: response.outcome, text: response.text })
    }

    /// Runs a command that must succeed, and returns its answer.
    pub fn run(&mut self, command: impl Display) -> Result<String, Failure> {
        let Response { outcome, text } = self.ask(&command.to_string())?;
        match outcome {
            CommandOutcome::Done => Ok(text),
            _ => Err(Failure::new(Code::Failed, text.trim_end())),
        }
    }

    /// The names in the answer to `DISPLAY selection`, which shows listeners or their status.
    pub fn listeners(&mut self, selection: &str) -> Result<Vec<String>, Failure> {
        let text = self.ask(&format!("DISPLAY {selection}"))?.text;
        let names = (text.lines())
            .filter_map(|line| line.trim_start().strip_prefix("LISTENER(")?.split_once(')'));
        Ok(names.map(|(name, _)| name.to_owned()).collect())
    }

    pub fn running_listeners(&mut self) -> Result<Vec<String>, Failure> {
        self.listeners("LSSTATUS(*) WHERE(STATUS EQ RUNNING)")
    }

    /// Those that are defined to start with the queue manager.
    pub fn automatic_listeners(&mut self) -> Result<Vec<String>, Failure> {
        self.listeners("LISTENER(*) WHERE(CONTROL NE MANUAL)")
    }

    pub fn stop_listener(&mut self, name: &str) -> Result<(), Failure> {
        self.run(format_args!("STOP LISTENER('{name}') IGNSTATE(YES)")).map(drop)
    }
}

/// Or else each health check would leave a line in the log.
impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.0.take().map(Connection::disconnect);
    }
}

fn unanswered(error: client::Error) -> Failure {
    let code = match error.reason() {
        Reason::NOT_AUTHORIZED => Code::NotAuthorized,
        _ => Code::NotAvailable,
    };
    Failure::new(code, format!("The queue manager cannot be used: {error}"))
}
