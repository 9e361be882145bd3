//! What a C compiler makes of the headers, and the form of the copybooks.

use std::fs;
use std::process::Command;

use pairmq_headers::bindings::{self, Structure};
use pairmq_headers::defaults::{Contents, initializers};
use tempfile::TempDir;

const HEADERS: &[&str] =
    &["cmqbc.h", "cmqc.h", "cmqcfc.h", "cmqpsc.h", "cmqstrc.h", "cmqxc.h", "pairmq.h"];

/// A compiler and its flags.
type Dialect = (&'static str, &'static [&'static str]);
const C11: Dialect = ("cc", &["-std=c11"]);

fn dialects() -> Vec<Dialect> {
    let mut dialects: Vec<Dialect> = vec![("cc", &["-std=c89"]), ("cc", &["-std=c99"]), C11];
    if Command::new("c++").arg("--version").output().is_ok() {
        dialects.push(("c++", &["-x", "c++"]));
    }
    dialects
}

struct Installed(TempDir);

impl Installed {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        pairmq_headers::write_all(folder.path()).unwrap();
        Self(folder)
    }

    fn compile(&self, (compiler, flags): Dialect, action: &str, source: &str) {
        fs::write(self.0.path().join("program.c"), source).unwrap();
        let mut command = Command::new(compiler);
        command.current_dir(self.0.path()).args(flags);
        output(command.args([
            "-Wall",
            "-Wextra",
            "-Werror",
            "-pedantic",
            "-I.",
            action,
            "program.c",
        ]));
    }

    fn run(&self, dialect: Dialect, source: &str) -> Vec<u8> {
        self.compile(dialect, "-oprogram", source);
        output(&mut Command::new(self.0.path().join("program")))
    }
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn including(headers: &[&str]) -> String {
    headers.iter().map(|header| format!("#include <{header}>\n")).collect()
}

#[test]
fn each_header_compiles_alone_and_twice() {
    let installed = Installed::new();
    for dialect in dialects() {
        for header in HEADERS {
            installed.compile(dialect, "-fsyntax-only", &including(&[header, header]));
        }
    }
}

#[test]
fn together_they_give_what_programs_expect() {
    let installed = Installed::new();
    for dialect in dialects() {
        installed.run(dialect, include_str!("expected.c"));
    }
}

#[test]
fn structures_are_laid_out_as_in_rust() {
    assert_eq!(bindings::structures().count(), 55);
    let mut source = including(&["stddef.h"]) + &including(HEADERS);
    let mut require =
        |condition: String| source += &format!("_Static_assert({condition}, \"{condition}\");\n");
    for Structure { name, bytes, fields } in bindings::structures() {
        require(format!("sizeof({name}) == {bytes}"));
        for field in *fields {
            require(format!("offsetof({name}, {}) == {}", field.name, field.offset));
            require(format!("sizeof((P{name})0)->{} == {}", field.name, field.bytes));
        }
    }
    Installed::new().compile(C11, "-fsyntax-only", &source);
}

fn store_fields(structure: &Structure, values: &[Contents], memory: &mut [u8]) {
    for (field, value) in structure.fields.iter().zip(values) {
        store(field.spelling, value, &mut memory[field.offset..][..field.bytes]);
    }
}

fn store(spelling: &str, value: &Contents, memory: &mut [u8]) {
    match value {
        Contents::Null => {}
        Contents::Byte(byte) => memory[0] = *byte,
        Contents::Number(number) => memory.copy_from_slice(&number.to_le_bytes()[..memory.len()]),
        Contents::Fields(values) => {
            store_fields(bindings::structure(spelling).unwrap(), values, memory)
        }
        Contents::Elements(values) => {
            for (value, part) in values.iter().zip(memory.chunks_mut(memory.len() / values.len())) {
                store(spelling, value, part);
            }
        }
    }
}

#[test]
fn each_default_gives_the_right_bytes() {
    let initializers = initializers();
    let has_default =
        |name: &&str| initializers.iter().any(|initializer| initializer.structure.name == *name);
    let lacking: Vec<_> = bindings::structures()
        .map(|structure| structure.name)
        .filter(|name| !has_default(name))
        .collect();
    assert_eq!(lacking, ["MQCBC"]);

    let mut source = including(&["stdio.h"]) + &including(HEADERS) + "int main(void) {\n";
    for initializer in &initializers {
        // Static, so that the padding is zero.
        let (structure, name) = (initializer.structure.name, initializer.name);
        source += &format!(
            "{{ static {structure} it = {{{name}}}; fwrite(&it, sizeof it, 1, stdout); }}\n"
        );
    }
    source += "return 0; }\n";
    let installed = Installed::new();
    for dialect in dialects() {
        let mut written = installed.run(dialect, &source).into_iter();
        for initializer in &initializers {
            let mut expected = vec![0; initializer.structure.bytes];
            store_fields(initializer.structure, &initializer.fields, &mut expected);
            let actual: Vec<_> = written.by_ref().take(expected.len()).collect();
            assert_eq!(actual, expected, "{}", initializer.name);
        }
    }
}

#[test]
fn copybooks_fit_fixed_format_and_have_the_usual_names() {
    let installed = Installed::new();
    let folder = installed.0.path().join("cobcpy64");
    for file in fs::read_dir(&folder).unwrap() {
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            assert!(line.starts_with("      ") && line.len() <= 72, "{line}");
        }
    }
    for (book, entry) in [
        ("CMQV", "10 MQRC-NO-MSG-AVAILABLE PIC S9(9) BINARY VALUE 2033."),
        ("CMQV", "10 MQMI-NONE PIC X(24) VALUE LOW-VALUES."),
        ("CMQMDV", "15 MQMD-REPLYTOQ PIC X(48) VALUE SPACES."),
        ("CMQMDL", "15 MQMD-MSGID PIC X(24)."),
        ("CMQODV", "20 MQOD-OBJECTSTRING-VSCCSID PIC S9(9) BINARY VALUE -3."),
        ("CMQGMOV", "15 MQGMO-MSGHANDLE PIC S9(18) BINARY VALUE 0."),
    ] {
        let text = fs::read_to_string(folder.join(format!("{book}.cpy"))).unwrap();
        assert!(text.contains(entry), "{book} lacks {entry}");
    }
}
