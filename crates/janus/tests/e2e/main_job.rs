//! Claude Code does a task in a fresh clone behind sshd, while a person watches and types.

use janus_testkit::{World, assert_contains};

#[test]
fn claude_works_in_a_remote_clone_and_its_work_is_rescued() {
    let mut world = World::remote();
    let model = world.use_agent("claude");
    assert_eq!(
        world.janus("harness claude on devbox-locked with run echo made > made.txt"),
        "claude"
    );
    let window = world.window(100, 30, "janus attach claude");
    window.wait_text("Enter passphrase");
    assert_eq!(world.tab("claude")["state"], "provisioning");

    std::thread::scope(|scope| {
        let working = scope.spawn(|| world.wait_for("claude", "working"));
        janus_testkit::until(
            || world.processes(&world.laptop, "janus wait"),
            |waits| waits.len() == 2,
        );
        window.keys(&["open-sesame", "Enter"]);
        working.join().unwrap();
    });
    assert_eq!(world.settle("claude"), "waiting");
    let tab = world.tab("claude");
    assert_eq!(tab["reason"], "permission: Run: echo made > made.txt");
    assert_eq!((&tab["signal"], &tab["host"]), (&"osc7501".into(), &"devbox-locked".into()));
    window.wait_text("Do you want to proceed?");

    world.janus("answer claude allow");
    assert_eq!(world.settle("claude"), "idle");
    let clone = world.path("claude", "cwd");
    assert!(clone.starts_with(&world.devbox.home) && clone.join("made.txt").exists());
    assert!(
        !world.devbox.project.join("made.txt").exists()
            && !world.laptop.project.join("made.txt").exists()
    );

    window.keys(&["say typed by hand"]);
    window.wait_text("❯\u{a0}say typed by hand");
    window.keys(&["Enter"]);
    window.wait_text("● typed by hand");
    world.janus("send claude run touch refused.txt");
    assert_eq!(world.settle("claude"), "waiting");
    world.janus("answer claude deny");
    assert_eq!(world.settle("claude"), "idle");
    assert!(!clone.join("refused.txt").exists());
    assert_eq!(
        model.prompts(),
        ["run echo made > made.txt", "say typed by hand", "run touch refused.txt"]
    );

    let (capture, recording) =
        (world.janus("harness capture claude"), world.path("claude", "recording"));
    assert!(
        capture.starts_with(world.laptop.home.to_str().unwrap())
            && recording.starts_with(&world.laptop.home)
    );
    assert_contains(world.laptop.read(capture), "typed by hand");

    assert_contains(world.janus("close claude"), "refs/janus/rescue/claude-");
    window.wait_text("[exit 0]");
    assert!(!clone.exists());
    assert_eq!(world.devbox.rescued_file("work", "made.txt"), "made");
    assert_contains(world.recorded(&recording), "proceed?");
    assert_eq!(world.sign_ins(), 1);
    world.assert_nothing_left();
    janus_testkit::assert_lacks(world.devbox.read(".claude.json"), clone.to_str().unwrap());
}
