//! Turns any text into something that can name a Kubernetes object.

const MAX_NAME: usize = 253;

/// Lowercase, with `-` for each character outside `a-z0-9.-`, at most 253 long, and no `-` or `.` at either end.
pub fn normalize_name(name: &str) -> String {
    let lowercase = name.chars().filter_map(|letter| letter.to_lowercase().next());
    let allowed = lowercase.map(|letter| if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '-' });
    allowed.take(MAX_NAME).collect::<String>().trim_matches(['-', '.']).to_owned()
}

/// Words joined by single dashes, cut to `max` characters, between words if `whole_words`.
pub fn slugify(name: &str, max: usize, whole_words: bool) -> String {
    let mut name = normalize_name(name);
    if !whole_words {
        name.truncate(max);
    }
    let mut slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if max > 0 && slug.len() > max {
        slug.truncate(slug.get(..=max).and_then(|head| head.rfind('-')).unwrap_or(max));
    }
    slug
}
