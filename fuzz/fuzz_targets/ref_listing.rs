//! Any answer of a Git server is read or refused, and the tips of one that was read can be advertised again.

#![no_main]

use skiff_fuzz::source::git::advertisement::Advertisement;
use url::Url;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let url = Url::parse("https://git.example.com/home.git").unwrap();
    // Random bytes seldom have the right lengths, so they are also tried with each line as a packet.
    for body in [bytes, packets(bytes).as_slice()] {
        let Ok(listing) = Advertisement::parse(url.clone(), body) else { continue };
        for target in ["", "main", "v1.0.0", "1.*"] {
            if listing.refs.find(target, "").is_none() {
                assert!(!listing.refs.advice(target).is_empty());
            }
        }
        let again = Advertisement::parse(url.clone(), &listing.offer.advertise(&listing.tips));
        assert_eq!(again.map(|again| again.tips), Ok(listing.tips));
    }
});

/// A line that starts with a space gets an object name in front.
fn packets(bytes: &[u8]) -> Vec<u8> {
    let mut body = Vec::new();
    for (number, line) in bytes.split(|byte| *byte == b'\n').enumerate() {
        let object = if line.starts_with(b" ") { format!("{number:040x}") } else { String::new() };
        body.extend(format!("{:04x}{object}", 4 + object.len() + line.len()).bytes());
        body.extend(line);
    }
    body.extend(b"0000");
    body
}
