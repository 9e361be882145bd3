//! One TLS session over a [`Socket`].

use std::io::{self, BufRead, ErrorKind, IoSlice, Write};
use std::net::Ipv4Addr;
use std::sync::Arc;

use mqi::Reason;
use protocol::network::{Secured, TlsTerms};
use rustls::client::Resumption;
use rustls::pki_types::ServerName;
use rustls::server::NoServerSessionStorage;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, ClientConnection, Connection, ServerConfig, ServerConnection};
use x509_cert::Certificate;
use x509_cert::der::Decode;

use crate::repository::Repository;
use crate::socket::{Socket, hung_up, is_for_now};
use crate::{Failure, ciphers};

pub struct Tls {
    session: Connection,
    /// Decrypted, and not yet read.
    plain_bytes: usize,
    /// What a read gets once those are gone.
    end: Option<End>,
}

enum End {
    Closed,
    Broken(rustls::Error),
}

impl Tls {
    /// No session is ever resumed, so each connection is judged by the files as they are now.
    pub fn client(terms: &TlsTerms) -> Result<Self, Failure> {
        let (provider, versions) = ciphers::provider(&terms.cipher)?;
        let repository = Repository::open(terms)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(repository.trust(&provider)?));
        let mut config = if repository.is_anonymous() {
            builder.with_no_client_auth()
        } else {
            let identity = SingleCertAndKey::from(repository.identity(&provider)?);
            builder.with_client_cert_resolver(Arc::new(identity))
        };
        config.resumption = Resumption::disabled();
        // The host's name is neither sent nor checked.
        let name = ServerName::from(Ipv4Addr::UNSPECIFIED);
        Ok(Self::new(ClientConnection::new(Arc::new(config), name).map_err(unusable)?.into()))
    }

    /// The handshake lets a caller without a certificate through, to be told why it is refused.
    pub fn server(terms: &TlsTerms, needs_certificate: bool) -> Result<Self, Failure> {
        let (provider, versions) = ciphers::provider(&terms.cipher)?;
        let repository = Repository::open(terms)?;
        let identity = SingleCertAndKey::from(repository.identity(&provider)?);
        let builder = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions)
            .map_err(unusable)?;
        let builder = if needs_certificate || repository.trusts_anyone() {
            builder.with_client_cert_verifier(Arc::new(repository.trust(&provider)?))
        } else {
            builder.with_no_client_auth()
        };
        let mut config = builder.with_cert_resolver(Arc::new(identity));
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Self::new(ServerConnection::new(Arc::new(config)).map_err(unusable)?.into()))
    }

    fn new(session: Connection) -> Self {
        Self { session, plain_bytes: 0, end: None }
    }

    pub fn is_handshaking(&self) -> bool {
        self.session.is_handshaking()
    }

    /// Names are written as RFC 4514 has it.
    pub fn secured(&self) -> Secured {
        let certificate = self.session.peer_certificates().and_then(<[_]>::first);
        let certificate = certificate.and_then(|bytes| Certificate::from_der(bytes).ok());
        let fields = certificate.as_ref().map(Certificate::tbs_certificate);
        Secured {
            cipher: self.session.negotiated_cipher_suite().map(ciphers::name).unwrap_or_default(),
            subject: fields.map(|fields| fields.subject().to_string()).unwrap_or_default(),
            issuer: fields.map(|fields| fields.issuer().to_string()).unwrap_or_default(),
        }
    }

    pub fn has_buffered(&self) -> bool {
        self.plain_bytes > 0 || self.end.is_some()
    }

    /// Takes in what the socket has, if no plain text is waiting. False if it has nothing.
    pub fn receive(&mut self, socket: &mut Socket) -> io::Result<bool> {
        match &self.end {
            Some(End::Closed) => return Err(hung_up()),
            Some(End::Broken(error)) => {
                return Err(io::Error::new(ErrorKind::InvalidData, error.clone()));
            }
            None => {}
        }
        let has_more = socket.fill()?;
        self.decrypt(socket)?;
        Ok(has_more)
    }

    /// Leaves plain text waiting, or else nothing in the socket's buffer.
    fn decrypt(&mut self, socket: &mut Socket) -> io::Result<()> {
        while !self.has_buffered() && !socket.buffered().is_empty() {
            let taken = self.session.read_tls(&mut socket.buffered())?;
            socket.consume(taken);
            match self.session.process_new_packets() {
                Ok(state) => {
                    self.plain_bytes = state.plaintext_bytes_to_read();
                    self.end = state.peer_has_closed().then_some(End::Closed);
                }
                Err(error) => {
                    // The alert is a courtesy.
                    let _ = self.flush(socket);
                    self.end = Some(End::Broken(error));
                }
            }
        }
        Ok(())
    }

    pub fn read(
        &mut self,
        socket: &mut Socket,
        into: &mut Vec<u8>,
        most: usize,
    ) -> io::Result<usize> {
        // A peer that sends only empty records must not keep the caller here.
        for _ in 0..RECEIVES_PER_READ {
            if self.plain_bytes > 0 || !self.receive(socket)? {
                break;
            }
        }
        let mut read = 0;
        while read < most && self.plain_bytes > 0 {
            let mut reader = self.session.reader();
            let chunk = reader.fill_buf()?;
            let bytes = chunk.len().min(most - read);
            into.extend_from_slice(&chunk[..bytes]);
            reader.consume(bytes);
            read += bytes;
            self.plain_bytes -= bytes;
            self.decrypt(socket)?;
        }
        Ok(read)
    }

    pub fn write(&mut self, socket: &mut Socket, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        if !self.flush(socket)? {
            return Ok(0);
        }
        let taken = self.session.writer().write_vectored(parts)?;
        self.flush(socket)?;
        Ok(taken)
    }

    pub fn has_unflushed(&self) -> bool {
        self.session.wants_write()
    }

    pub fn flush(&mut self, socket: &mut Socket) -> io::Result<bool> {
        while self.session.wants_write() {
            match self.session.write_tls(socket) {
                Err(error) if is_for_now(&error) => return Ok(false),
                result => _ = result?,
            }
        }
        Ok(true)
    }
}

/// Enough for the largest record.
const RECEIVES_PER_READ: usize = 8;

fn unusable(error: rustls::Error) -> Failure {
    Failure::new(Reason::SSL_INITIALIZATION_ERROR, error)
}
