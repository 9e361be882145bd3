//! A table whose keys are small numbers. It grows by pages, so it never moves what it holds, and
//! gives back a page that has emptied.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

pub type Slot = u32;

/// A page of messages just fills two huge pages, which a dead process is quick to free.
pub const PAGE_SLOTS: usize = 27_584;
const PAGE_WORDS: usize = PAGE_SLOTS / 64;

struct Page<T> {
    entries: Vec<Option<T>>,
    taken: [u64; PAGE_WORDS],
    /// No word before this one has a free slot.
    first_free_word: usize,
    length: usize,
}

impl<T> Page<T> {
    fn empty() -> Self {
        Self { entries: Vec::new(), taken: [0; PAGE_WORDS], first_free_word: 0, length: 0 }
    }
}

pub struct Slab<T> {
    pages: Vec<Page<T>>,
    pages_with_room: BTreeSet<usize>,
    spare: Option<usize>,
    length: usize,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), pages_with_room: BTreeSet::new(), spare: None, length: 0 }
    }
}

fn locate(slot: Slot) -> (usize, usize) {
    (slot as usize / PAGE_SLOTS, slot as usize % PAGE_SLOTS)
}

fn slot_at(page: usize, index: usize) -> Slot {
    Slot::try_from(page * PAGE_SLOTS + index).expect("memory runs out before slots do")
}

/// The positions of the set bits, where `words` starts at word number `first`.
fn bits(first: usize, words: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    words.zip(first..).flat_map(|(word, number)| {
        std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)))
            .take_while(|&rest| rest != 0)
            .map(move |rest| number * 64 + rest.trailing_zeros() as usize)
    })
}

impl<T> Slab<T> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn get(&self, slot: Slot) -> Option<&T> {
        let (page, index) = locate(slot);
        self.pages.get(page)?.entries.get(index)?.as_ref()
    }

    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut T> {
        let (page, index) = locate(slot);
        self.pages.get_mut(page)?.entries.get_mut(index)?.as_mut()
    }

    /// The free slots, lowest first.
    pub fn free_slots(&self) -> impl Iterator<Item = Slot> {
        let within = self.pages_with_room.iter().flat_map(|&number| {
            let Page { taken, first_free_word: first, .. } = &self.pages[number];
            bits(*first, taken[*first..].iter().map(|word| !word)).map(move |i| slot_at(number, i))
        });
        within.chain(slot_at(self.pages.len(), 0)..)
    }

    pub fn free_slot(&self) -> Slot {
        self.free_slots().next().expect("free slots never end")
    }

    /// The entries from `start` on, in slot order.
    pub fn iter_from(&self, start: Slot) -> impl Iterator<Item = (Slot, &T)> {
        let (first_page, first_index) = locate(start);
        let pages = self.pages.iter().enumerate().skip(first_page);
        pages.filter(|(_, page)| page.length > 0).flat_map(move |(number, page)| {
            let from = if number == first_page { first_index } else { 0 };
            bits(from / 64, page.taken[from / 64..].iter().copied())
                .filter(move |&index| index >= from)
                .filter_map(move |i| Some((slot_at(number, i), page.entries[i].as_ref()?)))
        })
    }

    /// Fills a free slot.
    pub fn insert(&mut self, slot: Slot, entry: T) {
        let (number, index) = locate(slot);
        while self.pages.len() <= number {
            self.pages_with_room.insert(self.pages.len());
            self.pages.push(Page::empty());
        }
        let page = &mut self.pages[number];
        if page.entries.len() <= index {
            // Only the first page grows by steps, which keeps a small table small.
            if number > 0 {
                page.entries.reserve_exact(PAGE_SLOTS - page.entries.len());
            }
            page.entries.resize_with(index + 1, || None);
        }
        assert!(page.entries[index].replace(entry).is_none(), "slot {slot} is taken");
        page.taken[index / 64] |= 1 << (index % 64);
        while page.taken.get(page.first_free_word) == Some(&u64::MAX) {
            page.first_free_word += 1;
        }
        page.length += 1;
        self.length += 1;
        if page.length == PAGE_SLOTS {
            self.pages_with_room.remove(&number);
        }
    }

    pub fn remove(&mut self, slot: Slot) -> Option<T> {
        let (number, index) = locate(slot);
        let page = self.pages.get_mut(number)?;
        let entry = page.entries.get_mut(index)?.take()?;
        if page.length == PAGE_SLOTS {
            self.pages_with_room.insert(number);
        }
        page.taken[index / 64] &= !(1 << (index % 64));
        page.first_free_word = page.first_free_word.min(index / 64);
        page.length -= 1;
        self.length -= 1;
        if page.length == 0 {
            self.keep_spare(number);
        }
        Some(entry)
    }

    /// Keeps the lowest empty page, so that traffic at a page's edge does not allocate each time.
    fn keep_spare(&mut self, emptied: usize) {
        let spare = self.spare.filter(|&spare| spare != emptied && self.pages[spare].length == 0);
        if let Some(spare) = spare {
            self.pages[spare.max(emptied)] = Page::empty();
        }
        self.spare = Some(spare.map_or(emptied, |spare| spare.min(emptied)));
    }
}

impl<T> Index<Slot> for Slab<T> {
    type Output = T;

    fn index(&self, slot: Slot) -> &T {
        self.get(slot).expect("an index names only taken slots")
    }
}

impl<T> IndexMut<Slot> for Slab<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        self.get_mut(slot).expect("an index names only taken slots")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_used_lowest_first_and_emptied_pages_are_given_back() {
        let mut slab = Slab::default();
        let count = slot_at(4, 0);
        for expected in 0..count {
            assert_eq!(slab.free_slot(), expected);
            slab.insert(expected, expected);
        }
        let kept = [63, 64, count - 1];
        (0..count).filter(|slot| !kept.contains(slot)).for_each(|slot| _ = slab.remove(slot));
        assert_eq!(slab.free_slots().skip(62).take(2).collect::<Vec<_>>(), [62, 65]);
        assert_eq!(slab.iter_from(64).map(|(slot, _)| slot).collect::<Vec<_>>(), kept[1..]);
        assert_eq!(slab.len(), 3);
        assert_eq!(slab.pages[2].entries.capacity(), 0);
    }
}
