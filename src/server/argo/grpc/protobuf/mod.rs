//! Converts between protobuf and the JSON that the methods use, led by the table in `messages.txt`.

mod decode;
mod encode;
mod schema;
#[cfg(test)]
mod tests;

pub use decode::decode;
pub use encode::{encode, encode_list};
pub use schema::{ConversionError, Message, signature};
