//! Who gets in, and as whom.

use checker::{Scratch, wait_until};
use client::{Connect, Get, OpenOptions, Reason};
use serde_json::json;

use crate::fixture::{ADMIN, APP, CSRF, MESSAGE, PASSWORD, Site};

const LOGIN: &str = "/ibmmq/rest/v3/login";

fn log_in(site: &Site, user: &str, password: &str) -> String {
    let login = json!({"username": user, "password": password});
    let reply = site.request("POST", LOGIN).json(login).send().expect(204);
    let (cookie, terms) = reply.header("set-cookie").unwrap().split_once(';').unwrap();
    assert!(["Secure", "HttpOnly", "SameSite=Strict"].iter().all(|term| terms.contains(term)));
    cookie.to_owned()
}

#[test]
fn a_session_lasts_until_its_logout() {
    let site = Site::start();
    let cookie = format!("other=1; {}", log_in(&site, ADMIN, PASSWORD));
    let with_cookie = |method| site.request(method, LOGIN).header("Cookie", &cookie);
    let user = json!({"name": ADMIN, "role": ["MQWebAdmin"], "authenticationMechanism": "form"});
    assert_eq!(with_cookie("GET").send().json(), json!({ "user": [user] }));
    assert_eq!(site.app("GET", LOGIN).send().json()["user"][0]["role"], json!(["MQWebUser"]));

    with_cookie("DELETE").send().refusal(401, "MQWB0100E");
    with_cookie("DELETE").header(CSRF, "").send().expect(204);
    with_cookie("GET").send().refusal(401, "MQWB0112E");
}

#[test]
fn no_setting_of_connauth_lets_a_caller_in_or_lends_the_owners_authority() {
    let site = Site::with_queue();
    let connect = || Connect::new(Scratch::NAME).home(site.manager.home());
    let mut owner = connect().connect().unwrap();
    let alter = "ALTER AUTHINFO(SYSTEM.DEFAULT.AUTHINFO.IDPWOS) AUTHTYPE(IDPWOS)";
    let changes = [
        format!("{alter} CHCKLOCL(REQUIRED)"),
        format!("{alter} CHCKLOCL(OPTIONAL) ADOPTCTX(NO)"),
        format!("{alter} CHCKLOCL(NONE) FAILDLAY(0)"),
        "ALTER QMGR CONNAUTH(' ')".to_owned(),
    ];
    for change in changes {
        for command in [&change, "REFRESH SECURITY"] {
            assert_eq!(owner.mqsc(command).unwrap().outcome, client::CommandOutcome::Done);
        }
        // So that the web server has to connect again.
        site.set_user(ADMIN, PASSWORD, &["mqm"]);
        let put = || site.request("POST", MESSAGE).header(CSRF, "").body("text/plain", "one");
        put().send().refusal(401, "MQWB0104E");
        put().user(ADMIN, "").send().refusal(401, "MQWB0105E");
        put().user("mqm", PASSWORD).send().refusal(401, "MQWB0105E");
        let voucher = str::from_utf8(users::VOUCHER).unwrap();
        put().user(ADMIN, voucher).send().refusal(401, "MQWB0105E");
        assert_eq!(put().user(APP, PASSWORD).send().refusal(403, "MQWB0103E"), 2035, "{change}");

        put().user(ADMIN, PASSWORD).send().expect(201);
        let queue = owner.open("Q", OpenOptions::INPUT_SHARED).unwrap();
        let message = owner.get(queue, &Get::default()).unwrap();
        assert_eq!(message.descriptor.user_identifier.to_string(), ADMIN);
    }
    let outsider = connect().credentials(ADMIN, users::VOUCHER).connect();
    assert_eq!(outsider.unwrap_err().reason(), Reason::NOT_AUTHORIZED);
}

#[test]
fn authority_records_decide_each_call() {
    let site = Site::with_queue();
    site.set_user("clerk", PASSWORD, &["payments"]);
    let clerk = |method| site.request(method, MESSAGE).user("clerk", PASSWORD).header(CSRF, "");
    site.mqsc("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('payments') AUTHADD(PUT,BROWSE)");
    clerk("GET").send().refusal(403, "MQWB0103E");
    site.mqsc("SET AUTHREC OBJTYPE(QMGR) GROUP('payments') AUTHADD(CONNECT)");
    clerk("POST").body("text/plain", "one").send().expect(201);
    clerk("DELETE").send().refusal(403, "MQWB0103E");
    assert_eq!(clerk("GET").send().expect(200).text(), "one");
    site.app("GET", MESSAGE).send().refusal(403, "MQWB0103E");

    site.mqsc("SET AUTHREC PROFILE(Q) OBJTYPE(QUEUE) GROUP('payments') AUTHRMV(BROWSE)");
    clerk("GET").send().refusal(403, "MQWB0103E");
}

#[test]
fn a_changed_or_removed_user_counts_from_the_next_request() {
    let site = Site::with_queue();
    let browse = |password| site.request("GET", MESSAGE).user(ADMIN, password).send();
    let resume = |cookie: &str| site.request("GET", MESSAGE).header("Cookie", cookie).send();
    let cookie = log_in(&site, ADMIN, PASSWORD);
    browse(PASSWORD).expect(204);
    resume(&cookie).expect(204);

    site.set_user(ADMIN, "new", &[]);
    browse(PASSWORD).refusal(401, "MQWB0105E");
    resume(&cookie).refusal(401, "MQWB0112E");
    browse("new").refusal(403, "MQWB0103E");

    let cookie = log_in(&site, ADMIN, "new");
    users::remove(site.manager.folder(), ADMIN).unwrap();
    browse("new").refusal(401, "MQWB0105E");
    resume(&cookie).refusal(401, "MQWB0112E");
}

#[test]
fn guessing_is_cut_off_but_repeating_an_old_password_is_not() {
    let site = Site::start();
    let cookie = log_in(&site, APP, PASSWORD);
    let guess = |password: &str| site.request("GET", LOGIN).user(APP, password).send();
    (0..11).for_each(|_| _ = guess("secret-0").refusal(401, "MQWB0105E"));
    guess(PASSWORD).expect(200);

    (1..10).for_each(|number| _ = guess(&format!("secret-{number}")).expect(401));
    guess(PASSWORD).refusal(429, "MQWB0105E");
    site.admin("GET", LOGIN).send().expect(200);
    site.request("GET", LOGIN).header("Cookie", &cookie).send().expect(200);

    let is_logged = || Some(site.manager.log()).filter(|log| log.contains("\"app\" at 127.0.0.1"));
    assert!(!wait_until("the refusal's line", is_logged).unwrap().contains("secret-"));
}

#[test]
fn a_wrong_password_is_checked_once_until_its_user_changes() {
    let site = Site::start();
    let guess = |user| site.request("GET", LOGIN).user(user, "next").send();
    for user in [APP, "newcomer"] {
        (0..5).for_each(|_| _ = guess(user).refusal(401, "MQWB0105E"));
        site.set_user(user, "next", &[]);
        guess(user).expect(200);
    }
    // Each hash of a wrong password is a line, and this one's comes last.
    guess("last").expect(401);
    let is_logged = || Some(site.manager.log()).filter(|log| log.contains("user \"last\""));
    let log = wait_until("the refusal's line", is_logged).unwrap();
    assert_eq!(log.matches("refused user").count(), 3, "{log}");
}

#[test]
fn only_a_caller_that_is_no_script_is_challenged() {
    let site = Site::start();
    let challenge = |name, value| {
        let reply = site.request("GET", LOGIN).header(name, value).send().expect(401);
        reply.header("www-authenticate").map(str::to_owned)
    };
    assert!(challenge("Authorization", "Bearer x").unwrap().starts_with("Basic "));
    assert_eq!(challenge("Sec-Fetch-Mode", "cors"), None);
    assert_eq!(challenge(CSRF, ""), None);
}
