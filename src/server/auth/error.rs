//! Why a caller, a password or a new key was not accepted.

/// Nothing can be checked or issued for now. Strangers can see the text.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct AuthError(pub String);

impl AuthError {
    pub(super) fn unusable() -> Self {
        Self("Skiff cannot read or write the Secrets for signing in; its log says why".into())
    }

    pub(super) fn no_randomness() -> Self {
        Self("the system has no source of random numbers".into())
    }
}

/// Why a password bought nothing.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    /// Also for an account that is unknown or disabled.
    #[error("Invalid username or password")]
    Wrong,
    #[error("too many attempts; try again in a minute")]
    TooMany,
    #[error("this Skiff takes no password; go through its sign-on proxy, or use an API key")]
    BehindProxy,
    #[error(transparent)]
    Unavailable(#[from] AuthError),
}

/// Why no API key was made.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("permission denied")]
    Forbidden,
    #[error("account '{0}' does not exist")]
    NoSuchAccount(String),
    /// The account or its list of keys does not allow it.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Unavailable(#[from] AuthError),
}
