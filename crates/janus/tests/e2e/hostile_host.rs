//! A far side that breaks the protocol.

use bytes::BytesMut;
use janus_protocol::link::FromHost;
use janus_protocol::relay::packets;
use janus_protocol::{Body, Codec, Frame, State, Status};
use janus_testkit::{World, until};
use tokio_util::codec::Encoder;

fn frame(body: Body) -> Vec<u8> {
    let mut bytes = BytesMut::new();
    Codec.encode(Frame { channel: 1, body }, &mut bytes).unwrap();
    bytes.into()
}

#[test]
fn it_loses_its_link_and_harms_nothing_else() {
    let world = World::remote();
    world.open("agent near");
    world.open("agent far on devbox");
    let near = world.laptop.files(".janus/hosts").into_iter().find_map(|path| {
        let id = path.parent()?.file_name()?.to_str()?.to_owned();
        id.contains(|digit| digit != '0').then(|| id.try_into().ok())?
    });
    let (hub, pids) = (world.processes(&world.laptop, "hub-serve")[0].pid, || {
        ["near", "far"].map(|label| world.pid(label))
    });
    let before = pids();
    for (name, bytes) in [
        ("oversized", u32::MAX.to_be_bytes().into()),
        ("malformed", frame(Body::Control("{".into()))),
        (
            "an unasked reply",
            frame(Body::control(&FromHost::Reply {
                id: 9999,
                result: Ok(serde_json::Value::Null),
            })),
        ),
        ("unasked output", frame(Body::Terminal { stream: 9999, bytes: "\x1b[6n".into() })),
        (
            "another's tab",
            frame(Body::control(&FromHost::Status {
                tab: near.unwrap(),
                status: Status::new(State::Offline, "forged").into(),
            })),
        ),
    ] {
        let (relay, sign_ins) =
            (world.processes(&world.devbox, "janus remote-serve")[0].pid, world.sign_ins());
        let packets = packets(&bytes, 4096);
        std::fs::write(format!("/proc/{relay}/fd/1"), packets).unwrap();
        until(|| (name, world.sign_ins()), |(_, count)| *count > sign_ins);
        world.wait_for("far", "idle");
        until(|| world.processes(&world.devbox, "janus remote-serve").len(), |count| *count == 1);
        assert_eq!((pids(), &world.tab("near")["state"]), (before, &"idle".into()), "{name}");
    }
    assert_eq!(world.processes(&world.laptop, "hub-serve")[0].pid, hub);
}
