//! Builds messages field by field, without the code under test's own layouts.

use mqi::{MessageDescriptor, Text};
use pairmq_content::{Charset, Properties, Value, attach, convert_text};

pub const UTF8: Charset = Charset::UTF8;
pub const LATIN: Charset = Charset { ccsid: 819, encoding: 546 };
pub const MAINFRAME: Charset = Charset { ccsid: 500, encoding: 785 };
pub const UTF16_BIG: Charset = Charset { ccsid: 1200, encoding: 273 };
pub const UTF16_LITTLE: Charset = Charset { ccsid: 1200, encoding: 546 };

pub fn descriptor(format: &str, charset: Charset) -> MessageDescriptor {
    MessageDescriptor {
        format: Text::truncating(format),
        coded_char_set_id: charset.ccsid,
        encoding: charset.encoding,
        ..MessageDescriptor::default()
    }
}

pub fn encode(text: &str, charset: Charset) -> Vec<u8> {
    convert_text(UTF8, charset, text.as_bytes()).unwrap().bytes
}

pub fn length(bytes: usize) -> i32 {
    bytes.try_into().unwrap()
}

pub struct Fields(Charset, pub Vec<u8>);

impl Fields {
    pub fn new(charset: Charset) -> Self {
        Self(charset, Vec::new())
    }

    pub fn numbers(mut self, numbers: &[i32]) -> Self {
        let is_big = self.0.encoding & 15 == 1;
        for number in numbers {
            self.1.extend(if is_big { number.to_be_bytes() } else { number.to_le_bytes() });
        }
        self
    }

    pub fn text(self, text: &str, bytes: usize) -> Self {
        let mut field = encode(text, self.0);
        field.resize(bytes, encode(" ", self.0)[0]);
        self.bytes(&field)
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.1.extend(bytes);
        self
    }

    pub fn next(self, format: &str, charset: Charset) -> Self {
        self.numbers(&[charset.encoding, charset.ccsid]).text(format, 8)
    }
}

pub fn rfh2(own: Charset, next: (&str, Charset), folder_ccsid: i32, folders: &[&str]) -> Vec<u8> {
    let mut tail = Fields::new(own);
    for folder in folders {
        let padded = format!("{folder}{}", " ".repeat((4 - folder.len() % 4) % 4));
        let bytes = encode(&padded, Charset { ccsid: folder_ccsid, ..own });
        tail = tail.numbers(&[length(bytes.len())]).bytes(&bytes);
    }
    let front = Fields::new(own).text("RFH", 4).numbers(&[2, length(36 + tail.1.len())]);
    front.next(next.0, next.1).numbers(&[0, folder_ccsid]).bytes(&tail.1).1
}

pub fn properties(pairs: &[(&str, Value)]) -> Properties {
    let mut properties = Properties::new();
    for (name, value) in pairs {
        properties.set(name, value.clone()).unwrap();
    }
    properties
}

/// The data as a put would store it.
pub fn put(descriptor: &mut MessageDescriptor, properties: &Properties, data: &[u8]) -> Vec<u8> {
    let (header, replaced) = attach(descriptor, properties, data).unwrap();
    [&header, &data[replaced..]].concat()
}

/// A PCF message with a parameter of each shape, whose strings are all `word`.
pub fn pcf(charset: Charset, word: &str) -> Vec<u8> {
    let word = encode(word, charset);
    let (bytes, padding) = (length(word.len()), &[0; 3][..(4 - word.len() % 4) % 4]);
    let padded = bytes + length(padding.len());
    let wide = if charset.encoding & 15 == 1 { [1, 2] } else { [2, 1] };
    Fields::new(charset)
        .numbers(&[2, 36, 1, 13, 1, 1, 0, 0, 7])
        .numbers(&[3, 16, 20, -5])
        .numbers(&[4, 20 + padded, 2016, 0, bytes])
        .bytes(&[&word, padding].concat())
        .numbers(&[20, 16, 8001, 1])
        .numbers(&[5, 24, 1002, 2, 7, 8])
        .numbers(&[23, 24, 748, 0, wide[0], wide[1]])
        .numbers(&[9, 20, 7006, 4])
        .bytes(b"abcd")
        .numbers(&[14, 24 + padded, 2013, 18, charset.ccsid, bytes])
        .bytes(&[&word, padding].concat())
        .numbers(&[6, 24 + 4 * bytes, 3011, 0, 4, bytes])
        .bytes(&word.repeat(4))
        .1
}

/// A transmission queue header, an MQMDE, a dead-letter header, an MQRFH2 and text.
pub fn chain(charset: Charset) -> Vec<u8> {
    let mut fields = Fields::new(charset).text("XQH", 4).numbers(&[1]).text("Q", 48).text("QM", 48);
    fields = fields.text("MD", 4).numbers(&[1, 0, 8, -1, 0]).next("MQHMDE", charset);
    fields = fields.numbers(&[4, 1]).bytes(&[0xC1; 48]).numbers(&[3]).text("R", 48).text("RM", 48);
    fields = fields.text("user", 12).bytes(&[0xC2; 32]).text("identity", 32).numbers(&[6]);
    fields = fields.text("program", 28).text("20240229", 8).text("01020345", 8).text("o", 4);
    fields = fields.text("MDE", 4).numbers(&[2, 72]).next("MQDEAD", charset).numbers(&[0]);
    fields = fields.bytes(&[0xC3; 24]).numbers(&[1, 2, 3, 4]);
    fields = fields.text("DLH", 4).numbers(&[1, 2053]).text("FULL", 48).text("QM", 48);
    fields = fields.next("MQHRF2", charset).numbers(&[7]).text("café", 28);
    fields = fields.text("20240229", 8).text("01020345", 8);
    assert_eq!(fields.1.len(), 428 + 72 + 172);
    fields = fields.bytes(&rfh2(charset, ("MQSTR", charset), 1200, &["<usr><a>b</a></usr>"]));
    fields.bytes(&encode("déjà vu", charset)).1
}
