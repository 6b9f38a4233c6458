use proptest::prelude::*;

use super::*;

fn masked(values: &[&str], text: &str) -> String {
    let mut masker = Masker::default();
    values.iter().for_each(|value| masker.add(value));
    masker.text(text).replace(MASK, "#")
}

#[test]
fn a_value_is_masked_however_it_is_quoted_encoded_or_wrapped() {
    let value = "it's <a> \"b\"\\c\nd e";
    let json = Value::from(value).to_string();
    for (text, wanted) in [
        (value.to_owned(), "#"),
        (json.clone(), "\"#\""),
        (Value::from(json).to_string(), r##""\"#\"""##),
        (r#"it's \u003ca\u003e \"b\"\\c\nd e"#.to_owned(), "#"),
        ("'it''s <a>\n    \"b\"\\c\n\n    d e'".to_owned(), "'#'"),
        (BASE64_STANDARD.encode(value), "#"),
    ] {
        assert_eq!(masked(&[value], &format!("bad {text}!")), format!("bad {wanted}!"), "{text}");
    }
}

#[test]
fn a_line_a_random_word_or_the_start_of_a_value_is_masked_too() {
    let values = ["first line here\nmetadata:\nuse k3yk3yk3y now", "correct horse battery staple and then some more"];
    for (text, wanted) in [
        ("at first line here", "at #"),
        ("metadata: k3yk3yk3y", "metadata: #"),
        ("got `correct...`", "got `#...`"),
        ("got correct horse battery staple and then (cut)", "got # (cut)"),
        ("correct it", "correct it"),
    ] {
        assert_eq!(masked(&values, text), wanted);
    }
}

#[test]
fn common_values_names_and_parts_of_words_are_spared() {
    let text = "admin cannot reach shop-db:5432 of shopping: true, 1";
    assert_eq!(masked(&["true", "admin", "5432", "1", "shop"], text), text);
    assert_eq!(masked(&["shop", "hunter2"], "user=shop, xhunter2x"), "user=#, x#x");
    let mut masker = Masker::default();
    masker.add("shop");
    masker.spare("shop");
    assert_eq!(masker.text("Service shop"), "Service shop");
}

#[test]
fn what_go_quotes_from_its_input_is_masked_without_being_known() {
    for (text, wanted) in [
        ("yaml: unknown anchor 'hush' referenced", "yaml: unknown anchor '#' referenced"),
        ("files: [e]: line [97 61 255] has invalid utf8", "files: [e]: line [#] has invalid utf8"),
        ("invalid map key: map[hush:<nil>]\nnext", "invalid map key: #\nnext"),
    ] {
        assert_eq!(masked(&[], text), wanted);
    }
}

#[test]
fn a_url_loses_its_login_and_query_values_alone_and_in_a_text() {
    for (url, wanted) in [
        ("http://me:hush@host:80/a.git", "http://***@host:80/a.git"),
        ("http://hush@host/a", "http://***@host/a"),
        ("http://me:hush/x#y@host/a", "http://***@host/a"),
        ("http://me:hu@sh?x@host/a", "http://***@host/a"),
        ("me:hush@host:80/a", "***@host:80/a"),
        ("https://host/a?ref=main&env=a,b&token=hush", "https://host/a?ref=main&env=***&token=***"),
        ("https://host/a?hush", "https://host/a?***"),
        ("host/a//b?token=hush", "host/a//b?token=***"),
    ] {
        assert_eq!(urls::masked(url), wanted);
        assert_eq!(masked(&[], &format!("é \"{url}\", ({url}): no")), format!("é \"{wanted}\", ({wanted}): no"));
    }
}

#[test]
fn what_only_looks_like_a_login_is_left() {
    let text = "git@host:a/b ssh://git@host/a oci://host:5000/a@sha256:ab https://host/a@v1 oidc:me@example.com why?";
    assert_eq!(masked(&[], text), text);
}

#[test]
fn a_text_that_nearly_matches_everywhere_is_masked_in_one_sweep() {
    let (value, text) = ("a".repeat(100_000) + "b", "a".repeat(400_000));
    assert_eq!(masked(&[&value], &text), "####");
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn a_value_never_survives_and_a_second_masking_changes_nothing(
        value in "[a-z]{4}[0-9]{4}[ -*,-~]{0,20}z",
        before in "[A-Z ]{0,9}",
    ) {
        let mut masker = Masker::default();
        masker.add(&value);
        let once = masker.text(&format!("{before} {}", Value::from(value.as_str())));
        prop_assert!(!once.contains(&value[..8]), "{once}");
        prop_assert_eq!(masker.text(&once), once);
    }

    #[test]
    fn any_text_can_be_masked(value in "[a\\\\ué+. ]{0,8}", text in "([a\\\\ux0é+.@?=&/:' \"]|://){0,40}") {
        let mut masker = Masker::default();
        masker.add_even_if_common(&value);
        prop_assert_eq!(masker.text(&text).is_empty(), text.is_empty());
        prop_assert_eq!(urls::masked(&text).is_empty(), text.is_empty());
    }
}
