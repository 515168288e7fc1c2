//! `hosts`, on the machine that others reach by ssh. It needs no hub.

use anyhow::{Result, ensure};
use janus_home::Home;
use janus_host::sessions;

use crate::{hub, print};

fn home() -> Result<Home> {
    ensure!(
        hub::own_tab().is_none(),
        "A tab cannot see or stop sessions. Run this in a login of your own."
    );
    Home::locate()
}

pub async fn list(json: bool) -> Result<()> {
    let sessions = sessions::list(&home()?).await?;
    if json {
        return print::text(&serde_json::to_string_pretty(&sessions)?);
    } else if sessions.is_empty() {
        return print::text("No other machine has a session in this account.");
    }
    let rows = sessions.into_iter().map(|session| {
        let left = session.seconds_left.map(janus_command::text::span).unwrap_or_default();
        (
            vec![
                session.id.short(),
                session.machine,
                session.workspace,
                session.state.into(),
                session.tabs.to_string(),
                left,
                session.source,
            ],
            vec![],
        )
    });
    print::text(&janus_command::text::table(
        &["ID", "FROM", "WORKSPACE", "STATE", "TABS", "ENDS IN", "REPOSITORY"],
        rows.collect(),
    ))
}

pub async fn stop(id: Option<String>) -> Result<()> {
    let home = home()?;
    let mut sessions = sessions::list(&home).await?;
    if let Some(id) = id {
        sessions.retain(|session| [session.id.short(), session.id.to_string()].contains(&id));
        ensure!(
            !sessions.is_empty(),
            "No session has the id {id:?}. `janus hosts list` shows them."
        );
    }
    for session in sessions {
        let lines = sessions::stop(&home, session.id)
            .await?
            .into_iter()
            .flat_map(|rescue| rescue.describe(None));
        print::text(
            &lines
                .fold(format!("Stopped {}.", session.workspace), |text, line| text + "\n" + &line),
        )?;
    }
    Ok(())
}
