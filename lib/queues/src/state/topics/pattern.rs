//! Topic strings with wildcards, and an index that finds those which a topic may match.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};
use std::sync::Arc;

use mqi::Reason;
use protocol::topics::TEXT_BYTES_MAX;

use crate::state::Indexing;

/// These two bound the work of one match.
const LEVELS_MAX: usize = 256;
const CHARACTER_PATTERN_BYTES_MAX: usize = 256;

/// Fails unless `topic` can be published to, or subscribed to without character wildcards.
pub fn check_topic(topic: &str) -> Result<(), Reason> {
    let is_sound = (1..=TEXT_BYTES_MAX).contains(&topic.len())
        && topic.split('/').nth(LEVELS_MAX).is_none()
        && !topic.contains('\0');
    if is_sound { Ok(()) } else { Err(Reason::TOPIC_STRING_ERROR) }
}

#[derive(Clone, Debug, PartialEq)]
enum Piece<T> {
    Exactly(T),
    AnyOne,
    AnyRun,
}

#[derive(Clone, Debug)]
enum Pieces {
    /// `+` and `#` stand for whole levels.
    Levels(Vec<Piece<Box<str>>>),
    /// `?` and `*` stand for characters, and `%` makes the next one plain.
    Characters(Vec<Piece<char>>),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pieces: Pieces,
    /// The whole levels before the first wildcard.
    stem: String,
    has_wildcard: bool,
}

impl Pattern {
    pub fn of_levels(text: &str) -> Self {
        let piece = |level: &str| match level {
            "+" => Piece::AnyOne,
            "#" => Piece::AnyRun,
            _ => Piece::Exactly(level.into()),
        };
        let plain: Vec<_> = text.split('/').take_while(|it| !matches!(*it, "+" | "#")).collect();
        let pieces: Vec<_> = text.split('/').map(piece).collect();
        let has_wildcard = plain.len() < pieces.len();
        Self { pieces: Pieces::Levels(pieces), stem: plain.join("/"), has_wildcard }
    }

    pub fn of_characters(text: &str) -> Result<Self, Reason> {
        let (mut characters, mut pieces, mut stem) = (text.chars(), Vec::new(), String::new());
        let mut has_wildcard = false;
        while let Some(character) = characters.next() {
            let piece = match character {
                '?' => Piece::AnyOne,
                '*' => Piece::AnyRun,
                '%' => Piece::Exactly(
                    (characters.next().filter(|next| "?*%".contains(*next)))
                        .ok_or(Reason::TOPIC_STRING_ERROR)?,
                ),
                _ => Piece::Exactly(character),
            };
            match piece {
                Piece::Exactly(plain) if !has_wildcard => stem.push(plain),
                _ => has_wildcard = true,
            }
            pieces.push(piece);
        }
        if has_wildcard {
            if text.len() > CHARACTER_PATTERN_BYTES_MAX {
                return Err(Reason::TOPIC_STRING_ERROR);
            }
            stem.truncate(stem.rfind('/').unwrap_or(0));
        }
        Ok(Self { pieces: Pieces::Characters(pieces), stem, has_wildcard })
    }

    /// Every topic that matches starts with this.
    pub fn stem(&self) -> &str {
        &self.stem
    }

    pub fn has_wildcard(&self) -> bool {
        self.has_wildcard
    }

    /// The most steps that [`Self::matches`] takes.
    pub fn cost(&self, topic: &str) -> usize {
        topic.len()
            * match &self.pieces {
                _ if !self.has_wildcard => 1,
                Pieces::Levels(pieces) => pieces.len(),
                Pieces::Characters(pieces) => pieces.len(),
            }
    }

    pub fn matches(&self, topic: &str) -> bool {
        match &self.pieces {
            _ if !self.has_wildcard => topic == self.stem,
            Pieces::Levels(pieces) => fits(pieces, topic.split('/'), |own, level| **own == **level),
            Pieces::Characters(pieces) => fits(pieces, topic.chars(), |own, next| own == next),
        }
    }

    /// Each level and a `/`, up to a `#` that stands for whatever has to be tried in full.
    fn key(&self) -> String {
        let Pieces::Levels(pieces) = &self.pieces else {
            return match (self.has_wildcard, self.stem.is_empty()) {
                (false, _) => format!("{}/", self.stem),
                (true, false) => format!("{}/#", self.stem),
                (true, true) => "#".to_owned(),
            };
        };
        let mut key = String::new();
        for piece in pieces {
            match piece {
                Piece::Exactly(level) => key.extend([level, "/"]),
                Piece::AnyOne => key += "+/",
                Piece::AnyRun => return key + "#",
            }
        }
        key
    }
}

/// On a mismatch, the last run takes one more item. No earlier run ever needs to.
fn fits<T, Items: Iterator + Clone>(
    mut pieces: &[Piece<T>],
    mut items: Items,
    is_same: impl Fn(&T, &Items::Item) -> bool,
) -> bool {
    let mut last_run = None;
    loop {
        if let [Piece::AnyRun, rest @ ..] = pieces {
            (pieces, last_run) = (rest, Some((rest, items.clone())));
            continue;
        }
        match (pieces, items.next(), &mut last_run) {
            (_, None, _) => return pieces.is_empty(),
            ([Piece::AnyOne, rest @ ..], ..) => pieces = rest,
            ([Piece::Exactly(own), rest @ ..], Some(item), _) if is_same(own, &item) => {
                pieces = rest;
            }
            (.., Some((after_run, resumed))) => {
                resumed.next();
                (pieces, items) = (*after_run, resumed.clone());
            }
            (.., None) => return false,
        }
    }
}

/// The topic tree, as a sorted set of paths. Each path has its subscriptions in order of number.
#[derive(Default)]
pub struct Tree(BTreeSet<(Arc<str>, u64)>);

impl Tree {
    pub(super) fn index(&mut self, pattern: &Pattern, id: u64, indexing: Indexing) {
        indexing.member(&mut self.0, (pattern.key().into(), id));
    }

    /// The first `most` subscriptions after the number `after` that `topic` may match. It walks
    /// only the branches that the topic's levels lead into.
    pub fn candidates(&self, topic: &str, after: u64, most: usize) -> Vec<u64> {
        let mut found = Vec::new();
        let mut gather = |key: Arc<str>| {
            let range = (Excluded((key.clone(), after)), Included((key, u64::MAX)));
            found.extend(self.0.range(range).take(most).map(|(_, id)| *id));
        };
        let mut paths: Vec<Arc<str>> = vec!["".into()];
        for level in topic.split('/') {
            paths.iter().for_each(|path| gather(format!("{path}#").into()));
            let steps = if level == "+" { &["+"][..] } else { &[level, "+"] };
            paths = (paths.iter())
                .flat_map(|path| steps.iter().map(move |step| format!("{path}{step}/").into()))
                .filter(|path| self.has_branch(path))
                .collect();
        }
        for path in paths {
            gather(format!("{path}#").into());
            gather(path);
        }
        found.sort_unstable();
        found.truncate(most);
        found
    }

    fn has_branch(&self, path: &Arc<str>) -> bool {
        self.0.range((path.clone(), 0)..).next().is_some_and(|(key, _)| key.starts_with(&**path))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn wildcards_match_as_ibms_do() {
        for (pattern, matched, missed) in [
            ("a/#", &["a", "a/", "a/b/c"][..], &["ab", "/a"][..]),
            ("a/+", &["a/b", "a/"], &["a", "a/b/c"]),
            ("#/c", &["c", "a/c/c"], &["a/c/d"]),
            ("a/#/+/c", &["a/b/c", "a/c/b/c"], &["a/c"]),
            ("a#/b+", &["a#/b+"], &["a/b", "ax/by"]),
        ] {
            let pattern = Pattern::of_levels(pattern);
            assert!(matched.iter().all(|topic| pattern.matches(topic)), "{pattern:?}");
            assert!(!missed.iter().any(|topic| pattern.matches(topic)), "{pattern:?}");
        }
        let pattern = Pattern::of_characters("a/b?%*/*z").unwrap();
        assert!(pattern.matches("a/bé*/x/z") && !pattern.matches("a/bcd/z"));
        assert_eq!(pattern.stem(), "a");
        assert!(Pattern::of_characters("100%").is_err());
    }

    #[test]
    fn other_branches_are_not_looked_at() {
        let mut tree = Tree::default();
        for id in 1..=1000 {
            tree.index(&Pattern::of_levels(&format!("price/{id}/#")), id, Indexing::Add);
        }
        assert_eq!(tree.candidates("price/77/bid", 0, 128), [77]);
    }

    proptest! {
        #[test]
        fn the_tree_misses_no_match_and_repeats_none(
            texts in prop::collection::vec(("[ab+#/*?]{1,6}", any::<bool>()), 1..20),
            topic in "[ab+#/]{1,6}",
        ) {
            let (mut tree, mut matches) = (Tree::default(), Vec::new());
            for (id, (text, by_level)) in (1..).zip(&texts) {
                let pattern = match by_level {
                    true => Pattern::of_levels(text),
                    false => Pattern::of_characters(text).unwrap(),
                };
                tree.index(&pattern, id, Indexing::Add);
                if pattern.matches(&topic) {
                    prop_assert!(topic.starts_with(pattern.stem()));
                    matches.push(id);
                }
            }
            let mut found = tree.candidates(&topic, 0, 100);
            found.retain(|id| matches.contains(id));
            prop_assert_eq!(found, matches);
        }
    }
}
