//! Profiles: the generic names of channel rules and authority records.

use std::cmp::Reverse;

use crate::Table;

/// A `*` stands for any characters, and a `?` for one.
pub fn matches_characters(profile: &str, name: &str) -> bool {
    let (profile, name) = (profile.as_bytes(), name.as_bytes());
    let (mut at, mut taken, mut last_star) = (0, 0, None);
    while taken < name.len() {
        (at, taken) = match (profile.get(at), last_star) {
            (Some(b'*'), _) => *last_star.insert((at + 1, taken)),
            (Some(&byte), _) if byte == b'?' || byte == name[taken] => (at + 1, taken + 1),
            (_, Some((after, from))) => *last_star.insert((after, from + 1)),
            (_, None) => return false,
        };
    }
    profile[at..].iter().all(|&byte| byte == b'*')
}

/// `*` and `?` stay within a qualifier, and one `**` stands for any number of qualifiers.
pub fn matches_qualifiers(profile: &str, name: &str) -> bool {
    let (profile, name): (Vec<_>, Vec<_>) =
        (profile.split('.').collect(), name.split('.').collect());
    let agree = |profile: &[&str], name: &[&str]| {
        profile.len() == name.len()
            && profile.iter().zip(name).all(|(part, name)| matches_characters(part, name))
    };
    let Some(at) = profile.iter().position(|&part| part == "**") else {
        return agree(&profile, &name);
    };
    let (head, tail) = (&profile[..at], &profile[at + 1..]);
    name.len() >= head.len() + tail.len()
        && agree(head, &name[..at])
        && agree(tail, &name[name.len() - tail.len()..])
}

/// Where two profiles that match first differ, the greater mark is the more specific.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    AnyQualifiers,
    AnyCharacters,
    AnyFurtherQualifiers,
    End,
    OneCharacter,
    Literal,
}

pub fn specificity(profile: &str) -> Vec<Mark> {
    let (mut rest, mut marks) = (profile.as_bytes(), Vec::new());
    loop {
        let (mark, bytes) = match rest {
            [] => break,
            b".**" => (Mark::AnyFurtherQualifiers, 3),
            [b'*', b'*', ..] => (Mark::AnyQualifiers, 2),
            [b'*', ..] => (Mark::AnyCharacters, 1),
            [b'?', ..] => (Mark::OneCharacter, 1),
            _ => (Mark::Literal, 1),
        };
        marks.push(mark);
        rest = &rest[bytes..];
    }
    marks.push(Mark::End);
    marks
}

/// The profiles that match `name`, most specific first, among keys that are `scope`, a profile, a
/// blank and more. It follows the name for as long as any key does, and looks aside at wildcards.
pub fn matching<'a>(
    table: impl Table<'a>,
    scope: &str,
    name: &str,
    matches: fn(&str, &str) -> bool,
) -> Vec<&'a str> {
    let first = |start: &str, after: &str| {
        let (key, _) = table.after(after).next().filter(|(key, _)| key.starts_with(start))?;
        key[scope.len()..].split(' ').next()
    };
    let (mut path, mut found) = (scope.to_owned(), Vec::new());
    // A profile that ends in `.**` also matches the name before that.
    let mut characters = name.chars().chain(['.']);
    while first(&path, &path).is_some() {
        for turn in ['*', '?', ' '] {
            let start = format!("{path}{turn}");
            let mut next = first(&start, &start);
            while let Some(profile) = next {
                found.extend(matches(profile, name).then_some(profile));
                next = first(&start, &format!("{scope}{profile}!"));
            }
        }
        let Some(character) = characters.next() else { break };
        path.push(character);
    }
    found.sort_by_cached_key(|&profile| (profile != name, Reverse(specificity(profile))));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_respect_qualifiers() {
        for (profile, name, matches) in [
            ("A.B", "A.B", true),
            ("A.B", "A.BC", false),
            ("A.?", "A.B", true),
            ("A?B", "A.B", false),
            ("A.*", "A.B", true),
            ("A.*", "A.B.C", false),
            ("A.*", "A", false),
            ("A.B*D.E", "A.BD.E", true),
            ("A.*C", "A.CBC", true),
            ("*", "A.B", false),
            ("**", "A.B", true),
            ("A.**", "A", true),
            ("A.**", "A.B.C", true),
            ("A.**", "AB", false),
            ("**.C", "A.B.C", true),
            ("A.**.A", "A", false),
            ("A.**.C", "A.C", true),
        ] {
            assert_eq!(matches_qualifiers(profile, name), matches, "{profile} {name}");
        }
        assert!(matches_characters("A*C", "A.B.C") && !matches_characters("A*B", "A.B.C"));
    }

    #[test]
    fn the_later_and_narrower_wildcard_is_more_specific() {
        let rising = [
            "**", "*.B", "A*.B", "A.**", "A.**.B", "A.*.**", "A.*", "A.?", "A.B*", "A.B.**", "A.B",
        ];
        assert!(rising.map(specificity).is_sorted_by(|a, b| a < b));
    }
}
