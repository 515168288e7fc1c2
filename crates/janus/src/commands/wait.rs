//! `wait`.

use std::time::Duration;

use anyhow::Result;
use janus_protocol::client::{Reply, Request};
use janus_protocol::{Failure, FailureCode};

use crate::{hub, print};

/// A shorter timeout would run out before the hub could say that the wait is already over.
const MIN_TIMEOUT: Duration = Duration::from_millis(250);

pub async fn run(request: Request, timeout: Option<Duration>) -> Result<()> {
    let Some(limit) = timeout else { return print::reply(ask(request).await?, false) };
    let timed_out = |_| {
        Failure::with_code(
            FailureCode::TimedOut,
            format!("Timed out after {} s.", limit.as_secs_f64()),
        )
    };
    print::reply(
        tokio::time::timeout(limit.max(MIN_TIMEOUT), ask(request)).await.map_err(timed_out)??,
        false,
    )
}

/// A wait outlasts a hub that is replaced.
async fn ask(request: Request) -> Result<Reply> {
    loop {
        match hub::ask(request.clone()).await.map_err(Failure::from) {
            Err(failure) if failure.code == FailureCode::Disconnected && hub::returns().await => {}
            reply => return Ok(reply?),
        }
    }
}
