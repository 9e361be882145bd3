//! `dmpmqcfg`: writes the MQSC script that rebuilds a queue manager's configuration.

use std::io::{self, Write};
use std::process::ExitCode;

use client::{Binding, CommandOutcome, Connection};
use mqsc::Namespace::{self, *};
use mqsc::{Detail, Item, NamePattern, Saved, printable};

use crate::failure::{Code, Failure};
use crate::flags::{Arguments, Effect, Flag, Syntax};
use crate::login;

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "dmpmqcfg",
    operand: "",
    about: "Writes an MQSC script that rebuilds a queue manager's configuration.",
    flags: &[
        Flag("-m QMGR", Effect::Does("The queue manager; the default one if left out")),
        Flag("-a", Effect::Does("Write every attribute, also those at their defaults")),
        Flag("-n NAME", Effect::Does("Only this name, which may end in *")),
        Flag("-t TYPE", Effect::Does("Only queue, channel, clntconn, topic, qmgr or another type")),
        Flag("-x KIND", Effect::Does("Only object, sub, chlauth or authrec")),
        Flag("-o FORM", Effect::Does("mqsc, an attribute a line; 1line; or 2line")),
        Flag("-c default", Effect::Does("Connect as a client, by MQSERVER or a channel table")),
        Flag("-u USER", Effect::Does("Connect as this user, and ask for the password")),
        Flag("-z", Effect::Ignored),
        Flag("-w SECONDS", Effect::Ignored),
        Flag("-q QUEUE", Effect::Ignored),
        Flag("-r QMGR", Effect::RefusedBecause("connect to that queue manager itself, with -c")),
        Flag("-s NUMBER", Effect::RefusedBecause("use RESET CHANNEL")),
    ],
    misuse: Code::BadArguments,
};

/// The words for `-x` and `-t`, what to display, and where that lives.
type Section = (&'static str, &'static str, &'static str, &'static [Namespace]);

/// In an order in which each finds what it names.
const SECTIONS: &[Section] = &[
    ("object", "namelist", "NAMELIST(*)", &[Namelist]),
    ("object", "process", "PROCESS(*)", &[Process]),
    ("object", "authinfo", "AUTHINFO(*)", &[AuthInfo]),
    ("object", "queue", "QUEUE(*)", &[Queue]),
    ("object", "qmgr", "QMGR", &[Manager]),
    ("object", "channel", "CHANNEL(*) WHERE(CHLTYPE NE CLNTCONN)", &[Channel]),
    ("object", "clntconn", "CHANNEL(*) CHLTYPE(CLNTCONN)", &[ClientChannel]),
    ("object", "listener", "LISTENER(*)", &[Listener]),
    ("object", "service", "SERVICE(*)", &[Service]),
    ("object", "topic", "TOPIC(*)", &[Topic]),
    ("sub", "sub", "SUB(*) DISTYPE(DEFINED)", &[Subscription]),
    ("chlauth", "channel", "CHLAUTH(*)", &[ChannelRule]),
    ("authrec", "", "AUTHREC", &[AuthorityRecord]),
];

/// The answers that say only that there is nothing to show.
const NONE_FOUND: [&str; 3] = ["AMQ8147E", "AMQ8459I", "AMQ8884E"];

struct Selection<'a> {
    kind: String,
    object_type: String,
    names: NamePattern,
    arguments: &'a Arguments,
}

pub fn main() -> ExitCode {
    SYNTAX.run(dump)
}

fn dump(arguments: &Arguments) -> Result<(), Failure> {
    let kinds = SECTIONS.iter().map(|section| section.0).chain(["all", "policy"]);
    let types = SECTIONS.iter().map(|section| section.1).chain(["all", "comminfo"]);
    let selection = Selection {
        kind: choice(arguments, "-x", "all", kinds)?,
        object_type: choice(arguments, "-t", "all", types)?,
        names: NamePattern::new(arguments.value("-n").unwrap_or("*")),
        arguments,
    };
    let breaks = match &*choice(arguments, "-o", "mqsc", ["mqsc", "1line", "2line"].into_iter())? {
        "mqsc" => [" +\n   ", " +\n   "],
        "2line" => [" +\n   ", " "],
        _ => [" ", " "],
    };
    choice(arguments, "-c", "default", ["default"].into_iter())?;
    let binding = if arguments.has("-c") { Binding::Client } else { Binding::Any };
    let mut connection = login::request(arguments.value("-m"), binding, arguments.value("-u"))
        .map_err(|error| Failure::new(Code::Failed, error))?
        .connect()
        .map_err(Failure::of_call("MQCONNX"))?;

    // Nothing is written unless all of it could be read, so that no part passes for the whole.
    let mut script = format!("* The configuration of {}\n", connection.queue_manager_name());
    for section in SECTIONS {
        for command in selection.commands(&mut connection, section)? {
            let (head, parameters) = command.split_first().expect("a command has a verb");
            let before = if parameters.is_empty() { "" } else { breaks[0] };
            script += &format!("{head}{before}{}\n", parameters.join(breaks[1]));
        }
    }
    if selection.is_everything() {
        script += "REFRESH SECURITY TYPE(CONNAUTH)\n";
    }
    // Nothing has been changed, so a failure to disconnect loses nothing.
    let _ = connection.disconnect();
    let mut output = io::stdout();
    (output.write_all(script.as_bytes()).and_then(|()| output.flush()))
        .map_err(|error| Failure::new(Code::Failed, format!("cannot write the script: {error}")))
}

fn choice<'a>(
    arguments: &Arguments,
    flag: &str,
    default: &str,
    valid: impl Iterator<Item = &'a str>,
) -> Result<String, Failure> {
    let word = arguments.value(flag).unwrap_or(default).to_ascii_lowercase();
    let valid = std::collections::BTreeSet::from_iter(valid.filter(|word| !word.is_empty()));
    if valid.contains(word.as_str()) {
        return Ok(word);
    }
    Err(SYNTAX.misused(format!("{flag} takes {}, not '{word}'", Vec::from_iter(valid).join(", "))))
}

impl Selection<'_> {
    fn is_everything(&self) -> bool {
        self.kind == "all" && self.object_type == "all" && !self.arguments.has("-n")
    }

    fn commands(
        &self,
        connection: &mut Connection,
        &(kind, object_type, shown, namespaces): &Section,
    ) -> Result<Vec<Vec<String>>, Failure> {
        let is_of_type = |word: &str| ["all", &word.to_lowercase()].contains(&&*self.object_type);
        let is_wanted = object_type.is_empty() || is_of_type(object_type);
        if !is_wanted || !["all", kind].contains(&&*self.kind) {
            return Ok(Vec::new());
        }
        let all = display(connection, shown, namespaces)?;
        let models = Vec::from_iter(
            all.iter().filter(|it| it.name == it.attributes.object_type().default_object()),
        );
        let mut commands = Vec::new();
        if namespaces == [ChannelRule] && self.is_everything() {
            commands.extend(removed_default_rules(&all));
        }
        for saved in all.iter().filter(|it| self.names.matches(&it.name) && !it.is_dynamic()) {
            if namespaces == [AuthorityRecord] && !is_of_type(saved.attributes.text("OBJTYPE")) {
                continue;
            }
            let model = (models.iter().map(|model| &model.attributes))
                .find(|model| model.object_type() == saved.attributes.object_type());
            let says_all = self.arguments.has("-a");
            commands.push(saved.command(if says_all {
                Detail::All
            } else {
                Detail::Changed(model)
            }));
        }
        Ok(commands)
    }
}

fn display(
    connection: &mut Connection,
    shown: &str,
    namespaces: &[Namespace],
) -> Result<Vec<Saved>, Failure> {
    let command = format!("DISPLAY {shown} ALL {}", Item::KEYWORD);
    let response = connection.mqsc(&command).map_err(Failure::of_call("DISPLAY"))?;
    let failure = |text: &str| Failure::new(Code::Failed, printable(&format!("{shown}: {text}")));
    match response.outcome {
        CommandOutcome::Done => (response.text.lines())
            .map(|line| Saved::read(line, namespaces).ok_or_else(|| failure(line)))
            .collect(),
        _ if NONE_FOUND.iter().any(|id| response.text.starts_with(id)) => Ok(Vec::new()),
        _ => Err(failure(response.text.trim_end())),
    }
}

/// The commands that take away those of a new queue manager's rules that this one lacks.
fn removed_default_rules(rules: &[Saved]) -> Vec<Vec<String>> {
    let kept = Vec::from_iter(rules.iter().map(|rule| rule.command(Detail::Changed(None))));
    let defaults = security::default_rules().into_iter().map(|(key, attributes)| {
        let name = security::Rule { key: &key, attributes: &attributes }.profile().to_owned();
        Saved { name, attributes }.command(Detail::Changed(None))
    });
    let mut removed = Vec::from_iter(defaults.filter(|command| !kept.contains(command)));
    for action in removed.iter_mut().filter_map(|command| command.last_mut()) {
        *action = "ACTION(REMOVE)".to_owned();
    }
    removed
}
