//! `crtmqm`: creates a queue manager.

use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use mqsc::{Changes, Command};
use protocol::home::{Folder, Home};
use replica::Config;

use crate::failure::{Code, Failure};
use crate::flags::Effect::{Does, Ignored, RefusedBecause};
use crate::flags::{Arguments, Flag, Syntax};
use crate::home_change::HomeChange;
use crate::{group, target};

pub(crate) const SYNTAX: Syntax = Syntax {
    command: "crtmqm",
    operand: "QMGR",
    about: "Creates a queue manager under $PAIRMQ_HOME.",
    flags: &[
        Flag("-c TEXT", Does("Its description (DESCR)")),
        Flag("-h COUNT", Does("The most handles that a connection may have open (MAXHANDS)")),
        Flag("-p PORT", Does("Define a listener at this port, which starts with it")),
        Flag("-q", Does("Make it the default queue manager")),
        Flag("-u QUEUE", Does("Its dead-letter queue (DEADQ)")),
        Flag("-x COUNT", Does("The most messages in a unit of work (MAXUMSGS)")),
        Flag("-z", Does("Print only failures")),
        Flag("--replica NAME", Does("Make it this member of a replicated queue manager")),
        Flag(
            "--peers LIST",
            Does("Every member, this one too: a=HOST:PORT,b=HOST:PORT,c=HOST:PORT"),
        ),
        Flag("--secret-file FILE", Does("The secret that the members share")),
        Flag(
            "--patience MS",
            Does("How long a member may be silent before it counts as gone (1200)"),
        ),
        Flag("-lc", Ignored),
        Flag("-ll", Ignored),
        Flag("-lla", Ignored),
        Flag("-lln", Ignored),
        Flag("-lf PAGES", Ignored),
        Flag("-lp FILES", Ignored),
        Flag("-ls FILES", Ignored),
        Flag("-ic", RefusedBecause("no script runs at start; give it to runmqsc")),
        Flag("-ii", RefusedBecause("there is no qm.ini")),
        Flag("-md", RefusedBecause("set PAIRMQ_HOME to choose where the data lies")),
        Flag("-ld", RefusedBecause("the journal lies with the data, under PAIRMQ_HOME")),
    ],
    misuse: Code::BadParameter,
};

/// Each flag that sets an attribute, its keyword, and whether its value is text.
const ATTRIBUTES: [(&str, &str, bool); 4] = [
    ("-c", "DESCR", true),
    ("-u", "DEADQ", true),
    ("-h", "MAXHANDS", false),
    ("-x", "MAXUMSGS", false),
];

pub fn main() -> ExitCode {
    SYNTAX.run(create)
}

fn create(arguments: &Arguments) -> Result<(), Failure> {
    let name = target::parse_name(SYNTAX.required_name(arguments)?)?;
    let changes = changes(arguments)?;
    let port = arguments.value("-p").map(|port| {
        let number = port.parse().ok().filter(|&number| number > 0);
        number
            .ok_or_else(|| SYNTAX.misused(format!("-p takes a port from 1 to 65535, not '{port}'")))
    });
    let port = port.transpose()?;
    let config = group_flags(arguments)?.config()?;
    let home = target::home()?;
    let folder = home.folder(name);

    let change = HomeChange::begin(&home)?;
    if folder.exists() {
        let hint = config.map_or("", |_| " 'pairmq replicate' makes it a replica.");
        return Err(Failure::new(
            Code::Exists,
            format!("AMQ8110E: IBM MQ queue manager already exists.{hint}"),
        ));
    }
    change.add(&folder, |draft| fill(draft, changes.as_ref(), port, config.as_ref()))?;
    if arguments.has("-q") {
        change.set_default(name)?;
    }
    arguments.say(format!("IBM MQ queue manager '{name}' created."));
    arguments.say(format!("Directory '{}' created.", folder.path().display()));
    Ok(())
}

fn group_flags(arguments: &Arguments) -> Result<group::Flags, Failure> {
    let patience = arguments.value("--patience").map(|text| {
        text.parse().map_err(|_| SYNTAX.misused(format!("--patience takes a number, not '{text}'")))
    });
    Ok(group::Flags {
        replica: arguments.value("--replica").map(Into::into),
        peers: arguments.value("--peers").map(Into::into),
        secret_file: arguments.value("--secret-file").map(Into::into),
        patience: patience.transpose()?,
    })
}

pub(crate) fn create_if_absent(
    home: &Home,
    folder: &Folder,
    config: Option<&Config>,
) -> Result<(), Failure> {
    let change = HomeChange::begin(home)?;
    if folder.exists() {
        Ok(())
    } else {
        change.add(folder, |draft| fill(draft, None, None, config))
    }
}

fn fill(
    draft: &Folder,
    changes: Option<&Changes>,
    port: Option<u16>,
    config: Option<&Config>,
) -> Result<(), Failure> {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let unix_ms = since_epoch.as_millis().try_into().unwrap_or(i64::MAX);
    let random = getrandom::u64().map_err(|error| {
        Failure::new(Code::Unexpected, format!("cannot draw an identifier: {error}"))
    })?;
    let entries = queues::new_queue_manager(draft.name(), changes, port, unix_ms, random);
    journal::create(&draft.journal(), &entries).map_err(|error| {
        Failure::new(Code::Unexpected, format!("cannot create the journal: {error}"))
    })?;
    config.map_or(Ok(()), |config| group::add_files(draft, config))
}

/// The flags go through MQSC, so that they have exactly the limits of ALTER QMGR.
fn changes(arguments: &Arguments) -> Result<Option<Changes>, Failure> {
    let mut parameters = String::new();
    for (flag, keyword, is_text) in ATTRIBUTES {
        let Some(value) = arguments.value(flag) else { continue };
        if is_text {
            parameters += &format!(" {keyword}('{}')", value.replace('\'', "''"));
        } else if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
            parameters += &format!(" {keyword}({value})");
        } else {
            return Err(SYNTAX.misused(format!("{flag} takes a number, not '{value}'")));
        }
    }
    if parameters.is_empty() {
        return Ok(None);
    }
    match mqsc::parse(&format!("ALTER QMGR{parameters}")).map_err(|error| SYNTAX.misused(error))? {
        Command::AlterQueueManager { changes } => Ok(Some(changes)),
        other => unreachable!("ALTER QMGR was read as {other:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes_of(words: [&str; 2]) -> Result<Option<Changes>, Failure> {
        changes(&SYNTAX.parse(words.map(str::to_owned))?)
    }

    #[test]
    fn a_description_stays_text_whatever_it_holds() {
        let text = "it's') MAXHANDS(1";
        let changes = changes_of(["-c", text]).unwrap().unwrap();
        assert_eq!(changes.iter().collect::<Vec<_>>(), [("DESCR", &text.into())]);
    }

    #[test]
    fn a_value_outside_its_attributes_limits_is_refused() {
        for words in [["-x", "0"], ["-h", "1) DESCR(a"], ["-u", "a b"], ["-c", &"x".repeat(65)]] {
            assert_eq!(changes_of(words).unwrap_err().code, Code::BadParameter, "{words:?}");
        }
    }
}
