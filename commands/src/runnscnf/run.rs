//! The loop: read commands, follow `obey`, and decide what is saved.
//!
//! A script, with every file that it obeys, is one [`Draft`]. On a terminal each command is one.

use std::fmt::Display;
use std::io::{self, Write};
use std::mem;
use std::ops::ControlFlow;
use std::path::Path;
use std::rc::Rc;

use mqsc::printable;
use process::{Step, run_state};
use protocol::home::Folder;
use settings::{Scope, Stored};

use super::command::{Command, Interpreter};
use super::draft::{Draft, Outcome, Place};
use super::script::{Script, Statement};
use super::{active_settings, help, list};
use crate::failure::{say, warn};
use crate::input::{self, Event, Input};
use crate::output::Output;

const OBEY_DEPTH_MAX: usize = 10;
/// Obeyed files count each time that they are read, so every script ends soon.
const SCRIPT_BYTES_MAX: usize = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Exit {
    Success = 0,
    Refused = 10,
    NotRun = 20,
}

pub(super) struct Run<'a> {
    folder: &'a Folder,
    interpreter: Interpreter,
    draft: Draft,
    /// Whether a command of the present draft was refused.
    has_errors: bool,
    bytes_read: usize,
}

impl<'a> Run<'a> {
    pub fn new(folder: &'a Folder, usable_cpus: Vec<u16>) -> Self {
        let interpreter = Interpreter::new(usable_cpus);
        Self { folder, interpreter, draft: Draft::default(), has_errors: false, bytes_read: 0 }
    }

    /// Runs a file, or else standard input.
    pub fn script(mut self, file: Option<&Path>) -> io::Result<Exit> {
        let read = self.read(&mut *input::open_script(file)?, file, 0);
        Ok(self.conclude(read))
    }

    /// Here a line's end also ends its command. The exit is the worst of any command.
    pub fn converse(mut self, terminal: &mut dyn Input) -> io::Result<Exit> {
        say(format!("Settings of {}. Type help for the commands.", self.folder.name()));
        let (mut script, mut exit) = (Script::default(), Exit::Success);
        loop {
            let line = match terminal.next(false)? {
                Event::Line(line) => line,
                Event::Cancel => continue,
                Event::End => return Ok(exit),
            };
            for statement in script.feed(&line).into_iter().chain(script.finish()) {
                match self.execute(&statement, Place::default(), 0) {
                    Ok(ControlFlow::Break(())) => return Ok(exit),
                    result => exit = exit.max(self.conclude(result.map(drop))),
                }
            }
        }
    }

    fn read(&mut self, input: &mut dyn Input, file: Option<&Path>, depth: usize) -> io::Result<()> {
        let file = file.map(Rc::from);
        let place = |line| Place { file: file.clone(), line: Some(line) };
        let mut script = Script::default();
        loop {
            let line = self.next_line(input).map_err(|error| {
                io::Error::other(format!("{}{error}", place(script.lines_read + 1)))
            })?;
            let statements = match &line {
                Some(line) => script.feed(line),
                None => script.finish().into_iter().collect(),
            };
            for statement in statements {
                if self.execute(&statement, place(statement.line), depth)?.is_break() {
                    return Ok(());
                }
            }
            if line.is_none() {
                return Ok(());
            }
        }
    }

    fn next_line(&mut self, input: &mut dyn Input) -> io::Result<Option<String>> {
        let Event::Line(line) = input.next(false).step("read it")? else { return Ok(None) };
        self.bytes_read += line.len() + 1;
        if self.bytes_read > SCRIPT_BYTES_MAX {
            let cause = format!("the script is longer than the limit of {SCRIPT_BYTES_MAX} bytes");
            return Err(io::Error::other(cause));
        }
        Ok(Some(line))
    }

    /// Breaks at `exit`. An error stops the script, and a refused command does not.
    fn execute(
        &mut self,
        statement: &Statement,
        place: Place,
        depth: usize,
    ) -> io::Result<ControlFlow<()>> {
        match self.interpreter.interpret(statement) {
            Err(cause) => self.refuse(&place, cause),
            Ok(Command::Selected) => {}
            Ok(Command::Edit(edit)) => self.draft.push(place, edit),
            Ok(Command::List(scope)) => self.list(&scope)?,
            Ok(Command::Obey(file)) => self.obey(&file, &place, depth + 1)?,
            Ok(Command::Help(class)) => print(&help::text(class, &self.interpreter.usable_cpus))?,
            Ok(Command::Exit) => return Ok(ControlFlow::Break(())),
        }
        Ok(ControlFlow::Continue(()))
    }

    fn obey(&mut self, file: &Path, place: &Place, depth: usize) -> io::Result<()> {
        if depth > OBEY_DEPTH_MAX {
            return Err(io::Error::other(format!(
                "{place}obey nests more than {OBEY_DEPTH_MAX} deep, as when a file obeys itself"
            )));
        }
        let base = place.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = base.join(file);
        match input::open_script(Some(&path)) {
            Ok(mut input) => self.read(&mut *input, Some(&path), depth)?,
            Err(error) => self.refuse(place, error),
        }
        Ok(())
    }

    fn list(&self, scope: &Scope) -> io::Result<()> {
        let active = active_settings(self.folder)?.map(|bytes| Stored::from_bytes(&bytes));
        let active = (active.transpose())
            .step(format_args!("read {}", self.folder.active_settings().display()))?;
        print(&list::text(&self.draft.result(self.folder)?, active.as_ref(), scope))
    }

    fn refuse(&mut self, place: &Place, cause: impl Display) {
        self.has_errors = true;
        complain(format_args!("{place}{cause}"));
    }

    /// Saves the draft if all went well, and begins a new one.
    fn conclude(&mut self, read: io::Result<()>) -> Exit {
        let draft = mem::take(&mut self.draft);
        let read = read.map_err(|error| io::Error::other(format!("{error}; nothing was saved")));
        let result = read.and_then(|()| self.settle(&draft));
        self.bytes_read = 0;
        let had_errors = mem::take(&mut self.has_errors);
        match result {
            Ok(()) if !had_errors => Exit::Success,
            Ok(()) => {
                complain("nothing was saved");
                Exit::Refused
            }
            Err(error) => {
                complain(error);
                Exit::NotRun
            }
        }
    }

    fn settle(&mut self, draft: &Draft) -> io::Result<()> {
        let outcome = if self.has_errors {
            // Only to report every error in one run.
            Outcome::Unsound(draft.problems(&draft.result(self.folder)?))
        } else {
            draft.save(self.folder)?
        };
        match outcome {
            Outcome::Unchanged => {}
            Outcome::Unsound(problems) => {
                problems.into_iter().for_each(|(place, cause)| self.refuse(&place, cause));
            }
            // As comments, so that all that is printed can be fed back in.
            Outcome::Saved { kept } => {
                if let Some(kept) = kept {
                    say(format!("# The unreadable file is kept as {}.", kept.display()));
                }
                let is_live = run_state::read(self.folder).0.is_live();
                let event = if is_live { "is restarted" } else { "starts" };
                say(format!("# Saved. It takes effect when {} {event}.", self.folder.name()));
            }
        }
        Ok(())
    }
}

/// Messages quote the input, which must not be able to steer the terminal.
pub(super) fn complain(message: impl Display) {
    warn(printable(&format!("runnscnf: {message}")));
}

fn print(text: &str) -> io::Result<()> {
    Output(io::stdout()).write_all(text.as_bytes())
}
