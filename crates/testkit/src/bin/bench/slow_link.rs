//! ssh's ProxyCommand for a link with a round trip of 100 ms and 1 MB/s each way.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::mpsc;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

const ONE_WAY: Duration = Duration::from_millis(50);
const EACH_BYTE: Duration = Duration::from_micros(1);

pub fn serve(host: &str, port: &str) {
    let stream = TcpStream::connect(format!("{host}:{port}")).unwrap();
    stream.set_nodelay(true).unwrap();
    let up = stream.try_clone().unwrap();
    spawn(|| carry(std::io::stdin(), up));
    carry(stream, std::io::stdout());
}

fn carry(mut from: impl Read, mut to: impl Write + Send + 'static) {
    let (cable, arrivals) = mpsc::channel::<(Instant, Vec<u8>)>();
    spawn(move || {
        arrivals.iter().try_for_each(|(due, bytes)| {
            sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes).and_then(|()| to.flush())
        })
    });
    let (mut buffer, mut free) = ([0; 4096], Instant::now());
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        free = free.max(Instant::now()) + EACH_BYTE * length as u32;
        let _ = cable.send((free + ONE_WAY, buffer[..length].into()));
        sleep(free.saturating_duration_since(Instant::now() + ONE_WAY));
    }
}
