//! The body of cmqstrc.h: functions that give a constant's name from its number.

use std::collections::BTreeMap;

use libmqm_constants::lookup::ConstLookup;
use libmqm_constants::mapping::*;

pub(crate) fn functions() -> String {
    [
        function("MQBACF", &MQBACF_MAPSTR),
        function("MQCA", &MQCA_MAPSTR),
        function("MQCACF", &MQCACF_MAPSTR),
        function("MQCACH", &MQCACH_MAPSTR),
        function("MQCAMO", &MQCAMO_MAPSTR),
        function("MQCC", &MQCC_MAPSTR),
        function("MQCHT", &MQCHT_MAPSTR),
        function("MQCMD", &MQCMD_MAPSTR),
        function("MQIA", &MQIA_MAPSTR),
        function("MQIACF", &MQIACF_MAPSTR),
        function("MQIACH", &MQIACH_MAPSTR),
        function("MQIAMO", &MQIAMO_MAPSTR),
        function("MQIAMO64", &MQIAMO64_MAPSTR),
        function("MQOT", &MQOT_MAPSTR),
        function("MQPL", &MQPL_MAPSTR),
        function("MQRC", &MQRC_MAPSTR),
        function("MQRCCF", &MQRCCF_MAPSTR),
    ]
    .join("\n")
}

/// An unknown number gives an empty string. `__inline__` is `inline` that C89 also accepts.
fn function(family: &str, constants: &impl ConstLookup) -> String {
    let mut names = BTreeMap::new();
    for (number, name) in constants.all() {
        // The usual name of a number comes before its synonyms.
        names.entry(number).or_insert(name);
    }
    let mut text =
        format!("static __inline__ char *{family}_STR(MQLONG value) {{\n    switch (value) {{\n");
    for (number, name) in names {
        text += &format!("    case {number}: return (char *)\"{name}\";\n");
    }
    text + "    default: return (char *)\"\";\n    }\n}\n"
}
