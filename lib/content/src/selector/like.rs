//! The patterns of LIKE.
//!
//! A match keeps the set of pattern positions that the text so far can reach, one bit for each.
//! It reads the text once and never goes back, whatever the pattern.

use std::collections::BTreeMap;

const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Pattern {
    /// Position `n` means that `n` characters other than `%` have matched.
    last_position: usize,
    /// The positions that each character moves on from.
    literals: BTreeMap<char, Vec<u64>>,
    /// The positions before a `_`, which any character moves on from.
    wildcards: Vec<u64>,
    /// The positions at a `%`, where any character may stay.
    loops: Vec<u64>,
}

impl Pattern {
    /// Fails if the text ends with its escape.
    pub fn new(text: &str, escape: Option<char>) -> Option<Self> {
        let empty = vec![0; text.chars().count() / WORD_BITS + 1];
        let (mut literals, mut wildcards, mut loops) =
            (BTreeMap::new(), empty.clone(), empty.clone());
        let mut position = 0;
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            let (set, step) = match character {
                _ if Some(character) == escape => {
                    (literals.entry(characters.next()?).or_insert_with(|| empty.clone()), 1)
                }
                '%' => (&mut loops, 0),
                '_' => (&mut wildcards, 1),
                _ => (literals.entry(character).or_insert_with(|| empty.clone()), 1),
            };
            set[position / WORD_BITS] |= 1 << (position % WORD_BITS);
            position += step;
        }
        Some(Self { last_position: position, literals, wildcards, loops })
    }

    pub fn matches(&self, text: &str) -> bool {
        let mut reached = vec![0; self.loops.len()];
        reached[0] = 1;
        for character in text.chars() {
            let literal = self.literals.get(&character).unwrap_or(&self.wildcards);
            let mut carry = 0;
            for (index, word) in reached.iter_mut().enumerate() {
                let moving = *word & (literal[index] | self.wildcards[index]);
                *word = (*word & self.loops[index]) | moving << 1 | carry;
                carry = moving >> (WORD_BITS - 1);
            }
        }
        reached[self.last_position / WORD_BITS] >> (self.last_position % WORD_BITS) & 1 == 1
    }
}
