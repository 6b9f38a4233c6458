//! Who asks, and what they may do.

use super::error::{Result, ServiceError};

/// The person on whose behalf the service is called.
#[derive(Clone, Debug)]
pub struct Principal {
    /// A sync records this as its initiator.
    pub name: String,
    pub may_act: bool,
}

/// What a call needs of its principal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Act,
}

impl Principal {
    /// The one check of rights. Every call of the service makes it.
    pub fn authorize(&self, access: Access) -> Result<()> {
        if access == Access::Act && !self.may_act {
            return Err(ServiceError::Forbidden);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyone_may_read_and_only_some_may_act() {
        for may_act in [true, false] {
            let who = Principal { name: "ann".into(), may_act };
            assert!(who.authorize(Access::Read).is_ok());
            assert_eq!(who.authorize(Access::Act).is_ok(), may_act);
        }
    }
}
