//! Reads the declarations in a file of bindings. A tool wrote the file, so its form is regular.

/// A name, and its type as Rust spells it, without paths or blanks: `&mutMQLONG`, `[MQCHAR;8usize]`.
pub struct Member {
    pub name: String,
    pub spelling: String,
}

pub enum Item {
    Constant(Member),
    Alias(Member),
    Structure(String, Vec<Member>),
    /// The type of a function that the program supplies.
    Callback(String, Vec<Member>),
    Function(String, Vec<Member>),
}

const PATHS: &[&str] = &["::std::os::raw::", "::std::ffi::", "::std::option::", "crate::"];

pub fn read(source: &str) -> Vec<Item> {
    // Comments are dropped here, so none of their text can reach a header.
    let is_code = |line: &&str| !["//", "/*", "#["].iter().any(|start| line.starts_with(start));
    let code: Vec<_> = source.lines().map(str::trim).filter(is_code).collect();
    let code = PATHS.iter().fold(code.join(" "), |code, path| code.replace(path, ""));
    let mut items = Vec::new();
    let mut rest = code.as_str();
    while let Some((_, declaration)) = rest.split_once("pub ") {
        let item;
        (item, rest) = read_item(declaration).unwrap_or_else(|| {
            panic!("libmqm-sys has an item of an unknown form: {declaration:.80}")
        });
        items.push(item);
    }
    items
}

/// The item that `text` starts with, and the text after it.
fn read_item(text: &str) -> Option<(Item, &str)> {
    let (keyword, text) = text.split_once(' ')?;
    Some(match keyword {
        "const" => {
            let (declared, rest) = text.split_once('=')?;
            (Item::Constant(member(declared, ':')?), rest)
        }
        "struct" => {
            let (name, fields, rest) = enclosed(text, '{', '}')?;
            (Item::Structure(name.to_owned(), members(fields)?), rest)
        }
        "fn" => {
            let (name, parameters, rest) = enclosed(text, '(', ')')?;
            (Item::Function(name.to_owned(), members(parameters)?), rest)
        }
        "type" => {
            // The semicolon inside an array's brackets does not end the item.
            let is_outside = |end: &usize| text[..*end].rfind('[') <= text[..*end].rfind(']');
            let end = text.match_indices(';').map(|(index, _)| index).find(is_outside)?;
            let (definition, rest) = text.split_at(end);
            let item = match enclosed(definition, '(', ')') {
                Some((start, parameters, _)) => {
                    Item::Callback(member(start, '=')?.name, members(parameters)?)
                }
                None => Item::Alias(member(definition, '=')?),
            };
            (item, rest)
        }
        _ => return None,
    })
}

/// What is before, between and after a pair of brackets.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str, &str)> {
    let (before, text) = text.split_once(open)?;
    let (between, after) = text.split_once(close)?;
    Some((before.trim(), between, after))
}

fn members(list: &str) -> Option<Vec<Member>> {
    list.split(',').filter(|text| !text.trim().is_empty()).map(|text| member(text, ':')).collect()
}

fn member(text: &str, separator: char) -> Option<Member> {
    let (name, spelling) = text.split_once(separator)?;
    Some(Member {
        name: name.split_whitespace().last()?.to_owned(),
        spelling: spelling.replace(' ', ""),
    })
}
