//! Writing a family of series whose values are already known.

use std::fmt;

use prometheus_client::encoding::{
    DescriptorEncoder, EncodeCounterValue, EncodeGaugeValue, NoLabelSet,
};
use prometheus_client::metrics::MetricType;
pub use prometheus_client::metrics::MetricType::{Counter, Gauge};

/// The type, the name without `pairmq_` or a counter's `_total`, and the help.
pub type Family = (MetricType, &'static str, &'static str);

pub struct Exposition<'a>(pub DescriptorEncoder<'a>);

impl Exposition<'_> {
    pub fn one(
        &mut self,
        family: Family,
        value: impl EncodeCounterValue + EncodeGaugeValue,
    ) -> fmt::Result {
        self.each(family, [([], value)])
    }

    pub fn each<'l, const LABELS: usize, Value: EncodeCounterValue + EncodeGaugeValue>(
        &mut self,
        (kind, name, help): Family,
        series: impl IntoIterator<Item = ([(&'static str, &'l str); LABELS], Value)>,
    ) -> fmt::Result {
        let mut family = self.0.encode_descriptor(name, help, None, kind)?;
        series.into_iter().try_for_each(|(labels, value)| {
            let mut encoder = family.encode_family(&labels)?;
            match kind {
                Counter => encoder.encode_counter::<NoLabelSet, _, u64>(&value, None),
                _ => encoder.encode_gauge(&value),
            }
        })
    }

    /// Each bucket is its upper bound, and the count of what fell into no lower one.
    pub fn histogram(
        &mut self,
        (name, help): (&str, &str),
        sum: f64,
        buckets: &[(f64, u64)],
    ) -> fmt::Result {
        let count = buckets.iter().map(|bucket| bucket.1).sum();
        (self.0.encode_descriptor(name, help, None, MetricType::Histogram)?)
            .encode_histogram::<NoLabelSet>(sum, count, buckets, None)
    }
}
