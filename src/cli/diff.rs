//! `skiff diff`.

use serde_json::Value;

use super::output::{aligned, cut, one_line, printable};
use super::preview::Sides;
use super::style::{Tone, paint, tally};
use crate::explain::preview::{Change, FieldDiff, Move, ObjectDiff, Preview};

/// A field's value is cut to this width, since the patch below it shows all of it.
const VALUE_WIDTH: usize = 40;

pub const EXAMPLES: &str = "\
Examples:
  skiff diff web                   the cluster against the target revision
  skiff diff web --repo .          against this checkout, with what is not committed
  skiff diff --repo .              every app that this checkout adds, changes or removes
  skiff diff -l tier=web           the apps with this label
  skiff diff web --revision v2.1   against another revision

Exit codes: 0 no difference, 1 a difference, 2 the command failed";

/// Each object that differs, and then the counts.
pub fn text(preview: &Preview, sides: &Sides) -> String {
    if !preview.has_difference() {
        return sides.agreement();
    }
    let count = |change: Change| (preview.diffs.iter().filter(|it| it.change == change).count(), look(change).1);
    let ([new, changed, pruned], moves) =
        ([Change::Create, Change::Update, Change::Prune].map(count), &preview.effects.moves);
    let counts = tally([new, changed, pruned, (moves.len(), "moved")]);
    let objects: String = preview.diffs.iter().map(object).chain(moves.iter().map(moved)).collect();
    format!("{objects}{} differs from {}: {counts}\n", sides.app, sides.source)
}

fn look(change: Change) -> (&'static str, &'static str, Tone) {
    match change {
        Change::Create => ("+", "new", Tone::Good),
        Change::Update => ("~", "changed", Tone::Warn),
        Change::Prune => ("-", "no longer declared", Tone::Bad),
    }
}

fn object(diff: &ObjectDiff) -> String {
    let (sign, word, tone) = look(diff.change);
    let name = paint(&one_line(&diff.object.key().describe()), Tone::Bold);
    let mut text = format!("{} {name}  {}\n", paint(sign, tone), paint(word, tone));
    text.extend(diff.note.iter().map(|note| format!("  {}\n", paint(&one_line(note), Tone::Warn))));
    if !diff.fields.is_empty() {
        text += &(aligned(diff.fields.iter().map(field)) + "\n");
    }
    // A whole object is one hunk, whose line numbers say nothing.
    let lines = diff.patch.lines().filter(|line| diff.change == Change::Update || !line.starts_with("@@"));
    text.extend(lines.map(patch_line));
    text + "\n"
}

fn moved(it: &Move) -> String {
    format!("> {}  moves to {}\n\n", paint(&one_line(&it.object.key().describe()), Tone::Bold), one_line(&it.to))
}

fn field(field: &FieldDiff) -> [String; 3] {
    let [old, new] = [&field.live, &field.desired].map(|it| cut(&printable(&it.to_string()), VALUE_WIDTH));
    let side = |value: &Value, text: &str, tone: Tone| match value {
        Value::Null => paint("absent", Tone::Dim),
        _ => paint(text, tone),
    };
    let change = match old == new && field.live != field.desired {
        true => paint("differs, as shown below", Tone::Dim),
        false => format!("{} → {}", side(&field.live, &old, Tone::Bad), side(&field.desired, &new, Tone::Good)),
    };
    let manager = field.manager.as_ref().map(|it| format!("set by {}", one_line(it))).unwrap_or_default();
    [format!("  {}", printable(&field.pointer)), change, paint(&manager, Tone::Dim)]
}

fn patch_line(line: &str) -> String {
    let line = printable(line);
    let painted = match line.chars().next() {
        Some('+') => paint(&line, Tone::Good),
        Some('-') => paint(&line, Tone::Bad),
        Some('@') => paint(&line, Tone::Dim),
        _ => line,
    };
    format!("  {painted}\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::Key;

    #[test]
    fn an_update_lists_its_fields_above_the_patch_and_a_new_object_is_only_its_lines() {
        let diff = |name: &str, change, fields, patch: &str| {
            let object = (&Key::new("", "ConfigMap", "shop", name)).into();
            ObjectDiff { object, change, fields, patch: patch.into(), note: None }
        };
        let fields = vec![
            FieldDiff {
                pointer: "/data/a".into(),
                live: json!("1"),
                desired: json!("2"),
                manager: Some("kubectl".into()),
            },
            FieldDiff { pointer: "/data/long".into(), live: Value::Null, desired: json!(3), manager: None },
        ];
        let diffs = vec![
            diff("old", Change::Update, fields, "@@ -1 +1 @@\n-  a: 1\n+  a: 2\x07\n"),
            diff("fresh", Change::Create, vec![], "@@ -0,0 +1 @@\n+kind: ConfigMap\n"),
        ];
        let wanted = "\
~ ConfigMap shop/old  changed
  /data/a     \"1\" → \"2\"   set by kubectl
  /data/long  absent → 3

  @@ -1 +1 @@
  -  a: 1
  +  a: 2\u{fffd}

+ ConfigMap shop/fresh  new
  +kind: ConfigMap

web differs from v2: 1 new, 1 changed
";
        let sides = Sides { app: "web".into(), source: "v2".into() };
        assert_eq!(text(&Preview { diffs, ..Preview::default() }, &sides), wanted);
    }

    #[test]
    fn values_that_look_alike_when_cut_are_not_shown() {
        let side = |end: &str| json!(["x".repeat(VALUE_WIDTH), end]);
        let diff = FieldDiff { pointer: "/spec/ports".into(), live: side("a"), desired: side("b"), manager: None };
        assert!(field(&diff)[1].contains("differs"));
    }
}
