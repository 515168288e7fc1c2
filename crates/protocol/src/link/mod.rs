//! Messages between the hub and a host. They are the same for the local host and a remote one.

pub mod calls;
mod custody;
mod parcel;
mod specs;

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::client::{Reply, Request};
pub use crate::program::{Habits, HarnessSpec, Program, SendOutcome};
pub use crate::rescue::*;
use crate::wire::{Reader, Writer};
use crate::{Failure, Progress, SendId, Size, Status, TabId};
pub use calls::{HostCall, HostRequest};
pub use custody::*;
pub use parcel::*;
pub use specs::*;

pub const PING_INTERVAL: Duration = Duration::from_secs(2);
/// A remote host gives a silent link up before the hub does. So once a tab says `reconnecting`,
/// keys that are still stuck in the old link can no longer reach it.
pub const HOST_SILENCE_LIMIT: Duration = Duration::from_secs(12);
pub const HUB_SILENCE_LIMIT: Duration = Duration::from_secs(15);

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToHost {
    /// A call that moves bulk data does so on the stream with the same number as the request.
    Request {
        id: u32,
        request: Box<HostRequest>,
    },
    /// Opens a view of a terminal, with the scrollback from that row on. Only a viewer that types
    /// sets the terminal's size.
    View {
        stream: u32,
        tab: TabId,
        /// With none, the viewer takes the terminal's size, and is told it.
        size: Option<Size>,
        typing: bool,
        history_from: u64,
        /// The viewer guesses at echoes, so each batch of its keys is to get a `Typed`.
        #[serde(default)]
        predicts: bool,
    },
    Resize {
        stream: u32,
        size: Size,
    },
    Credit {
        stream: u32,
        cost: usize,
    },
    Unview {
        stream: u32,
    },
    /// The tab's output before `offset` is on the hub's disk; `cost` returns to the link's window.
    Recorded {
        tab: TabId,
        offset: u64,
        cost: usize,
    },
    CallReply {
        call: u64,
        result: Box<Result<Reply, Failure>>,
    },
    Ping,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromHost {
    /// The value has the type that the call names in [`HostCall::Reply`].
    Reply {
        id: u32,
        result: Result<serde_json::Value, Failure>,
    },
    Progress {
        id: u32,
        progress: Progress,
    },
    Status {
        tab: TabId,
        status: Box<Status>,
    },
    /// The tab is to tell a person this.
    Notice {
        tab: TabId,
        text: String,
    },
    /// A send that was held has come to its end.
    SendEnded {
        tab: TabId,
        id: SendId,
        outcome: SendOutcome,
    },
    /// Keys that cost this much have reached the program.
    Credit {
        stream: u32,
        cost: usize,
    },
    /// The program has had the time `grace` to echo the next batch of the stream's keys.
    Typed {
        stream: u32,
        echo: Echo,
        grace: std::time::Duration,
    },
    /// What has been sent on the stream holds the scrollback up to this row.
    Scrolled {
        stream: u32,
        row: u64,
    },
    /// The output that follows on the stream is for this size.
    Sized {
        stream: u32,
        size: Size,
    },
    /// `janus` was run inside a tab.
    Call {
        call: u64,
        tab: TabId,
        /// The caller is the tab's ACP agent.
        is_acp: bool,
        request: Box<Request>,
    },
    CallAbandoned {
        call: u64,
    },
    Pong,
}

/// Makes one call on a connection that is not the host's link. A refusal is a [`Failure`].
pub async fn ask<C: HostCall>(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    call: C,
) -> Result<C::Reply> {
    let request = ToHost::Request { id: 0, request: Box::new(call.into()) };
    Writer::new(&mut *stream).message(&request).await?;
    match Reader::new(stream).message().await.context("The host did not answer")? {
        FromHost::Reply { result, .. } => Ok(serde_json::from_value(result?)?),
        _ => bail!("The host did not answer."),
    }
}

/// Whether a viewer may guess at the echo of its next keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Echo {
    Possible,
    /// The program hides what it reads, or might begin to after any key.
    Hidden,
}
