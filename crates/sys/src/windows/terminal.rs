//! The console that a person runs `janus` in, switched to escape sequences both ways.

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::io::AsRawHandle;

use janus_protocol::Size;
use tokio::sync::watch;
use windows_sys::Win32::System::Console::{
    CONSOLE_SCREEN_BUFFER_INFO, DISABLE_NEWLINE_AUTO_RETURN, ENABLE_EXTENDED_FLAGS,
    ENABLE_PROCESSED_OUTPUT, ENABLE_VIRTUAL_TERMINAL_INPUT, ENABLE_VIRTUAL_TERMINAL_PROCESSING,
    ENABLE_WINDOW_INPUT, ENABLE_WRAP_AT_EOL_OUTPUT, GetConsoleMode, GetConsoleOutputCP,
    GetConsoleScreenBufferInfo, INPUT_RECORD, KEY_EVENT, ReadConsoleInputW, SetConsoleMode,
    SetConsoleOutputCP, WINDOW_BUFFER_SIZE_EVENT,
};

use super::{Descriptor, check};

const UTF_8: u32 = 65001;
const RAW_MODES: [u32; 2] = [
    ENABLE_VIRTUAL_TERMINAL_INPUT | ENABLE_WINDOW_INPUT | ENABLE_EXTENDED_FLAGS,
    ENABLE_PROCESSED_OUTPUT
        | ENABLE_WRAP_AT_EOL_OUTPUT
        | ENABLE_VIRTUAL_TERMINAL_PROCESSING
        | DISABLE_NEWLINE_AUTO_RETURN,
];

fn open(name: &str) -> io::Result<File> {
    File::options().read(true).write(true).open(name)
}

pub fn terminal_size() -> Option<Size> {
    let (output, mut info) = (open("CONOUT$").ok()?, CONSOLE_SCREEN_BUFFER_INFO::default());
    // SAFETY: the handle is open.
    check(unsafe { GetConsoleScreenBufferInfo(output.as_raw_handle(), &mut info) }).ok()?;
    let window = info.srWindow;
    Some(Size::new(
        (window.Right - window.Left + 1) as u16,
        (window.Bottom - window.Top + 1) as u16,
    ))
}

/// Passes every key through until it is dropped.
pub struct RawTerminal {
    pub device: Descriptor,
    pub signals: Signals,
    original: Vec<(File, u32)>,
    code_page: u32,
}

pub struct Signals(watch::Receiver<()>);

impl RawTerminal {
    pub fn open() -> io::Result<Self> {
        let mut original = Vec::new();
        for (name, raw) in ["CONIN$", "CONOUT$"].into_iter().zip(RAW_MODES) {
            let (side, mut mode) = (open(name)?, 0);
            // SAFETY: the handle is open.
            unsafe {
                check(GetConsoleMode(side.as_raw_handle(), &mut mode))?;
                check(SetConsoleMode(side.as_raw_handle(), raw))?;
            }
            original.push((side, mode));
        }
        // SAFETY: neither call takes a pointer.
        let code_page = unsafe { (GetConsoleOutputCP(), SetConsoleOutputCP(UTF_8)).0 };
        let ((keys, typed), (resized, sizes), input) =
            (io::pipe()?, watch::channel(()), open("CONIN$")?);
        std::thread::spawn(move || read_events(&input, typed, &resized));
        let device = Descriptor::new(keys, open("CONOUT$")?);
        Ok(Self { device, signals: Signals(sizes), original, code_page })
    }

    /// Writes at once, so that it is done before the modes go back.
    pub fn say_last(&self, bytes: &[u8]) {
        let _ = open("CONOUT$").and_then(|mut output| output.write_all(bytes));
    }
}

fn read_events(input: &File, mut typed: impl Write, resized: &watch::Sender<()>) -> io::Result<()> {
    let (mut records, mut units) = ([INPUT_RECORD::default(); 256], Vec::new());
    loop {
        let mut count = 0;
        // SAFETY: the records are valid for their number, and each is read as the type that it
        // names.
        unsafe {
            check(ReadConsoleInputW(
                input.as_raw_handle(),
                records.as_mut_ptr(),
                records.len() as u32,
                &mut count,
            ))?;
            for record in &records[..count as usize] {
                match u32::from(record.EventType) {
                    KEY_EVENT if record.Event.KeyEvent.bKeyDown != 0 => {
                        units.extend(
                            Some(record.Event.KeyEvent.uChar.UnicodeChar).filter(|&unit| unit != 0),
                        );
                    }
                    WINDOW_BUFFER_SIZE_EVENT => resized.send_replace(()),
                    _ => {}
                }
            }
        }
        // The second half of a surrogate pair is still to come.
        if !matches!(units.last(), Some(0xd800..0xdc00)) {
            typed.write_all(String::from_utf16_lossy(&std::mem::take(&mut units)).as_bytes())?;
        }
    }
}

impl Signals {
    /// The window's next size, or `None` when the console has gone.
    pub async fn next_size(&mut self) -> Option<Size> {
        self.0.changed().await.ok().and_then(|()| terminal_size())
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        // SAFETY: the handles are open.
        unsafe {
            SetConsoleOutputCP(self.code_page);
            for (side, mode) in &self.original {
                SetConsoleMode(side.as_raw_handle(), *mode);
            }
        }
    }
}
