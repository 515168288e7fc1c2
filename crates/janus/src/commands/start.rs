//! `janus` alone, and `url`.

use anyhow::Result;

use janus_protocol::client::{MakeLink, Request};

use super::ask;
use crate::{hub, print};

pub async fn run(relaunch: bool, opens: bool, port: Option<u16>) -> Result<()> {
    // A tab that cannot be restored is one more reason to show the dashboard.
    let started = match relaunch {
        true => ask(Request::Restore { environment: hub::environment() }).await,
        false => Ok(ask(Request::Begin { is_restart: false }).await?),
    };
    let link = url(None, false, port).await?;

    if opens && janus_sys::has_desktop() {
        hub::open_in_browser(&link)
            .unwrap_or_else(|error| eprintln!("Open that link yourself: {error}"));
    }
    started
}

/// Prints the link, and returns the one for this machine.
pub async fn url(label: Option<String>, is_view_only: bool, port: Option<u16>) -> Result<String> {
    let origin = hub::origin(None).ok();
    let link = hub::query(MakeLink { label, is_view_only, port, origin }).await?;
    if let Some(visit) = hub::visit::current() {
        super::visit::tunnel_dashboard(visit, &link.here).await?;
    }
    print::reply(link.clone().into(), false).map(|()| link.here)
}
