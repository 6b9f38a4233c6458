//! Whether this machine's kernel can confine renderers.

use super::{Check, Topic};
use crate::source::Landlock;

pub fn check(landlock: Landlock) -> Check {
    match landlock {
        Landlock::FilesAndTcp => Topic::Sandbox.ok("Landlock confines renderers"),
        Landlock::Files => Topic::Sandbox.ok("Landlock confines renderers' files, but TCP only from Linux 6.7"),
        Landlock::Missing => Topic::Sandbox.warning(
            "no Landlock here: renderers run unconfined, and a plugin runs only with `unconfined: true`",
            "run Skiff on Linux 5.13 or later, with landlock in the kernel's lsm= list and allowed by seccomp",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Status;
    use super::*;

    #[test]
    fn only_a_kernel_without_landlock_is_warned_of() {
        let missing = check(Landlock::Missing);
        assert!(missing.status == Status::Warning && missing.message.contains("unconfined: true"));
        assert_eq!([check(Landlock::Files).status, check(Landlock::FilesAndTcp).status], [Status::Ok; 2]);
    }
}
