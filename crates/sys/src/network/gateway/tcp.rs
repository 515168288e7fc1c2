//! Carries one TCP connection. smoltcp is its end towards the workspace, and a socket of the
//! machine's is its end towards the world.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use smoltcp::socket::tcp::{Socket, SocketBuffer};
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::sync::mpsc;

use super::device::Stack;
use super::tun::Tun;
use crate::network::{begin_carrying, end_carrying};

/// The round trip to the workspace is microseconds, so these need hold only a few packets. Their
/// pages cost nothing until they are used.
const DOWNLOAD_BUFFER_BYTES: usize = 512 << 10;
const UPLOAD_BUFFER_BYTES: usize = 256 << 10;
/// The workspace's own probes end here, so the gateway sends some that keep routers' entries alive.
const KEEP_ALIVE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Open,
    Finished,
    Failed,
}

struct Connection {
    outside: TcpStream,
    download: Direction,
    upload: Direction,
}

/// The workspace's first packet is answered only once the target has answered. So a program sees a
/// refusal as one, and goes on to the next address of a name.
pub async fn carry(
    interface: &Tun,
    target: SocketAddr,
    first: Vec<u8>,
    mut later: mpsc::Receiver<Vec<u8>>,
) {
    let connected = connect(target).await;
    let mut stack = Stack::new(interface, target.ip());
    let (Ok(outside), Some(inside)) = (connected, listen(target)) else {
        return stack.receive(first);
    };
    let handle = stack.sockets.add(inside);
    let mut connection = Connection { outside, download: Direction::Open, upload: Direction::Open };
    stack.receive(first);
    loop {
        while let Ok(packet) = later.try_recv() {
            stack.receive(packet);
        }
        connection.exchange(stack.sockets.get_mut(handle));
        let delay = stack.flush();
        let inside: &Socket = stack.sockets.get(handle);
        let must_upload = inside.can_recv() && connection.upload == Direction::Open;
        if !inside.is_active() {
            // A further flush could forget what is left to upload.
            return connection.finish_upload(stack.sockets.get_mut(handle)).await;
        }
        let may_download = inside.can_send() && connection.download == Direction::Open;
        tokio::select! {
            biased;
            Some(packet) = later.recv() => stack.receive(packet),
            _ = connection.outside.readable(), if may_download => {}
            _ = connection.outside.writable(), if must_upload => {}
            () = tokio::time::sleep(delay.unwrap_or_default()), if delay.is_some() => {}
            else => return,
        }
        tokio::task::consume_budget().await;
    }
}

async fn connect(target: SocketAddr) -> io::Result<TcpStream> {
    let outside = TcpStream::connect(target).await?;
    begin_carrying(&outside)?;
    SockRef::from(&outside).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
    Ok(outside)
}

fn listen(target: SocketAddr) -> Option<Socket<'static>> {
    let buffer = |bytes| SocketBuffer::new(vec![0; bytes]);
    let mut socket = Socket::new(buffer(UPLOAD_BUFFER_BYTES), buffer(DOWNLOAD_BUFFER_BYTES));
    socket.set_nagle_enabled(false);
    socket.set_ack_delay(None);
    socket.listen(target).ok().map(|()| socket)
}

impl Connection {
    /// Moves what can be moved now, and passes on the end of each direction.
    fn exchange(&mut self, inside: &mut Socket) {
        if self.upload == Direction::Open {
            self.upload = self.send_out(inside);
        }
        if self.download == Direction::Open {
            self.download = self.bring_in(inside);
        }
        // A server may refuse an upload and still say why, so its words go first.
        let has_failed = self.download == Direction::Failed
            || self.upload == Direction::Failed && self.download == Direction::Finished;
        if has_failed && inside.send_queue() == 0 {
            inside.abort();
        }
    }

    async fn finish_upload(mut self, inside: &mut Socket<'_>) {
        while self.upload == Direction::Open && inside.can_recv() {
            let _ = self.outside.writable().await;
            self.upload = self.send_out(inside);
        }
        if self.upload == Direction::Finished {
            end_carrying(&self.outside);
        }
    }

    fn send_out(&self, inside: &mut Socket) -> Direction {
        while inside.can_recv() {
            match inside.recv(|data| counted(self.outside.try_write(data))) {
                Ok(Ok(_)) => {}
                Ok(Err(error)) if error.kind() == ErrorKind::WouldBlock => return Direction::Open,
                _ => return Direction::Failed,
            }
        }
        match inside.recv(|_| (0, ())) {
            Err(smoltcp::socket::tcp::RecvError::Finished) => {
                // The program may have closed both directions, which only a probe would show.
                inside.set_keep_alive(Some(KEEP_ALIVE.into()));
                let _ = SockRef::from(&self.outside).shutdown(Shutdown::Write);
                Direction::Finished
            }
            _ => Direction::Open,
        }
    }

    fn bring_in(&self, inside: &mut Socket) -> Direction {
        while inside.can_send() {
            match inside.send(|room| counted(self.outside.try_read(room))) {
                // The system tells of a reset only once, and a write has taken that news.
                Ok(Ok(0)) if self.upload == Direction::Failed => return Direction::Failed,
                Ok(Ok(0)) => {
                    inside.close();
                    return Direction::Finished;
                }
                Ok(Ok(_)) => {}
                Ok(Err(error)) if error.kind() == ErrorKind::WouldBlock => break,
                _ => return Direction::Failed,
            }
        }
        Direction::Open
    }
}

fn counted(result: io::Result<usize>) -> (usize, io::Result<usize>) {
    (*result.as_ref().unwrap_or(&0), result)
}
