//! One list of rows for several related types, cut into a table for each at compile time.

use super::{Attribute, Effect};

/// A set of related types, one bit each.
pub(super) type Types = u16;

/// The rows of `$rows` that belong to any of `$types`, each keyword once.
macro_rules! rows_of {
    ($rows:expr, $types:expr) => {
        shared::select::<{ shared::count($rows, $types) }>($rows, $types)
    };
}
pub(super) use rows_of;

pub(super) const fn count(rows: &[(Types, Attribute)], types: Types) -> usize {
    let (mut index, mut found) = (0, 0);
    while index < rows.len() {
        found += is_selected(rows, index, types) as usize;
        index += 1;
    }
    found
}

pub(super) const fn select<const COUNT: usize>(
    rows: &[(Types, Attribute)],
    types: Types,
) -> [Attribute; COUNT] {
    let mut selected = [rows[0].1; COUNT];
    let (mut index, mut found) = (0, 0);
    while index < rows.len() {
        if is_selected(rows, index, types) {
            selected[found] = rows[index].1;
            found += 1;
        }
        index += 1;
    }
    selected
}

/// The rows of a type that can be defined but never runs, so that only its description counts.
pub(super) const fn never_run<const COUNT: usize>(
    mut rows: [Attribute; COUNT],
) -> [Attribute; COUNT] {
    let mut index = 0;
    while index < COUNT {
        if matches!(rows[index].effect, Effect::ActedOn) && !same(rows[index].keyword, "DESCR") {
            rows[index].effect = Effect::Ignored;
        }
        index += 1;
    }
    rows
}

/// Of the rows with one keyword, the first that belongs to the types is selected.
const fn is_selected(rows: &[(Types, Attribute)], index: usize, types: Types) -> bool {
    let mut earlier = index;
    while earlier > 0 && same(rows[earlier - 1].1.keyword, rows[index].1.keyword) {
        earlier -= 1;
        if rows[earlier].0 & types != 0 {
            return false;
        }
    }
    rows[index].0 & types != 0
}

const fn same(one: &str, other: &str) -> bool {
    one.eq_ignore_ascii_case(other)
}
