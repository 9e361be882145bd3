//! TLS, CHLAUTH and authority between queue managers.

use crate::authority::Authority;
use crate::fixture::*;
use crate::pair::*;

#[test]
fn both_ends_prove_themselves_over_tls() {
    let pair = Pair::with("SSLCIPH(ANY_TLS13) SSLPEER('CN=B')", "SSLCIPH(ANY) SSLPEER('CN=other')");
    let authority = Authority::new();
    for node in [&pair.a, &pair.b] {
        authority.issue(&node.folder().path().join("ssl/key"), "tls", node.name());
    }
    assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ9665E"));
    pair.b.script("ALTER CHANNEL(A.B) CHLTYPE(RCVR) SSLPEER('CN=A')");
    pair.cross(&"0123456789".repeat(300_000));
    pair.a.script("ALTER CHANNEL(A.B) CHLTYPE(SDR) SSLPEER('CN=other')");
    assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ9665E"));
    pair.a.script("ALTER CHANNEL(A.B) CHLTYPE(SDR) SSLCIPH(' ') SSLPEER(' ')");
    assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ9665E"));
}

#[test]
fn a_receiver_puts_with_the_authority_of_the_user_that_its_partner_is_mapped_to() {
    let pair = Pair::new();
    pair.b.script("SET CHLAUTH(A.B) TYPE(ADDRESSMAP) ADDRESS('*') USERSRC(NOACCESS)");
    assert!(pair.a.ask("PING CHANNEL(A.B)").contains("AMQ9777E"));
    pair.b.script(
        "DEFINE QLOCAL(SECRET)
         DEFINE QLOCAL(DEAD)
         ALTER QMGR DEADQ(DEAD)
         SET CHLAUTH(A.B) TYPE(QMGRMAP) QMNAME(A) MCAUSER('partner')
         SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('partner') AUTHADD(CONNECT, SETALL)
         SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) PRINCIPAL('partner') AUTHADD(PUT, SETALL)
         SET AUTHREC PROFILE(DEAD) OBJTYPE(QUEUE) PRINCIPAL('partner') AUTHADD(PUT, SETALL)",
    );
    pair.a.put("SECRET@B", persistent(), "not allowed");
    pair.cross("allowed");
    assert_eq!(pair.b.shown(STATUS, "MCAUSER"), "partner");
    let letter = pair.b.get("DEAD");
    assert_eq!(dead_letter(&letter), (2035, "SECRET@B".to_owned(), &b"not allowed"[..]));
}
