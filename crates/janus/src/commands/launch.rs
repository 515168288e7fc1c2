//! `harness`, `agent`, `fork` and `reopen`.

use std::io::IsTerminal;

use anyhow::Result;
use janus_protocol::client::{
    AwaitStart, Launch, LaunchOffshoot, LaunchTab, Launched, MAX_TEXT_BYTES, Offshoot, Reply,
    Request,
};
use janus_protocol::link::Program;

use super::{attach, is_at_terminal, progress, send};
use crate::{hub, print};

pub async fn open(mut launch: Launch, project: Option<String>) -> Result<Launched> {
    read_prompt(&mut launch)?;
    let origin = hub::origin(project.as_deref())?;
    hub::query(LaunchTab { launch: Box::new(launch), origin }).await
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
        && let Reply::Text { text } =
            progress::ask(Request::AwaitWork { labels: labels.clone() }).await?
    {
        print::aside(&text);
    } else if std::io::stderr().is_terminal() {
        report_start(&labels).await?;
    }
    Ok(())
}

/// A person should hear at once if a tab starts from something else than they think. A script is
/// not held up for that.
async fn report_start(labels: &[String]) -> Result<()> {
    let mut said = Vec::new();
    for label in labels {
        let start = hub::query(AwaitStart { label: label.clone() }).await?;
        if start.is_at_sign_in {
            print::aside(&format!("ssh asks something. `janus attach {label}` shows it."));
            break;
        }
        for warning in start.warnings {
            if !said.contains(&warning) {
                print::aside(&format!("! {warning}"));
                said.push(warning);
            }
        }
    }
    Ok(())
}
