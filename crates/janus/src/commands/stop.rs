//! `stop`.

use anyhow::{Result, ensure};
use janus_home::Home;
use janus_protocol::State;
use janus_protocol::client::{List, Request};
use janus_sys::daemon;

use super::{confirm, is_at_terminal};
use crate::{hub, print};

pub async fn run(is_local: bool) -> Result<()> {
    if is_at_terminal() {
        let tabs = hub::query(List {}).await?.tabs;
        let working: Vec<_> = tabs
            .iter()
            .filter(|tab| {
                matches!(tab.status.state, State::Working | State::Reconnecting)
                    && !(is_local && tab.host.is_some())
            })
            .map(|tab| tab.label.as_str())
            .collect();
        ensure!(
            working.is_empty()
                || confirm(&format!("Still working: {}. Stop anyway?", working.join(", ")))?,
            "Nothing was stopped."
        );
    }
    let reply = hub::ask(Request::Stop { is_local }).await?;
    daemon::wait_for_exit(&Home::locate()?.hub()).await?;
    print::reply(reply, false)
}
