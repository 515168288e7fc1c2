//! Reading a tab's screen, and answering the request on it.

use anyhow::{Context, Result, bail};
use janus_protocol::client::{Choice, Reply};
use janus_protocol::link::calls::AnswerDialog;
use janus_sys::files;

use crate::tab::{Source, Tab, Tabs};

pub async fn read(tab: &Tab, history: bool) -> Result<Reply> {
    tab.mark_read();
    Ok(Reply::Text { text: text_of(tab, history).await? })
}

async fn text_of(tab: &Tab, history: bool) -> Result<String> {
    let is_old = matches!(tab.source(), Source::Stale(_));
    let caveat = if is_old { "[The link is down, and this screen may be old.]\n" } else { "" };
    Ok(tab.screen(history, None).await?.0 + caveat)
}

pub async fn capture(tabs: &Tabs, tab: &Tab) -> Result<Reply> {
    if matches!(tab.source(), Source::SignIn(_)) {
        bail!(
            "{tab} is signing in, and a sign-in is never written to disk. `janus screen` shows it."
        );
    }
    let text = text_of(tab, false).await?;
    let time = jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let path = tabs.home.folder("captures")?.join(format!("{tab}-{time}.txt"));
    files::replace(&path, tabs.mask.text(&text).as_bytes())
        .with_context(|| format!("Cannot write {}", path.display()))?;
    Ok(Reply::Path { path: path.display().to_string() })
}

/// With no `dialog`, the answer is for whichever request is open.
pub async fn answer(tab: &Tab, choice: Choice, dialog: Option<u64>) -> Result<Reply> {
    let open = tab.read(|state| state.shown.status.request.as_ref().map(|request| request.id));
    let (Some(host), Some(open)) = (tab.client(), open) else {
        bail!("{tab} has no open request: it is {}. Nothing was answered.", tab.state());
    };
    host.call(AnswerDialog { tab: tab.id, dialog: dialog.unwrap_or(open), choice }).await?;
    Ok(Reply::Done)
}
