//! Pseudoconsoles (ConPTY).

use std::ffi::{OsStr, OsString, c_void};
use std::io;
use std::ops::Deref;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::os::windows::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};

use janus_protocol::Size;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate};
use tokio::process::Command;
use tokio::sync::watch;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
use windows_sys::Win32::System::Console::{
    COORD, ClosePseudoConsole, CreatePseudoConsole, HPCON, ResizePseudoConsole,
};
use windows_sys::Win32::System::Threading::{
    CREATE_SUSPENDED, CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, GetExitCodeProcess, INFINITE, InitializeProcThreadAttributeList,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, PROCESS_INFORMATION,
    ResumeThread, STARTF_USESTDHANDLES, STARTUPINFOEXW, UpdateProcThreadAttribute,
    WaitForSingleObject,
};

use super::stand_by::{Order, ROLE, VARIABLE};
use super::{Descriptor, check, job, wide};
use crate::{Discipline, Spawn, census};

pub type Output = Descriptor;

/// Janus's end of a terminal.
pub struct Pty {
    master: Descriptor,
    console: HPCON,
}

/// The program's end. It is of use only while its `Pty` lives.
pub struct Tty(HPCON);

fn coordinates(size: Size) -> COORD {
    COORD { X: size.columns() as i16, Y: size.rows() as i16 }
}

fn check_result(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::from_raw_os_error(result)) } else { Ok(()) }
}

impl Pty {
    pub fn open(size: Size) -> io::Result<(Self, Tty)> {
        let ((its_input, input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        let mut console = HPCON::default();
        // SAFETY: both handles are open, and the console keeps copies of them.
        check_result(unsafe {
            CreatePseudoConsole(
                coordinates(size),
                its_input.as_raw_handle(),
                its_output.as_raw_handle(),
                0,
                &mut console,
            )
        })?;
        Ok((Self { master: Descriptor::new(output, input), console }, Tty(console)))
    }

    /// Its own threads watch for output, and wake a task in any runtime.
    pub fn move_to_this_runtime(&mut self) {}

    pub fn resize(&self, size: Size) -> io::Result<()> {
        // SAFETY: the console is open.
        check_result(unsafe { ResizePseudoConsole(self.console, coordinates(size)) })
    }

    pub fn leader(&self) -> Option<u32> {
        None
    }

    /// A console does not say which process has it.
    pub fn foreground_job(&self, _leader: u32) -> Option<u32> {
        None
    }

    /// A console has no foreground, so this asks whether the program has a child. `leader` is the
    /// process that stands by it.
    pub fn has_foreground_job(&self, leader: u32) -> bool {
        let system = census::take(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
        let grandparent = |process: &sysinfo::Process| system.process(process.parent()?)?.parent();
        system
            .processes()
            .values()
            .any(|process| grandparent(process).is_some_and(|pid| pid.as_u32() == leader))
    }

    /// A pseudoconsole does not tell its modes.
    pub fn discipline(&self) -> Discipline {
        Discipline::default()
    }

    pub fn has_unread_input(&self) -> bool {
        false
    }
}

impl Deref for Pty {
    type Target = Descriptor;

    fn deref(&self) -> &Descriptor {
        &self.master
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let console = self.console;
        // SAFETY: nothing else closes it. Before Windows 11 24H2 the call waits for its clients.
        std::thread::spawn(move || unsafe { ClosePseudoConsole(console) });
    }
}

impl Tty {
    pub fn name(&self) -> io::Result<String> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn named(_: &str) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn spawn(self, command: Command, spawn: &Spawn) -> anyhow::Result<Process> {
        let pipes = if spawn.is_piped { Some((io::pipe()?, io::pipe()?)) } else { None };
        let inherited = pipes
            .as_ref()
            .map(|((input, _), (_, output))| [input.as_raw_handle(), output.as_raw_handle()]);
        let text = |word: &OsStr| word.to_string_lossy().into_owned();
        let order = Order {
            program: text(command.as_std().get_program()),
            args: command.as_std().get_args().map(text).collect(),
            pipes: inherited.map(|handles| handles.map(|handle| handle as usize)),
        };
        let mut environment = spawn.environment.clone();
        environment.set(VARIABLE, serde_json::to_string(&order)?);
        let mut variables: Vec<_> = environment
            .iter()
            .map(|(name, value)| OsString::from_iter([name, "=".as_ref(), value]))
            .collect();
        variables.sort();
        let block: Vec<_> = variables.iter().flat_map(wide).chain([0]).collect();
        let line = format!("\"{}\" {ROLE}", crate::daemon::own_program()?.display());
        let created = self.create(&line, &block, spawn, inherited.as_ref())?;

        // SAFETY: both handles are new, and ours.
        let [process, thread] = [created.hProcess, created.hThread]
            .map(|handle| unsafe { OwnedHandle::from_raw_handle(handle) });
        job::assign(process.as_raw_handle(), spawn.processes.mark)
            .inspect_err(|_| job::kill(created.dwProcessId))?;
        // SAFETY: the thread's handle is open.
        unsafe { ResumeThread(thread.as_raw_handle()) };
        let (stdin, stdout) = pipes
            .map(|((_, input), (output, _))| {
                (Descriptor::new(io::empty(), input), Descriptor::new(output, io::sink()))
            })
            .unzip();
        let (exit, processes) =
            (watch_exit(process), spawn.is_piped.then_some(spawn.processes.mark));
        Ok(Process { stdin, stdout, id: created.dwProcessId, exit, processes })
    }

    /// Suspended, so that it joins its job before it can start anything.
    fn create(
        &self,
        line: &str,
        block: &[u16],
        spawn: &Spawn,
        inherited: Option<&[*mut c_void; 2]>,
    ) -> io::Result<PROCESS_INFORMATION> {
        let (mut startup, mut created, mut bytes) =
            (STARTUPINFOEXW::default(), PROCESS_INFORMATION::default(), 0);
        startup.StartupInfo.cb = size_of_val(&startup) as u32;
        // With no handles given, it would take this process's redirected ones.
        startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
        // SAFETY: the list has the size that the system asked for. It, the texts and the handles
        // all outlive the creation.
        unsafe {
            InitializeProcThreadAttributeList(null_mut(), 2, 0, &mut bytes);
            let mut memory = vec![0usize; bytes.div_ceil(size_of::<usize>())];
            let list = memory.as_mut_ptr().cast();
            check(InitializeProcThreadAttributeList(list, 2, 0, &mut bytes))?;
            startup.lpAttributeList = list;
            let set = |attribute: u32, value: *const c_void, size| {
                check(UpdateProcThreadAttribute(
                    list,
                    0,
                    attribute as usize,
                    value,
                    size,
                    null_mut(),
                    null(),
                ))
            };
            set(PROC_THREAD_ATTRIBUTE_PSEUDOCONSOLE, self.0 as *const c_void, size_of::<HPCON>())?;
            if let Some(handles) = inherited {
                for &handle in handles {
                    check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))?;
                }
                set(
                    PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                    handles.as_ptr().cast(),
                    size_of_val(handles),
                )?;
            }
            let result = check(CreateProcessW(
                null(),
                wide(line).as_mut_ptr(),
                null(),
                null(),
                inherited.is_some().into(),
                EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_SUSPENDED,
                block.as_ptr().cast(),
                wide(&spawn.folder).as_ptr(),
                (&raw const startup).cast(),
                &mut created,
            ));
            DeleteProcThreadAttributeList(list);
            result.map(|()| created)
        }
    }
}

fn watch_exit(process: OwnedHandle) -> watch::Receiver<Option<u32>> {
    let (sender, exit) = watch::channel(None);
    std::thread::spawn(move || {
        let mut code = 1;
        // SAFETY: the handle is open.
        unsafe {
            WaitForSingleObject(process.as_raw_handle(), INFINITE);
            GetExitCodeProcess(process.as_raw_handle(), &mut code);
        }
        sender.send(Some(code))
    });
    exit
}

pub struct Process {
    pub stdin: Option<Descriptor>,
    pub stdout: Option<Output>,
    id: u32,
    exit: watch::Receiver<Option<u32>>,
    /// The mark of the processes to kill when this is dropped.
    processes: Option<u64>,
}

impl Process {
    pub fn id(&self) -> Option<u32> {
        Some(self.id)
    }

    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let code = *self.exit.wait_for(Option::is_some).await.map_err(io::Error::other)?;
        Ok(ExitStatus::from_raw(code.unwrap_or(1)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        job::find_processes(std::time::Instant::now(), None, |mark| Some(mark) == self.processes)
            .into_iter()
            .for_each(job::kill);
    }
}
