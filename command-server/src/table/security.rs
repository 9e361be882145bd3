//! The commands on authority records and channel rules.

use super::*;

const RULE_TYPE: Term =
    term(MQIACF_CHLAUTH_TYPE, "TYPE", Form::Like(ObjectType::UserBlock, "TYPE", Some(MQCAUT_ALL)))
        .or_else(MQRCCF_CHLAUTH_TYPE_ERROR);

const RULES: Family =
    Family { object: "CHLAUTH", types: ObjectType::CHANNEL_RULES, type_term: Some(RULE_TYPE) };

const fn of_record(
    selector: i32,
    keyword: &'static str,
    row: &'static str,
    any: Option<i32>,
) -> Term {
    term(selector, keyword, Form::Like(ObjectType::AuthorityRecord, row, any))
}

const OBJECT_TYPE: Term = of_record(MQIACF_OBJECT_TYPE, "OBJTYPE", "OBJTYPE", Some(MQOT_ALL));
const PROFILE: Term = text(MQCACF_AUTH_PROFILE_NAME, "PROFILE");
const PRINCIPALS: Term = text(MQCACF_PRINCIPAL_ENTITY_NAMES, "PRINCIPAL");
const GROUPS: Term = text(MQCACF_GROUP_ENTITY_NAMES, "GROUP");
const COMPONENT: Term = ignored(MQCACF_SERVICE_COMPONENT);

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    plain(MQCMD_REFRESH_SECURITY, "REFRESH SECURITY", MANAGER, &[
        words(MQIACF_SECURITY_TYPE, "TYPE", &[
            (MQSECTYPE_AUTHSERV, "AUTHSERV"), (MQSECTYPE_CLASSES, "CLASSES"), (MQSECTYPE_CONNAUTH, "CONNAUTH"), (MQSECTYPE_SSL, "SSL"),
        ]),
    ]),
    plain(MQCMD_SET_AUTH_REC, "SET AUTHREC", MANAGER, &[
        PROFILE, OBJECT_TYPE, PRINCIPALS, GROUPS, COMPONENT,
        of_record(MQIACF_AUTH_ADD_AUTHS, "AUTHADD", "AUTHLIST", None).or_else(MQRCCF_AUTH_VALUE_ERROR),
        of_record(MQIACF_AUTH_REMOVE_AUTHS, "AUTHRMV", "AUTHLIST", None).or_else(MQRCCF_AUTH_VALUE_ERROR),
    ]),
    plain(MQCMD_DELETE_AUTH_REC, "DELETE AUTHREC", MANAGER, &[PROFILE, OBJECT_TYPE, PRINCIPALS, GROUPS, IGNORE_STATE]),
    plain(MQCMD_INQUIRE_AUTH_RECS, "DISPLAY AUTHREC", Name { read: read_search, ..unnamed(MQCACF_AUTH_PROFILE_NAME) }, &[OBJECT_TYPE, COMPONENT])
        .listing(MQIACF_AUTH_PROFILE_ATTRS).or_else(MQRCCF_NONE_FOUND),
    plain(MQCMD_INQUIRE_ENTITY_AUTH, "DISPLAY ENTAUTH", Name { read: read_entity, ..unnamed(MQCACF_OBJECT_NAME) }, &[
        OBJECT_TYPE, text(MQCACF_OBJECT_NAME, "OBJNAME"), ignored(MQIACF_AUTH_OPTIONS), COMPONENT,
    ]).listing(MQIACF_AUTH_PROFILE_ATTRS),
    plain(MQCMD_SET_CHLAUTH_REC, "SET", CHANNEL, &[
        words(MQIACF_ACTION, "ACTION", &[(MQACT_ADD, "ADD"), (MQACT_REPLACE, "REPLACE"), (MQACT_REMOVE, "REMOVE"), (MQACT_REMOVEALL, "REMOVEALL")])
            .or_else(MQRCCF_CHLAUTH_ACTION_ERROR),
    ]).doing(Action::Edit { family: &RULES, like: None }),
    plain(MQCMD_INQUIRE_CHLAUTH_RECS, "DISPLAY CHLAUTH", CHANNEL, &[
        RULE_TYPE,
        words(MQIACH_MATCH, "MATCH", &[(MQMATCH_GENERIC, "GENERIC"), (MQMATCH_RUNCHECK, "RUNCHECK"), (MQMATCH_EXACT, "EXACT"), (MQMATCH_ALL, "ALL")]),
        text(MQCACH_CONNECTION_NAME, "ADDRESS"), text(MQCACH_CLIENT_USER_ID, "CLNTUSER"), text(MQCA_REMOTE_Q_MGR_NAME, "QMNAME"),
        text(MQCACH_SSL_PEER_NAME, "SSLPEER"), text(MQCA_SSL_CERT_ISSUER_NAME, "SSLCERTI"),
    ]).listing(MQIACF_CHLAUTH_ATTRS).or_else(MQRCCF_CHLAUTH_NOT_FOUND),
];

fn read_entity(_: &Command, parameters: &mut Parameters) -> Result<String, Fault> {
    let kind = parameters.take(MQIACF_ENTITY_TYPE);
    let name = parameters.take_text(MQCACF_ENTITY_NAME)?.filter(|name| !name.is_empty());
    let Some(name) = name else { return Ok(String::new()) };
    let kind = kind.ok_or(Fault::at(MQRCCF_ENTITY_TYPE_MISSING, MQIACF_ENTITY_TYPE))?;
    let keyword = of_record(MQIACF_ENTITY_TYPE, "", "ENTTYPE", None).value(&kind)?;
    Ok(format!(" {keyword}({})", quoted(&name)))
}

fn read_search(command: &Command, parameters: &mut Parameters) -> Result<String, Fault> {
    let options = parameters.take(MQIACF_AUTH_OPTIONS);
    let has = |option: i32| matches!(options, Some(Datum::Integer(given)) if given & i64::from(option) != 0);
    let matching = match () {
        () if has(MQAUTHOPT_ENTITY_SET) => "MEMBERSHIP",
        () if has(MQAUTHOPT_NAME_EXPLICIT) => "EXACT",
        () => "PROFILE",
    };
    let is_any = |name: &str| name.is_empty() || (name == "*" && has(MQAUTHOPT_NAME_AS_WILDCARD));
    let profile = parameters.take_text(MQCACF_AUTH_PROFILE_NAME)?.filter(|name| !is_any(name));
    let profile = profile.map(|name| format!(" PROFILE({})", quoted(&name))).unwrap_or_default();
    Ok(format!("{profile} MATCH({matching}){}", read_entity(command, parameters)?))
}
