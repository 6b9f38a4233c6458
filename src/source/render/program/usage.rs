//! What the kernel tells of the memory and CPU time of processes.

use std::fs;
use std::path::Path;

/// What a process and all that descend from it use.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// In bytes. Only this kind of memory cannot be reclaimed from a container at its limit.
    pub anonymous: u64,
    pub cpu_ticks: u64,
}

impl Usage {
    pub fn of_tree(process: u32) -> Self {
        let (mut usage, mut ahead) = (Self::default(), vec![process.to_string()]);
        while let Some(process) = ahead.pop() {
            usage.anonymous += anonymous(&process);
            let stat = read(format!("/proc/{process}/stat"));
            // The name before the bracket may hold spaces.
            usage.cpu_ticks += numbers(stat.rsplit(") ").next().unwrap_or_default()).skip(11).take(2).sum::<u64>();
            for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
                ahead.extend(read(thread.path().join("children")).split_whitespace().map(str::to_owned));
            }
        }
        usage
    }
}

/// Skiff's own anonymous memory, in bytes.
pub fn own_memory() -> u64 {
    anonymous("self")
}

/// The lowest limit of this process's control group and those above it, in version 1 or 2.
pub fn container_memory_limit() -> Option<u64> {
    limit_under(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"))
}

fn limit_under(root: &Path, groups: &str) -> Option<u64> {
    let files = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
        ("", group) => Some((root.join(group), "memory.max")),
        ("memory", group) => Some((root.join("memory").join(group), "memory.limit_in_bytes")),
        _ => None,
    });
    let lowest = |(group, file): (std::path::PathBuf, &str)| {
        let groups = group.ancestors().take_while(|it| it.starts_with(root));
        groups.filter_map(|group| read(group.join(file)).trim().parse::<u64>().ok()).min()
    };
    // Version 1 has no word for no limit, only a huge number.
    files.filter_map(lowest).min().filter(|limit| *limit < 1 << 60)
}

fn anonymous(process: &str) -> u64 {
    let pages: Vec<u64> = numbers(&read(format!("/proc/{process}/statm"))).collect();
    match pages[..] {
        [_, resident, shared, ..] => resident.saturating_sub(shared) * rustix::param::page_size() as u64,
        _ => 0,
    }
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split_whitespace().map(|word| word.parse().unwrap_or(0))
}

/// Empty for a process that has ended.
fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_above_a_group_counts_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("pod/memory.max", "500\n"),
            ("pod/skiff/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "300\n"),
            ("free/memory.max", "max\n"),
        ] {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), text).unwrap();
        }
        assert_eq!(limit_under(root.path(), "0::/pod/skiff\n"), Some(500));
        assert_eq!(limit_under(root.path(), "5:cpu:/\n4:memory:/outside/the/container\n0::/\n"), Some(300));
        assert_eq!(limit_under(root.path(), "0::/free\n"), None);
    }
}
