//! Values, and how each kind is written.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use mqi::QueueName;
use protocol::settings::PATH_BYTES_MAX;

use crate::{Class, Property};

const MEMORY_BYTES: RangeInclusive<u64> = 1 << 20..=1 << 40;
/// Each unit's letter and its power of two, the largest first.
const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];
const PROCESS_NAME_CHARACTERS_MAX: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Flag,
    /// From the first to the second, both included.
    Number(u32, u32),
    Bytes,
    Cpu,
    Cpus,
    Pattern,
    /// The name of an object of that class.
    Instance(Class),
    ProcessName,
    Address,
    Path,
}

/// It prints in the one spelling that `list` and the file use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Flag(bool),
    Number(u32),
    Bytes(u64),
    /// Sorted. One CPU is a list of one, and -1 an empty list.
    Cpus(Vec<u16>),
    Address(SocketAddr),
    Text(String),
}

impl Property {
    /// `usable_cpus` is sorted. An error gives the cause and the valid choices.
    pub fn parse(&self, text: &str, usable_cpus: &[u16]) -> Result<Value, String> {
        self.kind.parse(text, usable_cpus).ok_or_else(|| {
            format!("{} cannot be '{text}'; give {}", self.name, self.kind.choices(usable_cpus))
        })
    }
}

impl Kind {
    pub fn choices(self, usable_cpus: &[u16]) -> String {
        let cpus = || Value::Cpus(usable_cpus.to_vec());
        match self {
            Self::Flag => "T or F".to_owned(),
            Self::Number(least, most) => format!("a whole number from {least} to {most}"),
            Self::Bytes => format!(
                "a whole number of bytes, KB, MB, GB or TB, from {} to {}",
                Value::Bytes(*MEMORY_BYTES.start()),
                Value::Bytes(*MEMORY_BYTES.end())
            ),
            Self::Cpu => format!("one of this machine's CPUs ({}), or -1 for any", cpus()),
            Self::Cpus => {
                format!("a comma list of this machine's CPUs ({}), or -1 for all", cpus())
            }
            Self::Pattern => "a queue's name (up to 48 letters, digits and . _ / %), \
                              or its start and one final *"
                .to_owned(),
            Self::Instance(class) => format!("DEFAULT, or the name of an object of class {class}"),
            Self::Address => {
                "an IP address and a port, such as 127.0.0.1:9443, 0.0.0.0:9443 or [::1]:9443"
                    .to_owned()
            }
            Self::Path => format!(
                "a path of up to {PATH_BYTES_MAX} bytes with no quotation mark, absolute or from \
                 the queue manager's folder"
            ),
            Self::ProcessName => {
                format!(
                    "$ and up to {PROCESS_NAME_CHARACTERS_MAX} letters and digits, a letter first"
                )
            }
        }
    }

    fn parse(self, text: &str, usable_cpus: &[u16]) -> Option<Value> {
        let as_text = || Value::Text(text.to_owned());
        match self {
            Self::Flag => match text.to_ascii_uppercase().as_str() {
                "T" | "TRUE" => Some(Value::Flag(true)),
                "F" | "FALSE" => Some(Value::Flag(false)),
                _ => None,
            },
            Self::Number(least, most) => text
                .parse()
                .ok()
                .filter(|number| (least..=most).contains(number))
                .map(Value::Number),
            Self::Bytes => {
                parse_bytes(text).filter(|bytes| MEMORY_BYTES.contains(bytes)).map(Value::Bytes)
            }
            Self::Cpu | Self::Cpus if text == "-1" => Some(Value::Cpus(Vec::new())),
            Self::Cpu => {
                let cpu = text.parse().ok().filter(|cpu| usable_cpus.contains(cpu))?;
                Some(Value::Cpus(vec![cpu]))
            }
            Self::Cpus => parse_cpus(text, usable_cpus).map(Value::Cpus),
            Self::Pattern => {
                let start = text.strip_suffix('*').unwrap_or(text);
                (text == "*" || start.parse::<QueueName>().is_ok()).then(as_text)
            }
            Self::Instance(class) => class.object_name(text).ok().map(Value::Text),
            Self::ProcessName => is_process_name(text).then(as_text),
            Self::Address => parse_address(text).ok().map(Value::Address),
            Self::Path => is_path(text).then(as_text),
        }
    }
}

/// `localhost` is the only name, since looking one up could hold up a start. An error says what to
/// give instead.
pub fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let address = match text.split_once(':') {
        Some((host, port)) if host.eq_ignore_ascii_case("localhost") => {
            port.parse().ok().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)))
        }
        _ => text.parse().ok(),
    };
    (address.filter(|address| address.port() > 0))
        .ok_or_else(|| format!("give {}", Kind::Address.choices(&[])))
}

fn is_path(text: &str) -> bool {
    (1..=PATH_BYTES_MAX).contains(&text.len())
        && !text.contains(|character: char| character.is_control() || "\"'".contains(character))
}

/// `K`, `KB` and `KiB` all mean 1024, as is usual for memory.
fn parse_bytes(text: &str) -> Option<u64> {
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (digits, unit) = text.split_at(digit_count);
    let unit = unit.trim_start().to_ascii_uppercase();
    let is_named = |letter| matches!(unit.strip_prefix(letter), Some("" | "B" | "IB"));
    let power = match unit.as_str() {
        "" | "B" => 0,
        _ => UNITS.into_iter().find(|&(letter, _)| is_named(letter))?.1,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << power)
}

/// Reads a list such as `0,2-4`.
fn parse_cpus(text: &str, usable_cpus: &[u16]) -> Option<Vec<u16>> {
    let mut cpus = Vec::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        if first > last || (first..=last).any(|cpu| usable_cpus.binary_search(&cpu).is_err()) {
            return None;
        }
        cpus.extend(first..=last);
    }
    cpus.sort_unstable();
    cpus.dedup();
    Some(cpus)
}

fn is_process_name(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|name| {
        name.len() <= PROCESS_NAME_CHARACTERS_MAX
            && name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => formatter.write_str(if *flag { "T" } else { "F" }),
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Bytes(bytes) => {
                match UNITS.into_iter().find(|&(_, power)| bytes.trailing_zeros() >= power) {
                    Some((letter, power)) => write!(formatter, "{}{letter}B", bytes >> power),
                    None => write!(formatter, "{bytes}"),
                }
            }
            Self::Cpus(cpus) if cpus.is_empty() => formatter.write_str("-1"),
            Self::Cpus(cpus) => {
                let runs = cpus.chunk_by(|cpu, next| cpu + 1 == *next).flat_map(|run| match run {
                    [first, _, .., last] => vec![format!("{first}-{last}")],
                    _ => run.iter().map(u16::to_string).collect(),
                });
                formatter.write_str(&runs.collect::<Vec<_>>().join(","))
            }
            Self::Address(address) => write!(formatter, "{address}"),
            Self::Text(text) => formatter.write_str(text),
        }
    }
}
