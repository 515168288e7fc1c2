//! An HTTP server that keeps what is posted to it. It stands in for ntfy.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::{StatusCode, Uri};

use crate::Server;

pub struct Postbox {
    server: Server,
    posts: Arc<Mutex<Vec<Post>>>,
}

#[derive(Clone, Debug)]
pub struct Post {
    /// This is the path with its query.
    pub target: String,
    pub body: String,
}

impl Postbox {
    /// It answers every request with this status.
    pub fn start(status: u16) -> Self {
        let posts = Arc::<Mutex<Vec<Post>>>::default();
        let kept = posts.clone();
        let keep = async move |uri: Uri, body: String| {
            kept.lock().unwrap().push(Post { target: uri.to_string(), body });
            StatusCode::from_u16(status).unwrap()
        };
        Self { server: Server::start(Router::new().fallback(keep)), posts }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.server.port)
    }

    pub fn posts(&self) -> Vec<Post> {
        self.posts.lock().unwrap().clone()
    }
}
