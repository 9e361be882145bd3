//! Who gets in, and as whom.

use serde_json::json;

use crate::fixture::{ADMIN, CSRF, PASSWORD, Site};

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
