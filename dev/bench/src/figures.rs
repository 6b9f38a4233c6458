//! Named measurements, and their medians.

use serde::{Serialize, Serializer};

/// Keeps the order in which they were measured, and prints two decimals.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures(Vec<(String, f64)>);

impl Figures {
    pub fn of<'a>(figures: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        Self(figures.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// For each figure of the first run, the median over the runs that have it.
    pub fn medians(runs: &[Self]) -> Self {
        let names = runs.iter().take(1).flat_map(|run| &run.0).map(|(name, _)| name.as_str());
        Self::of(names.map(|name| (name, median(runs.iter().filter_map(|run| run.get(name))))))
    }

    pub fn append(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn prefixed(self, prefix: &str) -> Self {
        Self(self.0.into_iter().map(|(name, value)| (format!("{prefix}_{name}"), value)).collect())
    }

    fn get(&self, wanted: &str) -> Option<f64> {
        self.0.iter().find(|(name, _)| name == wanted).map(|(_, value)| *value)
    }
}

impl Serialize for Figures {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, (value * 100.0).round() / 100.0)))
    }
}

/// Not a number if there are no values, which prints as `null`.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

pub fn mib(bytes: u64) -> f64 {
    bytes as f64 / (1024.0 * 1024.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_is_the_middle_value_or_between_the_middle_two() {
        assert_eq!(median([9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), 3.0);
        assert!(median([]).is_nan());
    }

    #[test]
    fn each_figure_has_its_own_median_over_the_runs() {
        let runs = [(1.0, 30.0), (2.0, 10.0), (9.0, 20.0)].map(|(b, a)| Figures::of([("b", b), ("a", a)]));
        assert_eq!(Figures::medians(&runs), Figures::of([("b", 2.0), ("a", 20.0)]));
    }

    #[test]
    fn figures_print_rounded_and_in_order() {
        let figures = Figures::of([("b", 1.23456), ("a", f64::NAN)]).prefixed("x");
        assert_eq!(serde_json::to_string(&figures).unwrap(), r#"{"x_b":1.23,"x_a":null}"#);
    }
}
