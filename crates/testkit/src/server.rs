//! An HTTP server on loopback that lives as long as its owner.

use axum::Router;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

pub struct Server {
    pub runtime: Runtime,
    pub port: u16,
}

impl Server {
    /// Answers every request with this page.
    pub fn of_page(html: String) -> Self {
        Self::start(Router::new().fallback(async move || axum::response::Html(html)))
    }

    /// Answers every request with these bytes.
    pub fn of_file(content: Vec<u8>) -> Self {
        Self::of_file_at("127.0.0.1:0", content)
    }

    pub fn start(router: Router) -> Self {
        Self::at("127.0.0.1:0", router)
    }

    /// Answers every request on this address with these bytes.
    pub fn of_file_at(address: &str, content: impl Into<axum::body::Bytes>) -> Self {
        let content = content.into();
        Self::at(address, Router::new().fallback(async move || content))
    }

    fn at(address: &str, router: Router) -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind(address)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let router = router.layer(axum::extract::DefaultBodyLimit::disable());
        runtime.spawn(async { axum::serve(listener, router).await });
        Self { runtime, port }
    }
}
