//! Where the lines of a script come from.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::Path;

use process::Step;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

/// A longer line stops the run, since such input is not a script and may never end.
pub const MAX_LINE_BYTES: usize = 1 << 20;

pub enum Event {
    Line(String),
    /// The user gave up the command being typed.
    Cancel,
    End,
}

pub trait Input {
    /// `continued` says that the line will continue a command.
    fn next(&mut self, continued: bool) -> io::Result<Event>;
}

/// Whether a person is typing, and sees the answers.
pub fn is_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Reads a file, or else standard input.
pub fn open_script(file: Option<&Path>) -> io::Result<Box<dyn Input>> {
    let Some(path) = file else { return Ok(Box::new(Reader::new(io::stdin().lock()))) };
    let file = File::open(path).step(format_args!("open {}", path.display()))?;
    Ok(Box::new(Reader::new(BufReader::new(file))))
}

/// A file or pipe, whose lines end in LF, CRLF or CR.
pub struct Reader<R> {
    source: R,
    after_carriage_return: bool,
}

impl<R: BufRead> Reader<R> {
    pub fn new(source: R) -> Self {
        Self { source, after_carriage_return: false }
    }
}

impl<R: BufRead> Input for Reader<R> {
    fn next(&mut self, _continued: bool) -> io::Result<Event> {
        let mut line = Vec::new();
        let mut bytes = io::Read::bytes(&mut self.source);
        loop {
            let byte = bytes.next().transpose()?;
            let after_carriage_return = self.after_carriage_return;
            self.after_carriage_return = byte == Some(b'\r');
            match byte {
                Some(b'\n') if after_carriage_return => {}
                None if line.is_empty() => return Ok(Event::End),
                // The parser refuses the replacement character in a command; a comment may have it.
                None | Some(b'\n' | b'\r') => {
                    return Ok(Event::Line(String::from_utf8_lossy(&line).into_owned()));
                }
                Some(_) if line.len() == MAX_LINE_BYTES => {
                    let cause = format!("it is longer than the limit of {MAX_LINE_BYTES} bytes");
                    return Err(io::Error::other(cause));
                }
                Some(byte) => line.push(byte),
            }
        }
    }
}

/// A person typing, with line editing and a history that lasts for this run.
pub struct Terminal {
    editor: DefaultEditor,
    prompt: &'static str,
    /// A paste arrives as several lines at once.
    typed: VecDeque<String>,
}

impl Terminal {
    pub fn open(prompt: &'static str) -> io::Result<Self> {
        let config = rustyline::Config::builder().auto_add_history(true).build();
        let editor = DefaultEditor::with_config(config).map_err(io::Error::other)?;
        Ok(Self { editor, prompt, typed: VecDeque::new() })
    }
}

impl Input for Terminal {
    fn next(&mut self, continued: bool) -> io::Result<Event> {
        loop {
            if let Some(line) = self.typed.pop_front() {
                return Ok(Event::Line(line));
            }
            match self.editor.readline(if continued { "    > " } else { self.prompt }) {
                Ok(text) => self.typed.extend(text.split('\n').map(str::to_owned)),
                Err(ReadlineError::Interrupted) => return Ok(Event::Cancel),
                Err(ReadlineError::Eof) => return Ok(Event::End),
                Err(error) => return Err(io::Error::other(error)),
            }
        }
    }
}
