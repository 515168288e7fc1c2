//! `search`. A message to a shell stands in its transcript, so most of these tests need no agent.

use janus_testkit::{World, assert_contains, assert_lacks, until};

fn finders(world: &World, words: &[&str]) -> Vec<String> {
    let json = world.run(&[&["search", "--json"], words].concat()).ok();
    let matches: Vec<serde_json::Value> = serde_json::from_str(&json).unwrap();
    matches.iter().map(|each| each["label"].as_str().unwrap().into()).collect()
}

#[test]
fn words_are_found_in_open_and_closed_tabs_newest_first() {
    let world = World::local();
    world.open("agent a");
    world.open("agent b");
    world.janus("msg a The Rounding error is in tax_rate()");
    world.janus("msg b an error in rounding");
    let id = world.tab("a")["id"].as_str().unwrap().to_owned();
    world.janus("close a");

    assert_eq!(finders(&world, &["ROUNDING"]), ["b", "a"]);
    assert_eq!(finders(&world, &["rounding", "err"]), ["a"]);
    assert_eq!(finders(&world, &["tax_rate()"]), ["a"]);
    assert_eq!(finders(&world, &["in", "b", "rounding"]), ["b"]);
    assert!(finders(&world, &["absent"]).is_empty());
    assert_contains(world.janus("search tax"), &format!("a (closed: {id})"));
}

#[test]
fn any_text_can_be_searched_for() {
    let world = World::local();
    world.open("agent a");
    world.janus("msg a 请修复登录问题 in \"Straße\" OR x");

    for text in ["登录", "straße", "\"Straße\" OR", "OR*"] {
        assert_eq!(finders(&world, &[text]), ["a"], "{text}");
    }
    assert!(finders(&world, &["录登"]).is_empty());
    assert!(finders(&world, &["straße OR absent"]).is_empty());
    assert_contains(world.try_janus("search *").failed(2), "a letter or a digit");
}

#[test]
fn what_a_tab_said_before_it_was_reopened_is_found_once() {
    let (world, _model) = crate::agents::world_with("claude");
    world.open("harness claude as a on devbox with say rounding");
    until(|| finders(&world, &["rounding"]), |all| all.len() == 2);
    world.janus("close a");
    world.open("reopen a");
    crate::agents::turn(&world, "a", "say later");
    until(|| finders(&world, &["later"]), |all| all.len() == 2);

    assert_eq!(finders(&world, &["rounding"]), ["a", "a"]);
    assert_lacks(world.janus("search rounding"), "closed");
}

#[test]
fn runs_under_one_label_are_all_found() {
    let (world, _model) = crate::agents::world_with("claude");
    for word in ["first", "second", "second"] {
        world.janus(&format!("run claude as job --close with say zebra {word}"));
    }
    assert_eq!(world.json("search in job say zebra").len(), 3);
}
