//! How much memory this process can still take.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The least of what the machine, the container and the process's own limits leave free.
pub fn free_memory(threads: usize) -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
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
    // Each new thread reserves address space for its stack and its malloc arena.
    let reserved = process.map_or(0, |process| process.virtual_memory()) + threads as u64 * (66 << 20);
    let addresses = address_limit().map(|limit| limit.saturating_sub(reserved));
    [machine, container, addresses].into_iter().flatten().min().unwrap_or(u64::MAX)
}

#[cfg(target_os = "linux")]
fn address_limit() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    [Resource::As, Resource::Data].into_iter().filter_map(|resource| getrlimit(resource).current).min()
}

#[cfg(not(target_os = "linux"))]
fn address_limit() -> Option<u64> {
    None
}

pub fn readable(bytes: u64) -> String {
    match bytes {
        ..1_048_576 => format!("{bytes} bytes"),
        1_048_576..1_073_741_824 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}
