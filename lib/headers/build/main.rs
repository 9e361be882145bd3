//! Lists what `libmqm-sys` declares, since Rust cannot ask a crate for its items.
//!
//! Only names and the spellings of types are taken from its source. The tables written here refer
//! to the compiled crates, so every value, size and offset comes from the compiler.

mod items;
mod locate;

use std::path::PathBuf;
use std::{env, fs};

use items::{Item, Member};

/// Each module of bindings, and the path that exports it.
const MODULES: &[(&str, &str)] = &[
    ("mqi", "libmqm_sys"),
    ("exits", "libmqm_sys::exits"),
    ("pcf", "libmqm_sys::pcf"),
    ("mqai", "libmqm_sys::mqai"),
];

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo did not set {name}"))
}

fn main() {
    println!("cargo:rerun-if-changed=build");
    let output = PathBuf::from(variable("OUT_DIR"));
    let platform =
        format!("{}-{}", variable("CARGO_CFG_TARGET_ARCH"), variable("CARGO_CFG_TARGET_OS"));
    let bindings = locate::libmqm_sys(&output).join("src/pregen").join(platform);
    let mut code = String::new();
    for (module, path) in MODULES {
        let file = bindings.join(format!("{module}.rs"));
        let source = fs::read_to_string(&file)
            .unwrap_or_else(|error| panic!("cannot read {}: {error}", file.display()));
        let mut items = items::read(&source);
        if *module == "exits" {
            // Exits are never called, so their structures and entry points would be of no use.
            items.retain(|item| matches!(item, Item::Constant(_)));
        }
        code += &tables(module, path, &items);
    }
    fs::write(output.join("bindings.rs"), code).expect("cannot write bindings.rs in OUT_DIR");
}

fn tables(module: &str, path: &str, items: &[Item]) -> String {
    let [mut constants, mut aliases, mut structures, mut callbacks, mut functions] =
        [const { String::new() }; 5];
    for item in items {
        match item {
            Item::Constant(Member { name, spelling }) => {
                let value = match spelling.as_str() {
                    "&CStr" => format!("Text({path}::{name}.to_bytes_with_nul())"),
                    "u8" => format!("Character({path}::{name})"),
                    bytes if bytes.starts_with("&[u8;") => format!("Bytes({path}::{name})"),
                    "MQHMSG" => format!("Number({path}::{name})"),
                    _ => format!("Number({path}::{name} as i64)"),
                };
                constants += &format!("({name:?}, Constant::{value}),\n");
            }
            Item::Alias(Member { name, spelling }) => {
                aliases += &format!("({name:?}, {spelling:?}),\n")
            }
            Item::Structure(name, fields) => {
                let names: Vec<_> = fields
                    .iter()
                    .map(|Member { name, spelling }| format!("{name}: {spelling:?}"))
                    .collect();
                structures +=
                    &format!("structure!({name}, {path}::{name}, {}),\n", names.join(", "));
            }
            Item::Callback(name, parameters) => callbacks += &signature(name, parameters),
            Item::Function(name, parameters) => functions += &signature(name, parameters),
        }
    }
    let mut code = format!(
        "pub static {}: Module = Module {{\nconstants: &[{constants}], aliases: &[{aliases}], \
         structures: &[{structures}], callbacks: &[{callbacks}], functions: &[{functions}] }};\n",
        module.to_uppercase()
    );
    for item in items {
        if let Item::Structure(name, fields) = item {
            let names: Vec<_> = fields.iter().map(|field| field.name.as_str()).collect();
            code += &format!("contents!({path}::{name}, {});\n", names.join(", "));
        }
    }
    code
}

fn signature(name: &str, parameters: &[Member]) -> String {
    let pairs: Vec<_> = parameters.iter().map(|member| (&member.name, &member.spelling)).collect();
    format!("Function {{ name: {name:?}, parameters: &{pairs:?} }},\n")
}
