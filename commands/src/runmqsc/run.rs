//! The loop: read a command, echo it, check it, run it, and count what happened.

use std::io::{self, Write};
use std::ops::ControlFlow;

use mqi::CommandOutcome;
use mqsc::{Response, Script, Statement, printable};

use crate::input::{Event, Input};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Success = 0,
    SomeFailed = 10,
    NotRun = 20,
}

/// Has the queue manager run one command. An error says why no answer came.
pub(super) type Executor<'a> = &'a mut dyn FnMut(&str) -> Result<Response, String>;

pub(super) struct Run<'a> {
    output: &'a mut dyn Write,
    echo: bool,
    /// `None` when commands are only checked.
    execute: Option<Executor<'a>>,
    read: u64,
    invalid: u64,
    failed: u64,
}

impl<'a> Run<'a> {
    pub fn new(output: &'a mut dyn Write, echo: bool, execute: Option<Executor<'a>>) -> Self {
        Self { output, echo, execute, read: 0, invalid: 0, failed: 0 }
    }

    /// Runs all of `input`. An error means that it could not be read, or the report not written.
    pub fn script(mut self, input: &mut dyn Input) -> io::Result<Exit> {
        let flow = self.statements(input)?;
        self.write_totals()?;
        Ok(match flow {
            ControlFlow::Break(()) => Exit::NotRun,
            _ if self.invalid + self.failed > 0 => Exit::SomeFailed,
            _ => Exit::Success,
        })
    }

    fn statements(&mut self, input: &mut dyn Input) -> io::Result<ControlFlow<()>> {
        let mut script = Script::new();
        while !script.has_ended() {
            let event = input.next(script.is_continued()).map_err(|error| {
                io::Error::other(format!("cannot read line {}: {error}", script.lines_read() + 1))
            })?;
            match event {
                Event::Line(line) => {
                    for statement in script.feed(&line) {
                        if self.statement(&statement)?.is_break() {
                            return Ok(ControlFlow::Break(()));
                        }
                    }
                }
                Event::Cancel => drop(script.finish()),
                Event::End => break,
            }
        }
        script.finish().map_or(Ok(ControlFlow::Continue(())), |last| self.statement(&last))
    }

    /// Breaks if the queue manager is gone.
    fn statement(&mut self, statement: &Statement) -> io::Result<ControlFlow<()>> {
        self.read += 1;
        if self.echo {
            writeln!(self.output, "{:>6} : {}", self.read, printable(&statement.text))?;
        }
        let answer = match (statement.parse(), &mut self.execute) {
            (Err(error), _) => Ok(error.response()),
            (Ok(_), Some(execute)) => execute(&statement.text),
            (Ok(_), None) => return Ok(ControlFlow::Continue(())),
        };
        let flow = if answer.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        self.report(&answer.unwrap_or_else(|cause| unanswered(&cause)), statement.line)?;
        Ok(flow)
    }

    fn report(&mut self, response: &Response, line_number: u64) -> io::Result<()> {
        self.invalid += u64::from(response.outcome == CommandOutcome::SyntaxError);
        self.failed += u64::from(response.outcome == CommandOutcome::Failed);
        let mut lines = response.text.lines();
        if response.outcome != CommandOutcome::Done {
            // On the identifier's line, so that `grep AMQ` keeps the cause and the place together.
            writeln!(self.output, "{} (line {line_number})", lines.next().unwrap_or_default())?;
        }
        lines.try_for_each(|line| writeln!(self.output, "{line}"))
    }

    fn write_totals(&mut self) -> io::Result<()> {
        let read = match self.read {
            0 => "No MQSC commands read.",
            1 => "One MQSC command read.",
            count => &format!("{count} MQSC commands read."),
        };
        let invalid = match self.invalid {
            0 => "No commands have a syntax error.",
            1 => "One command has a syntax error.",
            count => &format!("{count} commands have a syntax error."),
        };
        let failed = match self.failed {
            0 => "All valid MQSC commands were processed.",
            1 => "One valid MQSC command could not be processed.",
            count => &format!("{count} valid MQSC commands could not be processed."),
        };
        writeln!(self.output, "{read}\n{invalid}\n{failed}")?;
        self.output.flush()
    }
}

fn unanswered(cause: &str) -> Response {
    let text = format!(
        "AMQ8145E: Connection broken.\n{cause}\n\
         This command may or may not have run. The commands after it were not run.\n"
    );
    Response { outcome: CommandOutcome::Failed, text }
}
