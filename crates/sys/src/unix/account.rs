//! What the system knows about this account and machine.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::mem::MaybeUninit;

use janus_protocol::Environment;

pub fn login_shell() -> Option<String> {
    own_entry(|entry| entry.pw_shell)
}

#[cfg(target_os = "linux")]
pub fn account_name() -> Option<String> {
    own_entry(|entry| entry.pw_name)
}

/// Returns one text of what the system's name service says about this account.
fn own_entry(field: fn(&libc::passwd) -> *mut libc::c_char) -> Option<String> {
    let (mut entry, mut strings) = (MaybeUninit::uninit(), vec![0; 16 << 10]);
    let mut found = std::ptr::null_mut();
    // SAFETY: the buffers are valid for the sizes given and outlive the read. `found` is null
    // unless the entry was filled in.
    let text = unsafe {
        libc::getpwuid_r(
            libc::getuid(),
            entry.as_mut_ptr(),
            strings.as_mut_ptr(),
            strings.len(),
            &raw mut found,
        );
        CStr::from_ptr(field(found.as_ref()?).as_ref()?)
    };
    text.to_str().ok().filter(|text| !text.is_empty()).map(Into::into)
}

pub fn machine_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn own_environment() -> Environment {
    std::env::vars_os().collect()
}

/// Only a login shell can say what a login gets.
pub fn login_environment() -> Option<Environment> {
    None
}
