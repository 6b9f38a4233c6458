//! Redirects a template's calls of `lookup` and `tpl` to the named templates that stand in for them.

/// Each function, with the rest of the pipeline that takes a `list` of its arguments.
const REDIRECTS: [(&[u8], &[u8]); 2] =
    [(b"lookup", b" | include `skiff.lookup` | fromToml"), (b"tpl", b" | include `skiff.tpl`")];

/// The template with its calls redirected. Text, comments, strings and line numbers stay as they are.
pub fn redirect(template: &[u8]) -> Vec<u8> {
    let (mut output, mut rest) = (Vec::with_capacity(template.len()), template);
    while let Some(length) = length_through(rest, 0, b"{{") {
        let (text, action) = rest.split_at(length);
        output.extend(text);
        rest = copy_action(action, &mut output);
    }
    output.extend(rest);
    output
}

/// Copies up to the action's closing braces, and returns what is left.
fn copy_action<'a>(mut rest: &'a [u8], output: &mut Vec<u8>) -> &'a [u8] {
    // The redirected commands that have not ended, each with the number of parentheses around it.
    let (mut open, mut depth) = (Vec::<(usize, &[u8])>::new(), 0_usize);
    while let Some(&first) = rest.first() {
        let is_end = rest.starts_with(b"}}") || (first.is_ascii_whitespace() && rest[1..].starts_with(b"-}}"));
        if (is_end || matches!(first, b'|' | b')'))
            && let Some((_, pipeline)) = open.pop_if(|(around, _)| *around == depth)
        {
            output.extend(pipeline);
        }
        if is_end {
            break;
        }
        let (token, after) = rest.split_at(token_length(rest));
        match REDIRECTS.iter().find(|(name, _)| *name == token) {
            Some((_, pipeline)) => {
                open.push((depth, pipeline));
                output.extend(b"list");
            }
            None => output.extend(token),
        }
        depth = (depth + usize::from(first == b'(')).saturating_sub(usize::from(first == b')'));
        rest = after;
    }
    rest
}

/// A field or variable is one token with its dot or dollar, so `.lookup` is no call. What is never closed takes all.
fn token_length(code: &[u8]) -> usize {
    let is_in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.$".contains(byte);
    let length = match code {
        [b'/', b'*', ..] => length_through(code, 2, b"*/"),
        [b'`', ..] => length_through(code, 1, b"`"),
        [quote @ (b'"' | b'\''), inner @ ..] => {
            let mut is_escaped = false;
            let closes = |byte: &u8| {
                let closes = !is_escaped && byte == quote;
                is_escaped = !is_escaped && *byte == b'\\';
                closes
            };
            inner.iter().position(closes).map(|at| at + 2)
        }
        _ => Some(code.iter().take_while(is_in_word).count().max(1)),
    };
    length.unwrap_or(code.len())
}

fn length_through(text: &[u8], from: usize, end: &[u8]) -> Option<usize> {
    Some(from + text.get(from..)?.windows(end.len()).position(|it| it == end)? + end.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redirected(template: &str) -> String {
        let text = String::from_utf8(redirect(template.as_bytes())).unwrap();
        text.replace(" | include `skiff.lookup` | fromToml", "<L>").replace(" | include `skiff.tpl`", "<T>")
    }

    #[test]
    fn a_call_ends_at_its_own_pipe_parenthesis_or_braces() {
        for (template, wanted) in [
            ("{{lookup a}} {{- $b:=lookup a\n-}}", "{{list a<L>}} {{- $b:=list a<L>\n-}}"),
            (r#"{{ (lookup "|)\"}}" (f | g) `)`).data }}"#, r#"{{ (list "|)\"}}" (f | g) `)`<L>).data }}"#),
            ("{{ if $n | lookup a | f }}", "{{ if $n | list a <L>| f }}"),
            ("{{ lookup (tpl (lookup '\"').a .) }}", "{{ list (list (list '\"'<L>).a .<T>) <L>}}"),
        ] {
            assert_eq!(redirected(template), wanted);
        }
    }

    #[test]
    fn what_is_no_call_stays() {
        for template in [
            "lookup a {{ .lookup $lookup $a.tpl (f).lookup lookups élookup }} tpl",
            r#"{{- /* it's }} {{ lookup a */ -}} {{ "{{ lookup a }}" `{{ tpl a }}` }}"#,
            "{{ ) \"lookup",
            "{{ /* lookup",
        ] {
            assert_eq!(redirected(template), template);
        }
    }
}
