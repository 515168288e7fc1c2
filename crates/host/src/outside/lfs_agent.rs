//! The transfer agent that Git LFS runs in the isolation. Its `custom-transfers.md` has the messages.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::fs::File;
use tokio::io::{empty, sink};

use super::inside::{own_git, perform};
use super::wire::{OriginTask, Task};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Message {
    Init { remote: String },
    Download { oid: String, size: u64 },
    Upload { oid: String, path: PathBuf },
    Terminate,
}

pub async fn run(folder: &Path, number: usize) -> Result<()> {
    let git = own_git()?;
    // Git LFS renames a downloaded file into its store, so that must be on the same file system.
    let incoming = git.common_folder().await?.join("lfs/tmp");
    for line in std::io::stdin().lines() {
        let answer = match serde_json::from_str(&line?)? {
            Message::Init { remote } if remote == "origin" => json!({}),
            Message::Init { .. } => {
                let message = "This isolated workspace reaches only the origin's Git LFS files.";
                json!({"error": {"code": 1, "message": message}})
            }
            Message::Download { oid, size } => {
                std::fs::create_dir_all(&incoming)?;
                let (file, path) = tempfile::NamedTempFile::new_in(&incoming)?.keep()?;
                let task = OriginTask::DownloadLarge { id: oid.clone(), size };
                let task = Task::Origin { number, task };
                completion(&oid, &path, perform(folder, task, empty(), File::from_std(file)).await)
            }
            Message::Upload { oid, path } => {
                let task = Task::Origin { number, task: OriginTask::UploadLarge };
                completion(
                    &oid,
                    &path,
                    perform(folder, task, File::open(&path).await?, sink()).await,
                )
            }
            Message::Terminate => break,
        };
        println!("{answer}");
    }
    Ok(())
}

/// Git LFS shows nothing that an agent prints, so a failure's reason goes into its answer.
fn completion(id: &str, path: &Path, result: Result<()>) -> Value {
    match result {
        Ok(()) => json!({"event": "complete", "oid": id, "path": path}),
        Err(error) => {
            let error = json!({"code": 1, "message": format!("{error:#}")});
            json!({"event": "complete", "oid": id, "error": error})
        }
    }
}
