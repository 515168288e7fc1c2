//! Where the user's own sign-in is: in its file, or on macOS in the keychain.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use janus_harness::{KeychainItem, SignIn, storage};

const SECURITY: &str = "/usr/bin/security";
const NO_SUCH_ITEM: i32 = 44;
/// `security` reads no longer line from its input.
const MAX_LINE_BYTES: usize = 4000;

/// Returns nothing if the user is not signed in.
pub fn read(sign_in: &SignIn) -> Result<Option<String>> {
    if let Some(item) = &sign_in.keychain
        && let Some(text) = find_in_keychain(item)?
    {
        return Ok(Some(text));
    }
    match storage::read(&sign_in.from) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => Ok(Some(text?)),
    }
}

/// Returns once the text is on the disk.
pub fn write(sign_in: &SignIn, text: &str) -> Result<()> {
    match &sign_in.keychain {
        Some(item) if find_in_keychain(item)?.is_some() => put_in_keychain(item, text),
        _ => Ok(storage::replace(&sign_in.from, text.as_bytes())?),
    }
}

/// A keychain that is locked must not pass for one that the user has signed out of.
fn find_in_keychain(item: &KeychainItem) -> Result<Option<String>> {
    let find = ["find-generic-password", "-a", &item.account, "-s", &item.service, "-w"];
    let output = Command::new(SECURITY).args(find).stdin(Stdio::null()).output()?;
    if output.status.code() == Some(NO_SUCH_ITEM) {
        return Ok(None);
    }
    ensure!(
        output.status.success(),
        "the keychain is locked. Run `security unlock-keychain` on that machine"
    );
    Ok(Some(String::from_utf8(output.stdout)?))
}

fn put_in_keychain(item: &KeychainItem, text: &str) -> Result<()> {
    // `security` prints an item that has a line break in it as hexadecimal.
    let compact = serde_json::from_str::<serde_json::Value>(text)?.to_string();
    let hex = hex::encode(compact);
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
