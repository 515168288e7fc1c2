//! A process set is a job object. The system ends its processes if the process that holds it dies.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle, RawHandle};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use tokio::process::{Child, Command};
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};

use super::check;
use crate::locked;

/// A longer list is cut short, and its rest shows once these have ended.
const LISTED: usize = 256;

/// Each with its process set's mark.
static JOBS: Mutex<Vec<(u64, OwnedHandle)>> = Mutex::new(Vec::new());

/// JOBOBJECT_BASIC_PROCESS_ID_LIST, with room.
#[repr(C)]
struct Members {
    assigned: u32,
    listed: u32,
    ids: [usize; LISTED],
}

pub fn assign(process: RawHandle, mark: u64) -> io::Result<()> {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    // SAFETY: the job's handle is new and not null, and the limits are valid for their size.
    let job = unsafe {
        let handle = CreateJobObjectW(null(), null());
        check((!handle.is_null()).into())?;
        let (job, size) = (OwnedHandle::from_raw_handle(handle), size_of_val(&limits) as u32);
        check(SetInformationJobObject(
            handle,
            JobObjectExtendedLimitInformation,
            (&raw const limits).cast(),
            size,
        ))?;
        check(AssignProcessToJobObject(handle, process))?;
        job
    };
    let mut jobs = locked(&JOBS);
    jobs.retain(|(_, job)| !members(job).is_empty());
    jobs.push((mark, job));
    Ok(())
}

pub fn spawn_marked(command: &mut Command, mark: u64) -> io::Result<Child> {
    let child = command.spawn()?;
    // One that has exited already cannot join, and need not.
    let _ = child.raw_handle().map(|process| assign(process, mark));
    Ok(child)
}

fn members(job: &OwnedHandle) -> Vec<u32> {
    let mut list = Members { assigned: 0, listed: 0, ids: [0; LISTED] };
    // SAFETY: the list is valid for its size.
    unsafe {
        let size = size_of_val(&list) as u32;
        QueryInformationJobObject(
            job.as_raw_handle(),
            JobObjectBasicProcessIdList,
            (&raw mut list).cast(),
            size,
            null_mut(),
        );
    }
    list.ids.iter().take(list.listed as usize).map(|&id| id as u32).collect()
}

pub fn find_processes(
    _: std::time::Instant,
    _: Option<u32>,
    is_member: impl Fn(u64) -> bool,
) -> Vec<u32> {
    let jobs = locked(&JOBS);
    jobs.iter().filter(|(mark, _)| is_member(*mark)).flat_map(|(_, job)| members(job)).collect()
}

/// Windows has no gentler word for a process in another console.
pub fn hang_up(pid: u32, _: Option<u32>) {
    kill(pid);
}

pub fn kill(pid: u32) {
    // SAFETY: the handle is new, and used only if it is not null.
    unsafe {
        let process = OpenProcess(PROCESS_TERMINATE, 0, pid);
        if !process.is_null() {
            TerminateProcess(OwnedHandle::from_raw_handle(process).as_raw_handle(), 1);
        }
    }
}
