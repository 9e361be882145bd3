//! Samples, and how figures are printed.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use hdrhistogram::Histogram;

use crate::Result;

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
        let (median, p99, count) = (self.median(), self.quantile(0.99), self.0.len());
        row(what, format!("median {median:>9.2?}   p99 {p99:>9.2?}   of {count}"))
    }

    fn quantile(&self, quantile: f64) -> Duration {
        Duration::from_nanos(self.0.value_at_quantile(quantile))
    }
}

pub fn heading(title: &str) -> Result {
    Ok(writeln!(io::stdout(), "\n{title}")?)
}

pub fn row(what: &str, figures: impl Display) -> Result {
    Ok(writeln!(io::stdout(), "  {what:<38}{figures}")?)
}

pub fn verdict(measured: f64, limit: f64, unit: &str) -> Result {
    let outcome = if measured <= limit { "met" } else { "MISSED" };
    row(&format!("target: at most {limit} {unit}"), format!("{measured:.2}: {outcome}"))
}
