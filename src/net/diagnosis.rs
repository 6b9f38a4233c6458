//! Words for a request that got no answer.

use std::io::ErrorKind;

use rustls::CertificateError;
use ureq::{Error, Timeout};

use super::HttpError;
use super::agents::{CONNECT_DEADLINE, Lookup, REQUEST_DEADLINE, STALL_DEADLINE};
use crate::base::text::list;

pub const TRUST_IT: &str = "add its CA to argocd-tls-certs-cm under the host's name or to the file that SSL_CERT_FILE \
                        names, or set `insecure: \"true\"` in the repository's Secret to skip the check";

/// The cause, the address and the remedy.
pub fn explain(error: &Error, lookup: &Lookup) -> HttpError {
    let Lookup { host, addresses } = lookup;
    let peer = format!("{host} ({})", list(addresses, 4));
    if let Some(tls) = tls_error(error) {
        return HttpError(explain_tls(tls, &peer));
    }
    HttpError(match error {
        Error::Http(_) | Error::BadUri(_) => "the URL or the token has characters that HTTP does not allow".to_owned(),
        _ if addresses.is_empty() => {
            format!("DNS has no address for {host} ({error}); check the spelling, and the cluster's DNS")
        }
        Error::Io(cause) if cause.kind() == ErrorKind::ConnectionRefused => {
            format!("connection refused by {peer}; check that this is the server's address and port, and that it is up")
        }
        Error::Timeout(Timeout::Connect) => format!(
            "no connection to {peer} within {CONNECT_DEADLINE:?}; check the address, firewalls and network policies"
        ),
        Error::Timeout(Timeout::Global) => format!("{peer} did not finish its answer within {REQUEST_DEADLINE:?}"),
        Error::Timeout(_) => format!("{peer} stalled: it took the connection, then was silent for {STALL_DEADLINE:?}"),
        Error::BodyExceedsLimit(limit) => format!("the answer of {peer} is over the limit of {} MiB", limit >> 20),
        Error::Protocol(cause) => format!("{peer} does not speak HTTP ({cause}); check the scheme and the port"),
        Error::Io(cause) => format!("the connection to {peer} failed: {cause}"),
        other => format!("the request to {peer} failed: {other}"),
    })
}

fn tls_error(error: &Error) -> Option<&rustls::Error> {
    match error {
        Error::Rustls(tls) => Some(tls),
        Error::Io(cause) => cause.get_ref()?.downcast_ref(),
        _ => None,
    }
}

fn explain_tls(error: &rustls::Error, peer: &str) -> String {
    match error {
        rustls::Error::InvalidCertificate(fault) if is_untrusted(fault) => {
            format!("the certificate of {peer} is self-signed, or signed by a private or unknown CA; {TRUST_IT}")
        }
        rustls::Error::InvalidCertificate(fault) => format!("the certificate of {peer} is not valid: {fault}"),
        rustls::Error::InvalidMessage(_) => format!("{peer} does not speak TLS; check the scheme and the port"),
        rustls::Error::AlertReceived(rustls::AlertDescription::CertificateRequired) => {
            format!("{peer} wants a client certificate; add tlsClientCertData and tlsClientCertKey to the Secret")
        }
        // What the verifier reports on a system without any CA.
        rustls::Error::General(cause) => format!("cannot check the certificate of {peer}: {cause}; {TRUST_IT}"),
        other => format!("the TLS handshake with {peer} failed: {other}"),
    }
}

fn is_untrusted(fault: &CertificateError) -> bool {
    // A self-signed certificate that is marked as a CA has no variant of its own.
    matches!(fault, CertificateError::UnknownIssuer) || format!("{fault:?}").contains("CaUsedAsEndEntity")
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn each_cause_has_its_own_words_and_names_the_address() {
        let tls = |fault| Error::Io(io::Error::other(rustls::Error::InvalidCertificate(fault)));
        let mut lookup = Lookup { host: "git.example".into(), addresses: vec!["192.0.2.7:443".parse().unwrap()] };
        for (error, wanted) in [
            (Error::Io(ErrorKind::ConnectionRefused.into()), "refused"),
            (Error::Timeout(Timeout::Connect), "firewalls"),
            (Error::Timeout(Timeout::PerRead), "stalled"),
            (Error::BodyExceedsLimit(32 << 20), "32 MiB"),
            (tls(CertificateError::UnknownIssuer), "private or unknown CA"),
            (tls(CertificateError::Expired), "not valid"),
        ] {
            let message = explain(&error, &lookup).to_string();
            assert!(message.contains(wanted) && message.contains("git.example (192.0.2.7:443)"), "{message}");
        }
        lookup.addresses.clear();
        assert!(explain(&Error::HostNotFound, &lookup).to_string().starts_with("DNS has no address for git.example"));
    }
}
