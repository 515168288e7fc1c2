//! `restart`.

use anyhow::{Result, ensure};
use janus_host::OldTmp;
use janus_protocol::HostId;
use janus_protocol::client::{ListOutdated, Request, TabInfo};

use super::{ask, confirm, is_at_terminal};
use crate::{hub, print};

/// A reason or a notice that begins so is about the version of a tab's host.
const UPGRADE: &str = "upgrade: ";

pub async fn run(upgrade: bool) -> Result<()> {
    ensure!(
        hub::own_tab().is_none(),
        "A tab cannot start a hub. Run `janus restart` in another terminal."
    );
    let home = janus_home::Home::locate()?;
    home.replace_hub(hub::end_running(&home)).await?;
    ask(Request::Begin { is_restart: true }).await?;
    let tabs = hub::query(ListOutdated {}).await?.tabs;
    let (outdated, others): (Vec<_>, Vec<_>) = tabs.iter().partition(|tab| {
        tab.status.reason.as_ref().is_some_and(|reason| reason.starts_with(UPGRADE))
    });
    let labels = outdated.iter().map(|tab| tab.label.as_str()).collect::<Vec<_>>().join(", ");
    let problems = |tabs: &[&TabInfo]| {
        let describe = |tab: &&TabInfo| {
            let notice = tab.notices.iter().find_map(|notice| notice.strip_prefix(UPGRADE))?;
            Some(format!("{}: {notice}", tab.label))
        };
        tabs.iter().filter_map(describe).collect::<Vec<_>>()
    };
    let problems =
        [problems(&others), problems(&outdated).into_iter().filter(|_| !upgrade).collect()]
            .concat();
    ensure!(
        problems.is_empty(),
        "The hub is replaced, and the agents keep running.\n{}",
        problems.join("\n")
    );
    if !upgrade && labels.is_empty() {
        return Ok(());
    }
    let offer = format!("These run on a host that speaks another protocol version: {labels}.");
    if upgrade
        || is_at_terminal()
            && confirm(&format!(
                "{offer}\nPut them to sleep and wake them on this version? A running turn is \
                 interrupted."
            ))?
    {
        let old_tmp = OldTmp::hold(&home, HostId::LOCAL);
        let upgraded = ask(Request::Upgrade).await;
        return old_tmp.save().and(upgraded);
    }
    print::text(&format!(
        "{offer}\nThey keep running. `janus restart --upgrade` moves them when you are ready."
    ))
}
