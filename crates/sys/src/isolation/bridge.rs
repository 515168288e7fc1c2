//! Carries chosen loopback ports across the edge of a network namespace, over Unix sockets.
//!
//! The outside only ever listens, in a folder that the inside cannot change.
#![allow(unsafe_code)]

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::Ports;
use crate::{Listener, serve_each};

fn socket(ports: &Ports, port: u16) -> PathBuf {
    ports.folder.join(format!("port-{port}"))
}

async fn join_to(port: u16, mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
    let mut other = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    copy_bidirectional(&mut stream, &mut other).await.map(drop)
}

/// The outer half. It lasts as long as the tasks.
pub async fn serve_ports(ports: &Ports, tasks: &mut JoinSet<()>) -> Result<()> {
    for &port in &ports.outgoing {
        let inner = Listener::bind(&socket(ports, port))?;
        tasks.spawn(
            async move { serve_each(|| inner.accept(), |stream| join_to(port, stream)).await },
        );
    }
    for &port in &ports.incoming {
        let (inner, outer) = (
            Listener::bind(&socket(ports, port))?,
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?,
        );
        tasks.spawn(async move {
            let pair = || async { Ok((outer.accept().await?.0, inner.accept().await?)) };
            serve_each(pair, |(mut caller, mut waiting)| async move {
                waiting.write_u8(0).await?;
                copy_bidirectional(&mut caller, &mut waiting).await.map(drop)
            })
            .await;
        });
    }
    Ok(())
}

/// The inner half, in a process of its own. The caller must have only one thread.
pub fn start_inside(ports: &Ports) -> Result<()> {
    let listeners = ports.outgoing.iter().map(|&port| {
        Ok((socket(ports, port), std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port))?))
    });
    let listeners = listeners.collect::<io::Result<Vec<_>>>()?;
    // SAFETY: with one thread, the child is free to do anything.
    if listeners.is_empty() && ports.incoming.is_empty() || unsafe { libc::fork() } != 0 {
        return Ok(());
    }
    let carried =
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let mut tasks = JoinSet::new();
            for (path, listener) in listeners {
                listener.set_nonblocking(true)?;
                let listener = TcpListener::from_std(listener)?;
                let pass_out = move |(mut stream, _): (TcpStream, _)| {
                    let path = path.clone();
                    async move {
                        copy_bidirectional(&mut stream, &mut crate::connect(&path).await?)
                            .await
                            .map(drop)
                    }
                };
                tasks.spawn(async move { serve_each(|| listener.accept(), pass_out).await });
            }
            for &port in &ports.incoming {
                let path = socket(ports, port);
                tasks.spawn(async move {
                    let called = || async {
                        let mut waiting = crate::connect(&path).await?;
                        waiting.read_u8().await.map(|_| waiting)
                    };
                    serve_each(called, |stream| join_to(port, stream)).await;
                });
            }
            tasks.join_all().await;
            io::Result::Ok(())
        });
    std::process::exit(carried.is_err().into())
}
