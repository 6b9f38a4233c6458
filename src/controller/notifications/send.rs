//! One attempt to deliver a message. What it reports holds no part of the address, and nothing that the receiver wrote.

use std::io::ErrorKind;
use std::time::Duration;

use serde_json::Value;
use ureq::Error;
use ureq::http::StatusCode;

use super::format::Payload;
use crate::net::agent_for;
use crate::settings::{Receiver, Service, Trust};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 4096;
/// Pushover asks for this much between two attempts.
const PUSHOVER_WAIT: Duration = Duration::from_secs(5);
const USER_AGENT: &str = concat!("skiff/", env!("CARGO_PKG_VERSION"));

/// Why a message was not delivered.
#[derive(Debug, PartialEq)]
pub struct Fault {
    pub reason: String,
    /// The least wait before another attempt. `None` if it would end the same way.
    pub retry_after: Option<Duration>,
}

impl Fault {
    /// One that waiting will not end.
    pub fn lasting(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry_after: None }
    }

    fn passing(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), retry_after: Some(Duration::ZERO) }
    }

    fn of_answer(service: Service, status: StatusCode, retry_after: Option<&str>) -> Self {
        let reason = |advice: &str| format!("the receiver answered {status}; {advice}");
        match status.as_u16() {
            300..=399 => Self::lasting(reason("redirects are not followed, so use the address that it leads to")),
            408 | 429 | 500.. => {
                let asked = Duration::from_secs(retry_after.and_then(|text| text.parse().ok()).unwrap_or_default());
                let wait = if service == Service::Pushover { asked.max(PUSHOVER_WAIT) } else { asked };
                Self { reason: reason("it is busy, out of order or over its quota"), retry_after: Some(wait) }
            }
            code => Self::lasting(reason(match (service, code) {
                (Service::Telegram, 400 | 403) => {
                    "check chat_id, and that the bot was started in that chat or added to it"
                }
                (Service::Telegram, 401 | 404) => "check the bot token in the address",
                (Service::Pushover, 400) => "check token, user and the other fields of the address",
                (_, 401 | 403) => "check the login or token in the address",
                _ => "check the address, and whether it needs a prefix such as ntfy+ or gotify+",
            })),
        }
    }

    /// The error's own text is not used, since it can quote the address.
    fn of_error(error: &Error) -> Self {
        let tls = match error {
            Error::Rustls(tls) => Some(tls),
            Error::Io(cause) => cause.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()),
            _ => None,
        };
        match (tls, error) {
            (Some(rustls::Error::InvalidCertificate(_) | rustls::Error::General(_)), _) => Self::lasting(
                "the receiver's certificate has expired, is for another name or is from an unknown CA; add a private \
                 CA to argocd-tls-certs-cm under the host's name",
            ),
            (Some(_), _) => Self::lasting("the TLS handshake failed; check the scheme and the port"),
            (_, Error::Http(_) | Error::BadUri(_)) => Self::lasting("the address has characters that HTTP forbids"),
            (_, Error::Protocol(_)) => Self::lasting("the receiver does not speak HTTP; check the scheme and the port"),
            (_, Error::Timeout(_)) => Self::passing(format!("the receiver did not answer within {DEADLINE:?}")),
            (_, Error::Io(cause)) if cause.kind() == ErrorKind::ConnectionRefused => {
                Self::passing("the connection was refused; check the port, and that the receiver is up")
            }
            _ => Self::passing("the connection failed; check the host's name, DNS, the proxy and network policies"),
        }
    }
}

/// Blocks for at most [`DEADLINE`]. No connection is kept afterwards.
pub fn post(receiver: &Receiver, trust: &Trust, payload: &Payload) -> Result<(), Fault> {
    let agent = agent_for(&receiver.url, trust).map_err(|error| Fault::lasting(error.to_string()))?;
    let mut request = agent.post(receiver.url.as_str()).config().timeout_global(Some(DEADLINE)).build();
    let headers = payload.headers.iter().map(|(name, value)| (*name, value.as_str()));
    let login = receiver.authorization.as_deref().map(|value| ("Authorization", value));
    for (name, value) in headers.chain(login).chain([("User-Agent", USER_AGENT)]) {
        request = request.header(name, value);
    }
    let mut answer = request.send(payload.body.as_bytes()).map_err(|error| Fault::of_error(&error))?;
    if answer.status().is_success() {
        return Ok(());
    }
    let mut wait = answer.headers().get("retry-after").and_then(|it| it.to_str().ok()).map(str::to_owned);
    if receiver.service == Service::Telegram && wait.is_none() {
        let body = answer.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec().unwrap_or_default();
        wait = telegram_wait(&body);
    }
    Err(Fault::of_answer(receiver.service, answer.status(), wait.as_deref()))
}

/// The seconds that a refusal of Telegram's asks to wait.
fn telegram_wait(body: &[u8]) -> Option<String> {
    Some(serde_json::from_slice::<Value>(body).ok()?.pointer("/parameters/retry_after")?.to_string())
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::*;

    #[test]
    fn only_a_busy_or_broken_receiver_is_asked_again() {
        let wait =
            |code, header| Fault::of_answer(Service::Ntfy, StatusCode::from_u16(code).unwrap(), header).retry_after;
        assert_eq!([302, 400, 401, 404].map(|code| wait(code, Some("7"))), [None; 4]);
        assert_eq!(wait(429, Some("7")), Some(Duration::from_secs(7)));
        assert_eq!([wait(503, None), wait(503, Some("soon"))], [Some(Duration::ZERO); 2]);
    }

    #[test]
    fn each_service_is_understood_in_its_own_terms() {
        assert!(Fault::of_answer(Service::Telegram, StatusCode::BAD_REQUEST, None).reason.contains("chat_id"));
        assert_eq!(Fault::of_answer(Service::Pushover, StatusCode::BAD_GATEWAY, None).retry_after, Some(PUSHOVER_WAIT));
        assert_eq!(telegram_wait(br#"{"ok": false, "parameters": {"retry_after": 7}}"#).as_deref(), Some("7"));
        assert_eq!(telegram_wait(b"<html>"), None);
    }

    #[test]
    fn a_fault_has_its_cause_but_not_the_address() {
        let tls = |error: rustls::Error| Error::Io(io::Error::other(error));
        for (error, cause, is_passing) in [
            (Error::BadUri("hunter2".into()), "characters", false),
            (tls(rustls::Error::General("hunter2".into())), "argocd-tls-certs-cm", false),
            (Error::Io(io::Error::new(ErrorKind::ConnectionRefused, "hunter2")), "refused", true),
            (Error::ConnectProxyFailed("hunter2".into()), "proxy", true),
            (Error::Timeout(ureq::Timeout::Global), "10s", true),
        ] {
            let Fault { reason, retry_after } = Fault::of_error(&error);
            assert!(reason.contains(cause) && !reason.contains("hunter2"), "{reason}");
            assert_eq!(retry_after.is_some(), is_passing, "{reason}");
        }
    }
}
