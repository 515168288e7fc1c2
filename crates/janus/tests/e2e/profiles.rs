//! Teams from files.

use janus_testkit::{World, assert_contains, until};
use serde_json::{Value, json};

use crate::agents::texts;

fn write(world: &World, name: &str, tabs: Value) {
    world
        .laptop
        .write(format!("proj/.janus/profiles/{name}.json"), json!({"tabs": tabs}).to_string());
}

#[test]
fn a_remote_codex_messages_the_local_claude_of_its_team() {
    let mut world = World::remote();
    let (claude, _codex) = (world.use_agent("claude"), world.use_agent("codex"));
    let order = r#"call send_message {"to": "lead", "text": "the tests pass"}"#;
    write(
        &world,
        "pair",
        json!([
            {"type": "harness", "tool": "claude", "name": "lead", "run": ["say ready"]},
            {"type": "harness", "tool": "codex", "name": "worker", "remote": "devbox", "yes": true, "run": [order]},
        ]),
    );
    world.janus("profile launch pair");
    until(
        || claude.prompts(),
        |prompts| prompts == &["say ready", "[Message from worker]\n> the tests pass"],
    );
    until(|| texts(&world, "worker", "reply"), |replies| replies.concat().contains("lead: "));
}

#[test]
fn a_role_is_seated_once_and_keeps_its_seat() {
    let world = World::remote();
    world.open("agent build");
    write(
        &world,
        "crew",
        json!([
            {"type": "agent", "name": "build", "run": ["echo once >> runs"], "schedule": ["tidy every 1w git gc"]},
            {"type": "agent", "name": "far", "remote": "devbox"},
            {"type": "agent", "name": "farther", "remote": "devbox"},
            {"type": "files", "in": "build"},
            {"type": "files", "in": "far"},
        ]),
    );
    assert_contains(world.janus("profile launch crew"), "far-files: passed over");
    let seats = || {
        world
            .json("list")
            .iter()
            .map(|tab| format!("{} {} {}", tab["label"], tab["team"], tab["role"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    let seated = seats();
    assert_eq!(
        seated[..4],
        ["build proj null", "build-2 crew build", "far crew far", "farther crew farther"]
    );
    ["build-2", "far", "farther"].iter().for_each(|label| drop(world.settle(label)));
    assert_eq!(world.sign_ins(), 2);

    world.janus("sleep far");
    assert_contains(world.janus("profile launch crew"), "build: kept\nfar: woken\nfarther: kept");
    world.reboot(&world.laptop);
    world.janus("restore");
    world.janus("profile launch crew");
    world.wait_for("build-2", "idle");
    assert_eq!((seats(), world.json("schedule list").len()), (seated, 1));
    assert_eq!(world.laptop.read("proj/runs"), "once\n");

    assert_contains(world.try_janus("profile save crew").failed(1), "--force");
    let saved: Value = world.laptop.read(world.janus("profile save crew --force")).parse().unwrap();
    assert_eq!(
        saved["tabs"][0],
        json!({"type": "agent", "name": "build", "run": ["echo once >> runs"], "schedule": ["tidy every 1w git gc"]})
    );
    assert_contains(world.janus("profile validate crew"), "build, far, farther, build-files.");
}

#[test]
fn each_problem_has_its_place_and_nothing_is_launched() {
    let world = World::local();
    let lines = [
        "\u{feff}{\"tabs\": [",
        r#"{"type": "agent"},"#,
        r#"{"type": "harness", "tool": "vim"},"#,
        r#"{"type": "agent", "name": "b", "remote": "-oProxyCommand=x", "colour": 1},"#,
        r#"{"type": "agent", "name": "c", "schedule": ["x soon y"]}"#,
        "]}",
    ];
    world.laptop.write("proj/.janus/profiles/bad.json", lines.join("\r\n"));
    for verb in ["validate", "launch"] {
        let problems = world.try_janus(&format!("profile {verb} bad")).failed(1);
        for place in [
            "3:29: The tools are",
            "4:42: ",
            "4:72: This type of entry has no \"colour\"",
            "5:45: Say when",
        ] {
            assert_contains(&problems, &format!("bad.json:{place}"));
        }
    }
    world.janus("setup --driver none");
    write(&world, "good", json!([{"type": "agent"}]));
    assert_contains(world.try_janus("profile launch good").failed(1), "no_terminal");
    assert!(world.labels().is_empty());
    assert_eq!(world.json("profile list"), ["bad", "good"]);
}

#[test]
fn a_key_that_is_given_twice_is_refused_with_its_place() {
    let world = World::local();
    let text = r#"{"tabs": [],
"tabs": [{"type": "agent"}]}"#;
    world.laptop.write("proj/.janus/profiles/outer.json", text);
    let text = r#"{"tabs": [
  {"type": "agent", "run": ["make"],
   "run": ["make test"]}]}"#;
    world.laptop.write("proj/.janus/profiles/inner.json", text);

    let problem = |name| world.try_janus(&format!("profile validate {name}")).failed(1);
    assert_contains(problem("outer"), r#"outer.json:2:1: "tabs" is given twice"#);
    assert_contains(problem("inner"), r#"inner.json:3:4: "run" is given twice"#);
}

#[test]
fn a_type_and_a_tool_may_be_in_any_letter_case() {
    let world = World::local();
    write(&world, "loud", json!([{"type": "Harness", "tool": "Claude"}, {"type": "AGENT"}]));
    assert_contains(world.janus("profile validate loud"), "claude, agent.");
}

#[test]
fn a_comment_in_a_profile_is_refused_with_advice() {
    let world = World::local();
    world.laptop.write("proj/.janus/profiles/noted.json", "// Mine.\n{}");
    assert_contains(world.try_janus("profile validate noted").failed(1), "no comments");
}

#[test]
fn a_machine_that_is_out_of_reach_holds_up_no_other_profile() {
    let world = World::remote();
    write(&world, "far", json!([{"type": "agent", "name": "there", "remote": "devbox"}]));
    write(&world, "near", json!([{"type": "agent", "name": "here"}]));
    world.janus("profile launch far");
    world.wait_for("there", "idle");
    world.janus("sleep there");
    world.configure_ssh("Host *\n ProxyCommand sleep 600");
    world.signal(&world.laptop, "/usr/bin/ssh", janus_testkit::processes::Signal::KILL);
    until(|| world.processes(&world.laptop, "sleep 600"), |found| !found.is_empty());

    let mut far = world.command(&["profile", "launch", "far"]).spawn().unwrap();
    until(|| world.processes(&world.laptop, "profile launch far").len(), |count| *count == 2);
    assert_contains(world.janus("profile launch near"), "opened as here");
    assert!(far.try_wait().unwrap().is_none());
    far.kill().and_then(|()| far.wait()).unwrap();
}

#[test]
fn a_mended_profile_gets_the_label_of_its_failed_tab() {
    let world = World::remote();
    let launch_on = |address: &str| {
        write(&world, "crew", json!([{"type": "agent", "name": "far", "remote": address}]));
        world.janus("profile launch crew");
    };
    launch_on("devbox:nowhere");
    assert_contains(world.try_janus("wait far").failed(1), "not found");
    launch_on("devbox");
    assert_eq!(world.settle("far"), "idle");
    assert_eq!(world.json("list").len(), 1);
}
