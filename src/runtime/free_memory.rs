//! How much memory this process can still take.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The least of what the machine, the container and the process's own limits leave free.
pub fn free_memory(threads: usize) -> u64 {
    let Ok(mut system) = System::new() else {
        return u64::MAX;
    };
    system.refresh_memory();
    let pid = sysinfo::get_current_pid().ok();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(pid.as_slice()),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    let process = pid.and_then(|pid| system.process(pid));

    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    // A container's own figure for free memory counts the page cache as used.
    let container = process
        .and_then(|process| process.cgroup_limits())
        .map(|limits| limits.total_memory.saturating_sub(limits.rss));
    [machine, container, room_under_ulimits(threads)]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(u64::MAX)
}

/// `ulimit -v` limits the address space, reserved or not. `ulimit -d` limits only the part that is writable.
#[cfg(target_os = "linux")]
fn room_under_ulimits(threads: usize) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    /// What each new thread takes: Rust's stack, and the addresses that glibc reserves for its arena.
    const STACK: u64 = 2 << 20;
    const ARENA: u64 = 64 << 20;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let in_use = |field: &str| {
        let kibibytes = status.lines().find_map(|line| {
            line.strip_prefix(field)?
                .trim_end_matches("kB")
                .trim()
                .parse()
                .ok()
        });
        1024 * kibibytes.unwrap_or(0u64)
    };
    let room = |(resource, field, for_each_thread): (Resource, &str, u64)| {
        Some(
            getrlimit(resource)
                .current?
                .saturating_sub(in_use(field) + threads as u64 * for_each_thread),
        )
    };
    [
        (Resource::As, "VmSize:", STACK + ARENA),
        (Resource::Data, "VmData:", STACK),
    ]
    .into_iter()
    .filter_map(room)
    .min()
}

#[cfg(not(target_os = "linux"))]
fn room_under_ulimits(_: usize) -> Option<u64> {
    None
}
