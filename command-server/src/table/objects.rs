//! Create, Copy, Change, Delete, Inquire and Inquire Names, for each family of objects.

use super::*;

/// The types that the same commands work on.
pub struct Family {
    /// Blank if each type has a word of its own, as queues do.
    pub object: &'static str,
    pub types: &'static [ObjectType],
    /// The parameter that gives the type.
    pub type_term: Option<Term>,
}

impl Family {
    const fn of(object: &'static str, types: &'static [ObjectType]) -> Self {
        Self { object, types, type_term: None }
    }

    /// The types that the request may mean.
    pub fn take_types(
        &self,
        parameters: &mut Parameters,
        is_needed: bool,
    ) -> Result<Vec<ObjectType>, Fault> {
        let Some(term) = self.type_term else { return Ok(self.types.to_vec()) };
        let Some(given) = parameters.take(term.selector) else {
            let missing = Fault::at(MQRCCF_PARM_COUNT_TOO_SMALL, term.selector);
            return if is_needed { Err(missing) } else { Ok(self.types.to_vec()) };
        };
        let word = term.value(&given)?;
        let found = self.types.iter().find(|it| it.keyword() == word);
        found.map(|&found| vec![found]).ok_or(Fault::at(term.not_valid, term.selector))
    }

    /// What stands before the name, and after it.
    pub fn spell(&self, object_type: ObjectType) -> (&'static str, String) {
        match self.type_term {
            _ if self.object.is_empty() => (object_type.keyword(), String::new()),
            Some(term) => (self.object, format!(" {}({})", term.keyword, object_type.keyword())),
            None => (self.object, String::new()),
        }
    }
}

struct Commands {
    family: Family,
    name: Name,
    /// Create, Copy, Change, Delete, Inquire.
    numbers: [i32; 5],
    /// A copy's from and to.
    copied: [i32; 2],
    /// The MQSC of a deletion and of an inquiry.
    mqsc: [&'static str; 2],
    deleting: &'static [Term],
    inquiring: &'static [Term],
    list: i32,
    /// Inquire Names, and the parameters of its reply.
    names: Option<(i32, i32, Option<i32>)>,
    missing: i32,
}

const QUEUE_TYPE: Term = words(
    MQIA_Q_TYPE,
    "TYPE",
    &[
        (MQQT_ALL, ""),
        (MQQT_LOCAL, "QLOCAL"),
        (MQQT_ALIAS, "QALIAS"),
        (MQQT_MODEL, "QMODEL"),
        (MQQT_REMOTE, "QREMOTE"),
        (MQQT_CLUSTER, "QCLUSTER"),
    ],
)
.or_else(MQRCCF_Q_TYPE_ERROR);

const CHANNEL_TYPE: Term = term(
    MQIACH_CHANNEL_TYPE,
    "CHLTYPE",
    Form::Like(ObjectType::SenderChannel, "CHLTYPE", Some(MQCHT_ALL)),
)
.or_else(MQRCCF_CHANNEL_TYPE_ERROR);

const AUTH_TYPE: Term = term(
    MQIA_AUTH_INFO_TYPE,
    "AUTHTYPE",
    Form::Like(ObjectType::OsAuthInfo, "AUTHTYPE", Some(MQAIT_ALL)),
);

const REPLACE: Term = words(MQIACF_REPLACE, "", &[(MQRP_NO, ""), (MQRP_YES, "REPLACE")])
    .or_else(MQRCCF_REPLACE_VALUE_ERROR);
const FORCE: Term = words(MQIACF_FORCE, "", &[(MQFC_NO, ""), (MQFC_YES, "FORCE")])
    .or_else(MQRCCF_FORCE_VALUE_ERROR);
const PURGE: Term = words(MQIACF_PURGE, "", &[(MQPO_NO, ""), (MQPO_YES, "PURGE")])
    .or_else(MQRCCF_PURGE_VALUE_ERROR);
const AUTHORITY: Term =
    words(MQIACF_REMOVE_AUTHREC, "AUTHREC", &[(MQRAR_YES, ""), (MQRAR_NO, "NO")]);

const PROCESSES: Commands = Commands {
    family: Family::of("PROCESS", &[ObjectType::Process]),
    name: named(MQCA_PROCESS_NAME, 48),
    numbers: [
        MQCMD_CREATE_PROCESS,
        MQCMD_COPY_PROCESS,
        MQCMD_CHANGE_PROCESS,
        MQCMD_DELETE_PROCESS,
        MQCMD_INQUIRE_PROCESS,
    ],
    copied: [MQCACF_FROM_PROCESS_NAME, MQCACF_TO_PROCESS_NAME],
    mqsc: ["DELETE PROCESS", "DISPLAY PROCESS"],
    deleting: &[IGNORE_STATE],
    inquiring: &[],
    list: MQIACF_PROCESS_ATTRS,
    names: Some((MQCMD_INQUIRE_PROCESS_NAMES, MQCACF_PROCESS_NAMES, None)),
    missing: MQRC_UNKNOWN_OBJECT_NAME,
};

#[rustfmt::skip]
static FAMILIES: [Commands; 9] = [
    Commands {
        family: Family { object: "", types: ObjectType::QUEUES, type_term: Some(QUEUE_TYPE) },
        name: QUEUE,
        numbers: [MQCMD_CREATE_Q, MQCMD_COPY_Q, MQCMD_CHANGE_Q, MQCMD_DELETE_Q, MQCMD_INQUIRE_Q],
        copied: [MQCACF_FROM_Q_NAME, MQCACF_TO_Q_NAME],
        mqsc: ["DELETE", "DISPLAY QUEUE"],
        deleting: &[IGNORE_STATE, AUTHORITY, PURGE],
        inquiring: &[
            QUEUE_TYPE, text(MQCA_CLUSTER_NAME, "CLUSTER"), text(MQCA_CLUSTER_NAMELIST, "CLUSNL"),
            words(MQIACF_CLUSTER_INFO, "", &[(0, "CLUSINFO"), (1, "CLUSINFO")]),
        ],
        list: MQIACF_Q_ATTRS,
        names: Some((MQCMD_INQUIRE_Q_NAMES, MQCACF_Q_NAMES, Some(MQIACF_Q_TYPES))),
        ..PROCESSES
    },
    Commands {
        family: Family { object: "CHANNEL", types: ObjectType::CHANNELS, type_term: Some(CHANNEL_TYPE) },
        name: CHANNEL,
        numbers: [MQCMD_CREATE_CHANNEL, MQCMD_COPY_CHANNEL, MQCMD_CHANGE_CHANNEL, MQCMD_DELETE_CHANNEL, MQCMD_INQUIRE_CHANNEL],
        copied: [MQCACF_FROM_CHANNEL_NAME, MQCACF_TO_CHANNEL_NAME],
        mqsc: ["DELETE CHANNEL", "DISPLAY CHANNEL"],
        deleting: &[
            IGNORE_STATE,
            words(MQIACH_CHANNEL_TABLE, "CHLTABLE", &[(MQCHTAB_Q_MGR, ""), (MQCHTAB_CLNTCONN, "CLNTTBL")])
                .or_else(MQRCCF_CHANNEL_TABLE_ERROR),
        ],
        inquiring: &[CHANNEL_TYPE],
        list: MQIACF_CHANNEL_ATTRS,
        names: Some((MQCMD_INQUIRE_CHANNEL_NAMES, MQCACH_CHANNEL_NAMES, Some(MQIACH_CHANNEL_TYPES))),
        missing: MQRCCF_CHANNEL_NOT_FOUND,
    },
    Commands {
        family: Family { object: "AUTHINFO", types: ObjectType::AUTH_INFOS, type_term: Some(AUTH_TYPE) },
        name: named(MQCA_AUTH_INFO_NAME, 48),
        numbers: [MQCMD_CREATE_AUTH_INFO, MQCMD_COPY_AUTH_INFO, MQCMD_CHANGE_AUTH_INFO, MQCMD_DELETE_AUTH_INFO, MQCMD_INQUIRE_AUTH_INFO],
        copied: [MQCACF_FROM_AUTH_INFO_NAME, MQCACF_TO_AUTH_INFO_NAME],
        mqsc: ["DELETE AUTHINFO", "DISPLAY AUTHINFO"],
        inquiring: &[AUTH_TYPE],
        list: MQIACF_AUTH_INFO_ATTRS,
        names: Some((MQCMD_INQUIRE_AUTH_INFO_NAMES, MQCACF_AUTH_INFO_NAMES, Some(MQIACH_AUTH_INFO_TYPES))),
        ..PROCESSES
    },
    Commands {
        family: Family::of("LISTENER", &[ObjectType::Listener]),
        name: LISTENER,
        numbers: [MQCMD_CREATE_LISTENER, MQCMD_COPY_LISTENER, MQCMD_CHANGE_LISTENER, MQCMD_DELETE_LISTENER, MQCMD_INQUIRE_LISTENER],
        copied: [MQCACF_FROM_LISTENER_NAME, MQCACF_TO_LISTENER_NAME],
        mqsc: ["DELETE LISTENER", "DISPLAY LISTENER"],
        inquiring: &[term(MQIACH_XMIT_PROTOCOL_TYPE, "TRPTYPE", Form::Like(ObjectType::Listener, "TRPTYPE", Some(MQXPT_ALL)))],
        list: MQIACF_LISTENER_ATTRS,
        names: None,
        ..PROCESSES
    },
    Commands {
        family: Family::of("NAMELIST", &[ObjectType::Namelist]),
        name: named(MQCA_NAMELIST_NAME, 48),
        numbers: [MQCMD_CREATE_NAMELIST, MQCMD_COPY_NAMELIST, MQCMD_CHANGE_NAMELIST, MQCMD_DELETE_NAMELIST, MQCMD_INQUIRE_NAMELIST],
        copied: [MQCACF_FROM_NAMELIST_NAME, MQCACF_TO_NAMELIST_NAME],
        mqsc: ["DELETE NAMELIST", "DISPLAY NAMELIST"],
        list: MQIACF_NAMELIST_ATTRS,
        names: Some((MQCMD_INQUIRE_NAMELIST_NAMES, MQCACF_NAMELIST_NAMES, None)),
        ..PROCESSES
    },
    PROCESSES,
    Commands {
        family: Family::of("SERVICE", &[ObjectType::Service]),
        name: SERVICE,
        numbers: [MQCMD_CREATE_SERVICE, MQCMD_COPY_SERVICE, MQCMD_CHANGE_SERVICE, MQCMD_DELETE_SERVICE, MQCMD_INQUIRE_SERVICE],
        copied: [MQCACF_FROM_SERVICE_NAME, MQCACF_TO_SERVICE_NAME],
        mqsc: ["DELETE SERVICE", "DISPLAY SERVICE"],
        list: MQIACF_SERVICE_ATTRS,
        names: None,
        ..PROCESSES
    },
    Commands {
        family: Family::of("TOPIC", &[ObjectType::Topic]),
        name: named(MQCA_TOPIC_NAME, 48),
        numbers: [MQCMD_CREATE_TOPIC, MQCMD_COPY_TOPIC, MQCMD_CHANGE_TOPIC, MQCMD_DELETE_TOPIC, MQCMD_INQUIRE_TOPIC],
        copied: [MQCACF_FROM_TOPIC_NAME, MQCACF_TO_TOPIC_NAME],
        mqsc: ["DELETE TOPIC", "DISPLAY TOPIC"],
        deleting: &[IGNORE_STATE, AUTHORITY],
        inquiring: &[
            term(MQIA_TOPIC_TYPE, "TYPE", Form::Like(ObjectType::Topic, "TYPE", Some(MQTOPT_ALL))),
            ignored(MQIACF_CLUSTER_INFO),
        ],
        list: MQIACF_TOPIC_ATTRS,
        names: Some((MQCMD_INQUIRE_TOPIC_NAMES, MQCACF_TOPIC_NAMES, None)),
        ..PROCESSES
    },
    Commands {
        family: Family::of("SUB", &[ObjectType::Subscription]),
        name: SUBSCRIPTION,
        numbers: [MQCMD_CREATE_SUBSCRIPTION, MQCMD_COPY_SUBSCRIPTION, MQCMD_CHANGE_SUBSCRIPTION, MQCMD_DELETE_SUBSCRIPTION, MQCMD_INQUIRE_SUBSCRIPTION],
        copied: [MQCACF_FROM_SUB_NAME, MQCACF_TO_SUB_NAME],
        mqsc: ["DELETE SUB", "DISPLAY SUB"],
        inquiring: &[
            DURABLE, SUBSCRIPTION_TYPE,
            words(MQIA_DISPLAY_TYPE, "DISTYPE", &[(MQDOPT_RESOLVED, "RESOLVED"), (MQDOPT_DEFINED, "DEFINED")]),
        ],
        list: MQIACF_SUB_ATTRS,
        names: None,
        missing: MQRC_NO_SUBSCRIPTION,
        ..PROCESSES
    },
];

static THE_MANAGER: Family = Family::of("QMGR", &[ObjectType::QueueManager]);

pub fn commands() -> impl Iterator<Item = Command> {
    let change = plain(MQCMD_CHANGE_Q_MGR, "ALTER", MANAGER, &[FORCE]);
    let manager = [
        change.doing(Action::Edit { family: &THE_MANAGER, like: None }),
        plain(MQCMD_INQUIRE_Q_MGR, "DISPLAY QMGR", MANAGER, &[]).listing(MQIACF_Q_MGR_ATTRS),
    ];
    FAMILIES.iter().flat_map(Commands::each).chain(manager)
}

impl Commands {
    fn each(&'static self) -> impl Iterator<Item = Command> {
        let &Self { ref family, name, numbers, copied: [from, to], mqsc, missing, .. } = self;
        let [create, copy, change, delete, inquire] = numbers;
        let edit = Action::Edit { family, like: None };
        let is_of_queues = family.object.is_empty();
        let deletion = plain(delete, mqsc[0], name, self.deleting).or_else(missing);
        let inquiry = plain(inquire, mqsc[1], name, self.inquiring);
        let names = self.names.map(|(number, names, types)| {
            Command { number, ..inquiry }.doing(Action::Names { names, types })
        });
        let others = [
            plain(create, "DEFINE", name, &[REPLACE]).doing(edit),
            plain(copy, "DEFINE", named(to, 0), &[REPLACE])
                .doing(Action::Edit { family, like: Some(from) })
                .or_else(missing),
            plain(change, "ALTER", name, if is_of_queues { &[FORCE] } else { &[] })
                .doing(edit)
                .or_else(missing),
            if is_of_queues { deletion.doing(edit) } else { deletion },
            // An inquiry that finds no channel gives the general reason.
            if missing == MQRC_NO_SUBSCRIPTION { inquiry.or_else(missing) } else { inquiry }
                .listing(self.list),
        ];
        others.into_iter().chain(names)
    }
}
