//! Work that is done once for all who are waiting for it.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, iter, thread};

use tokio::sync::oneshot;

/// After each round the thread rests for as long as the round took, up to this. So callers that
/// never pause cannot keep the controller or the supervisor busy.
const LONGEST_REST: Duration = Duration::from_millis(250);

pub struct Shared<T>(mpsc::Sender<oneshot::Sender<Arc<T>>>);

impl<T: Send + Sync + 'static> Shared<T> {
    /// `work` runs on a thread of its own, and only when somebody asks.
    pub fn start(
        name: &str,
        mut work: impl FnMut() -> Option<T> + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, requests) = mpsc::channel::<oneshot::Sender<Arc<T>>>();
        thread::Builder::new().name(name.to_owned()).spawn(move || {
            while let Ok(first) = requests.recv() {
                let waiting = Vec::from_iter(iter::once(first).chain(requests.try_iter()));
                let began = Instant::now();
                let result = work().map(Arc::new);
                for (caller, result) in waiting.into_iter().zip(result.iter().cycle()) {
                    // It may have given up.
                    let _ = caller.send(Arc::clone(result));
                }
                thread::sleep(began.elapsed().min(LONGEST_REST));
            }
        })?;
        Ok(Self(sender))
    }

    /// The result of the next round to begin.
    pub fn next(&self) -> impl Future<Output = Option<Arc<T>>> + use<T> {
        let (sender, result) = oneshot::channel();
        // Without the thread, the sender is dropped here and the result is None.
        let _ = self.0.send(sender);
        async { result.await.ok() }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn all_who_come_during_one_round_share_the_next() {
        let ((begin, has_begun), (finish, results)) = (mpsc::channel(), mpsc::channel());
        let work = move || begin.send(()).ok().and_then(|()| results.recv().ok()?);
        let shared = Shared::start("test", work).unwrap();
        let early = shared.next();
        has_begun.recv().unwrap();
        let late = Vec::from_iter((0..100).map(|_| shared.next()));
        for result in [Some(1), Some(2), None] {
            finish.send(result).unwrap();
        }
        assert_eq!(early.await, Some(Arc::new(1)));
        for caller in late {
            assert_eq!(caller.await, Some(Arc::new(2)));
        }
        assert_eq!(shared.next().await, None);
    }
}
