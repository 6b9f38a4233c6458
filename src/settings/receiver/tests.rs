use base64::prelude::{BASE64_STANDARD as STANDARD, Engine};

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
        ("https://api.telegram.org/bot1:a/sendMessage?chat_id=1", Service::Telegram),
        ("https://api.pushover.net/1/messages.json?token=a&user=b", Service::Pushover),
        ("gotify+https://push.example/message?token=a", Service::Gotify),
        ("discord+https://chat.example/a", Service::Discord),
    ] {
        assert_eq!(settings(KEY, address).receivers[0].service, service, "{address}");
    }
}

#[test]
fn a_login_becomes_a_header_and_the_query_stays() {
    let receiver = settings(KEY, "ntfy+https://me:p%40ss@push.example/a?b=c#d\r\n").receivers.remove(0);
    assert_eq!(receiver.url.as_str(), "https://push.example/a?b=c");
    assert_eq!(receiver.authorization, Some(format!("Basic {}", STANDARD.encode("me:p@ss"))));
    assert_eq!(settings(KEY, "https://push.example/a").receivers[0].authorization, None);
}

#[test]
fn a_bad_value_is_a_problem_that_quotes_nothing_and_stops_no_sync() {
    let long = format!("https://hunter2.example/{}", "a".repeat(4096));
    for (value, fault) in [
        ("hunter2", "https://"),
        ("hunter2://push.example", "https://"),
        ("teams+https://push.example/hunter2", "slack+"),
        ("https://push.example:hunter2/", "not a URL"),
        ("ntfy+https://hunter2.example", "topic"),
        ("https://a.example/hunter2 https://b.example", "one URL"),
        ("https://api.telegram.org/bot1:hunter2/sendMessage", "chat_id"),
        ("https://api.telegram.org/bot1:hunter2/sendMessage?chat_id=", "chat_id"),
        ("telegram+https://hunter2.example/sendMessage?chat_id=1", "bot token"),
        ("https://api.telegram.org/bot1:hunter2/getUpdates?chat_id=1", "/sendMessage"),
        ("https://api.pushover.net/1/messages.json?token=hunter2", "user="),
        ("https://api.pushover.net/1/messages.json?user=hunter2", "token="),
        ("gotify+https://hunter2.example/message", "token="),
        (long.as_str(), "longer"),
    ] {
        let settings = settings(KEY, value);
        assert!(settings.receivers.is_empty() && settings.unsafe_to_sync.is_empty());
        assert!(matches!(&settings.problems[..], [it] if it.contains(fault) && !it.contains("hunter2")), "{value}");
    }
}

#[test]
fn a_blank_value_is_off_and_a_misspelt_key_is_named() {
    for settings in [settings(KEY, " \n"), settings("webhook.github.secret", "a")] {
        assert!(settings.receivers.is_empty() && settings.problems.is_empty());
    }
    assert!(settings("notification.url", "a").problems[0].ends_with("did you mean notifications.url?"));
}

#[test]
fn a_short_address_is_completed_and_no_field_turns_on_markup() {
    for (address, url, fields) in [
        ("telegram+http://a/bot1:b/?chat_id=-5&parse_mode=HTML", "http://a/bot1:b/sendMessage", "chat_id=-5"),
        ("pushover+http://a?token=b&user=c&html=1&sound=d", "http://a/1/messages.json", "sound=d token=b user=c"),
        ("gotify+http://a/push/?token=b", "http://a/push/message?token=b", ""),
        ("gotify+http://a/message?token=b", "http://a/message?token=b", ""),
    ] {
        let receiver = settings(KEY, address).receivers.remove(0);
        let found = Vec::from_iter(receiver.fields.iter().map(|(name, value)| format!("{name}={value}")));
        assert_eq!((receiver.url.as_str(), found.join(" ").as_str()), (url, fields));
    }
}

#[test]
fn each_line_and_each_named_key_is_an_address_and_a_bad_one_spoils_only_itself() {
    let lines =
        "\u{feff}# phones\r\nhttps://a.example # mine\r\n\r\nhunter2\r\n  https://b.example\r\nhttps://a.example";
    let (receivers, problems) = read(&string_map(&[(KEY, lines), ("notifications.url.x", "https://c.example")]));
    assert_eq!(
        Vec::from_iter(receivers.iter().map(|it| it.origin.as_str())),
        ["notifications.url (line 2)", "notifications.url (line 5)", "notifications.url.x (line 1)"]
    );
    assert!(matches!(&problems[..], [ReceiverError::BadUrl { origin, .. }] if origin == "notifications.url (line 4)"));
}

#[test]
fn addresses_past_the_limit_are_one_problem() {
    let lines = Vec::from_iter((0..1000).map(|number| format!("https://a.example/{number}")));
    let (receivers, problems) = read(&string_map(&[(KEY, &lines.join("\n"))]));
    assert_eq!(receivers.len(), MAX_ADDRESSES);
    assert_eq!(problems, [ReceiverError::TooMany("notifications.url (line 17)".into())]);
}
