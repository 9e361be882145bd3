//! What each MQSC command needs of the user who runs it. One that is not listed needs an
//! administrator.

use mqsc::Outline;

use crate::{Authority, ObjectClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Administrator,
    /// On the object that the command names.
    Authority(ObjectClass, Authority),
    /// CRT, with DSP on what it is LIKE and CHG on what it replaces.
    Creation(ObjectClass),
    /// It shows only the objects on which the user has DSP.
    Sight(ObjectClass),
}

const QUEUES: &str = "QALIAS QLOCAL QMODEL QREMOTE";

/// Verbs, object types, and what they need. Services and processes run programs, and whoever
/// defines a channel or a subscription chooses whose authority it acts with.
const NEEDS: &[(&str, &str, Need)] = {
    use Need::{Authority as On, Creation, Sight};
    use ObjectClass::*;
    &[
        ("ALTER", "CHANNEL", On(Channel, Authority::CHG)),
        ("ALTER", "LISTENER", On(Listener, Authority::CHG)),
        ("ALTER", "NAMELIST", On(Namelist, Authority::CHG)),
        ("ALTER", "QMGR", On(QueueManager, Authority::CHG)),
        ("ALTER", "TOPIC", On(Topic, Authority::CHG)),
        ("ALTER", QUEUES, On(Queue, Authority::CHG)),
        ("CLEAR", "QLOCAL", On(Queue, Authority::CLR)),
        ("DEFINE", "LISTENER", Creation(Listener)),
        ("DEFINE", "NAMELIST", Creation(Namelist)),
        ("DEFINE", "TOPIC", Creation(Topic)),
        ("DEFINE", QUEUES, Creation(Queue)),
        ("DELETE", "CHANNEL", On(Channel, Authority::DLT)),
        ("DELETE", "LISTENER", On(Listener, Authority::DLT)),
        ("DELETE", "NAMELIST", On(Namelist, Authority::DLT)),
        ("DELETE", "TOPIC", On(Topic, Authority::DLT)),
        ("DELETE", QUEUES, On(Queue, Authority::DLT)),
        ("DISPLAY", "AUTHINFO", Sight(AuthInfo)),
        ("DISPLAY", "CHANNEL CHSTATUS", Sight(Channel)),
        ("DISPLAY", "CLUSQMGR CONN PUBSUB QMGR QMSTATUS", On(QueueManager, Authority::DSP)),
        ("DISPLAY", "LISTENER LSSTATUS", Sight(Listener)),
        ("DISPLAY", "NAMELIST", Sight(Namelist)),
        ("DISPLAY", "PROCESS", Sight(Process)),
        ("DISPLAY", "QALIAS QCLUSTER QLOCAL QMODEL QREMOTE QSTATUS QUEUE", Sight(Queue)),
        ("DISPLAY", "SERVICE SVSTATUS", Sight(Service)),
        ("DISPLAY", "TOPIC", Sight(Topic)),
        ("PING", "QMGR", On(QueueManager, Authority::DSP)),
        ("PING START STOP", "CHANNEL", On(Channel, Authority::CTRL)),
        ("RESET RESOLVE", "CHANNEL", On(Channel, Authority::CTRLX)),
        ("RESET", "QSTATS", On(Queue, Authority::CHG)),
        ("START STOP", "LISTENER", On(Listener, Authority::CTRL)),
    ]
};

/// The starts of the attributes that decide who gets in, and as whom.
const GUARDED: [&str; 7] = ["CERT", "CHAD", "CHLAUTH", "CONNAUTH", "MCAUSER", "PUTAUT", "SSL"];

/// The class of the object whose authority records go with it, if the command deletes one.
pub fn deleted_class(command: &Outline) -> Option<ObjectClass> {
    let class = match command.object {
        "CHANNEL" if is_for_clients(command) => Some(ObjectClass::ClientChannel),
        object if lists(QUEUES, object) => Some(ObjectClass::Queue),
        object => ObjectClass::named(object),
    };
    class.filter(|_| {
        command.verb == "DELETE" && !command.value("AUTHREC").eq_ignore_ascii_case("NO")
    })
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_for_clients(command: &Outline) -> bool {
    let says = |keyword, word| command.value(keyword).eq_ignore_ascii_case(word);
    match command.verb {
        "ALTER" => says("CHLTYPE", "CLNTCONN"),
        "DELETE" => says("CHLTABLE", "CLNTTBL"),
        _ => false,
    }
}

pub fn need_of(command: &Outline) -> Need {
    let row = NEEDS.iter().find(|row| lists(row.0, command.verb) && lists(row.1, command.object));
    let is_guarded = command.verb == "ALTER"
        && (command.keywords()).any(|keyword| GUARDED.iter().any(|it| keyword.starts_with(it)));
    match row.map(|row| row.2) {
        Some(need @ (Need::Sight(_) | Need::Authority(_, Authority::DSP))) => need,
        // A generic name stands for objects whose profiles differ.
        Some(_) if is_guarded || command.name().contains('*') => Need::Administrator,
        Some(Need::Authority(ObjectClass::Channel, needed)) if is_for_clients(command) => {
            Need::Authority(ObjectClass::ClientChannel, needed)
        }
        need => need.unwrap_or(Need::Administrator),
    }
}
