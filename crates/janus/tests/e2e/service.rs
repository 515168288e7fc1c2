//! The login service, against a stand-in for systemctl, and `setup`.

use janus_testkit::processes::Signal;
use janus_testkit::{World, assert_contains, assert_lacks, until};

const UNIT: &str = ".config/systemd/user/janus.service";

#[test]
fn the_service_takes_over_the_hub_and_its_restart_spares_the_agents() {
    let world = World::local();
    world.laptop.install_script("systemctl", "echo \"$*\" >> ~/systemctl.log");
    world.open("agent a");
    let pid = world.pid("a");
    world.janus("service install");
    let unit = world.laptop.read(UNIT);
    assert_contains(&unit, "KillMode=process");
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    for _ in 0..2 {
        world.laptop.sh(&format!("env -i HOME=$HOME {start} > /dev/null 2>&1 &"));
        until(
            || {
                (
                    world.processes(&world.laptop, "hub-serve").len(),
                    world.laptop.home.join(".janus/hub/socket").exists(),
                )
            },
            |hubs| *hubs == (0, true),
        );
        assert_eq!((world.in_tab("a", "echo alive"), world.pid("a")), ("alive".into(), pid));
        world.signal(&world.laptop, "service-serve", Signal::TERM);
        until(|| world.processes(&world.laptop, "service-serve"), Vec::is_empty);
    }
    world.janus("service uninstall");
    assert_eq!(world.laptop.read(UNIT), "");
    assert_eq!(
        world.laptop.read("systemctl.log"),
        "--user daemon-reload\n--user enable --now janus.service\n--user disable --now janus.service\n"
    );

    world.laptop.install_script("systemctl", "echo no bus >&2; exit 1");
    assert_contains(world.try_janus("service install").failed(1), "no bus");
    assert_eq!(world.laptop.read(UNIT), "");
}

#[test]
fn a_hub_with_an_empty_environment_finds_the_agent_clis_and_the_key_agent() {
    let mut world = World::remote();
    world.settings("restore: {on_start: true}\nharnesses: {mine: {command: [stand-in]}}");
    world
        .laptop
        .write(".ssh/config", world.laptop.read(".ssh/config").replace("IdentityAgent none", ""));
    let start_key_agent =
        "ssh-agent -a $SSH_AUTH_SOCK >/dev/null; echo 'echo open-sesame' > ~/ask; chmod +x ~/ask
        SSH_ASKPASS=~/ask SSH_ASKPASS_REQUIRE=force ssh-add -q ~/../sshd/locked";
    world.laptop.set("SSH_AUTH_SOCK", format!("{}/old.socket", world.laptop.home.display()));
    world.laptop.sh(start_key_agent);
    world.open("harness mine");
    world.open("agent there on devbox-locked");
    let pid = world.pid("there");

    world.reboot(&world.laptop);
    world.laptop.sh("rm $SSH_AUTH_SOCK");
    world
        .laptop
        .export(&[("SSH_AUTH_SOCK", &format!("{}/new.socket", world.laptop.home.display()))]);
    world.laptop.sh(start_key_agent);
    world.laptop.sh("rm ~/.janus/hub/socket; env -i HOME=$HOME $(command -v janus) service-serve > /dev/null 2>&1 &");
    until(|| world.laptop.home.join(".janus/hub/socket").exists(), |exists| *exists);
    ["mine", "there"].iter().for_each(|label| world.wait_for(label, "idle"));
    assert_eq!(world.pid("there"), pid);
}

#[test]
fn setup_has_flags_for_scripts_and_keeps_comments() {
    let world = World::local();
    world.laptop.install_script("systemctl", "true");
    assert_contains(world.try_janus("setup").failed(2), "needs options");
    for (before, after) in [
        ("# mine\n", "# mine\nterminal:\n  driver: none\n"),
        (
            "terminal:  # why\r\n    scrollback: 5\r\n",
            "terminal:  # why\r\n    driver: none\r\n    scrollback: 5\r\n",
        ),
        (
            "# driver: tmux\nterminal: {driver: builtin}  # why",
            "# driver: tmux\nterminal: {driver: none}  # why\n",
        ),
    ] {
        world.settings(before);
        world.janus("setup --driver none");
        assert_eq!(world.laptop.read(".janus/config.yaml"), after);
    }
    assert_contains(world.try_janus("agent").failed(1), "no_terminal");
    let file = world.laptop.write("token", "from-a-file\r\n");
    world.janus(&format!("setup --service --github-token-file {}", file.display()));
    assert_eq!(world.laptop.read(".janus/github-token"), "from-a-file\n");
    assert_contains(world.laptop.read(UNIT), "ExecStart");
}

#[test]
fn setup_asks_at_a_terminal() {
    let world = World::local();
    world.laptop.install_script("systemctl", "true");
    let window = world.window(120, 24, "janus setup");
    for (question, answer) in [("Terminal driver", ""), ("at login?", "y")] {
        window.wait_text(question);
        window.keys(&[answer, "Enter"]);
    }
    for name in ["github", "claude", "codex", "opencode", "gemini"] {
        window.wait_text(&format!("{name} token"));
        window.wait_for_hidden_input();
        window.keys(&[if name == "codex" { "typed-secret" } else { "" }, "Enter"]);
    }
    assert_lacks(window.wait_text("[exit 0]"), "typed-secret");
    assert_eq!(
        world.json("token list").iter().filter(|token| token["source"].is_string()).count(),
        1
    );
    assert_contains(world.laptop.read(UNIT), "ExecStart");
}
