//! MQINQ and MQSET.

use client::Attribute;
use libmqm_sys::{self as mq, MQHCONN, MQHOBJ, MQLONG};

use crate::memory::{Area, Buffer};
use crate::outcome::{Failure, Outcome, require, warn};
use crate::{connections, open};

const MAX_SELECTORS: usize = 256;

/// The three arrays of either call.
pub struct Arrays {
    pub selectors: Buffer,
    pub integers: Buffer,
    pub characters: Buffer,
}

impl Arrays {
    fn check(self) -> Result<(Vec<MQLONG>, Area, Area), Failure> {
        let selectors =
            self.selectors.check_as(mq::MQRC_SELECTOR_COUNT_ERROR, mq::MQRC_SELECTOR_ERROR)?;
        let count = selectors.capacity() / size_of::<MQLONG>();
        require(count <= MAX_SELECTORS, mq::MQRC_SELECTOR_LIMIT_EXCEEDED)?;
        Ok((
            longs(&selectors).collect(),
            self.integers
                .check_as(mq::MQRC_INT_ATTR_COUNT_ERROR, mq::MQRC_INT_ATTRS_ARRAY_ERROR)?,
            self.characters.check_as(mq::MQRC_CHAR_ATTR_LENGTH_ERROR, mq::MQRC_CHAR_ATTRS_ERROR)?,
        ))
    }
}

fn longs(area: &Area) -> impl Iterator<Item = MQLONG> {
    area.bytes().as_chunks().0.iter().map(|&bytes| MQLONG::from_ne_bytes(bytes))
}

pub fn inquire(connection: MQHCONN, object: MQHOBJ, arrays: Arrays) -> Outcome {
    let entry = connections::find(connection)?;
    let queue = open::queue(object)?;
    let (selectors, mut integer_area, mut character_area) = arrays.check()?;
    let (mut integers, mut characters, mut all_apply) = (Vec::new(), Vec::new(), true);
    for attribute in entry.call(|it| it.inquire(queue, &selectors))? {
        all_apply &= !matches!(attribute, Attribute::NotApplicable { .. });
        match attribute {
            Attribute::Integer(value) => integers.extend(value.to_ne_bytes()),
            Attribute::Text(text) => characters.extend(text),
            Attribute::NotApplicable { text_bytes: None } => {
                integers.extend(mq::MQIAV_NOT_APPLICABLE.to_ne_bytes());
            }
            Attribute::NotApplicable { text_bytes: Some(bytes) } => {
                characters.resize(characters.len() + bytes, b'*');
            }
        }
    }
    let integers_fit = integer_area.write_at(0, &integers) == integers.len();
    let characters_fit = character_area.write_at(0, &characters) == characters.len();
    match (all_apply, integers_fit, characters_fit) {
        (false, _, _) => warn(mq::MQRC_SELECTOR_NOT_FOR_TYPE),
        (_, false, _) => warn(mq::MQRC_INT_ATTR_COUNT_TOO_SMALL),
        (_, _, false) => warn(mq::MQRC_CHAR_ATTRS_TOO_SHORT),
        _ => Ok(None),
    }
}

pub fn set(connection: MQHCONN, object: MQHOBJ, arrays: Arrays) -> Outcome {
    let entry = connections::find(connection)?;
    let queue = open::queue(object)?;
    let (selectors, integers, characters) = arrays.check()?;
    let (mut integers, mut characters) = (longs(&integers), characters.bytes());
    let mut changes = Vec::new();
    for selector in selectors {
        let value = if (mq::MQIA_FIRST..=mq::MQIA_LAST).contains(&selector) {
            Attribute::Integer(integers.next().ok_or(Failure(mq::MQRC_INT_ATTR_COUNT_TOO_SMALL))?)
        } else {
            let bytes =
                mqsc::settable_text_bytes(selector).ok_or(Failure(mq::MQRC_SELECTOR_ERROR))?;
            let text = characters.split_off(..bytes);
            Attribute::Text(text.ok_or(Failure(mq::MQRC_CHAR_ATTRS_TOO_SHORT))?.to_vec())
        };
        changes.push((selector, value));
    }
    entry.call(|it| it.set(queue, &changes))?;
    Ok(None)
}
