//! The arenas that this agent has mapped, and the leases that it writes bodies into.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io;
use std::os::fd::OwnedFd;

use ipc::Region;
use process::{CacheArena, Port};
use protocol::controller::{BLOCK_BYTES, Extent, Grant, Place, ToController};
use protocol::ids::{ArenaId, LeaseId};

/// The kernel reports a death only after it has unmapped every page, so map few at a time.
const MAPPED_BYTES: u64 = 32 << 20;

/// The arena and the size of a lease. Bodies share a single block; a longer one has its own lease.
pub type Size = (ArenaId, u32);

struct Lease {
    id: LeaseId,
    extent: Extent,
    used_bytes: u32,
}

pub enum Placing {
    Placed(Place),
    /// A lease of this size has been asked for.
    Asked(Size),
    /// The arena has not arrived yet, or is lost.
    NoArena,
}

pub struct Bodies {
    journal: Region,
    caches: BTreeMap<ArenaId, CacheArena>,
    touched_bytes: u64,
    /// Oldest first.
    leases: Vec<Lease>,
    /// They go back only after the put that names them.
    finished: Vec<LeaseId>,
    asked: Vec<(u32, Size)>,
    last_request: u32,
}

impl Bodies {
    pub fn new(journal: Region) -> Self {
        Self {
            journal,
            caches: BTreeMap::new(),
            touched_bytes: 0,
            leases: Vec::new(),
            finished: Vec::new(),
            asked: Vec::new(),
            last_request: 0,
        }
    }

    pub fn add_arena(&mut self, id: ArenaId, region: OwnedFd) -> io::Result<()> {
        if let Entry::Vacant(vacant) = self.caches.entry(id) {
            vacant.insert(CacheArena::open(region)?);
        }
        Ok(())
    }

    pub fn keep_only(&mut self, arenas: &[ArenaId]) {
        let is_lost = |id: &ArenaId| self.caches.contains_key(id) && !arenas.contains(id);
        self.leases.retain(|lease| !is_lost(&lease.extent.arena));
        self.caches.retain(|id, _| arenas.contains(id));
    }

    /// The arena, for reading or writing this many bytes, unless it is missing or lost.
    pub fn touch(&mut self, arena: ArenaId, bytes: u32) -> Option<&Region> {
        if self.touched_bytes > MAPPED_BYTES {
            self.touched_bytes = 0;
            self.journal.forget_pages();
            self.caches.values().for_each(|cache| cache.region().forget_pages());
        }
        self.touched_bytes += u64::from(bytes);
        if arena == ArenaId::JOURNAL {
            return Some(&self.journal);
        }
        self.caches.get(&arena).filter(|cache| cache.is_held()).map(CacheArena::region)
    }

    pub fn place(&mut self, arena: ArenaId, body: &[u8], port: &mut Port) -> Placing {
        let bytes = u32::try_from(body.len()).expect("a frame is within its limit");
        let size = (arena, bytes.next_multiple_of(BLOCK));
        let Some(region) = self.touch(arena, bytes).cloned() else { return Placing::NoArena };
        let is_sized = |lease: &Lease| (lease.extent.arena, lease.extent.bytes) == size;
        let too_full = self.leases.extract_if(.., |l| is_sized(l) && l.used_bytes + bytes > size.1);
        self.finished.extend(too_full.map(|lease| lease.id));

        let mut fitting = self.leases.iter_mut().filter(|lease| is_sized(lease));
        let Some(lease) = fitting.next() else {
            self.ask(size, port);
            return Placing::Asked(size);
        };
        let place = Place { lease: lease.id, offset: lease.used_bytes };
        region.write(lease.extent.span().0 + place.offset as usize, body);
        lease.used_bytes += bytes;
        // The next block is asked for in good time, so that no put waits for it.
        if size.1 == BLOCK && lease.used_bytes > BLOCK / 2 && fitting.next().is_none() {
            self.ask(size, port);
        }
        Placing::Placed(place)
    }

    fn ask(&mut self, size: Size, port: &mut Port) {
        if self.asked.iter().all(|(_, asked)| *asked != size) {
            self.last_request = self.last_request.wrapping_add(1);
            self.asked.push((self.last_request, size));
            port.send(&ToController::Lease {
                request: self.last_request,
                arena: size.0,
                bytes: size.1,
            });
        }
    }

    pub fn ask_again(&self, port: &mut Port) {
        for &(request, (arena, bytes)) in &self.asked {
            port.send(&ToController::Lease { request, arena, bytes });
        }
    }

    /// The size that was asked for, unless this answer is a repeat.
    pub fn answered(&mut self, request: u32, grant: Grant, port: &mut Port) -> Option<Size> {
        let (_, size) = self.asked.extract_if(.., |(asked, _)| *asked == request).next()?;
        match grant {
            Grant::Leased { lease, extent } => {
                if size == (ArenaId::JOURNAL, BLOCK) {
                    let (offset, bytes) = extent.span();
                    self.journal.map_pages(offset, bytes);
                }
                self.leases.push(Lease { id: lease, extent, used_bytes: 0 })
            }
            // A second asking may yet be granted, and the word of that lost in a takeover.
            _ => port.send(&ToController::Withdraw { request }),
        }
        Some(size)
    }

    /// Gives back the full leases, and the long ones, which serve one body each.
    pub fn give_back(&mut self, port: &mut Port) {
        let long =
            self.leases.extract_if(.., |lease| lease.extent.bytes > BLOCK).map(|lease| lease.id);
        for lease in self.finished.drain(..).chain(long) {
            port.send(&ToController::Return { lease });
        }
    }
}

#[expect(clippy::cast_possible_truncation, reason = "a block is 256 KiB")]
const BLOCK: u32 = BLOCK_BYTES as u32;
