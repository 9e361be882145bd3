//! Shared memory that lives as long as any process holds it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64};

use memmap2::{Advice, MmapRaw, UncheckedAdvice};
use nix::fcntl::{FallocateFlags, FcntlArg, SealFlag, fallocate, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};

/// No holder can shrink the file, so no access to the mapping can raise SIGBUS.
const SEALS: SealFlag =
    SealFlag::F_SEAL_SHRINK.union(SealFlag::F_SEAL_GROW).union(SealFlag::F_SEAL_SEAL);

/// A `memfd` sealed in size and mapped whole. Pages take memory only once touched.
///
/// Another process may change any byte at any time, so bytes are copied in and out, and only
/// atomic words are lent. A copy that races with a write yields arbitrary bytes: check the copy,
/// never the original. Every access panics if it is out of bounds.
#[derive(Clone, Debug)]
pub struct Region(Arc<Mapping>);

#[derive(Debug)]
struct Mapping {
    file: File,
    memory: MmapRaw,
}

impl Region {
    /// Creates a region of zeroes. The name shows in `/proc/PID/maps` and need not be unique.
    pub fn create(name: &str, bytes: usize) -> io::Result<Region> {
        let flags = MFdFlags::MFD_CLOEXEC | MFdFlags::MFD_ALLOW_SEALING;
        let file = File::from(memfd_create(name, flags)?);
        file.set_len(bytes as u64)?;
        fcntl(&file, FcntlArg::F_ADD_SEALS(SEALS))?;
        Region::map(file)
    }

    /// Maps a region that another process created. Refuses a file that is not sealed in size.
    pub fn open(descriptor: OwnedFd) -> io::Result<Region> {
        let seals = fcntl(&descriptor, FcntlArg::F_GET_SEALS).unwrap_or(0);
        if !SealFlag::from_bits_truncate(seals).contains(SEALS) {
            let problem = "the descriptor is not a memfd sealed in size";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, problem));
        }
        // An inherited descriptor arrives without the flag.
        fcntl(&descriptor, FcntlArg::F_SETFD(nix::fcntl::FdFlag::FD_CLOEXEC))?;
        Region::map(descriptor.into())
    }

    fn map(file: File) -> io::Result<Region> {
        let memory = MmapRaw::map_raw(&file)?;
        // A core dump would fault in every page of a sparse region.
        memory.advise(Advice::DontDump)?;
        Ok(Region(Arc::new(Mapping { file, memory })))
    }

    /// The size in bytes, which never changes.
    #[inline]
    #[expect(clippy::len_without_is_empty, reason = "a region is not a collection")]
    pub fn len(&self) -> usize {
        self.0.memory.len()
    }

    /// The 32-bit word at `offset`, a multiple of 4.
    #[inline]
    pub fn word32(&self, offset: usize) -> &AtomicU32 {
        // SAFETY: the address is in bounds and aligned, the mapping outlives the borrow of `self`,
        // and an atomic allows any bits and any concurrent change.
        unsafe { AtomicU32::from_ptr(self.aligned_address(offset)) }
    }

    /// The 64-bit word at `offset`, a multiple of 8.
    #[inline]
    pub fn word64(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8), "offset {offset} is misaligned");
        // SAFETY: as in `word32`; the assertion covers targets that align `u64` to 4 bytes.
        unsafe { AtomicU64::from_ptr(self.aligned_address(offset)) }
    }

    /// Copies `bytes` in.
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        let target = self.address(offset, bytes.len());
        // SAFETY: the target is in bounds. No slice of the mapping exists, so they cannot overlap.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), target, bytes.len()) }
    }

    /// Fills `bytes` with a copy.
    #[inline]
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        let source = self.address(offset, bytes.len());
        // SAFETY: the source is in bounds. No slice of the mapping exists, so they cannot overlap.
        unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), bytes.len()) }
    }

    /// Appends a copy of `length` bytes to `output`.
    #[inline]
    pub fn append_to(&self, offset: usize, length: usize, output: &mut Vec<u8>) {
        let source = self.address(offset, length);
        output.reserve(length);
        // SAFETY: the source is in bounds, `reserve` made room for `length` more bytes, and the
        // copy initialises them before the length covers them.
        unsafe {
            ptr::copy_nonoverlapping(source, output.as_mut_ptr().add(output.len()), length);
            output.set_len(output.len() + length);
        }
    }

    /// Zeroes a range for every holder, and returns its whole pages to the system.
    pub fn release(&self, offset: usize, length: usize) -> io::Result<()> {
        self.check_bounds(offset, length);
        if length == 0 {
            return Ok(());
        }
        let mode = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        let signed = |value: usize| value.try_into().map_err(io::Error::other);
        Ok(fallocate(&self.0.file, mode, signed(offset)?, signed(length)?)?)
    }

    /// Drops this process's page table entries, which makes its death quicker. The contents stay.
    pub fn forget_pages(&self) {
        // SAFETY: the mapping is shared, so the next access faults the same contents back in.
        // It can only fail for locked pages, which then simply stay.
        let _ = unsafe { self.0.memory.unchecked_advise(UncheckedAdvice::DontNeed) };
    }

    /// Maps a range that is about to be used, which costs far less than a fault for each page.
    pub fn map_pages(&self, offset: usize, length: usize) {
        // It is only advice. Asking to read lets the kernel map many pages at a time.
        let _ = self.0.memory.advise_range(Advice::PopulateRead, offset, length);
    }

    /// The memory that the region takes, whoever touched it.
    pub fn resident_bytes(&self) -> io::Result<u64> {
        Ok(self.0.file.metadata()?.blocks() * 512)
    }

    #[inline]
    pub(crate) fn check_bounds(&self, offset: usize, length: usize) {
        let size = self.len();
        assert!(
            offset <= size && length <= size - offset,
            "{length} bytes at {offset} are outside a region of {size}"
        );
    }

    #[inline]
    fn address(&self, offset: usize, length: usize) -> *mut u8 {
        self.check_bounds(offset, length);
        self.0.memory.as_mut_ptr().wrapping_add(offset)
    }

    #[inline]
    pub(crate) fn aligned_address<T>(&self, offset: usize) -> *mut T {
        assert!(offset.is_multiple_of(align_of::<T>()), "offset {offset} is misaligned");
        self.address(offset, size_of::<T>()).cast()
    }
}

impl AsFd for Region {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.file.as_fd()
    }
}
