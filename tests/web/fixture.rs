//! A queue manager with both of the web server's addresses, and two users.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use checker::{Scratch, free_port, wait_until};

pub use crate::http::{Reply, Request};

/// An administrator.
pub const ADMIN: &str = "admin";
/// A user who may only connect.
pub const APP: &str = "app";
pub const PASSWORD: &str = "pass:wörd";
pub const CSRF: &str = "ibm-mq-rest-csrf-token";

/// The messages of the queue Q, in version 3.
pub const MESSAGE: &str = "/ibmmq/rest/v3/messaging/qmgr/QM1/queue/Q/message";

/// More than a socket's buffers hold while its peer does not read.
pub const LONG_BYTES: usize = 16 << 20;

pub struct Site {
    pub manager: Scratch,
    pub web_port: u16,
    pub metrics_port: u16,
}

impl Site {
    pub fn start() -> Self {
        let site = Self::stopped();
        site.manager.start().unwrap();
        site.mqsc(&format!("SET AUTHREC OBJTYPE(QMGR) PRINCIPAL('{APP}') AUTHADD(CONNECT)"));
        site.wait_serving();
        site
    }

    /// With the queue Q.
    pub fn with_queue() -> Self {
        let site = Self::start();
        site.mqsc("DEFINE QLOCAL(Q)");
        site
    }

    /// With a message of [`LONG_BYTES`] on the queue Q.
    pub fn with_long_message() -> Self {
        let site = Self::start();
        site.mqsc(&format!("ALTER QMGR MAXMSGL({LONG_BYTES})"));
        site.mqsc(&format!("DEFINE QLOCAL(Q) MAXMSGL({LONG_BYTES})"));
        let long = site.admin("POST", MESSAGE).body("text/plain", vec![b'x'; LONG_BYTES]);
        long.send().expect(201);
        site
    }

    pub fn stopped() -> Self {
        let executables = Path::new(env!("CARGO_BIN_EXE_amqweb")).parent().unwrap();
        let manager = Scratch::new(executables).unwrap();
        manager.create(&[]).unwrap();
        let (web_port, metrics_port) = (free_port().unwrap(), free_port().unwrap());
        let site = Self { manager, web_port, metrics_port };
        site.configure(&[
            ("Address", &format!("127.0.0.1:{web_port}")),
            ("MetricsAddress", &format!("127.0.0.1:{metrics_port}")),
        ]);
        site.set_user(ADMIN, PASSWORD, &["mqm"]);
        site.set_user(APP, PASSWORD, &[]);
        site
    }

    /// Stores the web server's properties, for the next start.
    pub fn configure(&self, properties: &[(&str, &str)]) {
        let mut script = "class WebServer; object amqweb;\n".to_owned();
        script.extend(properties.iter().map(|(name, it)| format!("set {name} {it};\n")));
        let mut command = self.manager.command("runnscnf");
        command.arg(Scratch::NAME).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
        assert!(child.wait_with_output().unwrap().status.success(), "runnscnf refused {script}");
    }

    pub fn set_user(&self, name: &str, password: &str, groups: &[&str]) {
        let groups: Vec<_> = groups.iter().map(|&group| group.to_owned()).collect();
        users::set(self.manager.folder(), name, password.as_bytes(), &groups).unwrap();
    }

    pub fn wait_serving(&self) {
        wait_until("amqweb to answer", || self.request("GET", "/ibmmq").try_send().ok()).unwrap();
    }

    pub fn mqsc(&self, command: &str) -> String {
        self.manager.mqsc(command).unwrap()
    }

    pub fn wait_for_status(&self, value: &str) {
        let is_shown = || self.mqsc("DISPLAY QSTATUS(Q) ALL").contains(value).then_some(());
        wait_until(value, is_shown).unwrap();
    }

    pub fn certificate(&self) -> PathBuf {
        self.manager.folder().path().join("web/tls.crt")
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(self.web_port, Some(self.certificate()), method, path)
    }

    pub fn admin(&self, method: &str, path: &str) -> Request {
        self.request(method, path).user(ADMIN, PASSWORD).header(CSRF, "")
    }

    pub fn app(&self, method: &str, path: &str) -> Request {
        self.request(method, path).user(APP, PASSWORD).header(CSRF, "")
    }

    pub fn metrics(&self, path: &str) -> Request {
        Request::new(self.metrics_port, None, "GET", path)
    }
}
