//! IBM's verbs and object types, whether we run them or not, so that a command that we lack is told
//! apart from a mistake.

use crate::SyntaxError;
use crate::error::{alternatives, reject};

/// Each verb, and the object types that it takes.
const VERBS: &[(&str, &str)] = &[
    (
        "ALTER",
        "AUTHINFO BUFFPOOL CFSTRUCT CHANNEL COMMINFO LISTENER NAMELIST PROCESS PSID QALIAS QLOCAL \
         QMGR QMODEL QREMOTE SECURITY SERVICE SMDS STGCLASS SUB TOPIC TRACE",
    ),
    ("ARCHIVE", "LOG"),
    ("BACKUP", "CFSTRUCT"),
    ("CLEAR", "QLOCAL TOPICSTR"),
    (
        "DEFINE",
        "AUTHINFO BUFFPOOL CFSTRUCT CHANNEL COMMINFO LISTENER LOG MAXSMSGS NAMELIST PROCESS PSID \
         QALIAS QLOCAL QMODEL QREMOTE SERVICE STGCLASS SUB TOPIC",
    ),
    (
        "DELETE",
        "AUTHINFO AUTHREC BUFFPOOL CFSTRUCT CHANNEL COMMINFO LISTENER NAMELIST POLICY PROCESS PSID \
         QALIAS QLOCAL QMODEL QREMOTE SERVICE STGCLASS SUB TOPIC",
    ),
    (
        "DISPLAY",
        "APSTATUS ARCHIVE AUTHINFO AUTHREC AUTHSERV CFSTATUS CFSTRUCT CHANNEL CHINIT CHLAUTH \
         CHSTATUS CLUSQMGR CMDSERV COMMINFO CONN ENTAUTH GROUP LISTENER LOG LSSTATUS MAXSMSGS \
         NAMELIST POLICY PROCESS PUBSUB QALIAS QCLUSTER QLOCAL QMGR QMODEL QMSTATUS QREMOTE \
         QSTATUS QUEUE SBSTATUS SECURITY SERVICE SMDS SMDSCONN STGCLASS SUB SVSTATUS SYSTEM \
         TCLUSTER THREAD TOPIC TPSTATUS TRACE USAGE",
    ),
    ("MOVE", "QLOCAL"),
    ("PING", "CHANNEL QMGR"),
    ("PURGE", "CHANNEL"),
    ("RECOVER", "BSDS CFSTRUCT"),
    ("REFRESH", "CLUSTER QMGR SECURITY"),
    ("RESET", "CFSTRUCT CHANNEL CLUSTER QMGR QSTATS SMDS TPIPE"),
    ("RESOLVE", "CHANNEL INDOUBT"),
    ("RESUME", "QMGR"),
    ("RVERIFY", "SECURITY"),
    ("SET", "ARCHIVE AUTHREC CHLAUTH LOG POLICY SYSTEM"),
    ("START", "CHANNEL CHINIT CMDSERV LISTENER QMGR SERVICE SMDSCONN TRACE"),
    ("STOP", "CHANNEL CHINIT CMDSERV CONN LISTENER QMGR SERVICE SMDSCONN TRACE"),
    ("SUSPEND", "QMGR"),
];

const VERB_SYNONYMS: &[(&str, &str)] = &[
    ("ALT", "ALTER"),
    ("ARC", "ARCHIVE"),
    ("DEF", "DEFINE"),
    ("DIS", "DISPLAY"),
    ("REC", "RECOVER"),
    ("REF", "REFRESH"),
    ("RES", "RESOLVE"),
    ("REV", "RVERIFY"),
    ("STA", "START"),
];

const OBJECT_SYNONYMS: &[(&str, &str)] = &[
    ("APS", "APSTATUS"),
    ("CHI", "CHINIT"),
    ("CHL", "CHANNEL"),
    ("CHS", "CHSTATUS"),
    ("LSTR", "LISTENER"),
    ("NL", "NAMELIST"),
    ("PRO", "PROCESS"),
    ("Q", "QUEUE"),
    ("QA", "QALIAS"),
    ("QC", "QCLUSTER"),
    ("QL", "QLOCAL"),
    ("QM", "QMODEL"),
    ("QR", "QREMOTE"),
    ("QS", "QSTATUS"),
    ("SEC", "SECURITY"),
    ("STC", "STGCLASS"),
    ("TPS", "TPSTATUS"),
];

/// The full names of a command's first two keywords.
pub(crate) fn resolve(
    verb: &str,
    object: Option<&str>,
) -> Result<(&'static str, &'static str), SyntaxError> {
    let spelled = spell_out(verb, VERB_SYNONYMS);
    let Some((verb, objects)) = VERBS.iter().find(|(known, _)| *known == spelled) else {
        return Err(SyntaxError::unknown(
            verb,
            "an MQSC verb",
            VERBS.iter().map(|(verb, _)| *verb),
        ));
    };
    let objects: Vec<_> = objects.split(' ').collect();
    let Some(object) = object else {
        reject!("{verb} needs an object type: {}", alternatives(&objects));
    };
    let spelled = object_type(object);
    match objects.iter().find(|known| **known == spelled) {
        Some(object) => Ok((verb, object)),
        None => Err(SyntaxError::unknown(object, &format!("an object type of {verb}"), objects)),
    }
}

/// The full name of an object type that may be shortened.
pub(crate) fn object_type(word: &str) -> &str {
    spell_out(word, OBJECT_SYNONYMS)
}

fn spell_out<'a>(word: &'a str, synonyms: &[(&str, &'static str)]) -> &'a str {
    synonyms.iter().find(|(short, _)| *short == word).map_or(word, |(_, full)| full)
}
