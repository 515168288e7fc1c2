//! HTTP: who gets in, the page's files, and the start of each socket.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::extract::{Extension, Path, Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::ListenerExt;
use base64::prelude::{BASE64_STANDARD, Engine};
use janus_protocol::Secret;
use janus_protocol::files::MAX_FILE_BYTES;
use janus_protocol::page::SignIn;
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{questions, terminal};
use crate::access::{Admission, Link};
use crate::api::Hub;

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(20);
/// The largest message is a file to save, in base 64.
const MAX_MESSAGE_BYTES: usize = MAX_FILE_BYTES as usize * 3 / 2;
/// xterm.js writes its own styles, and the recording player is WebAssembly.
const POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; connect-src 'self'; \
    worker-src 'self'; manifest-src 'self'; base-uri 'none'; \
    form-action 'none'; frame-src http://*.localhost:*; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "private, no-cache"),
];

#[derive(rust_embed::Embed)]
#[folder = "bundle"]
struct Bundle;

#[derive(Clone)]
struct Visitor {
    link: Link,
    host: String,
    revoked: CancellationToken,
}

pub async fn serve(hub: Arc<Hub>, listener: TcpListener) {
    let routes =
        Router::new()
            .route("/{path}/", get(|headers| async { file("index.html", headers) }))
            .route("/{path}/socket", get(socket))
            .route(
                "/{path}/{name}",
                get(|Path((_, name)): Path<(String, String)>, headers| async move {
                    file(&name, headers)
                }),
            )
            .layer(middleware::from_fn_with_state(hub.clone(), guard))
            .with_state(hub);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, routes).await.unwrap_or_else(janus_sys::log);
}

async fn guard(State(hub): State<Arc<Hub>>, mut request: Request, next: Next) -> Response {
    let mut response = match admit(&hub, request.uri().path(), request.headers()).await {
        Ok(visitor) => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Err(refusal) => (StatusCode::FORBIDDEN, format!("{refusal}\n")).into_response(),
    };
    let headers = HEADERS
        .map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

async fn admit(hub: &Hub, path: &str, headers: &HeaderMap) -> Result<Visitor> {
    let admission = hub.access.admit(path.split('/').nth(1).unwrap_or_default()).await;
    let Admission { link, port, revoked } = admission
        .context("This link is not valid, or has ended. Run `janus url` for a new one.")?;
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    let own = ["127.0.0.1", "localhost"].map(|name| format!("http://{name}:{port}"));
    let outside =
        std::iter::once_with(|| hub.tabs.home.settings().ok()?.dashboard.origin).flatten();
    let origin = own
        .into_iter()
        .chain(outside)
        .find(|origin| origin.split_once("://").is_some_and(|(_, own)| own == host))
        .context("The dashboard does not answer to this name. Set dashboard.origin to use it.")?;
    // A browser names the origin of every socket, and not of every file.
    let is_own = match headers.get(header::ORIGIN) {
        Some(given) => *given == origin,
        None => !headers.contains_key(header::UPGRADE),
    };
    ensure!(is_own, "Only the dashboard's own page may ask this.");
    Ok(Visitor { link, host: host.into(), revoked })
}

fn file(name: &str, headers: HeaderMap) -> Response {
    let Some(file) = Bundle::get(name) else { return StatusCode::NOT_FOUND.into_response() };
    let tag = format!("\"{}\"", BASE64_STANDARD.encode(file.metadata.sha256_hash()));
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([(header::CONTENT_TYPE, file.metadata.mimetype()), (header::ETAG, &tag)], file.data.clone())
        .into_response()
}

async fn socket(
    State(hub): State<Arc<Hub>>,
    Extension(visitor): Extension<Visitor>,
    upgrade: WebSocketUpgrade,
) -> Response {
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(async move |socket| {
        visitor.revoked.run_until_cancelled(visit(&hub, &visitor, socket)).await;
    })
}

async fn visit(hub: &Arc<Hub>, visitor: &Visitor, mut socket: WebSocket) -> Result<()> {
    let Visitor { link, host, .. } = visitor;
    let nonce = Secret::random();
    socket.send(Message::text(nonce.expose())).await?;
    let first = timeout(SIGN_IN_TIMEOUT, socket.recv()).await?.context("the page left")??;
    let sign_in: SignIn = serde_json::from_str(first.to_text()?)?;
    ensure!(Secret::new(sign_in.proof) == link.proof("page", host, nonce.expose())?);
    socket.send(Message::text(link.proof("hub", host, &sign_in.nonce)?.expose())).await?;
    match sign_in.terminal {
        Some(request) => terminal::serve(hub, link.grant, request, socket).await,
        None => hub.clients.track_future(questions::serve(hub, link.grant, socket)).await,
    }
}
