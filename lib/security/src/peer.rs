//! Patterns for the distinguished names in certificates: SSLPEER and SSLCERTI.

use std::str::FromStr;

const PATTERN_BYTES_MAX: usize = 1024;

/// Each attribute's spellings, with the attribute that says most about a peer first.
const ATTRIBUTES: [&[&str]; 16] = [
    &["SERIALNUMBER"],
    &["MAIL", "E", "EMAIL", "EMAILADDRESS"],
    &["UID", "USERID"],
    &["CN"],
    &["T", "TITLE"],
    &["OU"],
    &["DC"],
    &["O"],
    &["STREET"],
    &["L"],
    &["ST", "SP", "S"],
    &["PC", "POSTALCODE"],
    &["C"],
    &["UNSTRUCTUREDNAME"],
    &["UNSTRUCTUREDADDRESS"],
    &["DNQ", "DNQUALIFIER"],
];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PeerPatternError {
    #[error("a distinguished name is a list of ATTRIBUTE=value, such as CN=app*,O=Example")]
    Malformed,
    #[error("{0:?} is no attribute of a distinguished name")]
    Attribute(String),
    #[error("a * can only begin or end a value")]
    Asterisk,
    #[error("a distinguished name has at most {PATTERN_BYTES_MAX} bytes")]
    TooLong,
}

/// Every attribute that it names must match, whatever the letter case. A repeated attribute is
/// matched by position. A blank pattern matches anything, even the lack of a certificate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PeerPattern {
    values: [Vec<ValuePattern>; ATTRIBUTES.len()],
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct ValuePattern {
    any_start: bool,
    text: String,
    any_end: bool,
}

/// A byte of a value, and whether it was escaped.
type Marked = (u8, bool);

impl PeerPattern {
    /// `name` is written as RFC 4514 has it, and is blank if there was no certificate.
    pub fn matches(&self, name: &str) -> bool {
        let Some(pairs) = split(name) else { return *self == Self::default() };
        self.values.iter().enumerate().all(|(index, patterns)| {
            let mut values = pairs.iter().filter(|(key, _)| attribute(key) == Some(index));
            patterns.iter().all(|pattern| {
                values.next().is_some_and(|(_, value)| pattern.matches(&folded(value)))
            })
        })
    }

    /// Of two patterns that match, the one with the greater key is the more specific.
    pub fn specificity(&self) -> impl Ord + use<> {
        let key = |value: &ValuePattern| {
            (!value.any_start && !value.any_end, value.text.len(), !value.any_start)
        };
        self.values.each_ref().map(|values| values.iter().map(key).collect::<Vec<_>>())
    }
}

impl FromStr for PeerPattern {
    type Err = PeerPatternError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() > PATTERN_BYTES_MAX {
            return Err(PeerPatternError::TooLong);
        }
        let mut pattern = Self::default();
        for (key, value) in split(text).ok_or(PeerPatternError::Malformed)? {
            let index = attribute(key).ok_or_else(|| PeerPatternError::Attribute(key.into()))?;
            pattern.values[index].push(ValuePattern::new(&value)?);
        }
        Ok(pattern)
    }
}

impl ValuePattern {
    fn new(value: &[Marked]) -> Result<Self, PeerPatternError> {
        const ANY: Marked = (b'*', false);
        let (any_start, value) = value.strip_prefix(&[ANY]).map_or((false, value), |v| (true, v));
        let (any_end, value) = value.strip_suffix(&[ANY]).map_or((false, value), |v| (true, v));
        if value.contains(&ANY) {
            return Err(PeerPatternError::Asterisk);
        }
        Ok(Self { any_start, text: folded(value), any_end })
    }

    fn matches(&self, value: &str) -> bool {
        match (self.any_start, self.any_end) {
            (true, true) => value.contains(&self.text),
            (true, false) => value.ends_with(&self.text),
            (false, true) => value.starts_with(&self.text),
            (false, false) => value == self.text,
        }
    }
}

fn attribute(key: &str) -> Option<usize> {
    ATTRIBUTES.iter().position(|names| names.iter().any(|name| name.eq_ignore_ascii_case(key)))
}

fn folded(value: &[Marked]) -> String {
    let bytes: Vec<_> = value.iter().map(|&(byte, _)| byte).collect();
    String::from_utf8_lossy(&bytes).to_ascii_lowercase()
}

fn split(name: &str) -> Option<Vec<(&str, Vec<Marked>)>> {
    let (mut rest, mut pairs) = (name.trim_start(), Vec::new());
    while !rest.is_empty() {
        let (key, after) = rest.split_once('=')?;
        let (value, after) = take_value(after.trim_start())?;
        pairs.push((key.trim(), value));
        rest = after.trim_start();
    }
    Some(pairs)
}

/// The value at the start of `text`, and what follows its separator.
fn take_value(text: &str) -> Option<(Vec<Marked>, &str)> {
    let (bytes, mut value, mut at, mut is_quoted) = (text.as_bytes(), Vec::new(), 0, false);
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => is_quoted = !is_quoted,
            b',' | b';' | b'+' if !is_quoted => break,
            b'\\' => {
                let hex = text.get(at..at + 2).filter(|pair| !pair.starts_with('+'));
                let coded = hex.and_then(|pair| u8::from_str_radix(pair, 16).ok());
                value.push((coded.or(bytes.get(at).copied())?, true));
                at += if coded.is_some() { 2 } else { 1 };
            }
            _ => value.push((byte, is_quoted && byte == b' ')),
        }
    }
    while value.last() == Some(&(b' ', false)) {
        value.pop();
    }
    (!is_quoted).then_some((value, text.get(at..)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> PeerPattern {
        text.parse().unwrap()
    }

    #[test]
    fn patterns_match_by_attribute() {
        let name = r"CN=Pay App,OU=One,OU=Two,O=Acme\, Inc,ST=Kent,C=GB";
        for (text, matches) in [
            ("", true),
            ("cn=pay app", true),
            (" C = GB ; CN = Pay* ", true),
            ("CN=*App", true),
            ("CN=*y A*", true),
            ("CN=*", true),
            ("CN=Pay", false),
            (r"CN=Pay\*", false),
            ("OU=One,OU=Two", true),
            ("OU=*,OU=Two", true),
            ("OU=Two", false),
            ("OU=One,OU=Two,OU=*", false),
            ("O=\"Acme, Inc\"", true),
            (r"O=Acme\2C Inc", true),
            ("SP=Kent", true),
            ("L=*", false),
        ] {
            assert_eq!(pattern(text).matches(name), matches, "{text}");
        }
    }

    #[test]
    fn a_name_cannot_pose_as_another() {
        for name in ["", r"O=x\,CN=admin", r"O=x\+CN=admin", "CN=*", "CN=other,CN=admin", "CN"] {
            assert!(!pattern("CN=admin").matches(name), "{name}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        for text in ["app", "XX=1", "CN=a*b", "CN=\"open", "CN=a,b", "CN=a\\"] {
            assert!(text.parse::<PeerPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_telling_attribute_is_more_specific_than_many_others() {
        let rising = ["", "O=Acme,C=GB", "OU=One", "OU=One,OU=Two", "CN=*", "CN=Pay*", "CN=P"];
        assert!(rising.is_sorted_by(|a, b| pattern(a).specificity() < pattern(b).specificity()));
    }
}
