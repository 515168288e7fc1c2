//! `janus rescue`, on the machine that holds the rescue.

use anyhow::Result;
use janus_home::Home;
use janus_protocol::Reporter;
use janus_protocol::link::Rescue;
use serde::{Deserialize, Serialize};

use crate::workspace::kept::Closed;
pub use crate::workspace::kept::source_of as source_of_kept;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Inspect,
    Retry,
    Drop,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub action: Action,
    pub name: String,
    /// The repository that the workspace was cloned from.
    pub source: String,
}

/// Returns what the rescue holds afterwards.
pub async fn perform(home: Home, task: Task, progress: Reporter) -> Result<Rescue> {
    let work = async move {
        let closed = Closed::new(&home, &task.name, &task.source)?;
        match task.action {
            Action::Inspect => closed.inspect().await,
            Action::Retry => closed.retry(&progress).await,
            Action::Drop => closed.delete(&progress).await.map(|()| Rescue::default()),
        }
    };
    // A workspace blocks in place, which the one thread of a command's runtime does not allow.
    let run = || {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        runtime.worker_threads(1).enable_all().build()?.block_on(work)
    };
    tokio::task::spawn_blocking(run).await?
}

#[cfg(all(test, unix))]
#[tokio::test]
async fn a_rescue_counts_what_each_step_has_done() {
    use std::sync::{Arc, Mutex};

    use janus_protocol::{Progress, Step};

    let root = tempfile::tempdir().unwrap();
    let script = "git init -q source; cd source; echo '*.log' > .gitignore; git add .
        git -c user.name=a -c user.email=a@example.com commit -qm First
        mkdir -p -m 700 ../janus; echo 'workspace: {isolation: false}' > ../janus/config.yaml
        git clone -q . ../janus/workspaces/a-1; cd ../janus/workspaces/a-1
        for name in one two three one.log two.log; do echo $name > $name; done";
    let mut shell = std::process::Command::new("sh");
    shell.args(["-ec", script]).current_dir(&root).env("HOME", root.path());
    assert!(shell.status().unwrap().success());

    let reports = Arc::new(Mutex::new(Vec::<Progress>::new()));
    let listener = reports.clone();
    let progress = Reporter::new(move |each| listener.lock().unwrap().push(each));
    let source = root.path().join("source").display().to_string();
    let task = Task { action: Action::Retry, name: "a-1".into(), source };
    let home = Home::at(root.path().join("janus")).unwrap();
    assert_eq!(perform(home, task, progress).await.unwrap().kept, None);

    let reports = reports.lock().unwrap();
    let last = |step| *reports.iter().rfind(|each| each.step == step).unwrap();
    assert_eq!(last(Step::Reading).done, 3);
    assert!(last(Step::Saving).done > 0);
    assert_eq!((last(Step::Moving).done, last(Step::Moving).total), (2, Some(2)));
    assert!(last(Step::Deleting).done > 3);
}
