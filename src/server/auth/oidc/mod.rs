//! Single sign-on with an OpenID Connect provider. The provider's ID token is the session, so nothing is stored.

mod addresses;
mod claims;
mod config;
mod dex;
mod fields;
mod flow;
mod keys;
mod provider;
mod routes;
mod sealed;
mod sign_on;
#[cfg(test)]
mod tests;
mod user_info;

pub use claims::Claims;
pub use config::Config;
pub use routes::routes;
pub use sign_on::SignOn;

/// Why someone is not signed on. The text holds no credential.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Failure {
    /// The request or the token is at fault, or the provider said no.
    #[error("{0}")]
    Refused(String),
    /// The provider or the settings are at fault.
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    fn refused(reason: &str) -> Self {
        Self::Refused(reason.to_owned())
    }
}
