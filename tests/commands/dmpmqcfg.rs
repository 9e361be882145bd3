//! Saving a configuration as a script, and rebuilding it.

use crate::fixture::*;

const CONFIGURATION: &str = "
ALTER QMGR DESCR('it''s (a) test; +') CONNAUTH(' ') MARKINT(NOLIMIT) DEADQ(Q)
DEFINE QLOCAL('old.defaults')
ALTER QLOCAL(SYSTEM.DEFAULT.LOCAL.QUEUE) MAXDEPTH(7) NOSHARE
DEFINE QLOCAL(XMIT) USAGE(XMITQ) TRIGGER TRIGDATA(' lead, é')
DEFINE QALIAS(A) TARGET(Q)
DEFINE QMODEL(M) DEFTYPE(PERMDYN)
DEFINE QREMOTE(R) RNAME(Q) RQMNAME(FAR) XMITQ(XMIT)
DEFINE CHANNEL(C) CHLTYPE(SVRCONN) MCAUSER('app') COMPMSG(RLE,ZLIBFAST) KAINT(5)
DEFINE CHANNEL(C) CHLTYPE(CLNTCONN) CONNAME('a(1),b(2)') QMNAME(GROUP)
DEFINE CHANNEL(S) CHLTYPE(SDR) CONNAME('127.0.0.1(1)') XMITQ(XMIT)
DEFINE AUTHINFO(AI) AUTHTYPE(IDPWOS) CHCKCLNT(REQUIRED)
DEFINE LISTENER(L) TRPTYPE(TCP) PORT(1) IPADDR('127.0.0.1')
DEFINE NAMELIST(N) NAMES(B,'a')
DEFINE PROCESS(P) APPLICID('/bin/true') APPLTYPE(70000)
DEFINE SERVICE(V) STARTCMD('/bin/true') STARTARG(+QMNAME+)
DEFINE TOPIC(T) TOPICSTR('a/b') DEFPRTY(4)
DEFINE SUB('a sub') TOPICOBJ(T) TOPICSTR('c/#') DEST(Q) SELECTOR('x = ''y''') DESTCORL(AB)
DEFINE SUB(MANAGED) TOPICSTR('d') DESTCLAS(MANAGED)
SET CHLAUTH('*') TYPE(BLOCKUSER) USERLIST('*MQADMIN') ACTION(REMOVE)
SET CHLAUTH('C*') TYPE(USERMAP) CLNTUSER('u') MCAUSER('app') ADDRESS('10.*')
SET CHLAUTH('*') TYPE(BLOCKADDR) ADDRLIST('10.0.0.1','10.0.0.2')
SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('app') AUTHADD(CONNECT,INQ)
SET AUTHREC PROFILE('Q.**') OBJTYPE(QUEUE) GROUP('staff') AUTHADD(ALLMQI,CRT)
SET AUTHREC PROFILE('Q.X') OBJTYPE(QUEUE) GROUP('staff') AUTHADD(NONE)
";

const SHOWN: &str = "QMGR QUEUE(*) CHANNEL(*) AUTHINFO(*) LISTENER(*) NAMELIST(*) PROCESS(*) \
                     SERVICE(*) TOPIC(*) SUB(*) CHLAUTH(*) AUTHREC";

/// Every word that DISPLAY shows, but for the dates and what the queue manager makes up.
fn displayed(scratch: &Scratch) -> Vec<String> {
    let varying =
        ["ALTDATE(", "ALTTIME(", "CRDATE(", "CRTIME(", "QMID(", "SUBID(", "DESTCORL(414D51"];
    let is_steady = |word: &&str| {
        !varying.iter().any(|start| word.starts_with(start)) && !word.contains("SYSTEM.MANAGED.")
    };
    let display = |what| scratch.mqsc(&format!("DISPLAY {what} ALL")).unwrap();
    let text = String::from_iter(SHOWN.split(' ').map(display));
    text.split_whitespace().filter(is_steady).map(str::to_owned).collect()
}

#[test]
fn the_script_rebuilds_the_same_configuration_in_every_form() {
    let source = running();
    source.feed("runmqsc QM1", CONFIGURATION).expect(0, &[]);
    let expected = displayed(&source);
    for flags in ["", " -a -o 1line", " -o 2line"] {
        let script = source.shell(&format!("dmpmqcfg -m QM1{flags}")).expect(0, &[]);
        let copy = empty_home();
        copy.create(&[]).and_then(|()| copy.start()).unwrap();
        copy.feed("runmqsc QM1", &script).expect(0, &[]);
        let found = displayed(&copy);
        let difference = expected.iter().zip(&found).find(|(expected, found)| expected != found);
        assert_eq!((difference, found.len()), (None, expected.len()), "{flags}:\n{script}");
    }
}

#[test]
fn flags_choose_what_is_written() {
    let scratch = running();
    let mut application = scratch.connect().unwrap();
    application.open("SYSTEM.DEFAULT.MODEL.QUEUE", OpenOptions::OUTPUT).unwrap();
    assert!(!scratch.shell("dmpmqcfg -m QM1").expect(0, &[]).contains("QLOCAL('AMQ."));
    let script = scratch.shell("dmpmqcfg -m QM1 -x object -t queue -n Q* -o 1line").expect(0, &[]);
    assert_eq!(script, "* The configuration of QM1\nDEFINE QLOCAL('Q') DEFPSIST(YES) REPLACE\n");
    scratch.shell("dmpmqcfg -m QM1 -t queues").expect(36, &["-t takes all, authinfo"]);
    scratch.shell("dmpmqcfg -m NONE").expect(1, &["2058"]);
}
