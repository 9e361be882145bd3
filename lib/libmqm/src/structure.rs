//! The caller's structures, of which only the part that their Version covers exists.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::ops::Deref;
use std::{mem, ptr};

use libmqm_sys::{MQCHARV, MQLONG, MQPTR};

use crate::memory::{Area, Buffer};
use crate::outcome::{Failure, require};

/// A structure that begins with a StrucId and a Version.
///
/// # Safety
/// Any bytes make a valid value, and no length is more than the type's size.
pub unsafe trait Layout: Copy {
    const ID: &CStr;
    /// Only the MQCD has its Version elsewhere, and it has an empty `ID`.
    const VERSION_OFFSET: usize = 4;
    /// The length in bytes of each version, from version 1.
    const LENGTHS: &[usize];
    /// The reason for a null pointer, or a wrong StrucId or Version.
    const ERROR: MQLONG;
}

/// One of the caller's structures, or null. Like a `Pointer`, only a C caller can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Structure<T>(*mut T);

impl<T: Layout> Structure<T> {
    pub fn read(self) -> Result<Versioned<T>, Failure> {
        require(!self.0.is_null(), T::ERROR)?;
        // SAFETY: every version of every structure has these two fields.
        let (id, version) = unsafe {
            (
                self.0.cast::<[u8; 4]>().read(),
                self.0.cast::<MQLONG>().byte_add(T::VERSION_OFFSET).read_unaligned(),
            )
        };
        require(id.starts_with(T::ID.to_bytes()), T::ERROR)?;
        let index = usize::try_from(version).ok().and_then(|version| version.checked_sub(1));
        let bytes = *index.and_then(|index| T::LENGTHS.get(index)).ok_or(Failure(T::ERROR))?;
        // SAFETY: by its Version the caller has `bytes` bytes; by `Layout` they fit, and any will do.
        let copy = unsafe {
            let mut copy: T = mem::zeroed();
            ptr::copy_nonoverlapping(self.0.cast::<u8>(), (&raw mut copy).cast(), bytes);
            copy
        };
        Ok(Versioned { copy, original: self.0.cast(), bytes })
    }

    pub fn read_optional(self) -> Result<Option<Versioned<T>>, Failure> {
        if self.0.is_null() { Ok(None) } else { self.read().map(Some) }
    }
}

/// A structure as it was on entry, with zeros in the fields that its version lacks.
pub struct Versioned<T> {
    copy: T,
    original: *mut u8,
    bytes: usize,
}

impl<T> Deref for Versioned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.copy
    }
}

impl<T> Versioned<T> {
    /// Writes one field of the caller's structure, as far as its version has it.
    pub fn set<Field: Copy>(&self, field: impl FnOnce(&T) -> &Field, value: Field) {
        let offset = self.offset_of(field(&self.copy));
        let bytes = size_of::<Field>().min(self.bytes.saturating_sub(offset));
        if bytes > 0 {
            // SAFETY: `offset + bytes` is within the caller's version, and `value` is ours.
            unsafe {
                ptr::copy_nonoverlapping(
                    (&raw const value).cast(),
                    self.original.add(offset),
                    bytes,
                );
            }
        }
    }

    /// The contents of a variable-length string.
    pub fn text(
        &self,
        field: impl FnOnce(&T) -> &MQCHARV,
        otherwise: MQLONG,
    ) -> Result<Area, Failure> {
        let string = field(&self.copy);
        self.string_buffer(string, string.VSLength).check_text_as(otherwise, otherwise)
    }

    /// The room for a variable-length string that is an output, unless the caller gave no address.
    pub fn room(
        &self,
        field: impl FnOnce(&T) -> &MQCHARV,
        otherwise: MQLONG,
    ) -> Result<Option<Area>, Failure> {
        let string = field(&self.copy);
        if self.locate(string.VSPtr, string.VSOffset).is_null() {
            return Ok(None);
        }
        let bytes = match string.VSBufSize {
            USE_LENGTH => string.VSLength,
            bytes => bytes,
        };
        self.string_buffer(string, bytes).check_as(otherwise, otherwise).map(Some)
    }

    /// A structure that this one names by a pointer or an offset, which `fields` picks out.
    pub fn linked<Other>(&self, fields: fn(&T) -> (*mut Other, MQLONG)) -> Structure<Other> {
        let (pointer, offset) = fields(&self.copy);
        Structure(self.locate(pointer, offset))
    }

    /// Up to `most` bytes that this structure names by a pointer or an offset, and a length.
    pub fn bytes(
        &self,
        fields: fn(&T) -> (MQPTR, MQLONG, MQLONG),
        most: usize,
        otherwise: MQLONG,
    ) -> Result<Area, Failure> {
        let (pointer, offset, bytes) = fields(&self.copy);
        // SAFETY: the address and the length both come from the caller's structure.
        let buffer = unsafe { Buffer::new(self.locate(pointer, offset), bytes) };
        let area = buffer.check_as(otherwise, otherwise)?;
        require(area.capacity() <= most, otherwise).map(|()| area)
    }

    fn string_buffer(&self, string: &MQCHARV, bytes: MQLONG) -> Buffer {
        assert!(self.offset_of(string) < size_of::<T>(), "the string is not the caller's");
        // SAFETY: the address and the length both come from the caller's MQCHARV.
        unsafe { Buffer::new(self.locate(string.VSPtr, string.VSOffset), bytes) }
    }

    fn locate<Other>(&self, pointer: *mut Other, offset: MQLONG) -> *mut Other {
        if pointer.is_null() && offset != 0 {
            self.original.wrapping_offset(offset as isize).cast()
        } else {
            pointer
        }
    }

    fn offset_of<Field>(&self, field: &Field) -> usize {
        ptr::from_ref(field).addr().wrapping_sub((&raw const self.copy).addr())
    }
}

/// `MQVS_USE_VSLENGTH`
const USE_LENGTH: MQLONG = -1;

impl Structure<MQCHARV> {
    /// A string that is a parameter by itself, and so has no StrucId or Version.
    pub fn read_string(self, otherwise: MQLONG) -> Result<Versioned<MQCHARV>, Failure> {
        require(!self.0.is_null(), otherwise)?;
        // SAFETY: it is not null, so it is the caller's MQCHARV, which has one length.
        let copy = unsafe { self.0.read_unaligned() };
        Ok(Versioned { copy, original: self.0.cast(), bytes: size_of::<MQCHARV>() })
    }
}
