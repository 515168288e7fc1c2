//! `doctor`.

use janus_testkit::{World, assert_contains, assert_lacks};

fn words(text: String) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn it_reports_versions_the_repository_and_the_tokens_on_either_machine() {
    let _bare = janus_testkit::bare_homes();
    let mut world = World::remote();
    let _model = world.use_agent("claude");
    world.laptop.write(".janus/github-token", "CANARY-123");
    world.devbox.write(".janus/codex-token", "CANARY-456");
    for (line, machine) in [("doctor", &world.laptop), ("doctor on devbox", &world.devbox)] {
        let report = words(world.janus(line));
        let repository = format!(
            "repository ok {}, with origin {}/origin.git",
            machine.project.canonicalize().unwrap().display(),
            world.root().display()
        );
        for part in [
            "janus ok 0.",
            "git ok git version",
            "claude ok 2.1.",
            "npm install -g @openai/codex",
            "janus token set gemini",
            &repository,
        ] {
            assert_contains(&report, part);
        }
        assert_lacks(report, "CANARY");
    }
    let report = words(world.janus("doctor on devbox"));
    assert_contains(
        &report,
        &format!("github token ok forwarded: {}", world.laptop.home.display()),
    );
    assert_contains(&report, &format!("codex token ok {}", world.devbox.home.display()));
    assert!(world.processes(&world.laptop, "hub-serve").is_empty());
}

#[test]
fn it_fails_with_what_to_do() {
    let world = World::remote();
    let ran = world.try_janus("doctor on devbox:missing");
    assert_contains(
        words(ran.stdout.clone()),
        "repository PROBLEM Remote path not found: missing A workspace needs",
    );
    ran.failed(1);
    assert_contains(
        world.try_janus("doctor on elsewhere").failed(1),
        "Check that `ssh elsewhere` signs you in",
    );
    world.devbox.sh("rm .tools/janus");
    assert_contains(world.try_janus("doctor on devbox").failed(1), "janus was not found on devbox");
}

#[test]
fn a_machine_with_no_copy_of_the_project_is_no_problem() {
    let world = World::remote();
    crate::here::without_a_copy(&world);
    assert_contains(world.janus("doctor on devbox"), "Launch with --here");
}
