//! Families of keys that share a prefix.

use super::Settings;

/// Before a plugin's name, in the key that holds its spec.
pub const PLUGIN_PREFIX: &str = "plugin.";

impl Settings {
    /// The whole keys that start with `prefix`, in order, each with its value.
    pub fn keys_with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let entries = self.config.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        entries.filter(move |(key, _)| key.starts_with(prefix))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_keys_with_the_prefix_are_listed() {
        let settings = Settings::of(&[("plugin.b", "2"), ("plugins", "0"), ("plugin.a", "1")]);
        assert_eq!(
            settings.keys_with_prefix(PLUGIN_PREFIX).collect::<Vec<_>>(),
            [("plugin.a", "1"), ("plugin.b", "2")]
        );
    }
}
