//! Frames and packets survive any cut, any noise and any garbage.

use bytes::BytesMut;
use janus_protocol::{
    Address, Body, Codec, Frame, LogEntry, LogEvent, MAX_FRAME_BYTES, Part, Size, TabId, greeting,
    relay,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio_util::codec::{Decoder, Encoder};

fn frame() -> impl Strategy<Value = Frame> {
    let bytes = || vec(any::<u8>(), 0..300).prop_map(bytes::Bytes::from);
    let event = prop_oneof![
        bytes().prop_map(LogEvent::Output),
        any::<(u16, u16)>().prop_map(|(columns, rows)| LogEvent::Resize(Size::new(columns, rows))),
    ];
    let part = prop_oneof![
        any::<u32>().prop_map(|length| Part::Message { length }),
        bytes().prop_map(Part::Data),
        Just(Part::End),
        Just(Part::Abort),
        any::<u32>().prop_map(|bytes| Part::Credit { bytes }),
        any::<u32>().prop_map(|bytes| Part::Received { bytes }),
    ];
    let body = prop_oneof![
        (any::<u32>(), part).prop_map(|(stream, part)| Body::Stream { stream, part }),
        bytes().prop_map(Body::Control),
        (any::<u32>(), bytes()).prop_map(|(stream, bytes)| Body::Terminal { stream, bytes }),
        (any::<(u64, u64, u64)>(), event).prop_map(|((tab, offset, at), event)| Body::Log {
            tab: TabId::try_from(format!("{tab:x}")).expect("hexadecimal"),
            entry: LogEntry { offset, at, event },
        }),
    ];
    (any::<u16>(), body).prop_map(|(channel, body)| Frame { channel, body })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn frames_cross_a_noisy_link_cut_anywhere(
        frames in vec(frame(), 0..8),
        noise in vec(vec(prop_oneof![Just(0u8), Just(0xff), any::<u8>()], 0..20), 1..5),
        packet_limit in 9usize..200,
        read_size in 1usize..100,
    ) {
        let mut encoded = BytesMut::new();
        frames.iter().for_each(|frame| Codec.encode(frame.clone(), &mut encoded).unwrap());
        let mut sent = [noise[0].clone(), greeting::encode(7)].concat();
        for (packet, noise) in relay::packets(&encoded, packet_limit).chunks(packet_limit).zip(noise.iter().cycle()) {
            prop_assert!(packet.len() <= packet_limit);
            sent.extend(noise);
            sent.extend(packet);
        }

        let (mut received, mut payload) = (BytesMut::new(), BytesMut::new());
        let (mut shown, mut version, mut decoded) = (Vec::new(), None, Vec::new());
        for read in sent.chunks(read_size) {
            received.extend_from_slice(read);
            if version.is_none() {
                let noise;
                (noise, version) = relay::find_greeting(&mut received);
                shown.extend(noise);
            }
            if version.is_some() {
                relay::sift(&mut received, &mut payload);
                decoded.extend(std::iter::from_fn(|| Codec.decode(&mut payload).unwrap()));
            }
        }
        prop_assert_eq!((version, &shown, decoded), (Some(7), &noise[0], frames));
    }

    #[test]
    fn garbage_is_refused_or_reencodes_to_an_equal_frame(body in vec(prop_oneof![0u8..5, any::<u8>()], 0..40)) {
        let mut buffer = BytesMut::from(&[&(body.len() as u32).to_be_bytes()[..], &body].concat()[..]);
        if let Ok(frame) = Codec.decode(&mut buffer) {
            let frame = frame.unwrap();
            Codec.encode(frame.clone(), &mut buffer).unwrap();
            prop_assert_eq!(Codec.decode(&mut buffer).unwrap(), Some(frame));
        }
        prop_assert!(buffer.is_empty());
    }
}

#[test]
fn an_oversized_frame_is_refused_from_its_header_alone() {
    let header = (MAX_FRAME_BYTES as u32 + 1).to_be_bytes();
    assert!(Codec.decode(&mut BytesMut::from(&header[..])).is_err());
}

#[test]
fn sizes_and_addresses_are_checked_in_json_too() {
    let size = |json| serde_json::from_str::<Size>(json).unwrap();
    assert_eq!(size(r#"{"columns":0,"rows":0}"#), Size::new(8, 2));
    assert_eq!(size(r#"{"columns":65535,"rows":65535}"#), Size::new(1000, 500));
    assert!(serde_json::from_str::<Address>(r#""-oProxyCommand""#).is_err());
}
