//! `attach`.

use anyhow::{Result, bail, ensure};
use janus_console::{Attachment, Ending};
use janus_protocol::client::{List, Request, ViewEvent};

use super::is_at_terminal;
use crate::{hub, print};

const AWAY: &str = "Reconnecting. The agent works on; keys are not sent. Ctrl+] d leaves.";

pub async fn run(label: &str, typing: bool) -> Result<()> {
    ensure!(is_at_terminal(), "attach needs a terminal. `janus screen {label}` prints the screen.");
    let size = janus_sys::terminal_size().unwrap_or_default();
    let request =
        |size| Request::Attach { label: label.into(), size, typing, stays: false, is_aside: false };
    let (_, mut connection) = hub::open(request(size)).await?;
    let mut attachment = Attachment::open(size).await?;
    let ending = loop {
        let ending = attachment.run(connection.reader, connection.writer).await;
        if !matches!(ending, Ending::Disconnected) {
            break ending;
        }
        let again = request(attachment.size());
        let returning =
            async { if hub::returns().await { hub::open(again).await.ok() } else { None } };
        match attachment.wait(AWAY, returning).await {
            Some(Some((_, again))) => connection = again,
            Some(None) => break ending,
            None => {
                attachment.close();
                return print::text(&format!("`janus attach {label}` returns to {label}."));
            }
        }
    };
    attachment.close();
    match ending {
        Ending::Told(ViewEvent::Closed { tab }) => match &tab.failure {
            // The message is on the screen already.
            Some(_) => bail!("{}", janus_command::text::closing_report(&tab).trim_end()),
            None => print::text(&janus_command::text::closing_report(&tab)),
        },
        Ending::Told(ViewEvent::Ended { status }) => {
            let reason = status.reason.map(|reason| format!(": {reason}")).unwrap_or_default();
            print::text(&format!(
                "{label} is {}{reason}. `janus wake {label}` opens it again, and `janus close {label}` removes it.",
                status.state
            ))
        }
        Ending::Left => farewell(label).await,
        _ => {
            bail!("The hub has ended, or was upgraded. `janus attach {label}` returns to {label}.")
        }
    }
}

/// A full-screen program covers the notices at the top of its terminal, so they are said here too.
async fn farewell(label: &str) -> Result<()> {
    let mut text = format!("{label} keeps running. `janus attach {label}` returns to it.\n");
    let tabs = hub::query(List {}).await?.tabs;
    let notices = tabs.iter().filter(|tab| tab.label == label).flat_map(|tab| &tab.notices);
    text.extend(notices.map(|notice| format!("  {notice}\n")));
    print::text(&text)
}
