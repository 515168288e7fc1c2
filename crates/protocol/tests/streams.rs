//! Two ends of a link, joined in memory.

use bytes::Bytes;
use futures_util::FutureExt;
use janus_protocol::stream::{Arrival, MAX_MESSAGE_BYTES, StreamError, Streams};
use janus_protocol::{Body, Part, Reporter};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

struct Link {
    near: Streams,
    far: Streams,
    /// The messages that have reached the far end.
    messages: UnboundedReceiver<Bytes>,
    ended: CancellationToken,
}

impl Link {
    fn new() -> Self {
        let ended = CancellationToken::new();
        let [(near, from_near), (far, from_far)] = [(); 2].map(|()| {
            let (wire, frames) = unbounded_channel();
            (Streams::new(move |body| drop(wire.send(body)), ended.clone()), frames)
        });
        let (arrived, messages) = unbounded_channel();
        tokio::spawn(carry(from_near, far.clone(), arrived.clone()));
        tokio::spawn(carry(from_far, near.clone(), arrived));
        Self { near, far, messages, ended }
    }
}

async fn carry(mut frames: UnboundedReceiver<Body>, to: Streams, arrived: UnboundedSender<Bytes>) {
    while let Some(body) = frames.recv().await {
        let arrival = match body {
            Body::Stream { stream, part } => {
                to.receive(stream, part).expect("both ends keep the rules")
            }
            Body::Control(message) => Arrival::Message(message),
            other => panic!("{other:?}"),
        };
        if let Arrival::Message(message) = arrival {
            let _ = arrived.send(message);
        }
    }
}

fn numbered(length: usize) -> Bytes {
    (0..length).map(|index| (index % 251) as u8).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_stream_and_messages_beside_it_arrive_whole_and_in_order(
        lengths in proptest::collection::vec(prop_oneof![0..100usize, 0..200_000usize], 0..8),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async {
            let (mut link, silent) = (Link::new(), Reporter::silent());
            let pieces: Vec<_> = lengths.into_iter().map(numbered).collect();
            let (writer, mut reader, mut read) = (link.near.open(1), link.far.open(1), Vec::new());
            let write = async {
                for piece in &pieces {
                    writer.write(piece.clone()).await.unwrap();
                }
                writer.finish();
            };
            let send = async {
                for (id, piece) in (2..).zip(&pieces) {
                    link.near.send_message(id, piece.clone(), &silent).await.unwrap();
                }
            };
            tokio::join!(write, send, reader.read_into(&mut read, u64::MAX, |_| {})).2.unwrap();
            assert!(read == pieces.concat());
            for piece in pieces {
                assert!(link.messages.recv().await == Some(piece));
            }
        });
    }
}

#[tokio::test]
async fn a_reader_that_stalls_holds_up_only_its_own_writer() {
    let (mut link, data) = (Link::new(), Bytes::from(vec![7; 20 << 20]));
    let (writer, mut reader) = (link.near.open(1), link.far.open(1));
    let sent = data.clone();
    let writing = tokio::spawn(async move { writer.write(sent).await.map(|()| writer.finish()) });
    link.near.send_message(2, data.clone(), &Reporter::silent()).await.unwrap();
    assert!(link.messages.recv().await == Some(data.clone()));
    assert!(!writing.is_finished());

    let mut read = Vec::new();
    reader.read_into(&mut read, u64::MAX, |_| {}).await.unwrap();
    assert!(read == data);
}

#[tokio::test]
async fn data_that_was_not_finished_never_looks_complete() {
    let link = Link::new();
    let (writer, mut reader) = (link.near.open(1), link.far.open(1));
    writer.write(numbered(10)).await.unwrap();
    drop(writer);
    assert_eq!(reader.read().await, Ok(Some(numbered(10))));
    assert_eq!(reader.read().await, Err(StreamError::Aborted));
    assert_eq!(reader.write(numbered(1)).await, Err(StreamError::Aborted));

    let mut reader = link.far.open(2);
    link.ended.cancel();
    assert_eq!(reader.read().await, Err(StreamError::LinkEnded));
}

#[tokio::test]
async fn a_message_that_is_given_up_or_too_large_never_arrives_and_the_link_goes_on() {
    let (mut link, silent) = (Link::new(), Reporter::silent());
    assert!(link.near.send_message(1, numbered(1 << 20), &silent).now_or_never().is_none());
    let too_large = Bytes::from(vec![0; MAX_MESSAGE_BYTES + 1]);
    assert_eq!(link.near.send_message(2, too_large, &silent).await, Err(StreamError::TooLarge));

    link.near.send_message(3, numbered(100_000), &silent).await.unwrap();
    assert!(link.messages.recv().await == Some(numbered(100_000)));
}

#[test]
fn a_peer_that_ignores_the_limits_is_caught() {
    let streams = Streams::new(|_| {}, CancellationToken::new());
    let _unread = streams.open(1);
    let piece = Bytes::from(vec![0; 1 << 20]);
    assert!((0..64).any(|_| streams.receive(1, Part::Data(piece.clone())).is_err()));
    assert!(streams.receive(1, Part::Credit { bytes: 1 }).is_err());
    let length = MAX_MESSAGE_BYTES as u32;
    assert!(streams.receive(2, Part::Message { length }).is_ok());
    assert!(streams.receive(3, Part::Message { length }).is_err());
}
