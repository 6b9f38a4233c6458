//! Keeps glibc's allocator from holding on to memory that a burst of work has freed.

use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_secs(5);

/// Must come before the first thread is started.
#[allow(unsafe_code)]
pub fn configure() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set parameters of the allocator, under its own lock.
    unsafe {
        // Tasks move between threads, and an arena for each would be as large as that thread's own worst moment.
        libc::mallopt(libc::M_ARENA_MAX, 1);
        // Left alone, this rises to the largest block ever freed, and such blocks then stay in the heap.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}

/// Hands free pages back to the system. Never returns.
#[allow(unsafe_code)]
pub async fn keep_trimming() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        #[cfg(target_env = "gnu")]
        // SAFETY: it releases only pages that no allocation uses, under the allocator's own lock.
        unsafe {
            libc::malloc_trim(0);
        }
    }
}
