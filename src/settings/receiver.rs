//! Where notifications go.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::base::text::nearest;

const KEY: &str = "notifications.url";
const MAX_BYTES: usize = 4096;
const DISCORD_HOSTS: [&str; 4] = ["discord.com", "discordapp.com", "canary.discord.com", "ptb.discord.com"];

/// The form of message that a receiver takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Ntfy,
    Slack,
    Discord,
    /// Plain JSON.
    Webhook,
}

/// Any part of the address can be the credential, even the host. So none is ever shown, and there is no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct Receiver {
    pub service: Service,
    /// Without the prefix and the login.
    pub url: Url,
    /// The `Authorization` header, if the address had a login.
    pub authorization: Option<String>,
}

/// Why `skiff-secret` names no usable receiver. It quotes nothing of the address.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum ReceiverError {
    #[error("Secret skiff-secret: the key {0} is unknown; did you mean {KEY}?")]
    MisspeltKey(String),
    #[error("Secret skiff-secret: no notifications are sent, since {KEY} {0}")]
    BadUrl(&'static str),
}

impl Service {
    fn prefixed(prefix: &str) -> Option<Self> {
        match prefix.to_ascii_lowercase().as_str() {
            "ntfy" => Some(Self::Ntfy),
            "slack" => Some(Self::Slack),
            "discord" => Some(Self::Discord),
            _ => None,
        }
    }

    fn at(url: &Url) -> Self {
        let is_webhook = url.path().starts_with("/api/") && url.path().contains("/webhooks/");
        match url.host_str().unwrap_or_default() {
            "ntfy.sh" => Self::Ntfy,
            "hooks.slack.com" => Self::Slack,
            host if DISCORD_HOSTS.contains(&host) && is_webhook => Self::Discord,
            _ => Self::Webhook,
        }
    }
}

impl Receiver {
    /// From the data of `skiff-secret`. A blank value means none.
    pub(super) fn read(data: &BTreeMap<String, String>) -> Result<Option<Self>, ReceiverError> {
        let Some(text) = data.get(KEY) else {
            return match nearest(KEY, data.keys().map(String::as_str)) {
                Some(key) => Err(ReceiverError::MisspeltKey(key.to_string())),
                None => Ok(None),
            };
        };
        let text = Some(text.trim()).filter(|text| !text.is_empty());
        text.map(Self::parse).transpose().map_err(ReceiverError::BadUrl)
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        const FORM: &str = "is not a URL that starts with https:// or http://, perhaps after ntfy+, slack+ or discord+";
        if text.len() > MAX_BYTES {
            return Err("is longer than 4096 bytes");
        }
        // The parser would drop line ends, and so join two addresses into one.
        if text.contains(|it: char| it.is_whitespace() || it.is_control()) {
            return Err("has a space, a line end or a control character in it; write one URL, in UTF-8");
        }
        let prefixed = text.split_once('+').and_then(|(prefix, rest)| Some((Service::prefixed(prefix)?, rest)));
        let mut url = Url::parse(prefixed.map_or(text, |(_, rest)| rest)).map_err(|_| FORM)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FORM);
        }
        let service = prefixed.map_or_else(|| Service::at(&url), |(service, _)| service);
        if service == Service::Ntfy && url.path() == "/" {
            return Err("names no ntfy topic; add /TOPIC after the host");
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let decoded: Vec<u8> = percent_decode_str(&login).collect();
        let authorization = (login != ":").then(|| format!("Basic {}", STANDARD.encode(decoded)));
        // These fail only for a URL that cannot have a login.
        let _ = (url.set_password(None), url.set_username(""));
        url.set_fragment(None);
        Ok(Self { service, url, authorization })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Settings, string_map};

    fn settings(key: &str, value: &str) -> Settings {
        Settings::default().with_receiver(&string_map(&[(key, value)]))
    }

    #[test]
    fn the_service_follows_from_the_address_or_its_prefix() {
        for (address, service) in [
            ("https://ntfy.sh/topic", Service::Ntfy),
            ("https://HOOKS.slack.com/services/a/b", Service::Slack),
            ("https://discord.com/api/webhooks/1/a", Service::Discord),
            ("https://discordapp.com/api/v10/webhooks/1/a", Service::Discord),
            ("https://discord.com/channels/1", Service::Webhook),
            ("https://ntfy.sh.example/a+b", Service::Webhook),
            ("ntfy+http://push.example/topic", Service::Ntfy),
            ("Slack+https://discord.com/api/webhooks/1/a/slack", Service::Slack),
            ("discord+https://chat.example/a", Service::Discord),
        ] {
            assert_eq!(settings(KEY, address).receiver.unwrap().service, service, "{address}");
        }
    }

    #[test]
    fn a_login_becomes_a_header_and_the_query_stays() {
        let receiver = settings(KEY, "ntfy+https://me:p%40ss@push.example/a?b=c#d\r\n").receiver.unwrap();
        assert_eq!(receiver.url.as_str(), "https://push.example/a?b=c");
        assert_eq!(receiver.authorization, Some(format!("Basic {}", STANDARD.encode("me:p@ss"))));
        assert_eq!(settings(KEY, "https://push.example/a").receiver.unwrap().authorization, None);
    }

    #[test]
    fn a_bad_value_is_a_problem_that_quotes_nothing_and_stops_no_sync() {
        let long = format!("https://hunter2.example/{}", "a".repeat(MAX_BYTES));
        for (value, fault) in [
            ("hunter2", "https://"),
            ("hunter2://push.example", "https://"),
            ("teams+https://push.example/hunter2", "slack+"),
            ("https://push.example:hunter2/", "not a URL"),
            ("ntfy+https://hunter2.example", "topic"),
            ("https://a.example/hunter2\nhttps://b.example", "one URL"),
            (long.as_str(), "longer"),
        ] {
            let settings = settings(KEY, value);
            assert!(settings.receiver.is_none() && settings.unsafe_to_sync.is_empty());
            assert!(matches!(&settings.problems[..], [it] if it.contains(fault) && !it.contains("hunter2")), "{value}");
        }
    }

    #[test]
    fn a_blank_value_is_off_and_a_misspelt_key_is_named() {
        for settings in [settings(KEY, " \n"), settings("webhook.github.secret", "a")] {
            assert!(settings.receiver.is_none() && settings.problems.is_empty());
        }
        assert!(settings("notification.url", "a").problems[0].ends_with("did you mean notifications.url?"));
    }
}
