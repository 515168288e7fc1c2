//! The dashboard's server.

mod commands;
mod http;
mod overview;
mod questions;
mod settings;
mod terminal;

use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::api::Hub;

/// Serves each listener until the next one comes.
pub async fn serve(hub: &Arc<Hub>, mut listeners: mpsc::Receiver<TcpListener>) {
    let mut server = None;
    while let Some(listener) = listeners.recv().await {
        server.replace(AbortOnDropHandle::new(tokio::spawn(http::serve(hub.clone(), listener))));
    }
}
