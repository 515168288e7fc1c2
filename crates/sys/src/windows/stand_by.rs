//! The first process in a pseudoconsole. It starts the program and stands by until that ends.
//!
//! The standard library cannot start a process in a pseudoconsole, but it knows how to quote
//! arguments, also for the batch files that npm installs. From in here it can do that.

use std::ffi::OsString;
use std::fs::File;
use std::os::windows::io::{FromRawHandle, RawHandle};
use std::process::Command;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::core::BOOL;

pub const ROLE: &str = "console-serve";
pub const VARIABLE: &str = "JANUS_TAB_ORDER";

#[derive(Serialize, Deserialize)]
pub struct Order {
    pub program: String,
    pub args: Vec<String>,
    /// Inherited handles for standard input and output.
    pub pipes: Option<[usize; 2]>,
}

/// Runs a role that this system needs `janus` to play, if the words name one.
pub fn run_role(words: &[OsString]) -> Option<Result<()>> {
    (words == [ROLE]).then(stand_by)
}

unsafe extern "system" fn leave_it_to_the_program(_: u32) -> BOOL {
    1
}

fn stand_by() -> Result<()> {
    let order: Order = serde_json::from_str(&std::env::var(VARIABLE)?)?;
    // SAFETY: the first call undoes an inherited "ignore Ctrl-C", and the handler does nothing.
    unsafe {
        SetConsoleCtrlHandler(None, 0);
        SetConsoleCtrlHandler(Some(leave_it_to_the_program), 1);
    }
    let console = |name| File::options().read(true).write(true).open(name);
    let [input, output] = match order.pipes {
        // SAFETY: these were inherited for this use alone.
        Some(pipes) => pipes.map(|pipe| unsafe { File::from_raw_handle(pipe as RawHandle) }),
        None => [console("CONIN$")?, console("CONOUT$")?],
    };
    let mut command = Command::new(order.program);
    command.args(order.args).env_remove(VARIABLE);
    let mut child = command.stdin(input).stdout(output).stderr(console("CONOUT$")?).spawn()?;
    drop(command);
    std::process::exit(child.wait()?.code().unwrap_or(1))
}
