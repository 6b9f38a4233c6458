//! What a field's name says about its value.

const PASSWORD_ENDINGS: [&str; 6] = ["password", "passwd", "passphrase", "token", "credential", "apikey"];
const PASSWORD_WORDS: [&str; 4] = ["pass", "pwd", "pw", "dsn"];
/// As in `passwordHash`.
const FILLERS: [&str; 4] = ["hash", "value", "base", "b"];
/// As in `existingSecret`, `imagePullSecrets` and `topologyKey`.
const REFERENCE_WORDS: [&str; 4] = ["existing", "pull", "topology", "public"];

/// How sure it is that a value is secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    None,
    /// A `secret` or a `key` is as often the name of one, which messages need.
    UnlessName,
    Password,
    /// What a Secret holds.
    Content,
}

impl Secrecy {
    /// Of a field, a variable, or a path such as `db.password`.
    pub fn of(name: &str) -> Self {
        let name = name.rsplit('.').next().unwrap_or(name);
        let words = words(name);
        let last = words.iter().rfind(|word| !FILLERS.contains(&word.as_str())).map_or("", String::as_str);
        let ends_with = |ending: &str| last.strip_suffix('s').unwrap_or(last).ends_with(ending);
        if name.eq_ignore_ascii_case("stringData") {
            Self::Content
        } else if words.iter().any(|word| REFERENCE_WORDS.contains(&word.as_str())) {
            Self::None
        } else if PASSWORD_WORDS.contains(&last) || PASSWORD_ENDINGS.into_iter().any(ends_with) {
            Self::Password
        } else if ends_with("secret") || ends_with("key") {
            Self::UnlessName
        } else {
            Self::None
        }
    }

    /// Of the value that a JSON patch puts here.
    pub fn of_pointer(pointer: &str) -> Self {
        match pointer.split('/').nth(1) {
            Some("data" | "stringData") => Self::Content,
            _ => Self::of(pointer),
        }
    }

    /// A map under a password's name mostly says where the password is.
    pub fn of_fields(self) -> Self {
        if self == Self::Password { Self::UnlessName } else { self }
    }

    pub fn covers(self, value: &str) -> bool {
        match self {
            Self::None => false,
            Self::UnlessName => !looks_like_a_name(value),
            Self::Password | Self::Content => !value.is_empty(),
        }
    }
}

/// The words of `camelCase`, `snake_case` or `UPPER_CASE`, in lower case.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for character in name.chars() {
        if character.is_ascii_alphabetic() {
            let goes_on = last.is_ascii_uppercase() || (last.is_ascii_lowercase() && character.is_ascii_lowercase());
            match words.last_mut() {
                Some(word) if goes_on => word.push(character.to_ascii_lowercase()),
                _ => words.push(character.to_ascii_lowercase().into()),
            }
        }
        last = character;
    }
    words
}

/// One short word, or several joined as in `s3-login` or `tls.key`.
fn looks_like_a_name(value: &str) -> bool {
    const JOINERS: [char; 4] = ['-', '.', '/', '_'];
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    if value.contains(JOINERS) {
        digits <= 1 && value.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || JOINERS.contains(&c))
    } else {
        value.len() < 12 && value.chars().all(|c| c.is_ascii_alphabetic())
    }
}
