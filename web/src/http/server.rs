//! From a listening socket to requests.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::{HeaderName, HeaderValue, Request, header};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use process::{Allowance, Door};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::peer::{Peer, Stream, Watched};

/// For a TLS handshake, and then for each request's head. It also ends an idle connection.
const HEAD_TIME: Duration = Duration::from_secs(10);
const HEAD_BYTES_MAX: usize = 64 * 1024;
/// Closing a socket with a refused body unread would reset it, and the refusal could be lost.
const LINGER_TIME: Duration = Duration::from_secs(2);
/// After a failed accept, which means that descriptors or memory have run out.
const PAUSE: Duration = Duration::from_millis(100);

/// Unless a handler has set them.
const USUAL_HEADERS: [(HeaderName, &str); 2] =
    [(header::X_CONTENT_TYPE_OPTIONS, "nosniff"), (header::CACHE_CONTROL, "no-store")];

pub async fn serve(
    door: Door,
    tls: Option<TlsAcceptor>,
    router: Router,
    connections_max: usize,
) -> io::Result<()> {
    let listener = TcpListener::from_std(tokio::task::spawn_blocking(|| door.open()).await?)?;
    let (address, places) = (listener.local_addr()?, Arc::new(Semaphore::new(connections_max)));
    let mut complaints = Allowance::new(1, Duration::from_secs(60));
    loop {
        let trouble = match (listener.accept().await, places.clone().try_acquire_owned()) {
            (Ok((socket, from)), Ok(place)) => {
                let (tls, router) = (tls.clone(), router.clone());
                tokio::spawn(async move {
                    // A caller's failure is its own business.
                    let _ = greet(socket, from.ip().to_canonical(), tls, router).await;
                    drop(place);
                });
                continue;
            }
            (Ok(_), Err(_)) => format!("it has {connections_max} already"),
            (Err(error), _) => {
                sleep(PAUSE).await;
                error.to_string()
            }
        };
        if complaints.count(Instant::now()).is_some() {
            tracing::warn!("{address} is refusing connections: {trouble}");
        }
    }
}

async fn greet(
    socket: TcpStream,
    from: IpAddr,
    tls: Option<TlsAcceptor>,
    router: Router,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    match tls {
        Some(tls) => converse(timeout(HEAD_TIME, tls.accept(socket)).await??, from, router).await,
        None => converse(socket, from, router).await,
    }
}

async fn converse(mut stream: impl Stream, from: IpAddr, router: Router) -> io::Result<()> {
    let (peer, router) = (Peer::new(from), TowerToHyperService::new(router));
    let watched = TokioIo::new(Watched::new(&mut stream, peer.clone()));
    let service = service_fn(move |mut request: Request<Incoming>| {
        let (peer, router) = (peer.clone(), router.clone());
        async move {
            peer.settled().await;
            request.extensions_mut().insert(peer);
            router.call(request).await.map(|mut response| {
                for (name, value) in USUAL_HEADERS {
                    response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
                }
                response
            })
        }
    });
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME)
        .max_header_size(HEAD_BYTES_MAX)
        .serve_connection(watched, service)
        .await
        .map_err(io::Error::other)?;
    let linger = async {
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    timeout(LINGER_TIME, linger).await?.map(drop)
}
