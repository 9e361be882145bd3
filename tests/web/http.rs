//! A blocking HTTP/1.1 client, which can also stop at any step.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use checker::{PATIENCE, wait_until};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

pub trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

#[derive(Clone)]
#[must_use]
pub struct Request {
    port: u16,
    /// The only certificate that is trusted. With none, it is plain HTTP.
    certificate: Option<PathBuf>,
    line: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    pub fn new(port: u16, certificate: Option<PathBuf>, method: &str, path: &str) -> Self {
        let line = format!("{method} {path} HTTP/1.1");
        Self { port, certificate, line, headers: Vec::new(), body: Vec::new() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn user(self, name: &str, password: &str) -> Self {
        let credentials = BASE64_STANDARD.encode(format!("{name}:{password}"));
        self.header("Authorization", &format!("Basic {credentials}"))
    }

    pub fn body(self, content_type: &str, body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref().to_vec();
        let length = body.len().to_string();
        Self { body, ..self }.header("Content-Type", content_type).header("Content-Length", &length)
    }

    pub fn json(self, body: Value) -> Self {
        self.body("application/json", body.to_string())
    }

    pub fn send(&self) -> Reply {
        self.try_send().unwrap_or_else(|error| panic!("{}: {error}", self.line))
    }

    /// Sends it again while the answer is 503, as it is when a busy machine holds up the
    /// supervisor or the controller.
    pub fn send_until_served(&self) -> Reply {
        wait_until(&self.line, || Some(self.send()).filter(|reply| reply.status != 503)).unwrap()
    }

    pub fn try_send(&self) -> io::Result<Reply> {
        self.begin()?.reply()
    }

    /// Sends it on a new connection, and reads nothing yet.
    pub fn begin(&self) -> io::Result<Exchange> {
        let socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_nodelay(true)?;
        let stream = BufReader::new(self.secure(socket.try_clone()?)?);
        let mut exchange = Exchange { stream, socket };
        exchange.send(self)?;
        Ok(exchange)
    }

    fn secure(&self, socket: TcpStream) -> io::Result<Box<dyn Stream>> {
        let Some(certificate) = &self.certificate else { return Ok(Box::new(socket)) };
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(certificate).map_err(io::Error::other)?).unwrap();
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, as docs/tls.md says")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let session = ClientConnection::new(Arc::new(config), Ipv4Addr::LOCALHOST.into());
        Ok(Box::new(StreamOwned::new(session.unwrap(), socket)))
    }
}

/// One connection. Dropping it hangs up.
pub struct Exchange {
    stream: BufReader<Box<dyn Stream>>,
    socket: TcpStream,
}

impl Drop for Exchange {
    /// Closing is not enough: a child that another test is starting may hold a copy of the socket.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Exchange {
    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        let mut head = format!("{}\r\nHost: localhost\r\n", request.line);
        head.extend(request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        self.write(&[head.as_bytes(), b"\r\n", &request.body].concat())
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes)?;
        self.stream.get_mut().flush()
    }

    /// The reply without its body.
    pub fn head(&mut self) -> io::Result<Reply> {
        let status = self.line()?.split(' ').nth(1).unwrap().parse().unwrap();
        let mut headers = Vec::new();
        while let Some((name, value)) = self.line()?.split_once(':') {
            headers.push((name.to_owned(), value.trim().to_owned()));
        }
        Ok(Reply { status, headers, body: Vec::new() })
    }

    pub fn reply(&mut self) -> io::Result<Reply> {
        let mut reply = self.head()?;
        if reply.header("transfer-encoding") != Some("chunked") {
            let bytes = reply.header("content-length").map_or(0, |it| it.parse().unwrap());
            reply.body = self.bytes(bytes)?;
            return Ok(reply);
        }
        loop {
            let bytes = usize::from_str_radix(&self.line()?, 16).unwrap();
            reply.body.extend(self.bytes(bytes)?);
            self.line()?;
            if bytes == 0 {
                return Ok(reply);
            }
        }
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.stream.read_line(&mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line.trim_end().to_owned()),
        }
    }

    fn bytes(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.stream.read_exact(&mut bytes).map(|()| bytes)
    }
}

pub struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(stated, _)| stated.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("no JSON: {}", self.text()))
    }

    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    /// Checks that it is a refusal in IBM's shape, and returns its reason code.
    #[track_caller]
    pub fn refusal(self, status: u16, id: &str) -> i64 {
        let error = &self.expect(status).json()["error"][0];
        assert_eq!(error["msgId"], id, "{error}");
        assert!(error["message"].as_str().unwrap().starts_with(id));
        assert!(["type", "explanation", "action"].iter().all(|key| error[key].is_string()));
        error["reasonCode"].as_i64().unwrap()
    }
}
