//! Copying the queue manager's log to standard error as it grows.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

const POLL_PAUSE: Duration = Duration::from_millis(50);
/// How long the last lines may take, if their reader is slow.
const PATIENCE: Duration = Duration::from_secs(2);

/// On a thread of its own, so that a reader who has stopped cannot hold up an end.
pub struct Tail {
    stop: Sender<()>,
    stopped: Receiver<()>,
}

impl Tail {
    /// Earlier runs' lines are left out.
    pub fn start(path: PathBuf) -> io::Result<Self> {
        let mut file = File::open(&path).ok();
        file.as_mut().map(|file| file.seek(SeekFrom::End(0))).transpose()?;
        let ((stop, told_to_stop), (done, stopped)) = (mpsc::channel(), mpsc::channel());
        thread::Builder::new().spawn(move || {
            let mut goes_on = true;
            while goes_on {
                goes_on = told_to_stop.recv_timeout(POLL_PAUSE) == Err(RecvTimeoutError::Timeout);
                let inode = |metadata: io::Result<fs::Metadata>| metadata.ok().map(|it| it.ino());
                if inode(fs::metadata(&path)) != file.as_ref().and_then(|it| inode(it.metadata())) {
                    copy(file.as_mut());
                    file = File::open(&path).ok();
                }
                copy(file.as_mut());
            }
            let _ = done.send(());
        })?;
        Ok(Self { stop, stopped })
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        let _ = self.stopped.recv_timeout(PATIENCE);
    }
}

fn copy(file: Option<&mut File>) {
    // The file has the lines, even if nobody reads these.
    let _ = file.map(|file| io::copy(file, &mut io::stderr().lock()));
}
