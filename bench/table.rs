//! Samples, and how figures are printed and kept.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hdrhistogram::Histogram;
use serde_json::{Value, json};

use crate::Result;

/// Each heading so far, with its rows.
pub fn kept() -> MutexGuard<'static, Vec<(String, Vec<Value>)>> {
    static KEPT: Mutex<Vec<(String, Vec<Value>)>> = Mutex::new(Vec::new());
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Times in nanoseconds, to three significant digits.
pub struct Samples(Histogram<u64>);

impl Samples {
    pub fn new() -> Result<Self> {
        Ok(Self(Histogram::new(3)?))
    }

    pub fn record(&mut self, time: Duration) -> Result {
        Ok(self.0.record(time.as_nanos().try_into()?)?)
    }

    pub fn median(&self) -> Duration {
        self.quantile(0.5)
    }

    /// How many times as long as the baseline's the median is.
    pub fn ratio_to(&self, baseline: &Self) -> f64 {
        self.median().div_duration_f64(baseline.median())
    }

    pub fn print(&self, what: &str) -> Result {
        let (text, figures) = self.describe();
        row_with(what, format!("{text}   of {}", self.0.len()), figures)
    }

    /// These are the times of the steps that had this rate.
    pub fn print_with_rate(&self, what: &str, rate: f64) -> Result {
        let (text, mut figures) =
            if self.0.is_empty() { Default::default() } else { self.describe() };
        figures["a_second"] = rate.into();
        row_with(what, format!("{rate:>8.0} a second   {text}"), figures)
    }

    fn describe(&self) -> (String, Value) {
        let (median, p99) = (self.median(), self.quantile(0.99));
        let figures = json!({"median_s": median.as_secs_f64(), "p99_s": p99.as_secs_f64()});
        (format!("median {median:>9.2?}   p99 {p99:>9.2?}"), figures)
    }

    fn quantile(&self, quantile: f64) -> Duration {
        Duration::from_nanos(self.0.value_at_quantile(quantile))
    }
}

pub fn heading(title: &str) -> Result {
    kept().push((title.to_owned(), Vec::new()));
    Ok(writeln!(io::stdout(), "\n{title}")?)
}

pub fn row(what: &str, text: impl Display) -> Result {
    row_with(what, text, Value::Null)
}

pub fn row_with(what: &str, text: impl Display, mut figures: Value) -> Result {
    (figures["what"], figures["text"]) = (what.trim().into(), text.to_string().trim().into());
    kept().last_mut().ok_or("a row has no heading")?.1.push(figures);
    Ok(writeln!(io::stdout(), "  {what:<44}{text}")?)
}

pub fn verdict(measured: f64, limit: f64, unit: &str) -> Result {
    let (is_met, what) = (measured <= limit, format!("target: at most {limit} {unit}"));
    let figures = json!({"measured": measured, "at_most": limit, "met": is_met});
    row_with(&what, format!("{measured:.2}: {}", outcome(is_met)), figures)
}

/// How many times better than a peer PairMQ is. The chart has a bar for each.
pub fn lead(label: &str, peer: &str, ratio: f64, target: f64) -> Result {
    let is_met = ratio >= target;
    let figures =
        json!({"label": label, "peer": peer, "ratio": ratio, "at_least": target, "met": is_met});
    let text = format!("{ratio:.2} x {peer}, for {target}: {}", outcome(is_met));
    row_with(&format!("target: {label}"), text, figures)
}

fn outcome(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}
