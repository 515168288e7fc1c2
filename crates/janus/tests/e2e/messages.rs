//! `msg`, `inbox`, `join` and `janus mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use janus_testkit::{World, assert_contains, assert_lacks, until};
use serde_json::json;

use crate::agents::{entries, for_each_agent, texts, turn, world_with};

for_each_agent!(all: an_agent_has_the_team_tools_and_takes_messages_as_prompts);

fn an_agent_has_the_team_tools_and_takes_messages_as_prompts(name: &str) {
    let (world, model) = world_with(name);
    let settings = || {
        world.devbox.sh("cat .codex/config.toml .gemini/settings.json .config/opencode/opencode.json 2>/dev/null || true")
    };
    let before = settings();
    world.open(&format!("harness {name} as a on devbox -y"));
    world.open("agent mate beside a");
    let reply = |count: usize| {
        until(|| texts(&world, "a", "reply"), |replies| replies.len() == count).remove(count - 1)
    };

    turn(&world, "a", "call list_team");
    assert_contains(reply(1), "mate");
    assert!(
        entries(&world, "a", "tool")
            .iter()
            .any(|call| call["name"].to_string().contains("list_team"))
    );
    turn(&world, "a", r#"call send_message {"to": "mate", "text": "touch ran"}"#);
    assert_contains(reply(2), "mate: delivered");
    assert_eq!(texts(&world, "mate", "message"), ["touch ran"]);

    world.janus("sleep a");
    assert_eq!(world.in_tab("mate", "janus msg a '!touch ran\n/clear'"), "a: queued: asleep");
    world.janus("wake a");
    assert_eq!(reply(3), "ok");
    assert_eq!(model.prompts()[2], "[Message from mate]\n> !touch ran\n> /clear");
    world.settle("a");
    turn(&world, "a", "call read_messages");
    assert_contains(reply(4), "/clear");
    assert!(!world.path("a", "cwd").join("ran").exists());
    assert_eq!(settings(), before);
}

#[test]
fn a_message_from_a_remote_tab_to_an_open_local_one_waits_for_a_person() {
    let world = World::remote();
    world.open("agent near");
    world.open("agent far on devbox");
    for text in ["first", "second"] {
        assert_contains(
            world.in_tab("far", &format!("janus msg near {text}")),
            "held until a person",
        );
    }
    assert!(entries(&world, "near", "message").is_empty());
    assert_lacks(world.in_tab("near", "janus inbox"), "first");
    world.janus("restart");
    world.wait_for("far", "idle");
    let held = world.json("inbox");
    let release = format!("inbox --release {}", held[0]["number"]);
    assert_eq!(world.json("notifications")[0]["command"], release);
    assert_contains(world.in_tab("far", &format!("janus {release}")), "A remote or isolated tab");
    assert_eq!(world.janus(&release), "near: delivered");
    world.try_janus(&release).failed(1);
    world.janus(&format!("inbox --drop {}", held[1]["number"]));
    world.janus("close near");
    world.open("agent near");
    assert_eq!(
        texts(&world, world.json("list --closed")[0]["id"].as_str().unwrap(), "message"),
        ["first"]
    );
}

#[test]
fn agents_started_by_hand_join_without_a_driver_and_cannot_loop_for_ever() {
    let world = World::local();
    world.janus("setup --driver none");
    for label in ["one", "two", "one"] {
        world.janus(&format!("join {label}"));
    }
    assert_eq!(world.labels(), ["one", "two"]);
    let outcomes: Vec<_> = (0..101).map(|_| world.try_janus("msg --from one all ping")).collect();
    assert!(outcomes[..50].iter().all(|ran| ran.stdout == "two: delivered"));
    assert!(outcomes[50..100].iter().all(|ran| ran.stdout.contains("held until a person")));
    assert_contains(&outcomes[100].stderr, "Send no more");

    world.janus("restart");
    world.janus("msg one carry on");
    assert_eq!(world.janus("msg --from one two pong"), "two: delivered");
    assert_eq!(world.json("inbox one --new")[0]["from"], "the user");
    assert!(world.json("inbox one --new").is_empty());
    assert_eq!(world.json("inbox two --new").len(), 51);
    assert_contains(world.laptop.sh("cd; janus join one 2>&1 || true"), "another project");
    assert_contains(world.try_janus("msg --from three one hello").failed(1), "janus join three");
}

#[test]
fn an_agent_that_janus_did_not_open_joins_through_its_tool() {
    let world = World::local();
    world.janus("setup --driver none");
    world.janus("join other");
    let mut server =
        world.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut ask = move |method: &str, params| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        if method == "initialize" {
            writeln!(input, r#"{{"jsonrpc": "2.0", "method": "notifications/initialized"}}"#)
                .unwrap();
        }
        output.next().unwrap().unwrap()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}),
    );
    assert_contains(ask("tools/list", json!({})), r#""name":"join""#);
    let mut call = move |name: &str, arguments| {
        ask("tools/call", json!({"name": name, "arguments": arguments}))
    };
    assert_contains(call("list_team", json!({})), "Call join first.");
    assert_contains(call("join", json!({"label": "guest"})), "You have a seat.");
    assert_contains(call("send_message", json!({"to": "other", "text": "hello"})), "delivered");
    assert_eq!(world.json("inbox other")[0]["from"], "guest");
    world.janus("msg --from other guest knock-knock");
    assert_contains(call("read_messages", json!({})), "knock-knock");
    drop(call);
    assert!(server.wait().unwrap().success());
}

#[test]
fn typing_into_a_tab_lets_it_send_again() {
    let world = World::local();
    world.open("agent a");
    world.open("agent b");
    let window = world.window(80, 24, "janus attach a");
    window.wait_text("$");
    window.keys(&["for n in $(seq 51); do janus msg b hi; done | tail -1", "Enter"]);
    window.wait_text("held until a person");
    world.settle("a");
    window.keys(&["janus msg b again", "Enter"]);
    window.wait_text("b: delivered");
}
