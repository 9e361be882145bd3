//! The far end of one HTTP connection, and whether a reply has been written to it.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::{Body, Bytes};
use hyper::body::{Frame, SizeHint};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::{Sleep, sleep};
use tokio_rustls::server::TlsStream;

use crate::lock;

/// A caller that takes none of its reply for this long has gone.
const STALL_TIME: Duration = Duration::from_secs(30);

/// Every request has one among its extensions.
#[derive(Clone)]
pub struct Peer(Arc<State>);

struct State {
    address: IpAddr,
    /// Of the reply that is in the connection's buffers.
    receipt: Mutex<Option<oneshot::Sender<()>>>,
    unsettled: Arc<tokio::sync::Mutex<()>>,
}

impl Peer {
    pub(super) fn new(address: IpAddr) -> Self {
        Self(Arc::new(State { address, receipt: Mutex::default(), unsettled: Arc::default() }))
    }

    pub fn address(&self) -> IpAddr {
        self.0.address
    }

    /// The body of a reply, which the handler must return without awaiting anything more.
    /// `settle` is told, on a blocking thread, whether the socket took all of the reply. The
    /// connection's next request waits for it.
    pub fn track(&self, data: Bytes, settle: impl FnOnce(bool) + Send + 'static) -> Body {
        let (receipt, written) = oneshot::channel();
        let unsettled = self.0.unsettled.clone().try_lock_owned();
        tokio::spawn(async move {
            let was_written = written.await.is_ok();
            tokio::task::spawn_blocking(move || {
                settle(was_written);
                drop(unsettled);
            });
        });
        if data.is_empty() {
            *lock(&self.0.receipt) = Some(receipt);
            return Body::empty();
        }
        Body::new(Tracked { peer: self.clone(), unsent: Some((data, receipt)) })
    }

    pub(super) async fn settled(&self) {
        drop(self.0.unsettled.lock().await);
    }
}

struct Tracked {
    peer: Peer,
    unsent: Option<(Bytes, oneshot::Sender<()>)>,
}

impl hyper::body::Body for Tracked {
    type Data = Bytes;
    type Error = Infallible;

    /// hyper buffers the frame at once, and flushes the stream only when its buffer is empty.
    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.unsent.take().map(|(data, receipt)| {
            *lock(&self.peer.0.receipt) = Some(receipt);
            Ok(Frame::data(data))
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.unsent.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.unsent.as_ref().map_or(0, |(data, _)| data.len() as u64))
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {
    fn socket(&self) -> &TcpStream;
}

impl Stream for TcpStream {
    fn socket(&self) -> &TcpStream {
        self
    }
}

impl Stream for TlsStream<TcpStream> {
    fn socket(&self) -> &TcpStream {
        self.get_ref().0
    }
}

/// A stream that signs its peer's receipts, and gives up on a peer that does not read.
pub(super) struct Watched<'a, S> {
    stream: &'a mut S,
    peer: Peer,
    stall: Option<Pin<Box<Sleep>>>,
}

impl<'a, S: Stream> Watched<'a, S> {
    pub fn new(stream: &'a mut S, peer: Peer) -> Self {
        Self { stream, peer, stall: None }
    }

    /// The first write to a socket whose peer has closed would still succeed.
    fn has_hung_up(&self) -> bool {
        let hang_up = PollFlags::from_bits_retain(nix::libc::POLLRDHUP);
        let socket = PollFd::new(self.stream.socket().as_fd(), hang_up);
        poll(&mut [socket], PollTimeout::ZERO) == Ok(1)
    }

    fn in_time<T>(
        &mut self,
        context: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut S>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let result = write(Pin::new(&mut *self.stream), context);
        if result.is_ready() {
            self.stall = None;
            return result;
        }
        let stall = self.stall.get_or_insert_with(|| Box::pin(sleep(STALL_TIME)));
        stall.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S> Drop for Watched<'_, S> {
    fn drop(&mut self) {
        *lock(&self.peer.0.receipt) = None;
    }
}

impl<S: Stream> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.stream).poll_read(context, buffer)
    }
}

impl<S: Stream> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[io::IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if lock(&self.peer.0.receipt).is_some() && self.has_hung_up() {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        self.in_time(context, |stream, context| stream.poll_write_vectored(context, parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.in_time(context, |stream, context| stream.poll_flush(context)))?;
        if let Some(receipt) = lock(&self.peer.0.receipt).take() {
            let _ = receipt.send(());
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.in_time(context, |stream, context| stream.poll_shutdown(context))
    }
}
