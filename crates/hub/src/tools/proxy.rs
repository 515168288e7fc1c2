//! A browser's only way to the network: a SOCKS proxy that judges each address after resolving it,
//! so that no redirect, script or name leads where the tab may not go.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream, lookup_host};

use super::Tools;

const NO_AUTHENTICATION: [u8; 2] = [5, 0];
/// Version, CONNECT, a reserved byte, and "by name", which is how Chromium always asks.
const CONNECT_BY_NAME: [u8; 4] = [5, 1, 0, 3];
const CONNECTED: [u8; 10] = [5, 0, 0, 1, 0, 0, 0, 0, 0, 0];

#[derive(Clone)]
pub struct Proxy {
    pub tools: Arc<Tools>,
    /// Only public addresses, and those that the settings list.
    pub is_strict: bool,
}

impl Proxy {
    /// Where the name leads, or why it is refused.
    pub async fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, String> {
        let host = host.trim_matches(['[', ']']);
        let found = lookup_host((host, port))
            .await
            .map_err(|error| format!("Cannot find {host}: {error}."))?;
        let addresses: Vec<_> =
            found.map(|address| SocketAddr::new(address.ip().to_canonical(), port)).collect();
        let settings = self.tools.tabs.home.settings().unwrap_or_default();
        let is_private = addresses.iter().any(|address| !is_public(address.ip()));
        let is_proxied = settings.dashboard.origin.is_some_and(|origin| {
            [format!("//{host}:{port}"), format!("https://{host}")]
                .iter()
                .any(|end| origin.ends_with(end))
        });
        if is_proxied || is_private && port == self.tools.access.port().await {
            return Err("That is the dashboard, which the browser never opens.".into());
        }
        let is_listed = settings.browser.allow.iter().any(|entry| {
            [host, &format!("{host}:{port}")].contains(&entry.to_lowercase().as_str())
        });
        if self.is_strict && is_private && !is_listed {
            return Err(format!(
                "{host} is a loopback or private address. To let remote and isolated tabs reach \
                 it, add {host}:{port} to browser.allow in config.yaml."
            ));
        }
        Ok(addresses)
    }

    pub async fn serve(self, listener: TcpListener) {
        janus_sys::serve_each(|| listener.accept(), |(client, _)| self.clone().pass(client)).await;
    }

    async fn pass(self, mut client: TcpStream) -> io::Result<()> {
        client.read_u8().await?;
        counted(&mut client).await?;
        client.write_all(&NO_AUTHENTICATION).await?;
        if client.read_u32().await?.to_be_bytes() != CONNECT_BY_NAME {
            return Ok(());
        }
        let (host, port) = (counted(&mut client).await?, client.read_u16().await?);
        let addresses =
            self.resolve(&String::from_utf8_lossy(&host), port).await.map_err(io::Error::other)?;
        let mut server = TcpStream::connect(&addresses[..]).await?;
        client.write_all(&CONNECTED).await?;
        copy_bidirectional(&mut client, &mut server).await.map(drop)
    }
}

async fn counted(client: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| bytes)
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(four) => {
            !four.is_private()
                && !four.is_link_local()
                && !matches!(
                    four.octets(),
                    [0 | 127 | 224.., ..]
                        | [100, 64..128, ..]
                        | [192, 0, 0, _]
                        | [198, 18 | 19, ..]
                )
        }
        // Global unicast, less the ranges that carry an IPv4 address inside.
        IpAddr::V6(six) => {
            matches!(six.segments(), [0x2000..0x4000, ..])
                && !matches!(six.segments(), [0x2002, ..] | [0x2001, 0, ..])
        }
    }
}

#[test]
fn only_the_open_internet_is_public() {
    let private = "127.0.0.2 0.0.0.0 10.1.1.1 172.16.0.1 192.168.1.1 169.254.1.1 100.100.1.1 ::1 \
        :: fd00::1 fe80::1 64:ff9b::a00:1 2002:a00:1::";
    assert!(private.split(' ').all(|address| !is_public(address.parse().unwrap())));
    assert!(["192.0.2.1", "2001:db8::1"].iter().all(|address| is_public(address.parse().unwrap())));
}
