//! Who someone is, and what they may do: Argo CD's accounts, tokens and policy. Values in, values out.

pub mod accounts;
pub mod policy;
pub mod tokens;
