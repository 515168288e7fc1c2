//! `janus remote-serve`: joins the channels of one ssh session to the hosts on this machine.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use bytes::BytesMut;
use janus_home::{Home, ReachedHost};
use janus_protocol::relay::{FromRelay, ToRelay, packets};
use janus_protocol::wire::{QUEUE_FRAMES, Reader, Writer};
use janus_protocol::{Body, Codec, Frame, HostId, VERSION, greeting};
use janus_sys::{ATOMIC_WRITE_BYTES, Descriptor, daemon, files};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc;
use tokio_util::codec::Encoder;

use crate::files::trash::Trash;
use crate::workspace::OldTmp;

const OUTPUT_FRAMES: usize = 16;
const KEY_AGENT: &str = "SSH_AUTH_SOCK";

pub async fn serve(home: Home) -> Result<()> {
    // This notes which file the relay runs, before an upgrade can replace that.
    daemon::own_program()?;
    let not_by_ssh = "remote-serve is for ssh to start";
    let mut output = Descriptor::standard_output().context(not_by_ssh)?;
    let input = Reader::new(Descriptor::standard_input().context(not_by_ssh)?);
    output.write_all(&greeting::encode(VERSION)).await?;
    // A host of the first version deletes a tab's trash when an upgrade puts that tab to sleep.
    Trash::of(&home).adopt_old_folders();
    let (to_hub, for_hub) = mpsc::channel(OUTPUT_FRAMES);
    tokio::select! {
        result = route(home, input, to_hub) => result,
        result = write_packets(for_hub, output) => result,
    }
}

async fn write_packets(mut frames: mpsc::Receiver<Frame>, mut output: Descriptor) -> Result<()> {
    let (mut bytes, write_bytes) = (BytesMut::new(), output.widen());
    while let Some(frame) = frames.recv().await {
        Codec.encode(frame, &mut bytes)?;
        let row = packets(&bytes, ATOMIC_WRITE_BYTES);
        let (full, last) = row.split_at(row.len() - row.len() % ATOMIC_WRITE_BYTES);
        for whole_packets in full.chunks(write_bytes).chain([last]) {
            output.write_all(whole_packets).await?;
        }
        bytes.clear();
    }
    Ok(())
}

async fn route(
    home: Home,
    mut input: Reader<Descriptor>,
    to_hub: mpsc::Sender<Frame>,
) -> Result<()> {
    let mut channels = HashMap::<u16, mpsc::Sender<Frame>>::new();
    while let Some(Frame { channel, body }) = input.next().await? {
        if channel == 0 {
            let ToRelay::Join { channel, host } = body.parse()?;
            let (to_host, for_host) = mpsc::channel(QUEUE_FRAMES);
            channels.insert(channel, to_host);
            let (home, to_hub) = (home.clone(), to_hub.clone());
            tokio::spawn(async move {
                let ended = join(&home, host, channel, for_host, &to_hub).await;
                let reason =
                    ended.err().map_or("its host ended".into(), |error| format!("{error:#}"));
                let _ =
                    to_hub.send(Body::control(&FromRelay::Left { channel, reason }).into()).await;
            });
        } else if channels
            .get(&channel)
            .is_some_and(|to_host| to_host.try_send(body.into()).is_err())
        {
            // A host that has stopped reading must not hold up the others.
            channels.remove(&channel);
        }
    }
    Ok(())
}

async fn join(
    home: &Home,
    host: HostId,
    channel: u16,
    for_host: mpsc::Receiver<Frame>,
    to_hub: &mpsc::Sender<Frame>,
) -> Result<()> {
    anyhow::ensure!(host != HostId::LOCAL, "that host belongs to this machine's own hub");
    let (folder, mut environment) = (home.host(host), janus_sys::own_environment());
    // A forwarded key agent has a new socket with each link. Tabs get a path that follows it.
    let key_agent = environment
        .text(KEY_AGENT)
        .map(PathBuf::from)
        .map(|socket| (folder.join("key-agent"), socket));
    key_agent.iter().for_each(|(link, _)| environment.set(KEY_AGENT, link));
    let ReachedHost { peer, upgrade_problem } =
        home.reach_host(host, || environment.clone()).await?;
    if let Some((link, socket)) = key_agent {
        files::repoint_link(&link, &socket)?;
    }
    let old_tmp = (peer.version != VERSION).then(|| OldTmp::hold(home, host));
    to_hub
        .send(
            Body::control(&FromRelay::Joined { channel, version: peer.version, upgrade_problem })
                .into(),
        )
        .await?;
    let (input, output) = tokio::io::split(peer.stream);
    let upstream = async {
        let mut reader = Reader::new(input);
        while let Some(frame) = reader.next().await? {
            to_hub.send(Frame { channel, ..frame }).await?;
        }
        Ok(())
    };
    let ended = tokio::select! {
        result = upstream => result,
        result = Writer::new(output).drain(for_host) => return Ok(result?),
    };
    // The hub starts the next host only once it has heard that this one has ended.
    if let Some(old_tmp) = old_tmp {
        tokio::task::spawn_blocking(|| old_tmp.save()).await??;
    }
    ended
}
