//! What a statement asks for, given the class and object that are selected.

use std::path::PathBuf;

use settings::{Class, Edit, Key, Scope};

use super::script::Statement;

/// Each command as `help` shows it, and what it does.
pub(super) const USAGES: [(&str, &str); 8] = [
    ("class NAME", "Selects a class"),
    ("object NAME", "Selects an object of that class, which exists while it has a property"),
    ("set PROPERTY VALUE", "Sets a property of that object"),
    ("reset PROPERTY|object|class|all", "Removes a property, the selected object or class, or all"),
    ("list [object|class|all]", "Prints settings as commands, and marks what awaits a restart"),
    ("obey FILE", "Runs the commands in a file"),
    ("help [CLASS]", "Prints this, or a class's properties"),
    ("exit", "Ends this script"),
];

pub(super) enum Command {
    /// The selection has changed, and there is nothing more to do.
    Selected,
    Edit(Edit),
    List(Scope),
    Obey(PathBuf),
    Help(Option<Class>),
    Exit,
}

pub(super) struct Interpreter {
    pub usable_cpus: Vec<u16>,
    class: Option<Class>,
    object: Option<String>,
}

impl Interpreter {
    pub fn new(usable_cpus: Vec<u16>) -> Self {
        Self { usable_cpus, class: None, object: None }
    }

    /// An error gives the cause and the valid choices.
    pub fn interpret(&mut self, statement: &Statement) -> Result<Command, String> {
        let words: Vec<_> = statement.words.iter().map(|word| word.text.as_str()).collect();
        let (verb, operands) = words.split_first().unwrap_or((&"", &[]));
        // Even if it fails, so that what follows cannot land on the object selected before.
        match verb.to_ascii_lowercase().as_str() {
            "class" => (self.class, self.object) = (None, None),
            "object" => self.object = None,
            _ => {}
        }
        if let Some(fault) = &statement.fault {
            return Err(fault.clone());
        }
        self.command(verb, operands).map_err(|cause| {
            if statement.words.iter().all(|word| word.line == statement.line) {
                return cause;
            }
            format!("{cause}. The command runs on into a later line: is a semicolon missing?")
        })
    }

    fn command(&mut self, verb: &str, operands: &[&str]) -> Result<Command, String> {
        Ok(match (verb.to_ascii_lowercase().as_str(), operands) {
            ("class", [name]) => {
                self.class = Some(Class::named(name)?);
                Command::Selected
            }
            ("object", [name]) => {
                self.object = Some(self.class()?.object_name(name)?);
                Command::Selected
            }
            ("set", [property, value @ ..]) if !value.is_empty() => {
                let key = self.key(property)?;
                // A size or a list of CPUs may have blanks in it.
                let value = key.property.parse(&value.join(" "), &self.usable_cpus)?;
                Command::Edit(Edit::Set(key, value))
            }
            ("reset", [word]) => Command::Edit(Edit::Reset(match self.scope(word)? {
                Some(scope) => scope,
                None => Scope { property: Some(self.key(word)?.property), ..self.object_scope()? },
            })),
            ("list", []) => Command::List(Scope::default()),
            ("list", [word]) => Command::List(self.scope(word)?.ok_or_else(|| misuse(verb))?),
            ("obey" | "o", [file]) => Command::Obey(file.into()),
            ("help", []) => Command::Help(None),
            ("help", [class]) => Command::Help(Some(Class::named(class)?)),
            ("exit" | "quit", []) => Command::Exit,
            _ => return Err(misuse(verb)),
        })
    }

    /// `None` if `word` is not one of the three that name a scope.
    fn scope(&self, word: &str) -> Result<Option<Scope>, String> {
        Ok(match word.to_ascii_lowercase().as_str() {
            "all" => Some(Scope::default()),
            "class" => Some(Scope { class: Some(self.class()?), ..Scope::default() }),
            "object" => Some(self.object_scope()?),
            _ => None,
        })
    }

    fn object_scope(&self) -> Result<Scope, String> {
        Ok(Scope { class: Some(self.class()?), object: Some(self.object()?), property: None })
    }

    fn key(&self, property: &str) -> Result<Key, String> {
        let class = self.class()?;
        Ok(Key { class, property: class.property(property)?, object: self.object()? })
    }

    fn class(&self) -> Result<Class, String> {
        self.class.ok_or_else(|| {
            let choices = Class::ALL.map(Class::name).join(", ");
            format!("no class is selected; first give 'class NAME;' with one of {choices}")
        })
    }

    fn object(&self) -> Result<String, String> {
        self.object.clone().ok_or_else(|| "no object is selected; first give 'object NAME;'".into())
    }
}

fn misuse(verb: &str) -> String {
    let verbs = USAGES.map(|(usage, _)| usage.split_once(' ').map_or(usage, |(verb, _)| verb));
    let spelt_out = match verb.to_ascii_lowercase().as_str() {
        "o" => "obey",
        "quit" => "exit",
        _ => verb,
    };
    match verbs.iter().position(|known| known.eq_ignore_ascii_case(spelt_out)) {
        Some(index) => format!("write it as '{};'", USAGES[index].0),
        None => format!("there is no command '{verb}'; choose from {}", verbs.join(", ")),
    }
}
