//! Where Go programs quote their input in a form that cannot be matched with a value: in part, or byte by byte.

use std::ops::Range;

/// What stands before and after a quote. The end of the line also ends it.
const FRAMES: [(&str, char); 7] = [
    ("unknown anchor '", '\''),
    ("cannot unmarshal !!str `", '`'),
    ("cannot decode !!str `", '`'),
    ("invalid map key: ", '\n'),
    ("]: line [", ']'),
    ("[]byte{", '}'),
    ("[]uint8{", '}'),
];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (opening, closing) in FRAMES {
        let mut done = 0;
        while let Some(at) = text[done..].find(opening) {
            let start = done + at + opening.len();
            done = text[start..].find([closing, '\n']).map_or(text.len(), |length| start + length);
            found.push(start..done);
        }
    }
    found
}
