//! Joins the lines of a script into commands.

use std::mem;

use crate::{Command, MAX_COMMAND_BYTES, SyntaxError, parse};

const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
const BYTE_ORDER_MARK: char = '\u{feff}';

/// One command of a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    /// The number of its first line, counted from 1.
    pub line: u64,
    /// Its lines joined, without continuation marks, comments or the closing semicolon.
    pub text: String,
    /// Set when `text` is only part of the command, which must then not be run.
    pub fault: Option<SyntaxError>,
}

impl Statement {
    pub fn parse(&self) -> Result<Command, SyntaxError> {
        self.fault.clone().map_or_else(|| parse(&self.text), Err)
    }
}

/// Takes a script a line at a time, and holds no more of it than one command.
#[derive(Debug, Default)]
pub struct Script {
    lines_read: u64,
    pending: Pending,
    /// The mark that ended the last line, if the command goes on.
    continuation: Option<char>,
    ended: bool,
}

#[derive(Debug, Default)]
struct Pending {
    line: u64,
    text: String,
    in_quotes: bool,
    too_long: bool,
}

impl Script {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the next line, with or without its line end, and returns the commands it completes.
    pub fn feed(&mut self, line: &str) -> Vec<Statement> {
        self.lines_read += 1;
        // Files joined with `cat` have a byte order mark at the start of each.
        let line = line.trim_start_matches(BYTE_ORDER_MARK).trim_end_matches(BLANKS);
        let mut statements = Vec::new();
        if line.is_empty() || line.starts_with('*') {
            return statements;
        }
        let mut rest = match self.continuation.take() {
            Some('-') => line,
            _ => line.trim_start_matches(BLANKS),
        };
        while !self.ended {
            if self.pending.is_empty() {
                rest = rest.trim_start_matches(BLANKS);
                // No command starts with `*`, so here it is a comment in any column.
                if rest.starts_with('*') {
                    break;
                }
                self.pending.line = self.lines_read;
            }
            if let Some(end) = self.pending.find_semicolon(rest) {
                self.pending.push(&rest[..end]);
                statements.extend(self.complete());
                rest = &rest[end + 1..];
            } else if let Some(start) = rest.strip_suffix(['+', '-']) {
                self.pending.push(start);
                self.continuation = rest.chars().next_back();
                break;
            } else {
                self.pending.push(rest);
                statements.extend(self.complete());
                break;
            }
        }
        statements
    }

    /// Ends the input. A command that was to be continued comes back with a fault: the file may
    /// have been cut short, and half a definition is not what its author meant.
    pub fn finish(&mut self) -> Option<Statement> {
        let mark = self.continuation.take()?;
        let mut statement = self.complete()?;
        let cause = format!("the command is continued with {mark}, but the input ends there");
        statement.fault.get_or_insert(SyntaxError::Invalid(cause));
        Some(statement)
    }

    pub fn lines_read(&self) -> u64 {
        self.lines_read
    }

    /// Whether the next line continues a command.
    pub fn is_continued(&self) -> bool {
        self.continuation.is_some()
    }

    /// Whether END, EXIT or QUIT was read. Later lines are ignored.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    fn complete(&mut self) -> Option<Statement> {
        let Pending { line, mut text, too_long, .. } = mem::take(&mut self.pending);
        text.truncate(text.trim_end_matches(BLANKS).len());
        if too_long {
            return Some(Statement { line, text, fault: Some(SyntaxError::too_long()) });
        }
        self.ended = ["END", "EXIT", "QUIT"].iter().any(|word| word.eq_ignore_ascii_case(&text));
        (!self.ended && !text.is_empty()).then_some(Statement { line, text, fault: None })
    }
}

impl Pending {
    fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Follows the quotes in `piece` as far as the first semicolon outside them.
    fn find_semicolon(&mut self, piece: &str) -> Option<usize> {
        piece.bytes().position(|byte| {
            self.in_quotes ^= byte == b'\'';
            byte == b';' && !self.in_quotes
        })
    }

    fn push(&mut self, piece: &str) {
        if !self.too_long {
            let room = MAX_COMMAND_BYTES - self.text.len();
            self.too_long = piece.len() > room;
            self.text.push_str(&piece[..piece.floor_char_boundary(room)]);
        }
    }
}
