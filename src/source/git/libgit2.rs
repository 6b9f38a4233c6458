//! libgit2's process-wide options.

use std::sync::Once;

use git2::{ConfigLevel, opts};

use super::transport;

const OBJECT_CACHE_BYTES: isize = 256 << 10;
const PACK_WINDOW_BYTES: usize = 1 << 20;
const MAPPED_BYTES: usize = 4 << 20;
const OPEN_PACKS: usize = 128;

/// Must come before any other use of libgit2.
pub fn prepare() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        if let Err(error) = configure() {
            tracing::error!("cannot configure libgit2: {}", error.message());
        }
    });
}

#[allow(unsafe_code)]
fn configure() -> Result<(), git2::Error> {
    // SAFETY: these change globals, and must not run beside other calls into libgit2. Every such call is reached
    // through a `Repos` or a `Checkout`, and making one waits for this function to end.
    unsafe {
        git2::transport::register(transport::SCHEME, transport::for_remote)?;
        opts::set_cache_max_size(OBJECT_CACHE_BYTES)?;
        opts::set_mwindow_size(PACK_WINDOW_BYTES)?;
        opts::set_mwindow_mapped_limit(MAPPED_BYTES)?;
        opts::set_mwindow_file_limit(OPEN_PACKS)?;
        // A mounted repository often belongs to another user. libgit2 runs none of its hooks or filters.
        opts::set_verify_owner_validation(false)?;
        // What is rendered must not depend on the machine's Git settings.
        for level in [ConfigLevel::System, ConfigLevel::XDG, ConfigLevel::Global] {
            opts::set_search_path(level, "")?;
        }
    }
    Ok(())
}
