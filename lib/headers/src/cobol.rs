//! The COBOL copybooks. Code keeps to columns 8 to 72 and is never continued, so that it reads the
//! same in fixed and in free format.

use crate::bindings::{self, Constant, EXITS, Field, MQI, Module, Structure};
use crate::defaults::{self, Contents};

const LAST_COLUMN: usize = 72;
/// Programs copy a book under a level 01 of their own.
const TOP_LEVEL: usize = 10;
const LEVEL_STEP: usize = 5;
const LONG: &str = "PIC S9(9) BINARY";
const HANDLE: &str = "PIC S9(18) BINARY";

/// Each copybook's file name and text.
pub(crate) fn copybooks() -> Vec<(String, String)> {
    let mut books = vec![constants("CMQV", &MQI), constants("CMQXV", &EXITS)];
    let initializers = defaults::initializers();
    for structure in MQI.structures {
        // IBM's names have at most eight characters.
        let stem = if structure.name == "MQCHARV" { "MQCHRV" } else { structure.name };
        let initializer =
            initializers.iter().find(|initializer| initializer.structure.name == structure.name);
        for (suffix, values) in
            [('V', initializer.map(|initializer| &initializer.fields[..])), ('L', None)]
        {
            let mut book = Book::new(&format!("C{stem}{suffix}"));
            book.group(TOP_LEVEL, structure.name, structure, values);
            books.push(book);
        }
    }
    books.into_iter().map(|book| (book.file, book.text)).collect()
}

fn constants(name: &str, module: &Module) -> Book {
    let mut book = Book::new(name);
    for (name, constant) in module.constants {
        let (picture, value) = match *constant {
            Constant::Number(number) => (number_picture(name).to_owned(), number.to_string()),
            Constant::Character(byte) => (text_picture(1), literal(&[byte])),
            Constant::Text(terminated) | Constant::Bytes(terminated) => {
                let bytes = &terminated[..terminated.len() - 1];
                (text_picture(bytes.len()), literal(bytes))
            }
        };
        book.entry(TOP_LEVEL, &name.replace('_', "-"), &[&picture, &format!("VALUE {value}")]);
    }
    book
}

/// Message handles are passed by reference, so their constants need a handle's width.
fn number_picture(name: &str) -> &'static str {
    if name.starts_with("MQHM_") { HANDLE } else { LONG }
}

fn text_picture(bytes: usize) -> String {
    format!("PIC X({bytes})")
}

fn literal(bytes: &[u8]) -> String {
    if bytes.iter().all(|byte| *byte == 0) {
        "LOW-VALUES".to_owned()
    } else if bytes.iter().all(|byte| *byte == b' ') {
        "SPACES".to_owned()
    } else if bytes.iter().all(|byte| matches!(byte, b' '..=b'~') && *byte != b'\'') {
        format!("'{}'", String::from_utf8_lossy(bytes).trim_end())
    } else {
        format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02X}")).collect::<String>())
    }
}

/// A field's bytes. Text that ends at a NUL in C is padded with blanks in COBOL.
fn field_literal(field: &Field, elements: &[Contents]) -> String {
    let is_text = field.spelling.contains("MQCHAR");
    let bytes = elements.iter().filter_map(|element| match element {
        Contents::Byte(0) if is_text => Some(b' '),
        Contents::Byte(byte) => Some(*byte),
        _ => None,
    });
    literal(&bytes.collect::<Vec<_>>())
}

fn field_picture(field: &Field) -> String {
    let spelling = field.spelling;
    if spelling == "MQPTR" || spelling.starts_with("PMQ") {
        "POINTER".to_owned()
    } else if spelling.contains("MQCHAR") || spelling.contains("MQBYTE") {
        text_picture(field.bytes)
    } else if field.bytes == size_of::<i64>() {
        HANDLE.to_owned()
    } else {
        LONG.to_owned()
    }
}

fn value_clause(field: &Field, value: &Contents) -> String {
    let value = match value {
        Contents::Number(number) => number.to_string(),
        Contents::Null => "NULL".to_owned(),
        Contents::Byte(_) => field_literal(field, std::slice::from_ref(value)),
        Contents::Elements(parts) | Contents::Fields(parts) => field_literal(field, parts),
    };
    format!("VALUE {value}")
}

struct Book {
    file: String,
    text: String,
}

impl Book {
    fn new(name: &str) -> Self {
        let text = format!("      *> PairMQ's {name}. Generated, so do not edit it.\n");
        Self { file: format!("{name}.cpy"), text }
    }

    fn group(
        &mut self,
        level: usize,
        name: &str,
        structure: &Structure,
        values: Option<&[Contents]>,
    ) {
        self.entry(level, name, &[]);
        let level = level + LEVEL_STEP;
        let mut end = 0;
        for (index, field) in structure.fields.iter().enumerate() {
            self.padding(level, field.offset - end, values.is_some());
            let name = format!("{name}-{}", field.name.to_uppercase());
            self.field(level, &name, field, values.map(|values| &values[index]));
            end = field.offset + field.bytes;
        }
        self.padding(level, structure.bytes - end, values.is_some());
    }

    fn field(&mut self, level: usize, name: &str, field: &Field, value: Option<&Contents>) {
        let parts = match value {
            Some(Contents::Elements(parts) | Contents::Fields(parts)) => Some(&parts[..]),
            _ => None,
        };
        if let Some(inner) = bindings::structure(field.spelling) {
            self.group(level, name, inner, parts);
        } else if let Some(("MQLONG", length)) = bindings::array(field.spelling) {
            let occurs = format!("OCCURS {length}");
            let Some(parts) = parts else { return self.entry(level, name, &[LONG, &occurs]) };
            // One VALUE would give every element the same number.
            let initial = format!("{name}-V");
            self.entry(level, &initial, &[]);
            for part in parts {
                self.entry(level + LEVEL_STEP, "FILLER", &[LONG, &value_clause(field, part)]);
            }
            self.entry(level, name, &[&format!("REDEFINES {initial}"), LONG, &occurs]);
        } else if let Some(value) = value {
            self.entry(level, name, &[&field_picture(field), &value_clause(field, value)]);
        } else {
            self.entry(level, name, &[&field_picture(field)]);
        }
    }

    /// COBOL aligns nothing, so the gaps that C leaves are spelled out.
    fn padding(&mut self, level: usize, bytes: usize, with_value: bool) {
        match (bytes, with_value) {
            (0, _) => {}
            (_, true) => self.entry(level, "FILLER", &[&text_picture(bytes), "VALUE LOW-VALUES"]),
            (_, false) => self.entry(level, "FILLER", &[&text_picture(bytes)]),
        }
    }

    fn entry(&mut self, level: usize, name: &str, clauses: &[&str]) {
        let indent = " ".repeat(11 + (level - TOP_LEVEL) / LEVEL_STEP * 2);
        let mut line = format!("{indent}{level} {name}");
        for clause in clauses {
            if line.len() + " .".len() + clause.len() > LAST_COLUMN {
                self.text += &(line + "\n");
                line = format!("{indent}  ");
            }
            line += &format!(" {clause}");
        }
        self.text += &(line + ".\n");
    }
}
