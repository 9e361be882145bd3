//! An ordered index whose links lie in the entries of a [`Slab`].
//!
//! It costs eight bytes an entry, where a B-tree would hold a copy of each
//! key. An entry's heap priority is a hash of its slot, so the expected depth is logarithmic.

use std::marker::PhantomData;

use crate::slab::{Slab, Slot};

const NONE: Slot = Slot::MAX;
const USUAL_DEPTH: usize = 32;

/// An entry's two children in one index.
#[derive(Clone, Copy, Default)]
pub struct Links([Slot; 2]);

/// One way to order entries. No two entries have the same key.
pub trait Order {
    type Entry;
    type Key: Ord;

    fn key(entry: &Self::Entry) -> Self::Key;
    fn links(entry: &Self::Entry) -> Links;
    fn links_mut(entry: &mut Self::Entry) -> &mut Links;
}

pub struct Treap<O> {
    root: Slot,
    /// The nodes and sides on the way to the gap behind the last insertion, if they are still
    /// known. Most keys arrive in order, and it spares them the descent.
    finger: Vec<(Slot, usize)>,
    order: PhantomData<O>,
}

impl<O> Default for Treap<O> {
    fn default() -> Self {
        Self { root: NONE, finger: Vec::new(), order: PhantomData }
    }
}

fn priority(slot: Slot) -> u32 {
    let mixed = (slot ^ (slot >> 16) ^ 0x9E37_79B9).wrapping_mul(0x7FEB_352D);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x846C_A68B);
    mixed ^ (mixed >> 16)
}

impl<O: Order> Treap<O> {
    /// The first entry whose key is `bound` or above.
    pub fn first_from(&self, slab: &Slab<O::Entry>, bound: &O::Key) -> Option<Slot> {
        let (mut node, mut found) = (self.root, None);
        while node != NONE {
            let entry = &slab[node];
            let is_below = O::key(entry) < *bound;
            if !is_below {
                found = Some(node);
            }
            node = O::links(entry).0[usize::from(is_below)];
        }
        found
    }

    /// The entries whose key is `bound` or above, in order.
    pub fn iter_from(&self, slab: &Slab<O::Entry>, bound: O::Key) -> impl Iterator<Item = Slot> {
        let (mut node, mut waiting) = (self.root, Vec::with_capacity(USUAL_DEPTH));
        std::iter::from_fn(move || {
            while node != NONE {
                let entry = &slab[node];
                let is_below = O::key(entry) < bound;
                if !is_below {
                    waiting.push(node);
                }
                node = O::links(entry).0[usize::from(is_below)];
            }
            waiting.pop().inspect(|&next| node = O::links(&slab[next]).0[1])
        })
    }

    pub fn insert(&mut self, slab: &mut Slab<O::Entry>, slot: Slot) {
        let key = O::key(&slab[slot]);
        if !self.finger_leads_to(slab, &key) {
            let (mut finger, mut node) = (std::mem::take(&mut self.finger), self.root);
            finger.clear();
            while node != NONE {
                let side = usize::from(key > O::key(&slab[node]));
                finger.push((node, side));
                node = O::links(&slab[node]).0[side];
            }
            self.finger = finger;
        }
        // Those on the path that the new entry outranks become its two subtrees.
        let above = self.finger.iter().rposition(|&(node, _)| priority(node) >= priority(slot));
        let (depth, mut halves) = (above.map_or(0, |at| at + 1), [NONE; 2]);
        for &(node, side) in self.finger[depth..].iter().rev() {
            O::links_mut(&mut slab[node]).0[side] = std::mem::replace(&mut halves[1 - side], node);
        }
        *O::links_mut(&mut slab[slot]) = Links(halves);
        self.hang(slab, above.map(|at| self.finger[at]), slot);
        self.finger.extract_if(depth.., |&mut (_, side)| side == 1).for_each(drop);
        self.finger.insert(depth, (slot, 1));
    }

    fn finger_leads_to(&self, slab: &Slab<O::Entry>, key: &O::Key) -> bool {
        let is_on = |side| {
            let neighbour = self.finger.iter().rfind(|step| step.1 == side);
            neighbour.is_none_or(|&(node, _)| usize::from(*key > O::key(&slab[node])) == side)
        };
        !self.finger.is_empty() && is_on(1) && is_on(0)
    }

    pub fn remove(&mut self, slab: &mut Slab<O::Entry>, slot: Slot) {
        let (key, mut parent, mut node) = (O::key(&slab[slot]), None, self.root);
        while node != slot {
            assert_ne!(node, NONE, "an entry is missing from its index");
            let side = usize::from(key > O::key(&slab[node]));
            parent = Some((node, side));
            node = O::links(&slab[node]).0[side];
        }
        if self.finger.iter().any(|step| step.0 == slot) {
            self.finger.clear();
        }
        let merged = Self::merge(slab, O::links(&slab[slot]).0);
        self.hang(slab, parent, merged);
    }

    fn hang(&mut self, slab: &mut Slab<O::Entry>, parent: Option<(Slot, usize)>, child: Slot) {
        match parent {
            Some((node, side)) => O::links_mut(&mut slab[node]).0[side] = child,
            None => self.root = child,
        }
    }

    fn merge(slab: &mut Slab<O::Entry>, mut halves: [Slot; 2]) -> Slot {
        if halves.contains(&NONE) {
            return halves[0].min(halves[1]);
        }
        let top_side = usize::from(priority(halves[1]) > priority(halves[0]));
        let top = halves[top_side];
        halves[top_side] = O::links(&slab[top]).0[1 - top_side];
        O::links_mut(&mut slab[top]).0[1 - top_side] = Self::merge(slab, halves);
        top
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    struct ByNumber;

    impl Order for ByNumber {
        type Entry = (u32, Links);
        type Key = u32;

        fn key(entry: &Self::Entry) -> u32 {
            entry.0
        }

        fn links(entry: &Self::Entry) -> Links {
            entry.1
        }

        fn links_mut(entry: &mut Self::Entry) -> &mut Links {
            &mut entry.1
        }
    }

    fn depth(slab: &Slab<(u32, Links)>, node: Slot) -> usize {
        slab.get(node)
            .map_or(0, |(_, Links([left, right]))| 1 + depth(slab, *left).max(depth(slab, *right)))
    }

    #[test]
    fn keys_in_order_leave_the_tree_shallow() {
        let (mut slab, mut treap) = (Slab::default(), Treap::<ByNumber>::default());
        for slot in 0..200_000 {
            slab.insert(slot, (slot, Links::default()));
            treap.insert(&mut slab, slot);
        }
        assert!(depth(&slab, treap.root) < 60);
    }

    proptest! {
        #[test]
        fn it_finds_what_an_ordered_map_finds(steps in prop::collection::vec((0..64_u32, 0..64_u32), 0..300)) {
            let (mut slab, mut treap) = (Slab::default(), Treap::<ByNumber>::default());
            let mut model = BTreeMap::new();
            for (toggled, sought) in steps {
                if let Some(slot) = model.remove(&toggled) {
                    treap.remove(&mut slab, slot);
                    slab.remove(slot);
                } else {
                    let slot = slab.free_slot();
                    slab.insert(slot, (toggled, Links::default()));
                    treap.insert(&mut slab, slot);
                    model.insert(toggled, slot);
                }
                let expected = model.range(sought..).next().map(|(_, &slot)| slot);
                prop_assert_eq!(treap.first_from(&slab, &sought), expected);
                let rest = model.range(sought..).map(|(_, &slot)| slot);
                prop_assert!(treap.iter_from(&slab, sought).eq(rest));
            }
        }
    }
}
