//! The cookie `argocd.token`. A long token is split: `argocd.token=COUNT:part`, `argocd.token-1=part`, and so on.

use axum::http::{HeaderMap, header};

const NAME: &str = "argocd.token";
/// Browsers keep 4,096 bytes of a cookie, with its name and attributes.
const LONGEST_PART: usize = 4000;
const MOST_PARTS: usize = 20;

/// The name and value of each cookie of a request.
pub fn all(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    // Other sites on the same host may have set cookies that are no ASCII.
    let cookies = headers.get_all(header::COOKIE).into_iter().flat_map(|it| it.as_bytes().split(|it| *it == b';'));
    cookies.filter_map(|cookie| str::from_utf8(cookie).ok()?.trim().split_once('='))
}

/// The attribute that keeps a cookie from plain HTTP, if the request came over TLS.
pub fn secure(request: &HeaderMap) -> &'static str {
    let scheme = request.get("x-forwarded-proto").and_then(|it| it.to_str().ok()?.split(',').next());
    if scheme.is_some_and(|it| it.trim().eq_ignore_ascii_case("https")) { "; Secure" } else { "" }
}

fn name_of(part: usize) -> String {
    if part == 0 { NAME.into() } else { format!("{NAME}-{part}") }
}

/// The token in a request's cookies. `None` if a part is missing.
pub fn token(headers: &HeaderMap) -> Option<String> {
    let part = |number| {
        let wanted = name_of(number);
        all(headers).find(|(name, value)| *name == wanted && !value.is_empty()).map(|(_, value)| value)
    };
    let whole = part(0)?;
    let Some((count, first)) = whole.split_once(':') else { return Some(whole.into()) };
    let count = count.parse::<usize>().ok().filter(|it| *it <= MOST_PARTS)?;
    std::iter::once(Some(first)).chain((1..count).map(part)).collect()
}

/// The Set-Cookie values that store a token.
pub fn set(token: &str, request: &HeaderMap) -> Vec<String> {
    let parts = token.as_bytes().chunks(LONGEST_PART);
    let count = if parts.len() > 1 { format!("{}:", parts.len()) } else { String::new() };
    let cookie = |(number, part): (usize, &[u8])| {
        let (prefix, part) = (if number == 0 { count.as_str() } else { "" }, String::from_utf8_lossy(part));
        format!("{}={prefix}{part}; Path=/; HttpOnly; SameSite=Lax{}", name_of(number), secure(request))
    };
    parts.enumerate().map(cookie).collect()
}

/// The Set-Cookie values that remove the request's token.
pub fn clear(request: &HeaderMap) -> Vec<String> {
    let names =
        (0..MOST_PARTS).map(name_of).filter(|it| it == NAME || all(request).any(|(name, _)| name == it.as_str()));
    names.map(|name| format!("{name}=; Path=/; Max-Age=0; HttpOnly; SameSite=Lax{}", secure(request))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent_back(cookies: &[String]) -> HeaderMap {
        cookies.iter().map(|it| (header::COOKIE, it.split(';').next().unwrap().parse().unwrap())).collect()
    }

    #[test]
    fn a_token_of_any_length_survives_its_cookies_and_all_are_cleared() {
        for (length, count) in [(1, 1), (LONGEST_PART, 1), (9000, 3)] {
            let long: String = ('a'..='w').cycle().take(length).collect();
            let cookies = set(&long, &HeaderMap::new());
            assert!(cookies.iter().all(|it| it.len() < 4096));
            let request = sent_back(&cookies);
            assert_eq!((cookies.len(), clear(&request).len(), token(&request)), (count, count, Some(long)));
            assert_eq!(token(&sent_back(&clear(&request))), None);
            assert_eq!(token(&sent_back(&cookies[..count - 1])), None);
        }
    }
}
