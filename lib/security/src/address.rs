//! Patterns for IP addresses, such as `192.0.2.1-24` and `2001:db8:*`.

use std::cmp::Reverse;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

/// A range for each part of the address: four for IPv4, eight for IPv6, and none for any at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AddressPattern(Vec<RangeInclusive<u16>>);

impl AddressPattern {
    pub fn matches(&self, address: IpAddr) -> bool {
        let parts = parts_of(address);
        self.0.is_empty()
            || (self.0.len() == parts.len()
                && self.0.iter().zip(&parts).all(|(range, part)| range.contains(part)))
    }

    /// Of two patterns that match, the one with the greater key is the more specific.
    pub fn specificity(&self) -> impl Ord + use<> {
        self.0.iter().map(|range| Reverse(range.len())).collect::<Vec<_>>()
    }
}

/// An IPv4 caller of an IPv6 socket is judged by its IPv4 address.
fn parts_of(address: IpAddr) -> Vec<u16> {
    match address.to_canonical() {
        IpAddr::V4(address) => address.octets().map(u16::from).into(),
        IpAddr::V6(address) => address.segments().into(),
    }
}

impl FromStr for AddressPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ranges = match (text, text.parse()) {
            ("" | "*", _) => Some(Vec::new()),
            (_, Ok(address)) => Some(parts_of(address).into_iter().map(|at| at..=at).collect()),
            _ if text.contains(':') => version_6(text),
            _ => ranges(text, '.', 10, 0xFF).and_then(|ranges| extended(text, ranges, 4, 0xFF)),
        };
        ranges.map(Self).ok_or_else(|| {
            format!(
                "{text:?} is no IP address pattern, such as 192.0.2.*, 192.0.2.1-24 or 2001:db8:*. \
                 Host names are not supported, since callers' addresses are never looked up"
            )
        })
    }
}

fn version_6(text: &str) -> Option<Vec<RangeInclusive<u16>>> {
    let read = |text: &str| ranges(text, ':', 16, u16::MAX);
    let ranges = match text.split_once("::") {
        None => extended(text, read(text)?, 8, u16::MAX)?,
        // Nothing would tell how many parts each of the two stands for.
        Some(_) if text.ends_with('*') => return None,
        Some((head, tail)) => {
            let (head, tail) = (read(head)?, read(tail)?);
            let zeros = 8_usize.checked_sub(head.len() + tail.len())?;
            [head, vec![0..=0; zeros], tail].concat()
        }
    };
    // It could never match, and so would block nobody.
    let is_mapped =
        ranges[..5].iter().all(|range| *range == (0..=0)) && ranges[5] == (u16::MAX..=u16::MAX);
    (!is_mapped).then_some(ranges)
}

fn ranges(text: &str, separator: char, radix: u32, max: u16) -> Option<Vec<RangeInclusive<u16>>> {
    let number = |digits: &str| u16::from_str_radix(digits, radix).ok().filter(|&it| it <= max);
    let range = |part: &str| match part.split_once('-').unwrap_or((part, part)) {
        _ if part == "*" => Some(0..=max),
        (low, high) => Some(number(low)?..=number(high)?).filter(|range| !range.is_empty()),
    };
    text.split(separator).filter(|_| !text.is_empty()).map(range).collect()
}

/// A final `*` stands for all the parts that are missing.
fn extended(
    text: &str,
    mut ranges: Vec<RangeInclusive<u16>>,
    parts: usize,
    max: u16,
) -> Option<Vec<RangeInclusive<u16>>> {
    if text.ends_with('*') && ranges.len() < parts {
        ranges.resize(parts, 0..=max);
    }
    (ranges.len() == parts).then_some(ranges)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(text: &str) -> AddressPattern {
        text.parse().unwrap()
    }

    #[test]
    fn patterns_match_by_part() {
        for (text, address, matches) in [
            ("*", "::1", true),
            ("*.*", "::1", false),
            ("*:*", "::1", true),
            ("192.0.2.6", "192.0.2.6", true),
            ("192.0.2.6", "192.0.2.60", false),
            ("192.*", "192.0.2.6", true),
            ("192.*.2.*", "192.9.3.6", false),
            ("192.0.2.1-24", "192.0.2.24", true),
            ("192.0.2.1-24", "192.0.2.25", false),
            ("192.0.2.*", "::ffff:192.0.2.6", true),
            ("::ffff:192.0.2.6", "192.0.2.6", true),
            ("2001:DB8:*", "2001:db8::7", true),
            ("2001:db8::1-f", "2001:db8::a", true),
            ("2001:db8::1-f", "2001:db8::1:a", false),
            ("::1", "127.0.0.1", false),
        ] {
            assert_eq!(pattern(text).matches(address.parse().unwrap()), matches, "{text}");
        }
    }

    #[test]
    fn host_names_and_bad_patterns_are_refused() {
        let texts = "localhost *.example.com 192.0.2 192.0.2.256 192.0.2* 192.0.2.9-1 1.2.3.4.* \
            192.0.2.0/24 2001::* 1:2:3 ::ffff:c000:200-2ff 1::2::3";
        for text in texts.split(' ') {
            assert!(text.parse::<AddressPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_narrower_range_further_left_is_more_specific() {
        let rising =
            ["*", "*.0.2.6", "192.*", "192.*.2.*", "192.0.2.*", "192.0.2.5-9", "192.0.2.6"];
        assert!(rising.is_sorted_by(|a, b| pattern(a).specificity() < pattern(b).specificity()));
    }
}
