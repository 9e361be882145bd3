//! Reaching a throwaway queue manager over TCP.

use std::{env, io};

use client::{Connect, MAX_MESSAGE_BYTES};

use crate::Scratch;

impl Scratch {
    /// The SVRCONN channel that [`Self::admit_clients`] defines.
    pub const CHANNEL: &str = "APP";

    /// Whether `PAIRMQ_TEST_BINDING=client` asks for the tests' applications to use TCP.
    pub fn tests_use_tcp() -> bool {
        env::var_os("PAIRMQ_TEST_BINDING").is_some_and(|binding| binding == "client")
    }

    /// Lets anyone in through [`Self::CHANNEL`], and returns the port of a new listener.
    pub fn admit_clients(&self) -> io::Result<u16> {
        let channel = Self::CHANNEL;
        self.mqsc(&format!(
            "DEFINE CHANNEL({channel}) CHLTYPE(SVRCONN) MAXMSGL({MAX_MESSAGE_BYTES}) REPLACE"
        ))?;
        self.mqsc("ALTER QMGR CHLAUTH(DISABLED) CONNAUTH(' ')")?;
        self.mqsc("REFRESH SECURITY")?;
        self.listen()
    }

    /// What `MQSERVER` is for [`Self::CHANNEL`] at this port.
    pub fn server(port: u16) -> String {
        format!("{}/TCP/127.0.0.1({port})", Self::CHANNEL)
    }

    /// A client of this queue manager, which reads none of the process's variables or files.
    pub fn client(&self, port: u16) -> Connect {
        Connect::new(self.folder().name().as_str())
            .environment(Default::default())
            .server(&Self::server(port))
    }
}
