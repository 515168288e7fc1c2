//! Puts the system's errors about files into words that give the cause and the next step.

use std::error::Error;
use std::io::{self, ErrorKind};

use anyhow::anyhow;

/// Any other error is returned as it is, since its type may decide what the hub does next.
pub fn explained(error: anyhow::Error) -> anyhow::Error {
    if error.chain().any(|cause| explanation(cause).is_some()) {
        anyhow!(sentence(&error))
    } else {
        error
    }
}

/// Returns the error with all its causes, and a full stop.
pub fn sentence(error: &anyhow::Error) -> String {
    let in_words = |cause| explanation(cause).map_or_else(|| cause.to_string(), String::from);
    let causes: Vec<_> = error.chain().map(in_words).collect();
    format!("{}.", causes.join(": ").trim_end_matches('.'))
}

fn explanation(cause: &(dyn Error + 'static)) -> Option<&'static str> {
    let error = cause.downcast_ref::<io::Error>()?;
    Some(match error.kind() {
        ErrorKind::NotFound => "it or its folder was moved or deleted. Look for it in the tree",
        // cap-std makes this error itself, so it has no number from the system.
        ErrorKind::PermissionDenied if error.raw_os_error().is_none() => {
            "a link leads outside this folder. Use a shell to reach what is behind it"
        }
        ErrorKind::PermissionDenied => {
            "your account has no permission. Check the owner and mode of it and its folder"
        }
        ErrorKind::NotADirectory => "a part of the path is a file, not a folder. Use another path",
        ErrorKind::IsADirectory => "a folder has that name. Use another name",
        ErrorKind::AlreadyExists => "something else has that name. Use another name",
        ErrorKind::InvalidFilename => "the name is too long or not allowed. Use another name",
        ErrorKind::StorageFull => "the disk is full. Free some space and try again",
        ErrorKind::QuotaExceeded => "your disk quota is used up. Free some space and try again",
        ErrorKind::ReadOnlyFilesystem => "the disk is read-only. Use a folder on another disk",
        ErrorKind::ResourceBusy | ErrorKind::ExecutableFileBusy => {
            "it is in use. End the program that uses it and try again"
        }
        _ => return None,
    })
}
