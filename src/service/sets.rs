use std::sync::Arc;

use crate::cluster::Writer;
use crate::engine::Engine;

pub struct Sets<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) writer: &'a Writer,
}
