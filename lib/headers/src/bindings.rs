//! What `libmqm-sys` declares, as tables that the build script writes.
//!
//! Types are spelled as in Rust, without paths or blanks.

use std::mem::offset_of;

use crate::defaults::{Contents, ToContents};

pub struct Module {
    pub constants: &'static [(&'static str, Constant)],
    /// Each type's name, and what it stands for.
    pub aliases: &'static [(&'static str, &'static str)],
    pub structures: &'static [Structure],
    /// Types of function that a program supplies.
    pub callbacks: &'static [Function],
    pub functions: &'static [Function],
}

#[derive(Clone, Copy)]
pub enum Constant {
    Number(i64),
    Character(u8),
    /// With a NUL after it, which is no part of the value.
    Text(&'static [u8]),
    /// Likewise.
    Bytes(&'static [u8]),
}

pub struct Structure {
    pub name: &'static str,
    pub bytes: usize,
    pub fields: &'static [Field],
}

pub struct Field {
    pub name: &'static str,
    pub spelling: &'static str,
    pub offset: usize,
    pub bytes: usize,
}

pub struct Function {
    pub name: &'static str,
    /// Each one's name and type. No function returns a value.
    pub parameters: &'static [(&'static str, &'static str)],
}

/// Every structure, each after those that it contains.
pub fn structures() -> impl Iterator<Item = &'static Structure> {
    MQI.structures.iter().chain(PCF.structures)
}

pub fn structure(name: &str) -> Option<&'static Structure> {
    structures().find(|structure| structure.name == name)
}

/// The element and length of an array's spelling.
pub(crate) fn array(spelling: &str) -> Option<(&str, &str)> {
    spelling.strip_prefix('[')?.strip_suffix("usize]")?.split_once(';')
}

const fn field_bytes<Whole, Part>(_: fn(&Whole) -> &Part) -> usize {
    size_of::<Part>()
}

macro_rules! structure {
    ($name:ident, $type:ty, $($field:ident: $spelling:literal),+) => {
        Structure {
            name: stringify!($name),
            bytes: size_of::<$type>(),
            fields: &[$(Field {
                name: stringify!($field),
                spelling: $spelling,
                offset: offset_of!($type, $field),
                bytes: field_bytes(|whole: &$type| &whole.$field),
            }),+],
        }
    };
}

macro_rules! contents {
    ($type:ty, $($field:ident),+) => {
        impl ToContents for $type {
            fn to_contents(&self) -> Contents {
                let fields: &[&dyn ToContents] = &[$(&self.$field),+];
                Contents::Fields(fields.iter().map(|field| field.to_contents()).collect())
            }
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
