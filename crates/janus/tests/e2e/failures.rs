//! Launches that fail: each says why, closes by itself and leaves nothing.

use janus_protocol::{VERSION, greeting};
use janus_testkit::{Machine, Ran, World, assert_contains, until};

#[track_caller]
fn assert_clean(world: &World) {
    until(|| world.labels(), Vec::is_empty);
    world.assert_nothing_left();
    assert!(
        world.laptop.files(".janus/recordings").is_empty()
            && world.laptop.files(".janus/workspaces").is_empty()
    );
}

#[test]
fn a_path_that_is_no_usable_repository_is_named() {
    let world = World::remote();
    world
        .devbox
        .sh("mkdir inner ../plain; git init -q lonely; git init -q empty; git -C empty remote add origin x");
    let home = world.devbox.home.display();
    for (path, message) in [
        ("2222", "Remote path not found: 2222".into()),
        ("../plain", "../plain is not a git repository.".into()),
        (
            "~/inner",
            format!(
                "~/inner is not a git repository. It lies inside {home}; name that, if you mean it."
            ),
        ),
        ("lonely", format!("{home}/lonely has no \"origin\" remote.")),
        ("empty", format!("{home}/empty has no commit yet. Make one, then launch again.")),
    ] {
        assert_eq!(world.failure_of(&format!("agent on devbox:{path}")), message);
    }
    assert_clean(&world);
}

#[test]
fn the_message_shows_in_the_tab_and_outlives_it() {
    let world = World::remote();
    let window = world.window(80, 24, "janus agent a on devbox:/nowhere");
    window.wait_text("Remote path not found: /nowhere");
    assert_contains(window.wait_text("[exit 1]"), "Remote path not found: /nowhere");
    assert_eq!(world.try_janus("wait a").failed(1), "Remote path not found: /nowhere");
    assert_clean(&world);
    assert_contains(world.try_janus("reopen a").failed(1), "before its program had started");
}

#[test]
fn no_repository_above_the_login_directory() {
    let world = World::remote();
    world.devbox.sh("rm -rf .git");
    assert_contains(
        world.failure_of("agent on devbox"),
        "No git repository was found at or above the login directory",
    );
    assert_clean(&world);
}

#[test]
fn a_local_clone_fails_in_the_same_way() {
    let world = World::local();
    world.laptop.sh("git remote remove origin");
    assert_eq!(
        world.failure_of("agent -w"),
        format!("{} has no \"origin\" remote.", world.laptop.project.display())
    );
    assert_clean(&world);
}

#[test]
fn no_janus_on_the_path_is_said_once_and_not_retried() {
    let world = World::remote();
    world.devbox.sh("rm .tools/janus");
    assert_eq!(
        world.failure_of("agent on devbox"),
        "janus was not found on devbox, on the PATH of an interactive login. \
         To install this version there: janus install on devbox"
    );
    assert_clean(&world);
    assert_eq!(world.sign_ins(), 1);
    assert!(!world.devbox.home.join(".janus").exists(), "something was uploaded");
}

#[test]
fn a_missing_program_takes_its_new_workspace_with_it() {
    let world = World::remote();
    assert_contains(
        world.failure_of("harness claude on devbox"),
        "npm install -g @anthropic-ai/claude-code",
    );
    assert_clean(&world);
}

#[test]
fn sshs_own_text_is_shown_as_it_is() {
    let world = World::remote();
    world.configure_ssh("Host devbox-refused\n PubkeyAuthentication no");
    let expected =
        Ran::of(world.laptop.command("ssh").args(["devbox-refused", "true"]), b"").failed(255);
    assert_contains(&expected, "Permission denied");
    assert_eq!(world.failure_of("agent on devbox-refused"), expected);
    assert_clean(&world);
}

#[test]
fn a_session_that_ends_early() {
    let world = World::remote();
    let greeting = world.devbox.write(".greeting", greeting::encode(VERSION));
    for script in ["exit 0".into(), format!("cat {}; head -c 1 > /dev/null", greeting.display())] {
        world.devbox.install_script("janus", &script);
        assert_eq!(
            world.failure_of("agent on devbox"),
            "The remote session ended before the workspace was ready."
        );
    }
    assert_clean(&world);
}

#[test]
fn a_host_that_cannot_start_says_why() {
    let world = World::remote();
    world.devbox.write(".janus/hosts", "This is no folder.");
    assert_contains(world.failure_of("agent on devbox"), ".janus/hosts");
    until(|| world.labels(), Vec::is_empty);
}

#[test]
fn a_link_that_drops_during_the_clone_leaves_no_clone() {
    let world = World::remote();
    world.devbox.install_script(
        "git",
        "case \"$*\" in *' checkout '*) exec sleep 999;; esac; exec /usr/bin/git \"$@\"",
    );
    world.janus("agent a on devbox");
    until(|| world.processes(&world.devbox, "sleep 999"), |found| !found.is_empty());
    world.signal(&world.laptop, "/usr/bin/ssh", janus_testkit::processes::Signal::KILL);
    assert_eq!(
        world.try_janus("wait a").failed(1),
        "The remote session ended before the workspace was ready."
    );
    assert_clean(&world);
}

#[test]
fn another_protocol_version_is_refused_before_anything_is_sent() {
    let world = World::remote();
    world.laptop.write(".janus/github-token", "CANARY-123");
    let greeting = world.devbox.write(".greeting", greeting::encode(VERSION + 1));
    world.devbox.install_script("janus", &format!("cat {}; cat > .received", greeting.display()));
    assert_eq!(
        world.failure_of("agent on devbox"),
        format!(
            "Remote janus speaks protocol version {}; this one speaks {VERSION}. Update janus so both hosts match. \
             To install this version there: janus install on devbox",
            VERSION + 1
        )
    );
    assert_clean(&world);
    assert_eq!(world.devbox.read(".received"), "");
}

#[test]
fn a_failed_launch_does_not_block_its_label() {
    let world = World::remote();
    assert_contains(world.failure_of("agent a on devbox:/nowhere"), "not found");
    world.open("agent a on devbox");
    assert_contains(world.try_janus("stop-all on typo").failed(1), "No tab runs at that address");
}

#[test]
fn a_host_that_is_killed_while_it_clones_leaves_nothing() {
    crate::on_each_machine(kill_the_host_while_it_clones);
}

fn kill_the_host_while_it_clones(world: &World, place: &str, machine: &Machine) {
    machine.install_script(
        "git",
        "case \"$*\" in *' checkout '*) exec sleep 999;; esac; exec /usr/bin/git \"$@\"",
    );
    world.janus(&format!("agent a {place}"));
    until(|| world.processes(machine, "sleep 999"), |found| !found.is_empty());
    world.signal(machine, "host-serve", janus_testkit::processes::Signal::KILL);
    let who = if place == "-w" { "host process" } else { "remote session" };
    assert_contains(world.try_janus("wait a").failed(1), &format!("{who} ended"));
    assert_clean(world);
    assert_eq!(world.janus("rescue list"), "None.");
}
