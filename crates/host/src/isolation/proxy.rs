//! The one way out of an offline workspace: an HTTP proxy that reaches only its CLI's model
//! provider.

use std::io;
use std::sync::Arc;

use http::Uri;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
const REFUSAL: &[u8] = b"HTTP/1.1 403 This Janus workspace is offline\r\nContent-Length: \
    0\r\nConnection: close\r\n\r\n";

/// A host and a port.
pub type Endpoint = (String, u16);

pub fn endpoint(url: &str) -> Option<Endpoint> {
    let uri: Uri = url.parse().ok()?;
    let usual = if uri.scheme_str() == Some("http") { 80 } else { 443 };
    Some((uri.host()?.to_ascii_lowercase(), uri.port_u16().unwrap_or(usual)))
}

pub async fn serve(listener: TcpListener, allowed: Vec<Endpoint>) {
    let allowed: Arc<[Endpoint]> = allowed.into();
    janus_sys::serve_each(|| listener.accept(), |(client, _)| pass(client, allowed.clone())).await;
}

async fn pass(mut client: TcpStream, allowed: Arc<[Endpoint]>) -> io::Result<()> {
    let mut received = Vec::new();
    let (wanted, tunnel_start) = loop {
        if received.len() > MAX_HEAD_BYTES || client.read_buf(&mut received).await? == 0 {
            return Ok(());
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(length) =
            request.parse(&received).map_err(io::Error::other)?
        {
            break (
                request.path.and_then(endpoint),
                (request.method == Some("CONNECT")).then_some(length),
            );
        }
    };
    let Some((host, port)) = wanted.filter(|wanted| allowed.contains(wanted)) else {
        return client.write_all(REFUSAL).await;
    };
    let mut provider = TcpStream::connect((host, port)).await?;
    if tunnel_start.is_some() {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    provider.write_all(&received[tunnel_start.unwrap_or(0)..]).await?;
    copy_bidirectional(&mut client, &mut provider).await.map(drop)
}
