//! Looks at the top level of a text without building its tree.

use granit_parser::{Event, Options, Parser};

use super::split;

/// False only if the text is well formed, and none of its documents is a map with this key.
pub fn may_have_key(text: &str, key: &str) -> bool {
    split::parts(text).any(|part| part.map_or(true, |part| part_may_have_key(&part.text, key)))
}

fn part_may_have_key(text: &str, key: &str) -> bool {
    let options: Options = granit_parser::options! { emit_comments: false, disallow_directives: true };
    let (mut depth, mut is_map, mut expects_key) = (0_usize, false, false);
    for step in Parser::new_from_str_with_options(text, options) {
        let Ok((event, _)) = step else { return true };
        if depth == 1 && is_map && event.is_node() {
            // A merge or an alias may bring in any key.
            let is_other = matches!(&event, Event::Scalar { value, .. } if value != key && value != "<<");
            if expects_key && !is_other {
                return true;
            }
            expects_key = !expects_key;
        }
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                if depth == 0 {
                    is_map = matches!(event, Event::MappingStart { .. });
                    expects_key = true;
                }
                depth += 1;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
