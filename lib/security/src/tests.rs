//! Tables of cases, set up in MQSC.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use mqsc::{Attributes, Command, ObjectType, Outline, SecurityCommand};
use protocol::network::{Applicant, Credentials, Directory, Origin, Remote, Secured};

use crate::*;

type Map = BTreeMap<String, Attributes>;

impl<'a> Table<'a> for &'a Map {
    fn after(self, key: &str) -> impl Iterator<Item = (&'a str, &'a Attributes)> + use<'a> {
        self.range::<str, _>((Excluded(key), Unbounded)).map(|(key, value)| (key.as_str(), value))
    }

    fn get(self, key: &str) -> Option<&'a Attributes> {
        BTreeMap::get(self, key)
    }
}

/// A new queue manager of `owner`'s, with the SVRCONN channel APP.IN, where `ann` is in `staff`.
struct World {
    rules: Map,
    records: Map,
    channel: Attributes,
    connauth: Attributes,
    directory: Directory,
}

impl World {
    fn new(script: &str) -> Self {
        let members = [("ann", "staff"), ("administrator", "mqm")];
        let members = members.map(|(user, group)| (user.to_owned(), vec![group.to_owned()])).into();
        let mut world = Self {
            rules: default_rules().into(),
            records: Map::new(),
            channel: Attributes::new(ObjectType::ServerConnectionChannel),
            connauth: Attributes::new(ObjectType::OsAuthInfo),
            directory: Directory { read_us: 0, owner: "owner".to_owned(), members },
        };
        script.split_terminator(';').for_each(|command| world.run(command).expect(command));
        world
    }

    fn run(&mut self, command: &str) -> Result<(), String> {
        let (writes, map) = match mqsc::parse(command).map_err(|error| error.to_string())? {
            Command::Security(SecurityCommand::SetRule(edit)) => {
                (ChannelRules(&self.rules).set(&edit).map_err(|it| it.text)?, &mut self.rules)
            }
            Command::Security(SecurityCommand::SetAuthority { target, add, remove }) => {
                (Grants(&self.records).set(&target, &add, &remove)?, &mut self.records)
            }
            Command::AlterObject { object_type, changes, .. } => {
                let is_channel = object_type == self.channel.object_type();
                if is_channel { &mut self.channel } else { &mut self.connauth }.apply(&changes);
                return Ok(());
            }
            _ => return Ok(()),
        };
        for (key, value) in writes {
            map.remove(&key);
            map.extend(value.map(|value| (key, value)));
        }
        Ok(())
    }

    /// `caller` is a user, then any of `@address`, `+verified`, `-wrong`, `=subject`, `<partner`
    /// and `local`.
    fn admit(&self, caller: &str) -> Result<Identity, Denial> {
        let part = |mark| caller.split(' ').skip(1).find_map(|word: &str| word.strip_prefix(mark));
        let remote = Remote {
            channel: "APP.IN".to_owned(),
            address: part("@").unwrap_or("192.0.2.6").parse().unwrap(),
            tls: part("=").map(|subject| Secured {
                cipher: "any".to_owned(),
                subject: subject.to_owned(),
                issuer: "CN=ca".to_owned(),
            }),
            queue_manager: part("<").map(str::to_owned),
        };
        let user = caller.split(' ').next().unwrap().replace('_', " ");
        let credentials = match (part("+"), part("-")) {
            (Some(user), _) => Credentials::Verified { user: user.to_owned(), groups: Vec::new() },
            (_, Some(user)) => Credentials::Wrong { user: user.to_owned() },
            _ => Credentials::None,
        };
        let local = Origin::Local { is_owner: user == "owner", groups: Vec::new() };
        let origin = part("local").map_or(Origin::Remote(remote), |_| local);
        let mut gate = Gate {
            rules: Some(ChannelRules(&self.rules)),
            grants: Grants(&self.records),
            authentication: &Authentication::new("CHECKS", &self.connauth),
            directory: &self.directory,
            warnings: Vec::new(),
        };
        gate.admit(&Applicant { origin, user, credentials }, Some(&self.channel))
    }

    fn check(&self, user: &str, queue: &str, needed: Authority) -> Result<(), Denial> {
        let identity = Identity::named(&self.directory, user, &[]);
        Grants(&self.records).check(&identity, ObjectClass::Queue, queue, needed)
    }
}

/// Abbreviations that keep each case on a line.
fn expanded(script: &str) -> String {
    [
        ("OPEN;", "SET AUTHREC OBJTYPE(QMGR) GROUP('nobody') AUTHADD(CONNECT);"),
        ("CHANNEL:", "ALTER CHANNEL(APP.IN) CHLTYPE(SVRCONN)"),
        ("CONNAUTH:", "ALTER AUTHINFO(CHECKS) AUTHTYPE(IDPWOS)"),
        ("*:", "SET CHLAUTH(*)"),
        ("APP:", "SET CHLAUTH(APP.*)"),
        ("IN:", "SET CHLAUTH(APP.IN)"),
        ("ANYWHERE", "TYPE(ADDRESSMAP) ADDRESS(*)"),
    ]
    .iter()
    .fold(script.to_owned(), |script, (short, long)| script.replace(short, long))
}

/// A script, a caller, and whom it is admitted as or, after a `!`, part of why it is not.
#[rustfmt::skip]
const ADMISSIONS: &[(&str, &str, &str)] = &[
    ("", "bob", "!CONNECT is needed"),
    ("", "owner", "!lists '*MQADMIN'"),
    ("", "bob +mqm", "!lists '*MQADMIN'"),
    ("", "owner local", "owner"),
    ("", "bob local", "!CONNECT is needed"),
    ("", "owner local -owner", "!password is wrong"),
    ("", "any <QM2", "mqm"),
    ("OPEN;", "bob", "bob"),
    ("OPEN;", "bob +ann", "ann"),
    ("OPEN;", "owner local +ann", "ann"),
    ("OPEN;", "bob -ann", "!password is wrong"),
    ("OPEN;", "mqm_", "!has blanks"),
    ("OPEN;", "administrator2", "!an administrator's"),
    ("OPEN;CONNAUTH: ADOPTCTX(NO)", "bob +ann", "bob"),
    ("OPEN;CONNAUTH: CHCKCLNT(NONE)", "bob -ann", "bob"),
    ("OPEN;CONNAUTH: CHCKCLNT(NONE)", "bob +ann", "bob"),
    ("OPEN;CONNAUTH: CHCKCLNT(REQUIRED)", "bob", "!CHCKCLNT of CONNAUTH"),
    ("CONNAUTH: CHCKLOCL(REQDADM)", "owner local", "!CHCKLOCL of CONNAUTH"),
    ("IN: TYPE(BLOCKUSER) USERLIST('nobody')", "owner", "!CHCKCLNT of CONNAUTH"),
    ("IN: TYPE(BLOCKUSER) USERLIST('nobody')", "bob +owner", "owner"),
    ("IN: TYPE(BLOCKUSER) USERLIST('owner') WARN(YES)", "bob +owner", "!lists '*MQADMIN'"),
    ("OPEN;*: TYPE(BLOCKUSER) USERLIST('bob')", "bob", "!lists 'bob'"),
    ("OPEN;CHANNEL: MCAUSER('app')", "owner", "app"),
    ("OPEN;CHANNEL: MCAUSER('app')", "bob +ann", "ann"),
    ("OPEN;CHANNEL: MCAUSER('app')", "any <QM2", "app"),
    ("OPEN;CHANNEL: MCAUSER('mqm')", "bob", "!lists '*MQADMIN'"),
    ("OPEN;*: TYPE(BLOCKADDR) ADDRLIST('::1','192.0.2.1-9')", "bob", "!lists '192.0.2.1-9'"),
    ("OPEN;*: TYPE(BLOCKADDR) ADDRLIST('192.*') WARN(YES)", "bob", "bob"),
    ("OPEN;*: ANYWHERE USERSRC(NOACCESS)", "any <QM2", "!USERSRC(NOACCESS)"),
    ("OPEN;*: ANYWHERE USERSRC(NOACCESS);APP: ANYWHERE MCAUSER('a')", "bob", "a"),
    ("OPEN;*: ANYWHERE MCAUSER('a');IN: ANYWHERE USERSRC(NOACCESS) WARN(YES)", "bob", "a"),
    ("OPEN;IN: ANYWHERE MCAUSER('a');IN: TYPE(ADDRESSMAP) ADDRESS(192.*) MCAUSER('b')", "bob", "b"),
    ("OPEN;IN: ANYWHERE MCAUSER('a');IN: TYPE(ADDRESSMAP) ADDRESS(192.*) MCAUSER('b')", "bob @::1", "a"),
    ("OPEN;IN: ANYWHERE MCAUSER('a');IN: TYPE(USERMAP) CLNTUSER('bob') MCAUSER('b')", "bob", "b"),
    ("OPEN;IN: ANYWHERE MCAUSER('a');IN: TYPE(USERMAP) CLNTUSER('bob') MCAUSER('b')", "bob +ann", "a"),
    ("OPEN;IN: ANYWHERE MCAUSER('a');APP: TYPE(USERMAP) CLNTUSER('bob') MCAUSER('b')", "bob", "a"),
    ("OPEN;IN: TYPE(USERMAP) CLNTUSER('bob') USERSRC(NOACCESS)", "bob", "!CLNTUSER('bob')"),
    ("OPEN;IN: TYPE(QMGRMAP) QMNAME(Q*) MCAUSER('a');IN: TYPE(QMGRMAP) QMNAME(QM2) MCAUSER('b')", "any <QM2", "b"),
    ("OPEN;IN: TYPE(QMGRMAP) QMNAME(*) MCAUSER('a')", "bob", "bob"),
    ("OPEN;IN: TYPE(USERMAP) CLNTUSER('bob') MCAUSER('a');IN: TYPE(SSLPEERMAP) SSLPEER('O=x') MCAUSER('b')", "bob =CN=p,O=x", "b"),
    ("OPEN;IN: TYPE(SSLPEERMAP) SSLPEER('CN=*') MCAUSER('a');IN: TYPE(SSLPEERMAP) SSLPEER('O=x') MCAUSER('b')", "bob =CN=p,O=x", "a"),
    ("OPEN;IN: TYPE(SSLPEERMAP) SSLPEER('CN=*') SSLCERTI('CN=other') MCAUSER('a')", "bob =CN=p", "bob"),
    ("OPEN;IN: TYPE(SSLPEERMAP) SSLPEER('CN=*') MCAUSER('a')", "bob =", "bob"),
    ("OPEN;IN: ANYWHERE MCAUSER('a') CHCKCLNT(REQUIRED)", "bob", "!CHCKCLNT of CHLAUTH"),
    ("OPEN;IN: ANYWHERE MCAUSER('a') CHCKCLNT(REQUIRED)", "bob +bob", "a"),
    ("OPEN;CONNAUTH: CHCKCLNT(NONE);IN: ANYWHERE USERSRC(CHANNEL) CHCKCLNT(REQUIRED)", "bob +bob", "!checks none"),
    ("OPEN;CHANNEL: SSLCIPH('ANY_TLS13')", "bob", "!needs TLS"),
    ("OPEN;CHANNEL: SSLCIPH('ANY_TLS13')", "bob =", "!needs a certificate"),
    ("OPEN;CHANNEL: SSLCIPH('ANY_TLS13') SSLPEER('CN=p')", "bob =CN=q", "!does not match"),
    ("OPEN;CHANNEL: SSLCIPH('ANY_TLS13') SSLPEER('CN=p')", "bob =CN=p", "bob"),
];

#[test]
fn each_caller_is_admitted_as_the_rules_say_or_told_what_would_allow_it() {
    for &(script, caller, expected) in ADMISSIONS {
        let mut world = World::new(&expanded(script));
        match (world.admit(caller), expected.strip_prefix('!')) {
            (Ok(identity), None) => assert_eq!(identity.user(), expected, "{script} | {caller}"),
            (Err(denial), Some(cause)) if denial.cause.contains(cause) => {}
            (other, _) => panic!("{script} | {caller}: {other:?}"),
        }
        for _ in 0..3 {
            let remedy = world.admit(caller).err().map(|denial| denial.remedy).unwrap_or_default();
            remedy.iter().for_each(|command| world.run(command).expect(command));
        }
        world.admit(caller).unwrap_or_else(|denial| panic!("{script} | {caller}: {denial}"));
    }
}

#[test]
fn rules_are_added_replaced_and_removed() {
    let mut world = World::new("");
    for (command, outcome, rules) in [
        ("IN: ANYWHERE USERSRC(CHANNEL)", "", 4),
        ("IN: ANYWHERE USERSRC(NOACCESS)", "AMQ8883E", 4),
        ("IN: ANYWHERE USERSRC(NOACCESS) ACTION(REPLACE)", "", 4),
        ("IN: TYPE(ADDRESSMAP) ADDRESS(10.*) MCAUSER(A)", "", 5),
        ("IN: TYPE(ADDRESSMAP) ADDRESS(11.*) ACTION(REMOVE)", "AMQ8884E", 5),
        ("IN: TYPE(ADDRESSMAP) ADDRESS('db.example.com') MCAUSER(A)", "Host names", 5),
        ("IN: TYPE(ADDRESSMAP) MCAUSER(A)", "ADDRESS is needed", 5),
        ("APP: ANYWHERE", "needs an MCAUSER", 5),
        ("APP: ANYWHERE USERSRC(CHANNEL) MCAUSER(A)", "needs USERSRC(MAP)", 5),
        ("APP: ANYWHERE USERSRC(CHANNEL) WARN(YES)", "needs USERSRC(NOACCESS)", 5),
        ("APP: TYPE(BLOCKADDR) ADDRLIST(10.*)", "needs CHLAUTH('*')", 5),
        ("APP: TYPE(SSLPEERMAP) SSLPEER('app') MCAUSER(A)", "SSLPEER: ", 5),
        ("IN: TYPE(ADDRESSMAP) ACTION(REMOVEALL)", "", 3),
        ("*: TYPE(BLOCKUSER) USERLIST(A,B)", "", 3),
        ("*: TYPE(BLOCKUSER) USERLIST(C) WARN(YES)", "another WARN", 3),
        ("*: TYPE(BLOCKUSER) USERLIST(A,*MQADMIN) ACTION(REMOVE)", "", 3),
        ("*: TYPE(BLOCKUSER) USERLIST(A) ACTION(REMOVE)", "AMQ8884E", 3),
        ("*: TYPE(BLOCKUSER) USERLIST(B) ACTION(REMOVE)", "", 2),
    ] {
        let failure = world.run(&expanded(command)).err().unwrap_or_default();
        assert!(
            failure.contains(outcome) && failure.is_empty() == outcome.is_empty(),
            "{command}: {failure}"
        );
        assert_eq!(world.rules.len(), rules, "{command}");
    }
}

#[test]
fn each_entitys_most_specific_record_counts() {
    let script = [
        ("'**'", "GROUP('staff') AUTHADD(INQ)"),
        ("'A.**'", "PRINCIPAL('ann','bob') AUTHADD(PUT,GET)"),
        ("'A.*.OUT'", "PRINCIPAL('ann') AUTHADD(BROWSE)"),
        ("'A.X?'", "PRINCIPAL('ann') AUTHADD(NONE)"),
        ("'A.X1'", "PRINCIPAL('ann') AUTHADD(ALLMQI) AUTHRMV(PUT)"),
        ("'A.X1'", "PRINCIPAL('ann') AUTHRMV(GET,PASSID)"),
        ("'B'", "PRINCIPAL('bob') AUTHADD(CRT,DSP)"),
    ];
    let script = script.map(|it| format!("SET AUTHREC OBJTYPE(QUEUE) PROFILE({}) {};", it.0, it.1));
    for (user, queue, needed, is_allowed) in [
        ("ann", "A", Authority::PUT | Authority::INQ, true),
        ("ann", "A.B.C", Authority::GET, true),
        ("ann", "AB", Authority::GET, false),
        ("ann", "A.B.OUT", Authority::BROWSE | Authority::INQ, true),
        ("ann", "A.B.OUT", Authority::PUT, false),
        ("bob", "A.B.OUT", Authority::PUT, true),
        ("bob", "A.B.OUT", Authority::INQ, false),
        ("ann", "A.X2", Authority::PUT, false),
        ("ann", "A.X1", Authority::PUT | Authority::PASSID, true),
        ("ann", "A.X1", Authority::GET, false),
        ("ann", "A.X1", Authority::DSP, false),
        ("ann", "A.X1", Authority::SETID, false),
        ("bob", "ANY", Authority::CRT, true),
        ("ann", "B", Authority::CRT, false),
        ("o'neil", "B", Authority::DSP, false),
        ("owner", "B", Authority::SETALL, true),
    ] {
        let mut world = World::new(&script.concat());
        let could_get = world.check(user, queue, Authority::GET).is_ok();
        let checked = world.check(user, queue, needed);
        assert_eq!(checked.is_ok(), is_allowed, "{user} {queue} {needed}");
        let remedy = checked.err().map(|denial| denial.remedy).unwrap_or_default();
        remedy.iter().for_each(|command| world.run(command).expect(command));
        world.check(user, queue, needed).unwrap();
        assert!(!could_get || world.check(user, queue, Authority::GET).is_ok());
    }
}

#[test]
fn a_name_that_an_mqmd_has_cut_short_is_found_only_if_it_is_unique() {
    let mut directory = World::new("").directory;
    assert!(Identity::stamped(&directory, "administrato").is_administrator());
    assert!(!Identity::stamped(&directory, "admin").is_administrator());
    assert!(!Identity::stamped(&directory, "").is_administrator());
    directory.members.insert("administrator2".to_owned(), Vec::new());
    assert!(!Identity::stamped(&directory, "administrato").is_administrator());
}

#[test]
fn a_command_that_is_unlisted_or_bears_on_security_needs_an_administrator() {
    let need = |command: &str| need_of(&Outline::of(command).unwrap());
    let guarded = "SET AUTHREC;DIS CHLAUTH(*);REFRESH SECURITY;ALTER QMGR connauth(' ');STOP CONN(1);\
        ALT CHL(A) MCAUSER(B);DEFINE CHANNEL(A);DEF SERVICE(A);START SERVICE(A);ALTER PROCESS(A);\
        DELETE AUTHINFO(A);DEFINE SUB(A);RESET QSTATS(A*);SUSPEND QMGR";
    guarded.split(';').for_each(|it| assert_eq!(need(it), Need::Administrator, "{it}"));
    assert_eq!(
        need("alt qmgr descr(a)"),
        Need::Authority(ObjectClass::QueueManager, Authority::CHG)
    );
    assert_eq!(need("dis ql(*)"), Need::Sight(ObjectClass::Queue));
    let for_clients = Need::Authority(ObjectClass::ClientChannel, Authority::DLT);
    assert_eq!(need("delete chl(a) chltable('clnttbl')"), for_clients);
}
