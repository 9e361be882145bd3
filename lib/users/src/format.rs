//! The user file, version 1: a heading, then one `name:hash:group,group` line per user. The hash
//! is a PHC string, which carries its own salt and parameters.

use crate::{NAME_BYTES_MAX, User};

const HEADING: &str = "pairmq-users 1";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub user: User,
    pub hash: String,
}

pub fn is_name(name: &str) -> bool {
    (1..=NAME_BYTES_MAX).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-@$".contains(&byte))
}

pub fn encode(entries: &[Entry]) -> String {
    let line =
        |Entry { user, hash }: &Entry| format!("{}:{hash}:{}\n", user.name, user.groups.join(","));
    format!("{HEADING}\n") + &entries.iter().map(line).collect::<String>()
}

/// Fails with a line's number and what is wrong with it.
pub fn decode(text: &str) -> Result<Vec<Entry>, (usize, &'static str)> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let mut lines = lines.filter(|(_, line)| !line.is_empty());
    match lines.next() {
        Some((_, HEADING)) => {}
        other => return Err((other.map_or(1, |(at, _)| at), "expected 'pairmq-users 1'")),
    }
    lines.map(|(at, line)| entry(line).ok_or((at, "expected 'name:hash:groups'"))).collect()
}

fn entry(line: &str) -> Option<Entry> {
    let [name, hash, groups] = line.split(':').collect::<Vec<_>>().try_into().ok()?;
    let groups: Vec<_> = groups.split_terminator(',').map(str::to_owned).collect();
    let is_sound = is_name(name)
        && hash.starts_with("$argon2id$")
        && groups.iter().all(|group| is_name(group));
    is_sound.then(|| Entry { user: User { name: name.to_owned(), groups }, hash: hash.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOLDEN: &str = "pairmq-users 1\n\
        admin:$argon2id$v=19$m=7168,t=5,p=1$c2FsdHNhbHQ$aGFzaA:mqm,ops\n\
        app:$argon2id$v=19$m=7168,t=5,p=1$c2FsdHNhbHQ$aGFzaA:\n";

    #[test]
    fn version_1_reads_and_writes_the_same_however_it_was_saved() {
        let entries = decode(GOLDEN).unwrap();
        assert_eq!(entries[0].user.groups, ["mqm", "ops"]);
        assert!(entries[1].user.groups.is_empty());
        assert_eq!(encode(&entries), GOLDEN);
        assert_eq!(decode(&format!("\u{feff}{}", GOLDEN.replace('\n', " \r\n\r\n"))), Ok(entries));
    }

    #[test]
    fn a_defect_is_found_by_its_line() {
        assert_eq!(decode("pairmq-users 2\n").unwrap_err().0, 1);
        assert_eq!(decode(&format!("{GOLDEN}\nbob:plain:\n")).unwrap_err().0, 5);
    }
}
