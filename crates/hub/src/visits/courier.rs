//! Makes a request of the other hub, as a command on its machine would.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use janus_protocol::client::{Call, Cargo, Request};
use janus_protocol::link::calls::Door;
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Failure, VERSION, greeting};
use serde::de::DeserializeOwned;
use tokio::io::{DuplexStream, ReadHalf, WriteHalf};
use tokio_util::task::AbortOnDropHandle;

use super::Visit;

const BUFFER_BYTES: usize = 256 << 10;

/// One request to the other hub.
pub struct Courier {
    pub reader: Reader<ReadHalf<DuplexStream>>,
    pub writer: Writer<WriteHalf<DuplexStream>>,
    _carrying: AbortOnDropHandle<Result<()>>,
}

impl Courier {
    pub(super) async fn send(visit: &Arc<Visit>, label: &str, cargo: Cargo) -> Result<Self> {
        Self::ask(visit, Request::Courier { label: label.into(), cargo }).await
    }

    pub(super) async fn ask(visit: &Arc<Visit>, request: Request) -> Result<Self> {
        let secret = visit.welcome.get().context("The link is down. Try again.")?.secret.clone();
        let ((mut near, far), visit) = (tokio::io::duplex(BUFFER_BYTES), visit.clone());
        let _carrying = AbortOnDropHandle::new(tokio::spawn(async move {
            let (source, target) = tokio::io::split(far);
            visit.carry(Door::Socket, source, target).await
        }));
        let version = greeting::exchange(&mut near).await.context("The link dropped. Try again")?;
        ensure!(
            version == VERSION,
            "The hub there is of another version. Run `janus restart` for it."
        );
        let (input, output) = tokio::io::split(near);
        let mut courier =
            Self { reader: Reader::new(input), writer: Writer::new(output), _carrying };
        courier.writer.message(&Call { secret, request }).await?;
        Ok(courier)
    }

    pub async fn reply<T: DeserializeOwned>(self) -> Result<T> {
        Ok(self.answer().await??)
    }

    /// The outer error means that no answer came.
    pub async fn answer<T: DeserializeOwned>(mut self) -> Result<Result<T, Failure>> {
        self.reader.message().await.context("The link dropped. Try again")
    }
}
