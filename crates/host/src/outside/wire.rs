//! What a program in the isolation and the host say to each other about one task.
//!
//! The program sends a [`Call`], and the host answers that the task has begun or is declined. Then
//! bytes flow both ways, until the host says how it ended.

use janus_protocol::Secret;
use serde::{Deserialize, Serialize};

/// This file in Janus's folder for the workspace holds the [`Contact`].
pub const CONTACT: &str = "contact.json";
/// These number the streams of bytes. An empty piece ends the program's input.
pub const DATA: u32 = 0;
pub const COMPLAINTS: u32 = 1;
pub const PIECE_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
pub struct Contact {
    pub address: std::path::PathBuf,
    pub secret: Secret,
}

#[derive(Serialize, Deserialize)]
pub struct Call {
    pub secret: Secret,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// `number` is the origin's place among those of the clone and its submodules.
    Origin { number: usize, task: OriginTask },
    /// Reads a commit or a tag, and prints its signature.
    Sign,
    /// Runs the command that the user's settings have under this name.
    Helper { name: String },
}

#[derive(Serialize, Deserialize)]
pub enum OriginTask {
    /// Prints the capability by which git is to fetch. `url` is the clone's origin now.
    Capability { url: String },
    /// Joins the program to the origin's `git-upload-pack`.
    Connect,
    /// Prints the origin's refs as a remote helper does.
    List { for_push: bool },
    /// Prints a pack of these refs, for an origin that cannot be connected to.
    Fetch { refs: Vec<RemoteRef>, known: Vec<String> },
    /// Prints the commits that a pushed pack can leave out.
    Tips,
    /// Reads a pack, and prints what became of each update as a remote helper does.
    Push { updates: Vec<Update>, options: PushOptions },
    /// Prints a file from the origin's Git LFS server.
    DownloadLarge { id: String, size: u64 },
    /// Reads a file, and sends it to that server.
    UploadLarge,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PushOptions {
    pub is_dry_run: bool,
    pub is_atomic: bool,
    /// These are the clone's values of `remote.origin.pushurl`.
    pub addresses: Vec<String>,
    /// These are the values of `--push-option`.
    pub for_server: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct RemoteRef {
    pub object: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
pub struct Update {
    pub name: String,
    /// The push fails unless the origin still has this.
    pub old: Option<String>,
    pub new: Option<String>,
    pub is_forced: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Begun,
    Declined,
    Ended { succeeded: bool },
}
