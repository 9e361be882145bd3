//! An allocator that puts large tables in huge pages.
//!
//! The kernel frees a dead process's memory page by page, on a core that its successor needs.
//! Huge pages make that far less work.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// The system allocator, except that each allocation of 2 MiB or more is a mapping of its own,
/// aligned and advised for huge pages, which goes back to the system when freed.
#[derive(Clone, Copy, Debug, Default)]
pub struct HugePages;

/// The length of the mapping that serves an allocation, or `None` if the system allocator does.
#[inline]
fn mapped_bytes(size: usize, alignment: usize) -> Option<usize> {
    (size >= HUGE_PAGE_BYTES && alignment <= HUGE_PAGE_BYTES)
        .then(|| size.next_multiple_of(HUGE_PAGE_BYTES))
}

/// Maps `bytes` of aligned zeroes, or returns null.
fn map(bytes: usize) -> *mut u8 {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new and one huge page too long, so the aligned part and both trimmed
    // ends lie inside it, where nothing else points.
    unsafe {
        let start = libc::mmap(ptr::null_mut(), bytes + HUGE_PAGE_BYTES, protection, flags, -1, 0);
        if start == libc::MAP_FAILED {
            return ptr::null_mut();
        }
        let skipped = start.addr().next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
        let aligned = start.byte_add(skipped);
        if skipped > 0 {
            libc::munmap(start, skipped);
        }
        libc::munmap(aligned.byte_add(bytes), HUGE_PAGE_BYTES - skipped);
        // A kernel without huge pages refuses, and ordinary ones serve.
        libc::madvise(aligned, bytes, libc::MADV_HUGEPAGE);
        aligned.cast()
    }
}

/// Resizes a mapping by moving its pages, so that growing a large table copies nothing.
///
/// # Safety
/// `old` must be a mapping of `old_bytes` from [`map`], which the caller gives up on success.
unsafe fn remap(old: *mut u8, old_bytes: usize, new_bytes: usize) -> *mut u8 {
    if new_bytes <= old_bytes {
        if new_bytes < old_bytes {
            // SAFETY: the tail is inside the caller's mapping, and the caller gives it up.
            unsafe { libc::munmap(old.add(new_bytes).cast(), old_bytes - new_bytes) };
        }
        return old;
    }
    let new = map(new_bytes);
    if new.is_null() {
        return new;
    }
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: the move replaces only the mapping just made. A failure leaves `old` as it was; it
    // may or may not have unmapped `new`, which therefore must not be touched again.
    let moved = unsafe { libc::mremap(old.cast(), old_bytes, new_bytes, flags, new) };
    if moved == libc::MAP_FAILED { ptr::null_mut() } else { new }
}

// SAFETY: the layout alone decides who serves a block, so each block goes back to where it came
// from. A mapping is at least as long and as aligned as its layout asks, and starts as zeroes.
unsafe impl GlobalAlloc for HugePages {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match mapped_bytes(layout.size(), layout.align()) {
            Some(bytes) => map(bytes),
            // SAFETY: the caller's layout is passed on unchanged.
            None => unsafe { System.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match mapped_bytes(layout.size(), layout.align()) {
            Some(bytes) => map(bytes),
            // SAFETY: the caller's layout is passed on unchanged.
            None => unsafe { System.alloc_zeroed(layout) },
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped_bytes(layout.size(), layout.align()) {
            // SAFETY: a block of this layout is a mapping of this length.
            Some(bytes) => _ = unsafe { libc::munmap(block.cast(), bytes) },
            // SAFETY: a block of this layout came from the system allocator.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let alignment = layout.align();
        match (mapped_bytes(layout.size(), alignment), mapped_bytes(new_size, alignment)) {
            // SAFETY: the block came from the system allocator, and stays there.
            (None, None) => unsafe { System.realloc(block, layout, new_size) },
            // SAFETY: a block of this layout is a mapping of `old_bytes`.
            (Some(old_bytes), Some(new_bytes)) => unsafe { remap(block, old_bytes, new_bytes) },
            // SAFETY: the caller vouches for the new layout. The blocks are distinct, and each
            // holds the smaller of the two sizes.
            _ => unsafe {
                let new = self.alloc(Layout::from_size_align_unchecked(new_size, alignment));
                if !new.is_null() {
                    ptr::copy_nonoverlapping(block, new, layout.size().min(new_size));
                    self.dealloc(block, layout);
                }
                new
            },
        }
    }
}
