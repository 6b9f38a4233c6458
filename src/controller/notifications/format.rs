//! A message as each service takes it. No text in it can become a header, a mention or markup.

use serde_json::{Value, json};

use super::message::Message;
use super::rule::Event;
use crate::base::text::shorten;
use crate::settings::{Receiver, Service};

/// ntfy turns a body of 4096 bytes into an attachment, and Slack splits a text of 4000 characters. Telegram refuses
/// more than 4096.
const ROOM: usize = 3900;
/// Discord counts characters, which are never more than the bytes.
const DISCORD_ROOM: usize = 2000;
const PUSHOVER_ROOM: usize = 1024;
/// Pushover refuses a longer one.
const TITLE_ROOM: usize = 250;
const FENCE: &str = "```";

/// The headers and the body of a POST.
pub struct Payload {
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Payload {
    pub fn new(message: &Message, receiver: &Receiver) -> Self {
        match receiver.service {
            Service::Ntfy => Self::ntfy(message),
            Service::Slack => {
                let text = fenced(&format!("*{}*", title(message)), message.paragraphs().map(escape), ROOM);
                Self::json(&json!({"text": text, "unfurl_links": false, "unfurl_media": false}))
            }
            Service::Discord => {
                const NO_LINK_PREVIEWS: u32 = 1 << 2;
                let text = fenced(&format!("**{}**", title(message)), message.paragraphs(), DISCORD_ROOM);
                Self::json(&json!({"content": text, "allowed_mentions": {"parse": []}, "flags": NO_LINK_PREVIEWS}))
            }
            Service::Telegram => Self::with_fields(telegram(message), receiver),
            Service::Pushover => {
                let text = fit(message.paragraphs(), PUSHOVER_ROOM);
                Self::with_fields(
                    json!({"title": title(message), "message": text, "timestamp": message.at.unix()}),
                    receiver,
                )
            }
            Service::Gotify => Self::json(&json!({
                "title": title(message),
                "message": fit(message.paragraphs(), ROOM),
                "priority": if message.event.is_urgent() { 8 } else { 5 },
                "extras": {"client::display": {"contentType": "text/plain"}},
            })),
            Service::Webhook => Self::json(&json!(message)),
        }
    }

    fn ntfy(message: &Message) -> Self {
        let priority = if message.event.is_urgent() { "high" } else { "default" };
        let icon = match message.event {
            Event::Failed | Event::NotRolledBack => "x",
            Event::Degraded => "warning",
            Event::PruneHeld => "raised_hand",
            Event::RolledBack => "rewind",
            Event::Recovered => "white_check_mark",
        };
        let headers = vec![
            ("Content-Type", "text/plain; charset=utf-8".into()),
            ("Title", title(message)),
            ("Priority", priority.into()),
            ("Tags", icon.into()),
        ];
        Self { headers, body: fit(message.paragraphs(), ROOM) }
    }

    fn with_fields(mut body: Value, receiver: &Receiver) -> Self {
        for (name, value) in &receiver.fields {
            body[name] = json!(value);
        }
        Self::json(&body)
    }

    fn json(body: &Value) -> Self {
        Self { headers: vec![("Content-Type", "application/json".into())], body: body.to_string() }
    }
}

/// Telegram finds mentions and commands even in plain text, except in a part that is marked as preformatted.
fn telegram(message: &Message) -> Value {
    let heading = format!("{}\n", title(message));
    let text = fit(message.paragraphs(), ROOM - heading.len());
    let [offset, length] = [&heading, &text].map(|part| part.encode_utf16().count());
    json!({
        "text": format!("{heading}{text}"),
        "entities": [{"type": "pre", "offset": offset, "length": length}],
        "link_preview_options": {"is_disabled": true},
    })
}

/// Only what the names of apps are made of, which means nothing in a header or in markup.
fn title(message: &Message) -> String {
    let mut title = message.title.replace(|it: char| !it.is_ascii_alphanumeric() && !" -./:".contains(it), " ");
    shorten(&mut title, TITLE_ROOM);
    title
}

/// Slack reads mentions and links even in a block of code.
fn escape(text: String) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The text goes into a block of code. A space of no width keeps its own backticks from ending the block.
fn fenced(heading: &str, paragraphs: impl Iterator<Item = String>, room: usize) -> String {
    let (opening, closing) = (format!("{heading}\n{FENCE}\n"), format!("\n{FENCE}"));
    let room = room.saturating_sub(opening.len() + closing.len());
    format!("{opening}{}{closing}", fit(paragraphs.map(|text| text.replace("``", "`\u{200b}`")), room))
}

/// The paragraphs that fit into `room` bytes. None is cut, since half a command could do harm.
fn fit(paragraphs: impl Iterator<Item = String>, room: usize) -> String {
    let mut text = String::new();
    for paragraph in paragraphs {
        if text.len() + paragraph.len() <= room {
            text.extend([paragraph.as_str(), "\n"]);
        }
    }
    text.pop();
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::message::tests::saying;
    use super::*;

    fn payload(text: &str, service: Service) -> Payload {
        let (url, fields) = ("https://a.example".parse().unwrap(), [("to".to_owned(), "me".to_owned())].into());
        Payload::new(&saying(text), &Receiver { service, url, authorization: None, fields, origin: String::new() })
    }

    fn sent(text: &str, service: Service) -> Value {
        serde_json::from_str(&payload(text, service).body).unwrap()
    }

    #[test]
    fn ntfy_gets_the_title_as_a_header_and_the_rest_as_text() {
        let Payload { headers, body } = payload("é\r\nEmail: a@b", Service::Ntfy);
        assert_eq!(headers[1..3], [("Title", "   Email: a b: degraded".to_owned()), ("Priority", "high".to_owned())]);
        assert!(body.starts_with("é  Email: a@b\n- é") && body.ends_with("\nNext: é  Email: a@b"), "{body}");
    }

    #[test]
    fn slack_gets_no_mention() {
        let body = sent("<!channel> & co", Service::Slack);
        let wanted = "*  channel    co: degraded*\n```\n&lt;!channel&gt; &amp; co\n";
        assert!(body["text"].as_str().unwrap().starts_with(wanted), "{body}");
    }

    #[test]
    fn discord_may_mention_nobody_and_a_long_message_keeps_its_cause() {
        let body = sent(&format!("@everyone {}", "long ".repeat(500)), Service::Discord);
        assert_eq!(body["allowed_mentions"], json!({"parse": []}));
        assert!(body["content"].as_str().unwrap().contains("```\n@everyone long"), "{body}");
    }

    #[test]
    fn telegram_gets_all_but_the_title_as_preformatted_text() {
        let body = sent("@all 😀", Service::Telegram);
        let (title, text) = body["text"].as_str().unwrap().split_once('\n').unwrap();
        assert!(!title.contains('@') && text.starts_with("@all 😀"), "{body}");
        let wanted = json!([{"type": "pre", "offset": title.len() + 1, "length": text.encode_utf16().count()}]);
        assert_eq!([&body["entities"], &body["to"], &body["parse_mode"]], [&wanted, &json!("me"), &Value::Null]);
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]
        #[test]
        fn any_text_stays_text_and_within_the_limits(text in "[a`<>&@*é😀\r\n\t ]{0,900}") {
            let ntfy = payload(&text, Service::Ntfy);
            prop_assert!(ntfy.body.len() < 4096);
            prop_assert!(ntfy.headers.iter().flat_map(|(_, it)| it.bytes()).all(|byte| (32..127).contains(&byte)));
            let (slack, discord) = (sent(&text, Service::Slack), sent(&text, Service::Discord));
            let (slack, discord) = (slack["text"].as_str().unwrap(), discord["content"].as_str().unwrap());
            let length = |service, field: &str| sent(&text, service)[field].as_str().unwrap().len();
            prop_assert!(length(Service::Telegram, "text") <= 4096);
            prop_assert!(length(Service::Pushover, "message") <= 1024 && length(Service::Pushover, "title") <= 250);
            prop_assert!(slack.len() < 4000 && !slack.contains(['<', '>']));
            prop_assert!(discord.encode_utf16().count() <= 2000);
            prop_assert_eq!([slack, discord].map(|it| it.matches(FENCE).count()), [2, 2]);
        }
    }
}
