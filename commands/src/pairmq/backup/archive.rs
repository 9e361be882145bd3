//! The backup file, format 1: a header and a chain of records. `docs/operations.md` has the layout.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path};

use mqi::{QueueManagerName, Text};
use zerocopy::little_endian::{I64, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

const MAGIC: [u8; 8] = *b"PairMQbk";
const VERSION: u32 = 1;
/// The most that one record holds, or stands for.
pub const RECORD_BYTES_MAX: usize = 1 << 20;

const FOLDER: u8 = 1;
const FILE: u8 = 2;
const PROGRAM: u8 = 3;
const BYTES: u8 = 4;
const ZEROS: u8 = 5;
const END: u8 = 6;

/// Every version begins so, and a flipped bit never passes for a later one.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: U32,
    name: Text<48>,
    unix_ms: I64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: QueueManagerName,
    /// When the backup began.
    pub unix_ms: i64,
}

/// A path is relative to the queue manager's folder. Bytes and zeros go on the end of the last file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Record<'a> {
    Folder(&'a str),
    File { path: &'a str, is_executable: bool },
    Bytes(&'a [u8]),
    Zeros(usize),
}

/// Each checksum goes on from the one before, so that a lost or moved record is noticed.
fn chained(previous: u32, parts: &[&[u8]]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(previous);
    parts.iter().for_each(|part| hasher.update(part));
    hasher.finalize()
}

fn length_field(length: usize) -> [u8; 4] {
    u32::try_from(length).expect("a record is short").to_le_bytes()
}

pub struct Writer<W> {
    output: W,
    checksum: u32,
}

impl<W: Write> Writer<W> {
    pub fn begin(output: W, Label { name, unix_ms }: Label) -> io::Result<Self> {
        let (version, name, unix_ms) = (VERSION.into(), name.field(), unix_ms.into());
        let mut writer = Self { output, checksum: 0 };
        writer.write_checked(&[Header { magic: MAGIC, version, name, unix_ms }.as_bytes()])?;
        Ok(writer)
    }

    pub fn add(&mut self, record: Record) -> io::Result<()> {
        match record {
            Record::Folder(path) => self.write(FOLDER, path.as_bytes()),
            Record::File { path, is_executable } => {
                self.write(if is_executable { PROGRAM } else { FILE }, path.as_bytes())
            }
            Record::Bytes(bytes) => {
                bytes.chunks(RECORD_BYTES_MAX).try_for_each(|chunk| self.write(BYTES, chunk))
            }
            Record::Zeros(count) => (0..count).step_by(RECORD_BYTES_MAX).try_for_each(|done| {
                self.write(ZEROS, &length_field(RECORD_BYTES_MAX.min(count - done)))
            }),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write(END, &[])?;
        self.output.flush()
    }

    fn write(&mut self, kind: u8, payload: &[u8]) -> io::Result<()> {
        self.write_checked(&[&[kind], &length_field(payload.len()), payload])
    }

    fn write_checked(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.checksum = chained(self.checksum, parts);
        parts.iter().try_for_each(|part| self.output.write_all(part))?;
        self.output.write_all(&self.checksum.to_le_bytes())
    }
}

/// An error of kind `InvalidData` says what is wrong with the backup.
pub struct Reader<R> {
    input: R,
    checksum: u32,
    /// Of the record being read.
    offset: usize,
    payload: Vec<u8>,
    is_in_file: bool,
}

fn invalid(problem: String) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem)
}

fn damaged(offset: usize, problem: &str) -> io::Error {
    invalid(format!("it is damaged at offset {offset}: {problem}"))
}

fn fill(input: &mut impl Read, bytes: &mut [u8], offset: usize) -> io::Result<()> {
    input.read_exact(bytes).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => invalid(format!("it is cut short after offset {offset}")),
        _ => error,
    })
}

impl<R: Read> Reader<R> {
    pub fn begin(mut input: R) -> io::Result<(Self, Label)> {
        let mut header = Header::new_zeroed();
        let (magic, rest) = header.as_mut_bytes().split_at_mut(MAGIC.len());
        match input.read_exact(magic) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            Ok(()) if *magic == MAGIC => fill(&mut input, rest, 0)?,
            _ => return Err(invalid("it is no PairMQ backup".into())),
        }
        let mut reader =
            Self { input, checksum: 0, offset: 0, payload: Vec::new(), is_in_file: false };
        reader.check(header.as_bytes())?;
        if header.version != VERSION {
            return Err(invalid(format!(
                "it has backup format {}, and this PairMQ reads only format {VERSION}",
                header.version
            )));
        }
        let name = QueueManagerName::from_field(&header.name);
        let name = name.map_err(|_| damaged(0, "it names no queue manager"))?;
        Ok((reader, Label { name, unix_ms: header.unix_ms.get() }))
    }

    /// None once the whole backup has been found sound.
    pub fn read(&mut self) -> io::Result<Option<Record<'_>>> {
        let (mut head, offset) = ([0; 5], self.offset);
        fill(&mut self.input, &mut head, offset)?;
        let [kind, length @ ..] = head;
        let length = bounded(length).ok_or_else(|| damaged(offset, "a record is too long"))?;
        self.payload.resize(length, 0);
        fill(&mut self.input, &mut self.payload, offset)?;
        self.check(&head)?;
        if kind == END {
            let is_last = self.input.read(&mut [0])? == 0;
            return is_last
                .then_some(None)
                .ok_or_else(|| damaged(self.offset, "bytes follow its end"));
        }
        let payload = self.payload.as_slice();
        let record = match kind {
            FOLDER => inner_path(payload).map(Record::Folder),
            FILE | PROGRAM => inner_path(payload)
                .map(|path| Record::File { path, is_executable: kind == PROGRAM }),
            BYTES if self.is_in_file => Some(Record::Bytes(payload)),
            ZEROS if self.is_in_file => {
                payload.try_into().ok().and_then(bounded).map(Record::Zeros)
            }
            _ => None,
        };
        self.is_in_file = kind != FOLDER;
        record.map(Some).ok_or_else(|| damaged(offset, "a record makes no sense"))
    }

    /// Reads the checksum that follows `head` and the payload.
    fn check(&mut self, head: &[u8]) -> io::Result<()> {
        let mut stated = [0; 4];
        fill(&mut self.input, &mut stated, self.offset)?;
        self.checksum = chained(self.checksum, &[head, &self.payload]);
        if self.checksum != u32::from_le_bytes(stated) {
            return Err(damaged(self.offset, "a checksum does not match"));
        }
        self.offset += head.len() + self.payload.len() + stated.len();
        Ok(())
    }
}

fn bounded(field: [u8; 4]) -> Option<usize> {
    Some(u32::from_le_bytes(field) as usize).filter(|&length| length <= RECORD_BYTES_MAX)
}

/// A path that cannot lead out of the folder.
fn inner_path(bytes: &[u8]) -> Option<&str> {
    let is_inner = |path: &&str| {
        !path.is_empty()
            && Path::new(path).components().all(|it| matches!(it, Component::Normal(_)))
    };
    str::from_utf8(bytes).ok().filter(is_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORDS: [Record; 5] = [
        Record::Folder("a"),
        Record::File { path: "a/b", is_executable: false },
        Record::Bytes(b"xy"),
        Record::Zeros(258),
        Record::File { path: "c", is_executable: true },
    ];

    fn written(records: &[Record]) -> Vec<u8> {
        let (mut bytes, name) = (Vec::new(), "QM1".parse().unwrap());
        let mut writer = Writer::begin(&mut bytes, Label { name, unix_ms: 0x0102 }).unwrap();
        records.iter().for_each(|&record| writer.add(record).unwrap());
        writer.finish().unwrap();
        bytes
    }

    fn complaint(bytes: &[u8]) -> String {
        let read = Reader::begin(bytes).and_then(|(mut reader, _)| {
            while reader.read()?.is_some() {}
            Ok(())
        });
        read.unwrap_err().to_string()
    }

    #[test]
    fn format_1_has_these_bytes() {
        let golden = [
            "506169724d51626b 01000000 514d31",
            &"20".repeat(45),
            "0201000000000000 b6fb7dd6",
            "01 01000000 61 9faa6d9e",
            "02 03000000 612f62 0ff47d21",
            "04 02000000 7879 c3a7538b",
            "05 04000000 02010000 8e3b97c4",
            "03 01000000 63 e1d1f79a",
            "06 00000000 eb351bf9",
        ];
        let bytes = written(&RECORDS);
        let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(hex, golden.concat().replace(' ', ""));

        let (mut reader, label) = Reader::begin(bytes.as_slice()).unwrap();
        assert_eq!((label.name.as_str(), label.unix_ms), ("QM1", 0x0102));
        for record in RECORDS.map(Some).into_iter().chain([None]) {
            assert_eq!(reader.read().unwrap(), record);
        }
    }

    #[test]
    fn every_flipped_bit_cut_and_lost_record_is_refused() {
        let sound = written(&RECORDS);
        for at in 0..sound.len() {
            for bit in 0..8 {
                let mut flipped = sound.clone();
                flipped[at] ^= 1 << bit;
                assert!(!complaint(&flipped).contains("format"), "{at}");
            }
            let expected = if at < MAGIC.len() { "no PairMQ backup" } else { "cut short" };
            assert!(complaint(&sound[..at]).contains(expected), "{at}");
        }
        assert!(complaint(&[&sound[..72], &sound[82..]].concat()).contains("offset 72"));
        assert!(complaint(&[&sound[..], b"\n"].concat()).contains("follow its end"));
    }

    #[test]
    fn a_later_format_is_refused_by_name() {
        let mut later = written(&[]);
        later[8] = 2;
        let checksum = crc32fast::hash(&later[..68]);
        later[68..72].copy_from_slice(&checksum.to_le_bytes());
        assert!(complaint(&later).contains("backup format 2"));
    }

    #[test]
    fn no_path_leads_out_and_no_bytes_come_before_a_file() {
        let folders = ["", "/a", "..", "a/../../b", "."].map(Record::Folder);
        for record in folders.into_iter().chain([Record::Bytes(b"x"), Record::Zeros(1)]) {
            assert!(complaint(&written(&[record])).contains("no sense"), "{record:?}");
        }
    }
}
