use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{decode, documents, may_have_key, parse, parse_as, parse_json, stream, to_string};

fn assert_values(cases: &[(&str, Value)]) {
    for (text, expected) in cases {
        assert_eq!(parse(&format!("v: {text}")), Ok(json!({"v": expected})), "{text}");
    }
}

fn nested(depth: usize, inner: &str) -> String {
    format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth))
}

#[test]
fn numbers_are_read_as_go_reads_them() {
    assert_values(&[
        ("[0755, 0o17, -010, 09, 0xff, 0b11, +4, 2_500]", json!([493, 15, -8, 9, 255, 3, 4, 2500])),
        ("[2e2, 3.0, 2.50, .25, -0.0]", json!([200, 3, 2.5, 0.25, 0])),
        ("[-9223372036854775808, 10000000000000000000]", json!([i64::MIN, 1e19])),
    ]);
}

#[test]
fn what_only_resembles_a_number_is_text() {
    for text in ["22:22", "1.34.3", "2031-05-06", "250m", "0x+1", "++1", "+inf", "_7", "._7", "9e999", "0é", "="] {
        assert_values(&[(text, json!(text))]);
    }
}

#[test]
fn booleans_and_nulls_have_three_spellings_and_no_quotes() {
    assert_values(&[
        ("[y, On, YES, n, Off, FALSE]", json!([true, true, true, false, false, false])),
        ("[~, Null, oFF, 'no', \"null\"]", json!([null, null, "oFF", "no", "null"])),
        ("", Value::Null),
    ]);
}

#[test]
fn tags_decide_the_type() {
    assert_values(&[
        ("[!!str 010, !!int '7', !!float 2, !!bool 'off', !vault 5]", json!(["010", 7, 2, false, "5"])),
        ("!!binary |\n  c2tp\n  ZmY=", json!("skiff")),
    ]);
}

#[test]
fn keys_are_resolved_and_then_become_text() {
    let keys = json!({"true": 1, "8": 2, "2.5": 3, "2e+06": 4, "1e-05": 5, "-.inf": 6, "off": 7});
    assert_values(&[("{on: 1, 010: 2, 2.50: 3, 2e6: 4, 0.00001: 5, -.inf: 6, 'off': 7}", keys)]);
}

#[test]
fn the_last_entry_wins_even_from_a_merge() {
    assert_values(&[
        ("{a: 1, a: 2}", json!({"a": 2})),
        ("{a: 1, <<: {a: 2, b: 2}, b: 3}", json!({"a": 2, "b": 3})),
        ("{<<: [{a: 1}, {a: 2, b: 2}]}", json!({"a": 1, "b": 2})),
        ("{'<<': <<}", json!({"<<": "<<"})),
        ("[&m {a: 1}, {<<: *m}, &k b, {*k : 2}]", json!([{"a": 1}, {"a": 1}, "b", {"b": 2}])),
    ]);
}

#[test]
fn syntax_that_only_kubectl_accepts_is_read() {
    assert_values(&[
        ("'é'#note", json!("é")),
        (r#"["é\'s \'", "\\'", it\'s, "\\/"]"#, json!(["é's '", "\\'", "it\\'s", "\\/"])),
    ]);
}

#[test]
fn an_error_gives_the_line_in_the_file_and_no_value() {
    let values = ["!!int hunter2", "!!binary hunter2", "*hunter2", "@hunter2", "hunter2: x", "{{ hunter2 }}", ".nan"];
    let more = ["{~: hunter2}", "{<<: hunter2}", "&a [*a]", "hunter2\0", r#""hunter2\/""#, r#""hunter2\q""#];
    for value in values.into_iter().chain(more) {
        let error = documents(&format!("a: 1\r\n---\r\n# note\r\nb: 2\r\nc: {value}\r\n")).unwrap_err();
        assert_eq!(error.line, Some(5), "{value}: {error}");
        assert!(!error.message.contains("hunter2") && !error.is_limit(), "{value}: {error}");
    }
}

#[test]
fn documents_know_their_lines_and_empty_ones_are_left_out() {
    let text = "\u{feff}---\n# note\n--- # note\n\na: 1\n---\nnull\n---\n\u{feff}{\"b\":\n\t2.0}\n\n{\"c\": \"\\/\"}";
    let found: Vec<_> = documents(text).unwrap().into_iter().map(|found| (found.line, found.value)).collect();
    assert_eq!(found, [(5, json!({"a": 1})), (9, json!({"b": 2})), (12, json!({"c": "/"}))]);
}

#[test]
fn content_is_dropped_only_after_an_end_marker() {
    assert_eq!(parse("a: 1\n...\nb: 2\n"), Ok(json!({"a": 1})));
    for text in ["a: 1\n--- b\n", "a: 1\n-----\n", "{\"a\": 1}\n{\"b\": ", "{a: 1}\n{b: 2}"] {
        assert!(documents(text).is_err(), "{text}");
    }
}

#[test]
fn parse_takes_at_most_one_document() {
    assert_eq!(parse("# nothing\n"), Ok(Value::Null));
    assert_eq!(parse("---\nv: |\n  text"), Ok(json!({"v": "text\n"})));
    assert_eq!(parse("a: 1\n---\nb: 2\n").unwrap_err().line, Some(3));
}

#[test]
fn a_value_of_the_wrong_type_is_named_by_its_field() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct Server {
        ports: Vec<u16>,
    }
    assert_eq!(parse_as::<Server>("ports: [80]"), Ok(Server { ports: vec![80] }));
    assert_eq!(parse_as::<Server>("ports: [80, hunter2]").unwrap_err().to_string(), "ports[1]: expected u16");
    assert_eq!(parse_as::<Server>("{}").unwrap_err().to_string(), "missing field `ports`");
}

#[test]
fn depth_is_limited_in_yaml_in_json_and_through_aliases() {
    let shapes: [fn(usize) -> String; 4] = [
        |depth| nested(depth, "1"),
        |depth| format!("{}1", "- ".repeat(depth)),
        |depth| format!("{{\"a\": {}}}", nested(depth - 1, "1")),
        |depth| format!("- &a {}\n- {}", nested(50, "1"), nested(depth - 51, "*a")),
    ];
    for shape in shapes {
        assert!(parse(&shape(100)).is_ok());
        for depth in [101, 20_000] {
            assert!(parse(&shape(depth)).unwrap_err().is_limit());
        }
    }
}

#[test]
fn aliases_are_limited_by_share_by_bytes_and_across_documents() {
    let doubling: String = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    assert!(parse(&format!("- &a0 x\n{doubling}")).unwrap_err().is_limit());

    let long_text = format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(200));
    assert!(parse(&long_text).unwrap_err().is_limit());

    let modest = format!("- &a [{}]\n{}---\n", "1,".repeat(100), "- *a\n".repeat(100));
    assert_eq!(documents(&modest.repeat(2)).unwrap().len(), 2);
    assert!(documents(&modest.repeat(50)).unwrap_err().is_limit());
}

#[test]
fn weight_is_limited_in_yaml_in_json_and_through_aliases() {
    let rows = |count: usize| format!("[{}1]", r#"{"t": 1}, "#.repeat(count));
    let copied = format!("a: &a {}\nb: *a\n", rows(15_000));
    for text in [rows(45_000), format!("{{\"rows\": {}}}", rows(45_000)), copied] {
        let error = parse(&text).unwrap_err();
        assert!(error.is_limit() && error.message.contains("32 MiB"), "{error}");
    }
    assert!(parse_json(&rows(45_000)).unwrap_err().is_limit());
    assert!(parse_json(&json!({"text": r#"\"{,"#.repeat(100_000)}).to_string()).is_ok());
}

#[test]
fn documents_that_are_held_together_share_the_limit_on_weight() {
    let text = format!("[{}1]\n---\n", "{t: 1}, ".repeat(15_000)).repeat(3);
    assert!(stream(&text).all(|document| document.is_ok()));
    assert!(documents(&text).unwrap_err().is_limit());
}

#[test]
fn a_skim_rules_out_a_key_only_if_it_is_sure() {
    for text in ["", "a: kind", "a: {kind: b}\nc: [kind]", "- kind\n- kind: a", "a: &a 1\nb: *a"] {
        assert!(!may_have_key(text, "kind"), "{text}");
    }
    for text in ["{a: [1], 'kind': b}", "a: 1\n---\n  kind: b", "<<: {kind: a}", "a: &k kind\n*k : b", "a: b: c"] {
        assert!(may_have_key(text, "kind"), "{text}");
    }
}

#[test]
fn a_no_break_space_that_was_meant_as_structure_is_named_with_its_line() {
    for (text, line) in [
        ("a:\n__b: 1\n", 2),
        ("a:\n _b: 1\n _c: 2\n", 2),
        ("a:_1\nb:_2\n", 1),
        ("a: 1\nb:_2\nc: 3\n", 2),
        ("a:\n  b:_1\n", 2),
        ("a:_\n  b: 1\n", 1),
        ("a:\n-_b\n", 2),
        ("a:\n- b:_1\n", 2),
        ("a: {b:_1}\n", 1),
        ("{\"a\":_1}\n", 1),
        ("a: 1\n---\nb: |\n__text\n", 4),
    ] {
        let error = documents(&text.replace('_', "\u{a0}")).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains("no-break space"), "{text}: {error}");
    }
}

#[test]
fn no_break_spaces_and_fences_in_values_stay_and_take_no_blame() {
    assert_values(&[
        ("Note:\u{a0}5\u{a0}km", json!("Note:\u{a0}5\u{a0}km")),
        ("['\u{a0}a', b\u{a0}c]", json!(["\u{a0}a", "b\u{a0}c"])),
        ("|\n  ```\n  \u{a0}a:\u{a0}b\n", json!("```\n\u{a0}a:\u{a0}b\n")),
    ]);
    let error = parse("a: |\n  ```\n  \u{a0}b\nc: 1\nd: e: f\n").unwrap_err();
    assert!(error.line == Some(5) && error.message.contains("mapping values"), "{error}");
}

#[test]
fn output_is_block_yaml_unless_that_would_read_differently() {
    assert_eq!(to_string(&json!({"a": {"b": [1, "c"]}})).unwrap(), "a:\n  b:\n  - 1\n  - c\n");
    let awkward = json!({"---a": "0644"});
    assert_eq!(parse(&to_string(&awkward).unwrap()), Ok(awkward));
}

fn any_text() -> impl Strategy<Value = String> {
    let words = select(vec!["y", "No", "~", "0644", "1e3", "1_0", ".inf", "<<", "---", "...", "a: b", "{}", ""]);
    prop_oneof![
        words.prop_map(String::from),
        "[ \n\t#:'\"a0.-]{0,8}",
        vec(any::<char>(), 0..6).prop_map(String::from_iter)
    ]
}

fn any_object() -> impl Strategy<Value = Value> {
    let object = |entries: BTreeMap<String, Value>| Value::Object(entries.into_iter().collect());
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<i16>().prop_map(|whole| Value::from(f64::from(whole) + 0.25)),
        any_text().prop_map(Value::from),
    ];
    let tree = leaf.prop_recursive(3, 24, 4, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::Array),
            btree_map(any_text(), inner, 0..4).prop_map(object)
        ]
    });
    btree_map(any_text(), tree, 0..4).prop_map(object)
}

fn any_syntax() -> impl Strategy<Value = String> {
    let marks = "a|1|é|: |- |? |\n|\n  |\t|[|]|{|}|,|&a |*a |<<: |!!int |\"|'|\\|#|>|---|...|%|\u{feff}";
    vec(select(marks.split('|').collect::<Vec<_>>()), 0..24).prop_map(|marks| marks.concat())
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn what_is_written_reads_back_equal(value in any_object()) {
        prop_assert_eq!(parse(&to_string(&value).unwrap()), Ok(value));
    }

    #[test]
    fn line_endings_and_encodings_change_nothing(first in any_object(), second in any_object()) {
        let text = format!("{}---\n{}", to_string(&first).unwrap(), to_string(&second).unwrap());
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let expected = documents(&text).unwrap();
        prop_assert_eq!(&documents(&windows).unwrap(), &expected);
        prop_assert_eq!(&documents(&text.replace('\n', "\r")).unwrap(), &expected);
        prop_assert_eq!(&documents(&decode(&wide).unwrap()).unwrap(), &expected);
    }

    #[test]
    fn any_text_is_read_or_refused_with_a_line(text in any_syntax()) {
        let lines: Vec<usize> = match documents(&text) {
            Ok(found) => found.iter().map(|document| document.line).collect(),
            Err(error) => vec![error.line.unwrap()],
        };
        let possible = 1..=text.lines().count() + 2;
        prop_assert!(lines.iter().all(|line| possible.contains(line)));
    }

    #[test]
    fn any_bytes_are_read_or_refused_with_a_reason(bytes in vec(any::<u8>(), 0..32)) {
        let refusal = decode(&bytes).and_then(|text| documents(&text)).err();
        prop_assert!(refusal.is_none_or(|error| !error.message.is_empty()));
    }
}
