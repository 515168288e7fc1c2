//! Reading a tab's screen, answering its request, and interrupting it.

use anyhow::{Context, Result, bail};
use janus_protocol::Failure;
use janus_protocol::client::{Choice, Reply};
use janus_protocol::link::calls::{AnswerDialog, Interrupt};
use janus_sys::files;

use crate::tab::{Source, Tab, Tabs, queue};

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
pub async fn answer(
    tabs: &Tabs,
    tab: &Tab,
    mut choice: Choice,
    dialog: Option<u64>,
) -> Result<Reply> {
    if let Choice::Text(text) | Choice::DenyBecause(text) = &mut choice {
        *text = janus_harness::check_text(text).map_err(Failure::usage)?;
    }
    let open = tab.read(|state| state.shown.status.request.as_ref().map(|request| request.id));
    let (Some(host), Some(open)) = (tab.client(), open) else {
        bail!("{tab} has no open request: it is {}. Nothing was answered.", tab.state());
    };
    let call = AnswerDialog { tab: tab.id, dialog: dialog.unwrap_or(open), choice };
    if let Some(message) = host.call(call).await?.follow_up {
        let sent = queue::send_and_tell(tabs, tab, &message).await;
        sent.context("The request was denied, but the reason may not have reached the agent")?;
    }
    Ok(Reply::Done)
}

pub async fn interrupt(tab: &Tab) -> Result<Reply> {
    tab.ensure_program()?;
    let Some(host) = tab.client() else {
        bail!("{tab} is {}, so nothing was interrupted.", tab.state());
    };
    host.call(Interrupt { tab: tab.id }).await.map(|_| Reply::Done).map_err(Into::into)
}
