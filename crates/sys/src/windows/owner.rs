//! This account: its environment, and objects that only it can open.

use std::ffi::{OsString, c_void};
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use janus_protocol::Environment;
use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo,
    SDDL_REVISION_1, SE_KERNEL_OBJECT,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_DUPLICATE,
    TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, wide};

/// Memory that a system call has allocated for its caller.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: it came from LocalAlloc, or is null.
        unsafe { LocalFree(self.0) };
    }
}

/// # Safety
/// `text` must end in a zero, and outlive the result.
unsafe fn until_zero<'a>(text: *const u16) -> &'a [u16] {
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(text, (0..).take_while(|&at| *text.add(at) != 0).count()) }
}

fn own_token() -> io::Result<OwnedHandle> {
    let mut token = null_mut();
    // SAFETY: on success the handle is new, and ours.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY | TOKEN_DUPLICATE, &mut token))?;
        Ok(OwnedHandle::from_raw_handle(token))
    }
}

/// # Safety
/// `sid` must be valid.
unsafe fn spell(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: on success the text ends in a zero, and is freed after it is copied.
    unsafe {
        check(ConvertSidToStringSidW(sid, &mut text))?;
        let _free = Local(text.cast());
        Ok(String::from_utf16_lossy(until_zero(text)))
    }
}

fn own_sid() -> io::Result<String> {
    let (token, mut buffer, mut used) = (own_token()?, [0u64; 32], 0);
    // SAFETY: the buffer is aligned, and has room for a TOKEN_USER and the longest SID behind it.
    unsafe {
        let (place, room) = (buffer.as_mut_ptr().cast(), size_of_val(&buffer) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, place, room, &mut used))?;
        spell((*place.cast::<TOKEN_USER>()).User.Sid)
    }
}

/// Calls `create` with attributes that name this account as owner and admit nobody else.
pub fn privately<T>(
    create: impl FnOnce(&mut SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    let sid = own_sid()?;
    let (rules, mut descriptor) =
        (wide(format!("O:{sid}D:P(A;OICI;FA;;;{sid})")), Local(null_mut()));
    // SAFETY: the text ends in a zero.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    create(&mut SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    })
}

pub fn is_own(object: &impl AsRawHandle) -> io::Result<bool> {
    let (mut owner, mut descriptor) = (null_mut(), Local(null_mut()));
    // SAFETY: the owner lies within the descriptor, which outlives its use.
    unsafe {
        let (handle, part) = (object.as_raw_handle(), OWNER_SECURITY_INFORMATION);
        match GetSecurityInfo(
            handle,
            SE_KERNEL_OBJECT,
            part,
            &mut owner,
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor.0,
        ) {
            0 => Ok(spell(owner)? == own_sid()?),
            code => Err(io::Error::from_raw_os_error(code as i32)),
        }
    }
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map(create_private_folder).transpose()?;
    // SAFETY: the path ends in a zero.
    privately(|attributes| check(unsafe { CreateDirectoryW(wide(path).as_ptr(), attributes) }))
        .or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

/// What a new login would get. Windows keeps that in its registry, so no shell needs asking.
pub fn login_environment() -> Option<Environment> {
    let (token, mut block, mut variables) = (own_token().ok()?, null_mut(), Vec::new());
    // SAFETY: the block is a run of texts that each end in a zero, and then an empty one.
    unsafe {
        check(CreateEnvironmentBlock(&mut block, token.as_raw_handle(), 0)).ok()?;
        let mut next = block.cast::<u16>().cast_const();
        while let entry @ [_, ..] = until_zero(next) {
            if let Some(at @ 1..) = entry.iter().position(|&unit| unit == u16::from(b'=')) {
                variables.push((
                    OsString::from_wide(&entry[..at]),
                    OsString::from_wide(&entry[at + 1..]),
                ));
            }
            next = next.add(entry.len() + 1);
        }
        DestroyEnvironmentBlock(block);
    }
    Some(super::normalised(variables.into_iter()))
}
