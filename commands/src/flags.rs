//! IBM's style of command line, in which a flag is one dash and a word. clap cannot read it.

use std::env;
use std::fmt::Display;
use std::process::ExitCode;
use std::time::Duration;

use mqsc::printable;

use crate::failure::{Code, Failure, exit_code, say};

/// One command's flags. It drives both the parser and the help.
pub struct Syntax {
    pub command: &'static str,
    pub operand: &'static str,
    pub about: &'static str,
    pub flags: &'static [Flag],
    pub misuse: Code,
}

/// A flag as the help shows it, such as `-tp SECONDS`, and what becomes of it.
pub struct Flag(pub &'static str, pub Effect);

#[derive(Clone, Copy)]
pub enum Effect {
    Does(&'static str),
    /// Accepted so that existing scripts run, since nothing depends on it.
    Ignored,
    RefusedBecause(&'static str),
}

#[derive(Debug, Default)]
pub struct Arguments {
    flags: Vec<(&'static str, String)>,
    pub operand: Option<String>,
}

impl Flag {
    pub fn word(&self) -> &'static str {
        self.0.split_once(' ').map_or(self.0, |(word, _)| word)
    }

    pub fn takes_value(&self) -> bool {
        self.0.contains(' ')
    }
}

impl Arguments {
    pub fn has(&self, word: &str) -> bool {
        self.value(word).is_some()
    }

    /// The last value given for the flag.
    pub fn value(&self, word: &str) -> Option<&str> {
        self.values(word).last()
    }

    pub fn values(&self, word: &str) -> impl Iterator<Item = &str> {
        self.flags.iter().filter(move |flag| flag.0 == word).map(|flag| flag.1.as_str())
    }

    /// As [`say`], unless `-z` asks for quiet.
    pub fn say(&self, line: impl Display) {
        if !self.has("-z") {
            say(line);
        }
    }
}

impl Syntax {
    /// Runs `command` with this process's arguments, or answers `--help` or `--version`.
    pub fn run(&self, command: impl FnOnce(&Arguments) -> Result<(), Failure>) -> ExitCode {
        let words: Result<Vec<_>, _> =
            env::args_os().skip(1).map(|word| word.into_string()).collect();
        let Ok(words) = words else {
            return exit_code(Err(self.misused("an argument is not UTF-8")));
        };
        match words.first().map(String::as_str) {
            Some("--help" | "-?") => say(self.help()),
            // crtmqm's -h takes a number.
            Some("-h") if words.len() == 1 => say(self.help()),
            Some("--version") => say(format!("{} {}", self.command, env!("CARGO_PKG_VERSION"))),
            _ => return exit_code(self.parse(words).and_then(|arguments| command(&arguments))),
        }
        ExitCode::SUCCESS
    }

    /// The queue manager's name, for a command that has no default.
    pub fn required_name<'a>(&self, arguments: &'a Arguments) -> Result<&'a str, Failure> {
        arguments.operand.as_deref().ok_or_else(|| self.misused("name a queue manager"))
    }

    pub fn misused(&self, cause: impl Display) -> Failure {
        let (command, cause) = (self.command, printable(&cause.to_string()));
        Failure::new(self.misuse, format!("{command}: {cause}. See '{command} --help'."))
    }

    pub fn parse(&self, words: impl IntoIterator<Item = String>) -> Result<Arguments, Failure> {
        let mut arguments = Arguments::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                if self.operand.is_empty() || arguments.operand.is_some() {
                    return Err(self.misused(format!("'{word}' is one argument too many")));
                }
                arguments.operand = Some(word);
                continue;
            }
            let Some(flag) = self.flags.iter().find(|flag| flag.word() == word) else {
                return Err(self.misused(format!("there is no flag {word}")));
            };
            if let Effect::RefusedBecause(cause) = flag.1 {
                return Err(self.misused(format!("{word} is not supported: {cause}")));
            }
            let value = if flag.takes_value() { words.next() } else { Some(String::new()) };
            let value = value.ok_or_else(|| self.misused(format!("write {word} as {}", flag.0)))?;
            arguments.flags.push((flag.word(), value));
        }
        Ok(arguments)
    }

    fn help(&self) -> String {
        let usage = format!("Usage: {} [FLAGS] {}", self.command, self.operand);
        let mut help = format!("{}\n\n{}\n", self.about, usage.trim_end());
        let mut ignored = Vec::new();
        for &Flag(spelling, effect) in self.flags {
            match effect {
                Effect::Does(what) => help += &format!("\n  {spelling:<12} {what}"),
                Effect::Ignored => ignored.push(spelling),
                Effect::RefusedBecause(_) => {}
            }
        }
        if !ignored.is_empty() {
            help += &format!("\n\nAccepted and ignored: {}", ignored.join(", "));
        }
        help
    }
}

pub fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| format!("'{text}' is not a number of seconds"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SYNTAX: Syntax = Syntax {
        command: "try",
        operand: "QMGR",
        about: "",
        flags: &[
            Flag("-t", Effect::Does("")),
            Flag("-tp SECONDS", Effect::Does("")),
            Flag("-s", Effect::RefusedBecause("there is no standby")),
        ],
        misuse: Code::BadParameter,
    };

    fn parse(line: &str) -> Result<Arguments, Failure> {
        SYNTAX.parse(line.split(' ').map(str::to_owned))
    }

    #[test]
    fn a_flag_is_a_whole_word_on_either_side_of_the_operand() {
        let arguments = parse("QM1 -tp 5").unwrap();
        assert_eq!((arguments.has("-t"), arguments.value("-tp")), (false, Some("5")));
        assert_eq!(arguments.operand.as_deref(), Some("QM1"));
    }

    #[test]
    fn misuse_is_named() {
        for (line, cause) in
            [("-k", "no flag -k"), ("-tp", "-tp SECONDS"), ("-s", "no standby"), ("A B", "'B'")]
        {
            let failure = parse(line).unwrap_err();
            assert_eq!(failure.code, Code::BadParameter);
            assert!(failure.message.contains(cause), "{}", failure.message);
        }
    }
}
