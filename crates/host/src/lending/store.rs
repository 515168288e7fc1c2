//! Where the user's own sign-in is: in its file, or on macOS in the keychain.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use janus_harness::{KeychainItem, SignIn, storage};

const SECURITY: &str = "/usr/bin/security";
/// `security` reads no longer line from its input.
const MAX_LINE_BYTES: usize = 4000;

/// Returns nothing if the user is not signed in.
pub fn read(sign_in: &SignIn) -> Result<Option<String>> {
    if let Some(text) = sign_in.keychain.as_ref().and_then(find_in_keychain) {
        return Ok(Some(text));
    }
    match storage::read(&sign_in.from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text?)),
    }
}

/// Returns once the text is on the disk.
pub fn write(sign_in: &SignIn, text: &str) -> Result<()> {
    match sign_in.keychain.as_ref().filter(|item| find_in_keychain(item).is_some()) {
        Some(item) => put_in_keychain(item, text),
        None => Ok(storage::replace(&sign_in.from, text.as_bytes())?),
    }
}

fn find_in_keychain(item: &KeychainItem) -> Option<String> {
    let find = ["find-generic-password", "-a", &item.account, "-s", &item.service, "-w"];
    let output = Command::new(SECURITY).args(find).stdin(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok().filter(|_| output.status.success())
}

fn put_in_keychain(item: &KeychainItem, text: &str) -> Result<()> {
    // `security` prints an item that has a line break in it as hexadecimal.
    let compact = serde_json::from_str::<serde_json::Value>(text)?.to_string();
    let hex: String = compact.bytes().map(|byte| format!("{byte:02x}")).collect();
    let add = ["add-generic-password", "-U", "-a", &item.account, "-s", &item.service, "-X", &hex];
    let line = add.map(|word| format!("\"{word}\"")).join(" ") + "\n";
    let status = if line.len() > MAX_LINE_BYTES {
        Command::new(SECURITY).args(add).status()?
    } else {
        // Unlike an argument, its input does not show in the list of processes.
        let mut child = Command::new(SECURITY).arg("-i").stdin(Stdio::piped()).spawn()?;
        child.stdin.take().map(|mut input| input.write_all(line.as_bytes())).transpose()?;
        child.wait()?
    };
    ensure!(status.success(), "the keychain refused the sign-in");
    Ok(())
}
