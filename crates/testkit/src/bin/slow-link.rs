//! The `ProxyCommand` behind `World::throttle`: `slow-link SHAPE-FILE HOST PORT`.

use std::fs::File;
use std::net::{Shutdown, TcpStream};
use std::os::fd::AsFd;
use std::path::PathBuf;

use janus_testkit::link::{Direction, carry};

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [shape, host, port] = &words[..] else { panic!("usage: slow-link SHAPE-FILE HOST PORT") };
    let server = TcpStream::connect(format!("{host}:{port}")).unwrap_or_else(|error| {
        eprintln!("ssh: connect to host {host} port {port}: {error}");
        std::process::exit(1)
    });
    server.set_nodelay(true).unwrap();

    let (up_shape, up_server) = (PathBuf::from(shape), server.try_clone().unwrap());
    std::thread::spawn(move || {
        carry(&up_shape, Direction::Up, std::io::stdin(), &up_server);
        // The server must learn that ssh has ended, as it would from a socket of ssh's own.
        let _ = up_server.shutdown(Shutdown::Write);
    });
    // Rust's own standard output would split each packet at its last line break.
    let output = File::from(std::io::stdout().as_fd().try_clone_to_owned().unwrap());
    carry(shape.as_ref(), Direction::Down, &server, output);
}
