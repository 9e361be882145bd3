//! Turns `tracing` events into lines, and leaves it to the caller where they go.

use std::fmt::{self, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

/// Longer text is cut.
pub const TEXT_BYTES_MAX: usize = 4096;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Line {
    pub time: SystemTime,
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// Sends this process's events to `sink`, which must not block. It returns false for a line that
/// it had to drop, and the next line owns up to the gap.
pub fn install(sink: impl Fn(Line) -> bool + Send + Sync + 'static) {
    let lines = Lines { sink, dropped: AtomicU64::new(0) };
    // openraft logs every retry, and the journal says what matters in an operator's words.
    let wanted =
        Targets::new().with_default(LevelFilter::INFO).with_target("openraft", LevelFilter::OFF);
    let subscriber = tracing_subscriber::registry().with(wanted).with(lines);
    // Only a second call can fail, and the first sink then stays.
    let _ = tracing::subscriber::set_global_default(subscriber);
}

struct Lines<F> {
    sink: F,
    dropped: AtomicU64,
}

impl<S: Subscriber, F: Fn(Line) -> bool + 'static> Layer<S> for Lines<F> {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields(String::new());
        event.record(&mut fields);
        let Fields(mut text) = fields;
        text.truncate(text.floor_char_boundary(TEXT_BYTES_MAX));
        let dropped = self.dropped.swap(0, Relaxed);
        if dropped > 0 {
            let _ = write!(text, " ({dropped} earlier lines were dropped)");
        }
        let level = match *event.metadata().level() {
            tracing::Level::ERROR => Level::Error,
            tracing::Level::WARN => Level::Warning,
            _ => Level::Info,
        };
        let time = SystemTime::now().max(SystemTime::UNIX_EPOCH);
        if !(self.sink)(Line { time, level, text }) {
            self.dropped.fetch_add(dropped + 1, Relaxed);
        }
    }
}

struct Fields(String);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let gap = if self.0.is_empty() { "" } else { " " };
        let _ = match field.name() {
            "message" => write!(self.0, "{gap}{value:?}"),
            name => write!(self.0, "{gap}{name}={value:?}"),
        };
    }
}
