//! The bytes of the settings file. `docs/settings.md` has the layout.

use protocol::settings::CPUS_MAX;

use crate::{Class, Defect, Edit, Error, Key, Stored};

const MAGIC: &[u8; 8] = b"PAIRMQCF";
pub(crate) const VERSION: u16 = 1;
/// Well above what the limits on objects allow.
pub(crate) const FILE_BYTES_MAX: usize = 1 << 20;

impl Stored {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
        for class in Class::ALL {
            for (object, property, value) in self.values(class) {
                bytes.extend(format!("{class}\t{object}\t{}\t{value}\n", property.name).bytes());
            }
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The settings that it returns are sound.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Ok(decode(bytes)?)
    }
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Stored, Defect> {
    // A file may come from a larger machine, and must load for its CPUs to be changed.
    let any_cpu: Vec<_> = (0..CPUS_MAX).collect();
    let mut stored = Stored::default();
    for entry in entries(bytes)?.lines() {
        stored.apply(&decode_entry(entry, &any_cpu).map_err(Defect::Damaged)?);
    }
    match stored.problems().pop() {
        Some(problem) => Err(Defect::Damaged(problem.cause)),
        None => Ok(stored),
    }
}

/// The checksum is tested before the version, so that a flipped bit never passes for a new format.
fn entries(bytes: &[u8]) -> Result<&str, Defect> {
    let damaged = |cause: &str| Defect::Damaged(cause.to_owned());
    if bytes.len() > FILE_BYTES_MAX {
        return Err(damaged(&format!("it is longer than the limit of {FILE_BYTES_MAX} bytes")));
    }
    let (covered, checksum) = bytes.split_last_chunk().ok_or_else(|| damaged("it is cut short"))?;
    let (version, entries) = (covered.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk))
        .ok_or_else(|| damaged("it does not begin as runnscnf writes it"))?;
    if crc32fast::hash(covered) != u32::from_le_bytes(*checksum) {
        return Err(damaged("its checksum does not match"));
    }
    match u16::from_le_bytes(*version) {
        VERSION => str::from_utf8(entries).map_err(|_| damaged("its entries are not text")),
        other => Err(Defect::Version(other)),
    }
}

fn decode_entry(entry: &str, usable_cpus: &[u16]) -> Result<Edit, String> {
    let [class, object, property, value] = entry.split('\t').collect::<Vec<_>>()[..] else {
        return Err("an entry does not have four fields".to_owned());
    };
    let class = Class::named(class)?;
    let (object, property) = (class.object_name(object)?, class.property(property)?);
    Ok(Edit::Set(Key { class, object, property }, property.parse(value, usable_cpus)?))
}
