//! Other processes, on systems that have no `/proc`.

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

pub fn take(wanted: ProcessesToUpdate, details: ProcessRefreshKind) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(wanted, true, details);
    system
}

pub fn folder_of(pid: u32) -> Option<String> {
    let pid = Pid::from_u32(pid);
    let details = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    Some(take(ProcessesToUpdate::Some(&[pid]), details).process(pid)?.cwd()?.to_str()?.into())
}

pub fn arguments_of(pid: u32) -> Vec<String> {
    let (pid, details) =
        (Pid::from_u32(pid), ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always));
    let system = take(ProcessesToUpdate::Some(&[pid]), details);
    let words = system.process(pid).map(|process| process.cmd()).unwrap_or_default();
    words.iter().map(|word| word.to_string_lossy().into()).collect()
}

/// The processes with an argument that is `word`, or ends in `=word`.
pub fn processes_naming(word: &str) -> Vec<u32> {
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let system = take(ProcessesToUpdate::All, details);
    let naming = system.processes().values().filter(|process| {
        process.cmd().iter().any(|each| each.to_string_lossy().rsplit('=').next() == Some(word))
    });
    naming.map(|process| process.pid().as_u32()).collect()
}
