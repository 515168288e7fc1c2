//! A git server that demands a token. Git reaches it as `https://github.com`, or as any other
//! name, through a proxy on loopback that goes nowhere else.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::Response;
use base64::prelude::*;

use crate::Proxy;
use crate::server::Server;

const NAMES: [&str; 4] = ["github.com", "github.com.example", "git.example", "old.example"];

struct Shared {
    root: PathBuf,
    token: String,
    offers: Mutex<Vec<(String, Option<String>)>>,
}

pub struct GitHub {
    shared: Arc<Shared>,
    /// For a `.gitconfig`.
    pub git_settings: String,
    _server: Server,
}

impl GitHub {
    /// Serves the bare repositories in `root`.
    pub fn start(root: &Path, token: &str) -> Self {
        let shared =
            Arc::new(Shared { root: root.into(), token: token.into(), offers: Mutex::default() });
        let server = Server::start(Router::new().fallback(serve).with_state(shared.clone()));
        let proxy = Proxy::start(&server, &NAMES, &root.join("github.pem"));
        let git_settings = format!(
            "[http]\nproxy = http://{}\nsslCAInfo = {}\n",
            proxy.address,
            proxy.certificate.display()
        );
        Self { shared, git_settings, _server: server }
    }

    /// Each request's host, and the password that came with it.
    pub fn offers(&self) -> Vec<(String, Option<String>)> {
        self.shared.offers.lock().unwrap().clone()
    }
}

async fn serve(State(shared): State<Arc<Shared>>, request: Parts, body: Bytes) -> Response {
    let header = |name| request.headers.get(name).map_or("", |value| value.to_str().unwrap());
    let password = header("authorization").strip_prefix("Basic ").map(|encoded| {
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap())
            .unwrap()
            .split_once(':')
            .unwrap()
            .1
            .to_owned()
    });
    shared.offers.lock().unwrap().push((header("host").into(), password.clone()));
    if password.as_ref() != Some(&shared.token) {
        return Response::builder()
            .status(401)
            .header("www-authenticate", "Basic")
            .body(Body::empty())
            .unwrap();
    }
    let variables = [
        ("PATH", "/usr/bin:/bin"),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "pusher"),
        ("REQUEST_METHOD", request.method.as_str()),
        ("PATH_INFO", request.uri.path()),
        ("QUERY_STRING", request.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        // Under one name it is a server that has only the first version of git's protocol.
        ("GIT_PROTOCOL", if header("host") == "old.example" { "" } else { header("git-protocol") }),
    ];
    let mut backend = Command::new("git");
    backend.arg("http-backend").env_clear().envs(variables).env("GIT_PROJECT_ROOT", &shared.root);
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Write::write_all(&mut backend.stdin.take().unwrap(), &body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;
    let split = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let headers =
        str::from_utf8(&output[..split]).unwrap().lines().filter_map(|line| line.split_once(": "));
    let response =
        headers.fold(Response::builder(), |response, (name, value)| response.header(name, value));
    response.body(output[split + 4..].to_vec().into()).unwrap()
}
