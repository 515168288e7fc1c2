//! `harness`, `agent`, `fork` and `reopen`.

use anyhow::Result;
use janus_protocol::client::{
    Launch, LaunchOffshoot, LaunchTab, Launched, MAX_TEXT_BYTES, Offshoot, Reply, Request,
};
use janus_protocol::link::Program;

use super::{attach, is_at_terminal, progress, send};
use crate::{hub, print};

pub async fn run(mut launch: Launch, project: Option<String>, detached: bool) -> Result<()> {
    read_prompt(&mut launch)?;
    let origin = hub::origin(project.as_deref())?;
    show(hub::query(LaunchTab { launch: Box::new(launch), origin }).await?, detached).await
}

pub async fn offshoot(mut offshoot: Offshoot, detached: bool) -> Result<()> {
    if let Offshoot::Fork { prompt, .. } = &mut offshoot {
        read_if_dash(prompt)?;
    }
    show(hub::query(LaunchOffshoot { offshoot, origin: hub::origin(None)? }).await?, detached).await
}

pub fn read_prompt(launch: &mut Launch) -> Result<()> {
    match &mut launch.program {
        Program::Harness(spec) => read_if_dash(&mut spec.prompt),
        Program::Shell => Ok(()),
    }
}

fn read_if_dash(prompt: &mut Option<String>) -> Result<()> {
    if prompt.as_deref() == Some("-") {
        *prompt = Some(send::read_text(std::io::stdin(), MAX_TEXT_BYTES)?);
    }
    Ok(())
}

/// Of several tabs it attaches to the first, where ssh asks what it has to.
pub async fn show(launched: Launched, detached: bool) -> Result<()> {
    if !detached && is_at_terminal() && hub::own_tab().is_none() {
        return attach::run(&launched.label, true).await;
    }
    let labels = [vec![launched.label], launched.others].concat();
    print::text(&labels.join("\n"))?;
    if launched.takes_work
        && let Reply::Text { text } = progress::ask(Request::AwaitWork { labels }).await?
    {
        eprintln!("{text}");
    }
    Ok(())
}
