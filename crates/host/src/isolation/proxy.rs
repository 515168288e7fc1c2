//! The one way out of an offline workspace: an HTTP proxy that reaches only its CLI's model
//! provider.

use std::io;
use std::sync::Arc;

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use janus_protocol::Environment;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};

const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_HEADERS: usize = 100;
const REFUSAL: &[u8] = b"HTTP/1.1 403 This Janus workspace is offline\r\nContent-Length: \
    0\r\nConnection: close\r\n\r\n";
const UNUSABLE_PROXY: &[u8] =
    b"HTTP/1.1 502 An offline Janus workspace can use only an http:// proxy\r\n\
    Content-Length: 0\r\nConnection: close\r\n\r\n";

/// A host and a port.
pub type Endpoint = (String, u16);

pub fn endpoint(url: &str) -> Option<Endpoint> {
    let uri: Uri = url.parse().ok()?;
    let usual = if uri.scheme_str() == Some("http") { 80 } else { 443 };
    Some((uri.host()?.to_ascii_lowercase(), uri.port_u16().unwrap_or(usual)))
}

/// Returns the user's own proxies, by which the provider is then reached.
pub fn own_proxies(environment: &Environment) -> Matcher {
    let variable = |name: &str| {
        environment
            .text(&name.to_lowercase())
            .or(environment.text(name))
            .unwrap_or_default()
            .to_owned()
    };
    let proxies = Matcher::builder().all(variable("ALL_PROXY")).no(variable("NO_PROXY"));
    proxies.http(variable("HTTP_PROXY")).https(variable("HTTPS_PROXY")).build_lossy()
}

pub async fn serve(listener: TcpListener, allowed: Vec<Endpoint>, proxies: Matcher) {
    let (allowed, proxies): (Arc<[Endpoint]>, _) = (allowed.into(), Arc::new(proxies));
    let serve_one = |(client, _)| pass(client, allowed.clone(), proxies.clone());
    janus_sys::serve_each(|| listener.accept(), serve_one).await;
}

async fn pass(
    mut client: TcpStream,
    allowed: Arc<[Endpoint]>,
    proxies: Arc<Matcher>,
) -> io::Result<()> {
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
    let scheme = if tunnel_start.is_some() { "https" } else { "http" };
    let address: Uri = format!("{scheme}://{host}:{port}").parse().map_err(io::Error::other)?;
    let mut provider = match proxies.intercept(&address) {
        Some(proxy) => match tunnel(&proxy, &format!("{host}:{port}")).await? {
            Ok(provider) => provider,
            Err(refusal) => return client.write_all(&refusal).await,
        },
        None => TcpStream::connect((host, port)).await?,
    };
    if tunnel_start.is_some() {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    }
    provider.write_all(&received[tunnel_start.unwrap_or(0)..]).await?;
    copy_bidirectional(&mut client, &mut provider).await.map(drop)
}

/// Opens a tunnel through the user's proxy, or returns the head of its refusal. A client that was
/// handed to that proxy could ask it for any other address next.
async fn tunnel(proxy: &Intercept, target: &str) -> io::Result<Result<TcpStream, Vec<u8>>> {
    if proxy.uri().scheme_str() != Some("http") {
        return Ok(Err(UNUSABLE_PROXY.into()));
    }
    let address = endpoint(&proxy.uri().to_string()).ok_or(io::ErrorKind::InvalidInput)?;
    let mut stream = TcpStream::connect(address).await?;
    let sign_in = proxy.basic_auth().and_then(|value| value.to_str().ok());
    let sign_in =
        sign_in.map(|value| format!("Proxy-Authorization: {value}\r\n")).unwrap_or_default();
    let request = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{sign_in}\r\n");
    stream.write_all(request.as_bytes()).await?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
        head.push(stream.read_u8().await?);
    }
    let is_open =
        head.split(|&byte| byte == b' ').nth(1).is_some_and(|code| code.starts_with(b"2"));
    Ok(if is_open { Ok(stream) } else { Err(head) })
}
