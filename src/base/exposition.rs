//! Prometheus's text format.
//!
//! The client crates cannot write an untyped series in it, and Argo CD has a gauge whose name ends in `_count`,
//! which `promtool` accepts only untyped.

use std::fmt::Write;

/// The type of a metric family.
#[derive(Clone, Copy)]
pub enum Type {
    Counter,
    Gauge,
    Histogram,
    Untyped,
}

/// The text of a metrics page, as it is being written.
#[derive(Default)]
pub struct Exposition {
    text: String,
    family: &'static str,
}

/// Counts durations, in seconds. The default has the buckets of Argo CD's histogram of reconciles.
#[derive(Clone)]
pub struct Histogram {
    /// Each upper bound, with how many durations were within it.
    buckets: Vec<(f64, u64)>,
    count: u64,
    sum: f64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self::new(&[0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0])
    }
}

impl Histogram {
    /// `bounds` ascend, and leave out infinity.
    pub fn new(bounds: &[f64]) -> Self {
        Self { buckets: bounds.iter().map(|bound| (*bound, 0)).collect(), count: 0, sum: 0.0 }
    }

    pub fn observe(&mut self, seconds: f64) {
        self.count += 1;
        self.sum += seconds;
        self.buckets.iter_mut().filter(|(bound, _)| seconds <= *bound).for_each(|(_, count)| *count += 1);
    }

    pub fn count(&self) -> u64 {
        self.count
    }
}

impl Exposition {
    /// The samples that follow belong to this family.
    pub fn family(&mut self, name: &'static str, kind: Type, help: &str) -> &mut Self {
        let kind = match kind {
            Type::Counter => "counter",
            Type::Gauge => "gauge",
            Type::Histogram => "histogram",
            Type::Untyped => "untyped",
        };
        let _ = writeln!(self.text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        self.family = name;
        self
    }

    pub fn sample(&mut self, labels: &[(&str, &str)], value: f64) {
        self.line("", labels, value);
    }

    pub fn histogram(&mut self, labels: &[(&str, &str)], histogram: &Histogram) {
        for (bound, count) in histogram.buckets.iter().copied().chain([(f64::INFINITY, histogram.count)]) {
            let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".into() };
            self.line("_bucket", &[labels, &[("le", &bound)]].concat(), count as f64);
        }
        self.line("_sum", labels, histogram.sum);
        self.line("_count", labels, histogram.count as f64);
    }

    fn line(&mut self, suffix: &str, labels: &[(&str, &str)], value: f64) {
        let escape = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let labels: Vec<String> = labels.iter().map(|(name, text)| format!("{name}=\"{}\"", escape(text))).collect();
        let labels = if labels.is_empty() { String::new() } else { format!("{{{}}}", labels.join(",")) };
        let _ = writeln!(self.text, "{}{suffix}{labels} {value}", self.family);
    }

    pub fn into_text(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_stays_text() {
        let mut page = Exposition::default();
        page.family("a", Type::Gauge, "Help.").sample(&[("name", "x\"} 1\n\\")], 2.0);
        assert_eq!(page.into_text(), "# HELP a Help.\n# TYPE a gauge\na{name=\"x\\\"} 1\\n\\\\\"} 2\n");
    }

    #[test]
    fn buckets_are_cumulative() {
        let (mut page, mut histogram) = (Exposition::default(), Histogram::default());
        [0.25, 3.0, 99.0].into_iter().for_each(|seconds| histogram.observe(seconds));
        page.family("a", Type::Histogram, "Help.").histogram(&[], &histogram);
        let text = page.into_text();
        for line in
            ["a_bucket{le=\"0.25\"} 1", "a_bucket{le=\"4\"} 2", "a_bucket{le=\"+Inf\"} 3", "a_sum 102.25", "a_count 3"]
        {
            assert!(text.lines().any(|it| it == line), "{line} is not in {text}");
        }
    }
}
