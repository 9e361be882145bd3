//! How the link carries the attributes of MQINQ and MQSET: one [`Item`] after another.

use mqi::Attribute;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// As IBM's limit on the selectors of one call.
pub const ITEMS_MAX: usize = 256;

/// For [`TEXT`], `number` bytes follow.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Item {
    /// 0 in an answer, which is in the order of the question.
    selector: i32,
    kind: u32,
    number: i32,
}

const INTEGER: u32 = 1;
const TEXT: u32 = 2;
/// `number` is the length that a text would have had, or -1 for an integer.
const NOT_APPLICABLE: u32 = 3;

pub fn write(output: &mut Vec<u8>, selector: i32, attribute: &Attribute) {
    let length = |bytes: usize| i32::try_from(bytes).unwrap_or(i32::MAX);
    let (kind, number, text) = match attribute {
        Attribute::Integer(number) => (INTEGER, *number, &[][..]),
        Attribute::Text(text) => (TEXT, length(text.len()), &text[..]),
        Attribute::NotApplicable { text_bytes } => {
            (NOT_APPLICABLE, text_bytes.map_or(-1, length), &[][..])
        }
    };
    output.extend_from_slice(Item { selector, kind, number }.as_bytes());
    output.extend_from_slice(text);
}

/// None if it is malformed or too long.
pub fn read(mut bytes: &[u8]) -> Option<Vec<(i32, Attribute)>> {
    let mut items = Vec::new();
    while !bytes.is_empty() && items.len() < ITEMS_MAX {
        let Item { selector, kind, number };
        (Item { selector, kind, number }, bytes) = Item::read_from_prefix(bytes).ok()?;
        let attribute = match kind {
            INTEGER => Attribute::Integer(number),
            TEXT => Attribute::Text(bytes.split_off(..usize::try_from(number).ok()?)?.to_vec()),
            NOT_APPLICABLE => Attribute::NotApplicable { text_bytes: number.try_into().ok() },
            _ => return None,
        };
        items.push((selector, attribute));
    }
    bytes.is_empty().then_some(items)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_has_these_bytes() {
        let items = vec![
            (9, Attribute::Integer(1)),
            (8, Attribute::Text(b"AB".to_vec())),
            (7, Attribute::NotApplicable { text_bytes: None }),
        ];
        let mut bytes = Vec::new();
        items.iter().for_each(|(selector, attribute)| write(&mut bytes, *selector, attribute));
        let golden = b"\x09\0\0\0\x01\0\0\0\x01\0\0\0\x08\0\0\0\x02\0\0\0\x02\0\0\0AB\x07\0\0\0\x03\0\0\0\xFF\xFF\xFF\xFF";
        assert_eq!(bytes, golden);
        assert_eq!(read(&bytes), Some(items));
        assert_eq!(read(&bytes[..25]), None);
    }
}
