//! The C headers. They are C89, and also compile as C++.

use crate::bindings::{self, Constant, EXITS, Function, MQAI, MQI, Module, PCF, Structure};
use crate::defaults::{self, Contents, Initializer};
use crate::names;

/// What programs expect of cmqc.h that has no counterpart in Rust.
const MACROS: &str = r#"#define MQENTRY
#define MQPOINTER *
#if defined(__LP64__) && !defined(MQ_64_BIT)
#define MQ_64_BIT
#endif

#define MQPROP_INQUIRE_ALL (MQPTR)(char *)"%", 0, 0, 1, MQCCSI_APPL
#define MQPROP_INQUIRE_ALL_USR (MQPTR)(char *)"usr.%", 0, 0, 5, MQCCSI_APPL

"#;

const PRIMITIVES: &[(&str, &str)] = &[
    ("c_char", "char"),
    ("c_schar", "signed char"),
    ("c_uchar", "unsigned char"),
    ("c_short", "short"),
    ("c_ushort", "unsigned short"),
    ("c_int", "int"),
    ("c_uint", "unsigned int"),
    ("c_long", "long"),
    ("c_ulong", "unsigned long"),
    ("c_void", "void"),
    ("f32", "float"),
    ("f64", "double"),
];

/// Parameters that point to any other structure are PMQVOID, which IBM's Go binding relies on.
const TYPED_STRUCTURES: &[&str] = &["MQCBC", "MQCNO"];

/// What `libmqm-sys` keeps with the MQI, and programs find in cmqxc.h.
fn is_for_channels(name: &str) -> bool {
    matches!(name, "MQCD" | "PMQCD" | "MQXCNVC")
}

/// Each header's name and text.
pub(crate) fn headers() -> [(&'static str, String); 5] {
    let initializers = defaults::initializers();
    let whole = |module| constants(module) + &declarations(module, &initializers, |_| true);
    let mqi = declarations(&MQI, &initializers, |name| !is_for_channels(name));
    let channels = declarations(&MQI, &initializers, is_for_channels);
    [
        ("cmqc.h", "the MQI", MACROS.to_owned() + &constants(&MQI) + &mqi),
        ("cmqxc.h", "channel definitions and data conversion", constants(&EXITS) + &channels),
        ("cmqcfc.h", "programmable command formats", whole(&PCF)),
        ("cmqbc.h", "the administration interface", whole(&MQAI)),
        ("cmqstrc.h", "the names of constants", names::functions()),
    ]
    .map(|(name, subject, body)| (name, header(name, subject, &body)))
}

fn header(name: &str, subject: &str, body: &str) -> String {
    let guard = format!("PAIRMQ_{}", name.to_uppercase().replace('.', "_"));
    let include = if name == "cmqc.h" { "" } else { "#include \"cmqc.h\"\n\n" };
    format!(
        "/* PairMQ's {name}: {subject}. Generated, so do not edit it. */\n\n\
         #ifndef {guard}\n#define {guard}\n\n{include}\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n\
         {body}\n\
         #ifdef __cplusplus\n}}\n#endif\n\n#endif\n"
    )
}

/// All are macros, since programs test some with `#if`.
fn constants(module: &Module) -> String {
    let mut text = String::new();
    for (name, constant) in module.constants {
        let value = match *constant {
            Constant::Number(number @ ..0) => format!("({number})"),
            Constant::Number(number) => number.to_string(),
            Constant::Character(byte) => character(byte),
            Constant::Text(terminated) | Constant::Bytes(terminated) => {
                let bytes = terminated[..terminated.len() - 1].iter().copied();
                let characters: Vec<_> = bytes.clone().map(character).collect();
                text += &format!("#define {name}_ARRAY {}\n", characters.join(","));
                format!("\"{}\"", bytes.map(escaped).collect::<String>())
            }
        };
        text += &format!("#define {name} {value}\n");
    }
    text + "\n"
}

fn character(byte: u8) -> String {
    format!("'{}'", escaped(byte))
}

fn escaped(byte: u8) -> String {
    match byte {
        b' '..=b'~' if !br#"'"\?"#.contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    }
}

/// The types and functions whose names `belongs` accepts, each after those that it uses.
fn declarations(
    module: &Module,
    initializers: &[Initializer],
    belongs: fn(&str) -> bool,
) -> String {
    let structures = || module.structures.iter().filter(|structure| belongs(structure.name));
    let mut text = String::new();
    for Structure { name, .. } in structures() {
        text += &format!("typedef struct tag{name} {name};\n");
    }
    for (name, spelling) in module.aliases {
        // Pointers to pointers and to callbacks are declared with what they point to.
        let is_implied = name.starts_with("PP")
            || module.callbacks.iter().any(|callback| callback.name == *spelling);
        if belongs(name) && !is_implied {
            text += &format!("typedef {};\n", declarator(name, spelling));
            if name.starts_with('P') {
                text += &format!("typedef {name} *P{name};\n");
            }
        }
    }
    for callback in module.callbacks.iter().filter(|callback| belongs(callback.name)) {
        text += &format!("\ntypedef {}typedef {1} *P{1};\n", prototype(callback), callback.name);
    }
    for structure in structures() {
        text += &format!("\nstruct tag{} {{\n", structure.name);
        for field in structure.fields {
            text += &format!("    {};\n", declarator(field.name, field.spelling));
        }
        text += "};\n";
        for Initializer { name, fields, .. } in
            initializers.iter().filter(|initializer| initializer.structure.name == structure.name)
        {
            // Programs write the outer braces themselves.
            text += &format!("\n#define {name} \\\n    {}\n", list(fields, ", \\\n    "));
        }
    }
    for function in module.functions.iter().filter(|function| belongs(function.name)) {
        text += &format!("\n{}", prototype(function));
    }
    text
}

fn declarator(name: &str, spelling: &str) -> String {
    if let Some(target) = spelling.strip_prefix("*mut") {
        return declarator(&format!("*{name}"), target);
    }
    if let Some((element, length)) = bindings::array(spelling) {
        return declarator(&format!("{name}[{length}]"), element);
    }
    let primitive = PRIMITIVES.iter().find(|(rust, _)| *rust == spelling);
    format!("{} {name}", primitive.map_or(spelling, |(_, c)| c))
}

fn prototype(function: &Function) -> String {
    let parameters: Vec<_> = function
        .parameters
        .iter()
        .map(|(name, spelling)| format!("\n    {} {name}", parameter_type(spelling)))
        .collect();
    format!("void MQENTRY {}({});\n", function.name, parameters.join(","))
}

fn parameter_type(spelling: &str) -> String {
    let required = spelling.trim_start_matches("Option<").trim_end_matches('>');
    let Some(target) = ["&mut", "&", "P"].iter().find_map(|pointer| required.strip_prefix(pointer))
    else {
        return required.to_owned();
    };
    if target.starts_with("MQCHAR") && target != "MQCHARV" {
        "PMQCHAR".to_owned()
    } else if bindings::structure(target).is_some() && !TYPED_STRUCTURES.contains(&target) {
        "PMQVOID".to_owned()
    } else {
        format!("P{target}")
    }
}

fn list(values: &[Contents], separator: &str) -> String {
    values.iter().map(value).collect::<Vec<_>>().join(separator)
}

/// Text is a list of characters, since C++ refuses a string that leaves no room for its NUL.
fn value(contents: &Contents) -> String {
    match contents {
        Contents::Number(number) => number.to_string(),
        Contents::Null | Contents::Byte(0) => "0".to_owned(),
        Contents::Byte(byte) => character(*byte),
        Contents::Fields(fields) => format!("{{{}}}", list(fields, ", ")),
        Contents::Elements(elements) => {
            let last = elements.iter().rposition(|element| *element != Contents::Byte(0));
            format!("{{{}}}", list(&elements[..=last.unwrap_or(0)], ","))
        }
    }
}
