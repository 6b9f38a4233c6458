//! Gives back the pages of the program's code that only a burst of work has needed.
//!
//! Linux maps 64 KiB around each function that runs, so a start and one sync map nearly all of it, unused features too.

use std::ops::Range;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// A burst takes more CPU time than `BUSY` within one `PERIOD`. It is over after a period that takes less.
const PERIOD: Duration = Duration::from_secs(20);
const BUSY: Duration = Duration::from_millis(200);

/// Never returns.
pub async fn keep_releasing() {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let mut was_busy = true;
    loop {
        let before = cpu_time();
        tokio::time::sleep(PERIOD).await;
        let is_busy = cpu_time().saturating_sub(before) > BUSY;
        if was_busy && !is_busy {
            release();
        }
        was_busy = is_busy;
    }
}

/// Code that runs later is mapped again, from the page cache unless memory is short. Returns whether it worked.
#[allow(unsafe_code)]
fn release() -> bool {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap_or_default();
    let Some(code) = code_around(&maps, (release as *const ()).addr()) else { return false };
    let start = std::ptr::without_provenance_mut(code.start);
    // SAFETY: the range maps a file and is never written, so each page comes back as it was.
    unsafe {
        // This takes the pages out of the container's working set.
        libc::madvise(start, code.len(), libc::MADV_COLD);
        libc::madvise(start, code.len(), libc::MADV_DONTNEED) == 0
    }
}

/// The mapping that holds the address, if it is read-only code from a file. A packed program's is anonymous.
fn code_around(maps: &str, address: usize) -> Option<Range<usize>> {
    maps.lines().find_map(|line| {
        let [range, "r-xp", _, _, inode, ..] = Vec::from_iter(line.split_whitespace())[..] else { return None };
        let (start, end) = range.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        (inode != "0" && range.contains(&address)).then_some(range)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_that_can_be_read_again_is_released() {
        let maps = "1000-2000 r--p 00000000 fd:00 7 /skiff\n\
                    2000-5000 r-xp 00001000 fd:00 7 /skiff\n\
                    5000-6000 rwxp 00004000 fd:00 7 /skiff\n\
                    6000-7000 r-xp 00000000 00:00 0\n";
        let found = [0x1800, 0x2800, 0x5800, 0x6800].map(|address| code_around(maps, address));
        assert_eq!(found, [None, Some(0x2000..0x5000), None, None]);
        assert!(release());
    }
}
