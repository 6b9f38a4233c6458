//! Why a forge did not do what it was asked.

use crate::base::Time;
use crate::net::HttpError;

/// None of these quotes a token, or anything that the forge wrote.
#[derive(Clone, Debug, thiserror::Error)]
pub enum ForgeError {
    /// `right` is the forge's own name for it.
    #[error("the forge refused the token: give it the right `{right}` on this repository, or replace it if it expired")]
    MissingRight { right: &'static str },
    #[error("the forge limits the rate of requests, and is not asked again until {until}")]
    RateLimited { until: Time },
    #[error("the forge answered 404 Not Found: check the name, the API's address, and that the token may see it")]
    NotFound,
    #[error("the forge answered {0}: check the API's address, and the forge's log")]
    Status(u16),
    #[error("cannot reach the forge: {0}")]
    Unreachable(#[from] HttpError),
    #[error("the forge redirected to another origin, where the token is not sent, or in a circle: correct its address")]
    Redirected,
    #[error("the forge's answer is not what its API documents: check the kind of forge, and the API's address")]
    Malformed,
    #[error("the forge's list is incomplete, or changed while it was read: it is read again at the next poll")]
    Incomplete,
    #[error("the forge's list is over the limit of {0} pages")]
    TooLong(usize),
    #[error("cannot make an address for the forge's API: {0}")]
    Address(&'static str),
}
