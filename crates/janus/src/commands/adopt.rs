//! `adopt`.

use std::time::Duration;

use anyhow::Result;
use janus_console::Attachment;
use janus_protocol::client::{List, Request};
use janus_protocol::{Address, Step};

use super::is_at_terminal;
use crate::{hub, print};

const RECHECK: Duration = Duration::from_millis(250);

pub async fn run(address: Option<Address>) -> Result<()> {
    let request = Request::Adopt { address: address.clone(), origin: hub::origin(None)? };
    let mut attachment = None;
    let reply = tokio::select! {
        reply = hub::ask(request) => reply,
        Ok(never) = show_sign_in(address, &mut attachment) => match never {},
    };
    attachment.into_iter().for_each(Attachment::close);
    print::reply(reply?, false)
}

/// Lets the person answer ssh, if that turns out to ask something.
async fn show_sign_in(
    address: Option<Address>,
    attachment: &mut Option<Attachment>,
) -> Result<std::convert::Infallible> {
    let label = loop {
        tokio::time::sleep(RECHECK).await;
        let mut tabs =
            hub::query(List {}).await?.tabs.into_iter().filter(|tab| tab.address == address);
        if let Some(tab) =
            tabs.find(|tab| tab.progress.is_some_and(|it| it.step == Step::SigningIn))
        {
            break tab.label;
        }
    };
    if is_at_terminal() {
        let size = janus_sys::terminal_size().unwrap_or_default();
        let (_, view) = hub::open(Request::Attach {
            label: label.clone(),
            size,
            typing: true,
            stays: true,
            is_aside: false,
        })
        .await?;
        attachment.insert(Attachment::open(size).await?).run(view.reader, view.writer).await;
        attachment.take().into_iter().for_each(Attachment::close);
    } else {
        eprintln!("ssh may be asking something. `janus attach {label}` shows it.");
    }
    std::future::pending().await
}
