//! Tells of changes in folders. A user has few of the system's watchers, so a host uses only one.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use janus_sys::locked;
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

type Handler = Arc<dyn Fn(&Event) + Send + Sync>;

static WATCHER: Mutex<Option<RecommendedWatcher>> = Mutex::new(None);
/// This has a lock of its own, because the watcher's thread takes it while a caller waits for that thread.
static HANDLERS: Mutex<Vec<(PathBuf, Handler)>> = Mutex::new(Vec::new());

/// The handler is called for as long as this lives.
pub struct Watch {
    folder: PathBuf,
    handler: Handler,
}

impl Watch {
    pub fn new(folder: &Path, handler: impl Fn(&Event) + Send + Sync + 'static) -> Result<Self> {
        let folder = janus_sys::files::real_path(folder)?;
        let problem = || {
            format!(
                "Cannot watch {}. On Linux, raise fs.inotify.max_user_instances and max_user_watches with sysctl",
                folder.display()
            )
        };
        let mut slot = locked(&WATCHER);
        let watcher = match slot.take() {
            Some(watcher) => watcher,
            None => {
                let changes = Config::default().with_event_kinds(EventKindMask::CORE);
                RecommendedWatcher::new(dispatch, changes).with_context(problem)?
            }
        };
        slot.insert(watcher).watch(&folder, RecursiveMode::NonRecursive).with_context(problem)?;
        let handler: Handler = Arc::new(handler);
        locked(&HANDLERS).push((folder.clone(), handler.clone()));
        Ok(Self { folder, handler })
    }
}

/// An event with no path means that some were lost, and concerns every handler.
fn dispatch(event: notify::Result<Event>) {
    let Ok(event) = event else { return };
    for (folder, handler) in locked(&HANDLERS).iter() {
        if event.paths.is_empty() || event.paths.iter().any(|path| path.parent() == Some(folder)) {
            handler(&event);
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watcher = locked(&WATCHER);
        let mut handlers = locked(&HANDLERS);
        handlers.retain(|(_, other)| !Arc::ptr_eq(other, &self.handler));
        let is_last = handlers.iter().all(|(folder, _)| *folder != self.folder);
        drop(handlers);
        if let Some(watcher) = watcher.as_mut().filter(|_| is_last) {
            let _ = watcher.unwatch(&self.folder);
        }
    }
}
