//! One address for notifications, and what its service needs of it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

const MAX_BYTES: usize = 4096;
const DISCORD_HOSTS: [&str; 4] = ["discord.com", "discordapp.com", "canary.discord.com", "ptb.discord.com"];
/// These would replace the text, or have it read as markup.
const RESERVED_FIELDS: [&str; 7] = ["entities", "html", "message", "monospace", "parse_mode", "text", "title"];

/// The form of message that a receiver takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Ntfy,
    Slack,
    Discord,
    Telegram,
    Pushover,
    Gotify,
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
    /// The address's query, for a service that takes it in the body.
    pub fields: BTreeMap<String, String>,
    /// The key and line that it came from. This may be shown.
    pub origin: String,
}

impl Service {
    fn prefixed(prefix: &str) -> Option<Self> {
        match prefix.to_ascii_lowercase().as_str() {
            "ntfy" => Some(Self::Ntfy),
            "slack" => Some(Self::Slack),
            "discord" => Some(Self::Discord),
            "telegram" => Some(Self::Telegram),
            "pushover" => Some(Self::Pushover),
            "gotify" => Some(Self::Gotify),
            _ => None,
        }
    }

    fn at(url: &Url) -> Self {
        let is_webhook = url.path().starts_with("/api/") && url.path().contains("/webhooks/");
        match url.host_str().unwrap_or_default() {
            "ntfy.sh" => Self::Ntfy,
            "hooks.slack.com" => Self::Slack,
            "api.telegram.org" => Self::Telegram,
            "api.pushover.net" => Self::Pushover,
            host if DISCORD_HOSTS.contains(&host) && is_webhook => Self::Discord,
            _ => Self::Webhook,
        }
    }
}

impl Receiver {
    /// Equal for two receivers that get the same requests. It holds the credential.
    pub fn identity(&self) -> String {
        serde_json::json!([self.url.as_str(), self.authorization, self.fields, format!("{:?}", self.service)])
            .to_string()
    }

    /// The error completes a sentence about the address.
    pub(super) fn parse(text: &str, origin: &str) -> Result<Self, &'static str> {
        const FORM: &str = "is not a URL that starts with https:// or http://, perhaps after ntfy+, slack+, discord+, \
                            telegram+, pushover+ or gotify+";
        if text.len() > MAX_BYTES {
            return Err("is longer than 4096 bytes");
        }
        // The parser would drop or encode these, and so join two addresses into one.
        if text.contains(|it: char| it.is_whitespace() || it.is_control()) {
            return Err("has a space or a control character in it; write one URL on each line, in UTF-8");
        }
        let prefixed = text.split_once('+').and_then(|(prefix, rest)| Some((Service::prefixed(prefix)?, rest)));
        let mut url = Url::parse(prefixed.map_or(text, |(_, rest)| rest)).map_err(|_| FORM)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FORM);
        }
        let service = prefixed.map_or_else(|| Service::at(&url), |(service, _)| service);
        complete(service, &mut url)?;
        let mut fields = BTreeMap::new();
        if matches!(service, Service::Telegram | Service::Pushover) {
            fields.extend(url.query_pairs().into_owned().filter(|(name, _)| !RESERVED_FIELDS.contains(&name.as_str())));
            url.set_query(None);
        }
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let decoded: Vec<u8> = percent_decode_str(&login).collect();
        let authorization = (login != ":").then(|| format!("Basic {}", STANDARD.encode(decoded)));
        // These fail only for a URL that cannot have a login.
        let _ = (url.set_password(None), url.set_username(""));
        url.set_fragment(None);
        Ok(Self { service, url, authorization, fields, origin: origin.to_owned() })
    }
}

/// Checks that the address has all that its service needs, and adds the end of the path if that was left out.
fn complete(service: Service, url: &mut Url) -> Result<(), &'static str> {
    let has = |name: &str| url.query_pairs().any(|(key, value)| key == name && !value.trim().is_empty());
    let path = url.path().trim_end_matches('/');
    let path = match service {
        Service::Ntfy if path.is_empty() => return Err("names no ntfy topic; add /TOPIC after the host"),
        Service::Telegram => {
            let bot = path.strip_suffix("/sendMessage").unwrap_or(path);
            if bot.rsplit('/').next().and_then(|last| last.strip_prefix("bot")).is_none_or(str::is_empty) {
                return Err("has no Telegram bot token in its place; the path is /botTOKEN/sendMessage");
            }
            if !has("chat_id") {
                return Err("names no Telegram chat; add ?chat_id=ID");
            }
            format!("{bot}/sendMessage")
        }
        Service::Pushover if !has("token") => return Err("has no Pushover API token; add token=TOKEN to its query"),
        Service::Pushover if !has("user") => return Err("has no Pushover user key; add user=KEY to its query"),
        Service::Pushover if path.is_empty() => "/1/messages.json".to_owned(),
        Service::Gotify if !has("token") => return Err("has no Gotify application token; add ?token=TOKEN"),
        Service::Gotify => format!("{}/message", path.strip_suffix("/message").unwrap_or(path)),
        _ => return Ok(()),
    };
    url.set_path(&path);
    Ok(())
}
