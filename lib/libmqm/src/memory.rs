//! The caller's scalars, strings and buffers.
//!
//! These types are parameters of the exported functions, and safe code cannot make one. So each is
//! null or what the MQI says it is, for the length of the call. None need be aligned: COBOL and
//! Python pack their data.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::{ptr, slice};

use client::Text;
use libmqm_sys::{self as mq, MQLONG};

use crate::outcome::{Failure, require};

/// One of the caller's integers, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

impl<T: Copy> Pointer<T> {
    /// For an output that the caller cannot do without.
    pub fn require(self, otherwise: MQLONG) -> Result<(), Failure> {
        require(!self.0.is_null(), otherwise)
    }

    pub fn read(self, otherwise: MQLONG) -> Result<T, Failure> {
        self.require(otherwise)?;
        // SAFETY: it is not null, so it is the caller's integer.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// Does nothing if the pointer is null.
    pub fn write(self, value: T) {
        if !self.0.is_null() {
            // SAFETY: it is not null, so it is the caller's integer, which the MQI calls an output.
            unsafe { self.0.write_unaligned(value) }
        }
    }
}

/// A name of 48 characters, which may instead end sooner in a NUL.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Name(*const u8);

impl Name {
    pub fn read(self, otherwise: MQLONG) -> Result<Text<48>, Failure> {
        require(!self.0.is_null(), otherwise)?;
        let mut name = Text::BLANK;
        for (index, place) in name.0.iter_mut().enumerate() {
            // SAFETY: no NUL came before, and `index` is below 48.
            match unsafe { self.0.add(index).read() } {
                0 => break,
                byte => *place = byte,
            }
        }
        Ok(name)
    }
}

/// An address, and the length in bytes that the caller gave for it.
#[derive(Clone, Copy)]
pub struct Buffer {
    start: *mut u8,
    bytes: i64,
}

impl Buffer {
    /// # Safety
    /// Unless `start` is null or `bytes` negative, that many bytes are the caller's for this call.
    pub unsafe fn new(start: mq::PMQVOID, bytes: impl Into<i64>) -> Self {
        Self { start: start.cast(), bytes: bytes.into() }
    }

    /// With the reasons of a message's buffer.
    pub fn check(self) -> Result<Area, Failure> {
        self.check_as(mq::MQRC_BUFFER_LENGTH_ERROR, mq::MQRC_BUFFER_ERROR)
    }

    /// An empty buffer needs no address.
    pub fn check_as(self, if_negative: MQLONG, if_null: MQLONG) -> Result<Area, Failure> {
        let bytes = usize::try_from(self.bytes).map_err(|_| Failure(if_negative))?;
        require(bytes == 0 || !self.start.is_null(), if_null)?;
        Ok(Area { start: if bytes == 0 { ptr::dangling_mut() } else { self.start }, bytes })
    }

    /// As [`Self::check_as`], and a length of -1 means that a NUL ends the text.
    pub fn check_text_as(self, if_negative: MQLONG, if_null: MQLONG) -> Result<Area, Failure> {
        if self.bytes != i64::from(mq::MQVS_NULL_TERMINATED) {
            return self.check_as(if_negative, if_null);
        }
        require(!self.start.is_null(), if_null)?;
        // SAFETY: by that length, the caller says that this is a C string.
        let bytes = unsafe { CStr::from_ptr(self.start.cast()) }.count_bytes();
        Ok(Area { start: self.start, bytes })
    }
}

/// A buffer that has passed its checks.
pub struct Area {
    start: *mut u8,
    bytes: usize,
}

impl Area {
    pub fn capacity(&self) -> usize {
        self.bytes
    }

    /// The contents of an input.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `start` is not null, and the caller leaves an input alone during the call.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }

    /// Copies in as much of `data` as fits after `offset`, and returns where the copy ends.
    pub fn write_at(&mut self, offset: usize, data: &[u8]) -> usize {
        let offset = offset.min(self.bytes);
        let bytes = data.len().min(self.bytes - offset);
        // SAFETY: `offset + bytes` is within the area, and this copy allows an overlap.
        unsafe { ptr::copy(data.as_ptr(), self.start.add(offset), bytes) };
        offset + bytes
    }
}

/// A length or count for the caller. No real one is near the limit.
pub fn long(number: impl TryInto<MQLONG>) -> MQLONG {
    number.try_into().unwrap_or(MQLONG::MAX)
}
