//! A parcel from a machine that cannot be trusted. The test plays the hub, on the local host's socket.

use bytes::BytesMut;
use janus_protocol::link::calls::Unpack;
use janus_protocol::link::{FromHost, Receiver, ToHost};
use janus_protocol::wire::{Reader, Writer};
use janus_protocol::{Body, Part, greeting};
use janus_testkit::{World, assert_contains};
use serde_json::{Value, json};

/// Returns the host's complaint, if it has one. A file's content is always `planted`.
async fn unpack(world: &World, items: &[Value]) -> Option<String> {
    let mut parcel = BytesMut::new();
    let mut frame =
        |bytes: &[u8]| parcel.extend([&(bytes.len() as u32).to_be_bytes(), bytes].concat());
    for item in items {
        frame(item.to_string().as_bytes());
        if item.get("File").or(item.get("Repository")).is_some() {
            [&b"planted"[..], b""].into_iter().for_each(&mut frame);
        }
    }
    frame(br#""End""#);

    let record = world.laptop.read(world.path("a", "cwd").with_added_extension("json"));
    let record: Value = serde_json::from_str(&record).unwrap();
    let socket = world
        .laptop
        .home
        .join(format!(".janus/hosts/{}/socket", record["owner"].as_str().unwrap()));
    let mut stream = tokio::net::UnixStream::connect(socket).await.unwrap();
    greeting::exchange(&mut stream).await.unwrap();
    let (input, output) = stream.into_split();
    let (mut reader, mut writer) = (Reader::new(input), Writer::new(output));
    let receiver =
        Receiver::Workspace { id: serde_json::from_value(record["id"].clone()).unwrap() };
    writer
        .message(&ToHost::Request { id: 1, request: Box::new(Unpack { receiver }.into()) })
        .await
        .unwrap();
    writer.send(Body::Stream { stream: 1, part: Part::Data(parcel.freeze()) }).await.unwrap();
    loop {
        if let Ok(FromHost::Reply { result, .. }) =
            reader.next().await.unwrap().unwrap().body.parse()
        {
            return result.err().map(|failure| failure.message);
        }
    }
}

#[tokio::test]
async fn a_hostile_parcel_writes_nothing_outside_its_workspace() {
    let world = World::local();
    world.open("agent a -w");
    let outside = world.laptop.write("outside/file", "intact");
    let (file, folder) = (outside.to_str().unwrap(), outside.parent().unwrap().to_str().unwrap());
    let write =
        |area: &str, path: &str| json!({"File": {"area": area, "path": path, "mode": 0o4777}});
    let link = |area: &str, target: &str| json!({"Link": {"area": area, "path": "link", "target": target}});
    let repository = |path: &str| json!({"Repository": {"path": path, "refs": [], "shallow": []}});

    for area in ["Tree", "Home", "Tmp", "Conversations"] {
        for path in [file, "../../../outside/file"] {
            assert_contains(
                unpack(&world, &[write(area, path)]).await.unwrap(),
                "leads out of its folder",
            );
        }
        for target in [folder, "../../../outside"] {
            assert!(
                unpack(&world, &[link(area, target), write(area, "link/file")]).await.is_some(),
                "{area}"
            );
        }
        unpack(&world, &[link(area, file), write(area, "link")]).await;
    }
    for item in [
        json!({"Deleted": {"path": "link/file"}}),
        repository("link/new"),
        repository("link"),
        repository("../new"),
    ] {
        unpack(&world, &[link("Tree", folder), item]).await;
    }
    assert_eq!(
        unpack(&world, &[write("CreatedRefs", "inherited.json"), write("Tree", "inside")]).await,
        None
    );

    assert_eq!(world.laptop.sh("cd ~/outside; ls -A; cat file"), "file\nintact");
    let own = "stat -c %a inside; grep -c planted $PWD.janus/inherited.json";
    assert_eq!(world.in_tab("a", own), "777\n0");
}
