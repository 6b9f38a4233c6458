//! What Linux tells of processes in `/proc`. One that ends while it is read counts as absent.

use std::collections::HashSet;
use std::fs;

/// The unit of times in `/proc`, whatever the kernel's own tick is.
const TICKS_PER_SECOND: f64 = 100.0;

/// A living process.
#[derive(Debug, PartialEq)]
pub struct Process {
    pub id: u32,
    parent: u32,
    group: u32,
    /// Includes the children that it has reaped.
    pub cpu_seconds: f64,
    pub threads: u32,
}

/// Proportional set sizes, in bytes: a page that is shared by n processes counts as 1/n.
#[derive(Debug, Default, PartialEq)]
pub struct Memory {
    pub total: u64,
    /// The part that no file backs, which the kernel cannot drop to keep a container within its limit.
    pub anonymous: u64,
}

impl Memory {
    fn from_rollup(rollup: &str) -> Self {
        let bytes = |label: &str| rollup_bytes(rollup, label).unwrap_or_default();
        Self { total: bytes("Pss:"), anonymous: bytes("Pss_Anon:") }
    }
}

impl Process {
    pub fn memory(&self) -> Memory {
        Memory::from_rollup(&fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id)).unwrap_or_default())
    }

    pub fn open_files(&self) -> usize {
        fs::read_dir(format!("/proc/{}/fd", self.id)).map_or(0, Iterator::count)
    }

    fn from_stat(stat: &str) -> Option<Self> {
        // The name between the id and the rest may hold spaces and parentheses.
        let (id, _) = stat.split_once(' ')?;
        let (_, rest) = stat.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split(' ').take(18).collect();
        let number = |index: usize| fields.get(index)?.parse::<u32>().ok();
        let ticks: f64 = (11..15).map(|index| number(index).map(f64::from)).sum::<Option<_>>()?;
        let process = Self {
            id: id.parse().ok()?,
            parent: number(1)?,
            group: number(2)?,
            cpu_seconds: ticks / TICKS_PER_SECOND,
            threads: number(17)?,
        };
        (!rest.starts_with('Z')).then_some(process)
    }
}

/// The members of a process group other than its leader, and all their descendants.
pub fn family(group: u32) -> Vec<Process> {
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
    let all = ids.filter_map(|id| Process::from_stat(&fs::read_to_string(format!("/proc/{id}/stat")).ok()?));
    family_among(all.collect(), group)
}

/// Descendants are followed because a controller may give its children groups of their own, as Skiff does.
fn family_among(mut all: Vec<Process>, group: u32) -> Vec<Process> {
    let members = all.iter().filter(|process| process.group == group && process.id != group);
    let mut ids: HashSet<u32> = members.map(|process| process.id).collect();
    while let Some(child) = all.iter().find(|process| ids.contains(&process.parent) && !ids.contains(&process.id)) {
        ids.insert(child.id);
    }
    all.retain(|process| ids.contains(&process.id));
    all
}

fn rollup_bytes(rollup: &str, label: &str) -> Option<u64> {
    let kib = rollup.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAT: &str = "42 (a) b (c) S 7 40 3 0 -1 4194304 90 0 0 0 100 50 20 5 20 0 6 0 12345 8192 200\n";

    #[test]
    fn a_stat_line_is_read_whatever_the_name() {
        let expected = Process { id: 42, parent: 7, group: 40, cpu_seconds: 1.75, threads: 6 };
        assert_eq!(Process::from_stat(STAT), Some(expected));
    }

    #[test]
    fn a_zombie_and_a_cut_line_are_no_process() {
        assert_eq!(Process::from_stat(&STAT.replace(" S ", " Z ")), None);
        assert_eq!(Process::from_stat(&STAT[..30]), None);
    }

    #[test]
    fn memory_is_the_whole_pss_and_its_anonymous_part() {
        let rollup = "Rss:  900 kB\nPss_Anon:  7 kB\nPss:   300 kB\nSwapPss: 1 kB\n";
        assert_eq!(Memory::from_rollup(rollup), Memory { total: 300 * 1024, anonymous: 7 * 1024 });
        assert_eq!(Memory::from_rollup(""), Memory::default());
    }

    #[test]
    fn a_family_has_descendants_in_other_groups_but_no_leader_or_stranger() {
        let all = [(5, 12, 12), (10, 2, 10), (11, 2, 10), (12, 11, 12), (13, 2, 13), (14, 1, 10)];
        let all = all.map(|(id, parent, group)| Process { id, parent, group, cpu_seconds: 0.0, threads: 1 });
        let ids: Vec<u32> = family_among(all.into(), 10).iter().map(|process| process.id).collect();
        assert_eq!(ids, [5, 11, 12, 14]);
    }

    #[test]
    fn this_process_can_be_read() {
        let own = Process::from_stat(&fs::read_to_string("/proc/self/stat").unwrap()).unwrap();
        assert_eq!(own.id, std::process::id());
        assert!(own.memory().anonymous > 0 && own.open_files() > 0 && own.threads > 0);
    }
}
