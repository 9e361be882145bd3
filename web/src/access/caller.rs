//! The extractor of a request's user.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use client::Connection;
use tokio::task::spawn_blocking;
use users::Account;

use super::Lease;
use crate::error::Kind;
use crate::http::Peer;
use crate::{ApiError, Web};

pub const COOKIE: &str = "LtpaToken2";
/// A page of another site cannot make a browser send it.
const CSRF_HEADER: &str = "ibm-mq-rest-csrf-token";

#[derive(Clone)]
pub struct Caller {
    web: Web,
    account: Account,
    proof: Proof,
}

#[derive(Clone)]
pub enum Proof {
    Password,
    Session(String),
}

impl Caller {
    pub async fn with_password(
        web: &Web,
        peer: &Peer,
        user: &str,
        password: &[u8],
    ) -> Result<Self, ApiError> {
        let account = web.logins().check(peer.address(), user, password).await?;
        Ok(Self { web: web.clone(), account, proof: Proof::Password })
    }

    pub fn user(&self) -> &str {
        &self.account.user().name
    }

    pub fn account(&self) -> &Account {
        &self.account
    }

    pub fn proof(&self) -> &Proof {
        &self.proof
    }

    pub fn is_administrator(&self) -> bool {
        self.web.logins().is_administrator(&self.account)
    }

    /// Runs `work` on a blocking thread. It must close what it opens and commit what is to be
    /// kept, unless it fails.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, ApiError> + Send + 'static,
    ) -> Result<T, ApiError> {
        let mut lease = self.web.0.pool.turn().await?.lease(&self.account);
        spawn_blocking(move || {
            let result = lease.connection().and_then(work);
            lease.end(result.is_ok());
            result
        })
        .await?
    }

    /// For work that may wait for a message, or outlast the handler.
    pub async fn lease(&self, may_wait: bool) -> Result<Lease, ApiError> {
        let pool = &self.web.0.pool;
        let turn = if may_wait { pool.turn_to_wait()? } else { pool.turn().await? };
        Ok(turn.lease(&self.account))
    }

    async fn identify(parts: &Parts, web: &Web) -> Result<Self, ApiError> {
        if let Some(stated) = parts.headers.get(header::AUTHORIZATION) {
            let (user, password) = basic_credentials(stated.as_bytes()).ok_or_else(|| {
                ApiError::new(Kind::NO_CREDENTIALS, "The Authorization is not sound Basic")
            })?;
            let peer = parts.extensions.get().expect("the server adds the peer");
            return Self::with_password(web, peer, &user, &password).await;
        }
        let token = session_token(&parts.headers)
            .ok_or_else(|| ApiError::new(Kind::NO_CREDENTIALS, "The request names no user"))?;
        let account = web.logins().resume(token)?;
        Ok(Self { web: web.clone(), account, proof: Proof::Session(token.to_owned()) })
    }
}

impl FromRequestParts<Web> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, web: &Web) -> Result<Self, ApiError> {
        // A challenge would put the browser's own dialog over the console.
        let has_csrf_header = parts.headers.contains_key(CSRF_HEADER);
        let is_script = has_csrf_header
            || parts.headers.get("sec-fetch-mode").is_some_and(|it| it != "navigate");
        let caller = (Self::identify(parts, web).await)
            .map_err(|error| if is_script { error } else { error.asking_for_password() })?;
        if !parts.method.is_safe() && !has_csrf_header {
            let message = format!("The header '{CSRF_HEADER}' is missing");
            return Err(ApiError::new(Kind::NO_CSRF_HEADER, message));
        }
        Ok(caller)
    }
}

fn basic_credentials(stated: &[u8]) -> Option<(String, Vec<u8>)> {
    let (scheme, encoded) = str::from_utf8(stated).ok()?.split_once(' ')?;
    let decoded = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let colon = decoded.iter().position(|&byte| byte == b':')?;
    let user = String::from_utf8_lossy(&decoded[..colon]).into_owned();
    scheme.eq_ignore_ascii_case("basic").then(|| (user, decoded[colon + 1..].to_vec()))
}

fn session_token(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(header::COOKIE).iter();
    let cookies = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut cookies = cookies.filter_map(|it| str::from_utf8(it).ok()?.trim().split_once('='));
    cookies.find(|(name, _)| *name == COOKIE).map(|(_, token)| token)
}
