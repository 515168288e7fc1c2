//! An HTTPS proxy on loopback that answers for any name with one local server, and goes nowhere else.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::server::Server;

pub struct Proxy {
    pub address: String,
    /// Clients must trust the authority in this file.
    pub certificate: PathBuf,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    /// It lasts as long as the server. Its certificate holds for these names.
    pub fn start(server: &Server, names: &[&str], certificate: &Path) -> Self {
        let mut authority = rcgen::CertificateParams::default();
        authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        authority.distinguished_name.push(rcgen::DnType::CommonName, "Scratch authority");
        let authority =
            rcgen::CertifiedIssuer::self_signed(authority, rcgen::KeyPair::generate().unwrap())
                .unwrap();
        std::fs::write(certificate, authority.pem()).unwrap();
        let key = rcgen::KeyPair::generate().unwrap();
        let names: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        let identity =
            rcgen::CertificateParams::new(names).unwrap().signed_by(&key, &authority).unwrap();
        #[expect(
            deprecated,
            reason = "ring has no post-quantum ciphers, which loopback can do without"
        )]
        let tls = ServerConfig::builder_with_provider(
            tokio_rustls::rustls::crypto::ring::default_provider().into(),
        );
        let tls = tls
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![identity.der().clone()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            );
        let (tls, port) = (TlsAcceptor::from(Arc::new(tls.unwrap())), server.port);
        let listener = server.runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (address, heads) = (listener.local_addr().unwrap().to_string(), Arc::default());
        let noted = Arc::clone(&heads);
        server.runtime.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, tls.clone(), port, Arc::clone(&noted)));
            }
        });
        Self { address, certificate: certificate.into(), heads }
    }

    /// Returns the heads of all the requests for a tunnel.
    pub fn heads(&self) -> String {
        self.heads.lock().unwrap().concat()
    }
}

async fn tunnel(
    mut client: TcpStream,
    tls: TlsAcceptor,
    port: u16,
    heads: Arc<Mutex<Vec<String>>>,
) -> std::io::Result<()> {
    let mut connect = Vec::new();
    while !connect.ends_with(b"\r\n\r\n") {
        connect.push(client.read_u8().await?);
    }
    heads.lock().unwrap().push(String::from_utf8_lossy(&connect).into());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    tokio::io::copy_bidirectional(&mut tls.accept(client).await?, &mut server).await.map(drop)
}
