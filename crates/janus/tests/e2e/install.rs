//! `install`.

use janus_protocol::VERSION;
use janus_testkit::{Account, World, assert_contains, assert_lacks};

use crate::isolation::Way;

const OLD: &str = "echo 'janus 0.0.1 (protocol 1)'";

/// Returns a script that stands for a build of Janus.
fn build(protocol: u32) -> String {
    format!("#!/bin/sh\ntest $1 != --version || echo 'janus 9.9.9 (protocol {protocol})'\n")
}

/// Makes `release.tar.gz` in the laptop's project.
fn pack(world: &World, program: &str) {
    world.laptop.write("janus-9.9.9/bin/janus", program);
    world.laptop.sh("tar -czf release.tar.gz -C ~ janus-9.9.9");
}

#[track_caller]
fn assert_no_scratch(world: &World) {
    assert_eq!(world.devbox.sh("find ~ -name '.janus-install*'"), "");
}

#[test]
fn this_program_is_installed_after_asking_and_a_launch_finds_it() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    world.devbox.sh("rm .tools/janus");
    world.devbox.append(".bashrc", "echo Welcome\n");
    assert_contains(world.try_janus("install on devbox").failed(2), "--yes");
    for (answer, outcome) in [("n", "Nothing was installed"), ("y", "Installed janus 0.")] {
        assert!(!world.devbox.home.join(".local").exists());
        let (sign_ins, window) =
            (world.sign_ins(), world.window(200, 20, "janus install on devbox"));
        assert_contains(window.wait_text("[y/N]"), "a copy of this program as");
        window.keys(&[answer, "Enter"]);
        window.wait_text(outcome);
        window.wait_text("[exit");
        assert_eq!(world.sign_ins(), sign_ins + 1);
    }
    assert_no_scratch(&world);
    assert_eq!(world.in_tab(&world.open("agent on devbox"), "cat README.md"), "old");
}

#[test]
fn an_archive_replaces_the_janus_that_is_found() {
    let world = World::remote();
    world.devbox.install_script("janus", OLD);
    pack(&world, &build(VERSION));
    let said = world.janus("install on devbox --from release.tar.gz --yes");
    for part in ["in place of janus 0.0.1", "Installed janus 9.9.9", "restart --upgrade"] {
        assert_contains(&said, part);
    }
    assert_eq!(world.devbox.read(".tools/janus"), build(VERSION));
    assert_no_scratch(&world);
}

#[test]
fn it_is_found_ahead_of_a_janus_that_the_account_cannot_replace() {
    let Some(account) = Account::create("installing beside another account's janus") else {
        return;
    };
    let world = World::remote();
    world.hand_devbox_to(&account);
    world.devbox.install_script("janus", OLD);
    world.devbox.sh("chown root .tools");
    pack(&world, &build(VERSION));
    let install = format!("install on {}@devbox --from release.tar.gz --yes", account.name);
    assert_contains(world.janus(&install), "in place of janus 0.0.1");
    assert_contains(world.janus(&install), "in place of janus 9.9.9");
}

#[test]
fn a_failed_install_leaves_the_old_program() {
    let world = World::remote();
    world.devbox.install_script("janus", OLD);
    let assert_fails = |complaint: &str| {
        assert_contains(
            world.try_janus("install on devbox --from release.tar.gz --yes").failed(1),
            complaint,
        );
        assert_contains(world.devbox.sh("janus --version"), "0.0.1");
        assert_no_scratch(&world);
    };
    assert_fails("neither a release archive nor a checkout");
    world.laptop.write("proj/release.tar.gz", "\ntouch ~/ran\n");
    assert_fails("not a release archive");
    world.laptop.sh("tar -czf release.tar.gz README.md");
    assert_fails("one folder with bin/janus");
    world.devbox.install_script("head", "echo No space left on device >&2; exit 1");
    assert_fails("No space left");
    assert!(!world.devbox.home.join("ran").exists());
    world.devbox.install_script("head", "/usr/bin/head \"$@\"; echo damage");
    assert_fails("differs from what was sent");
    world.devbox.sh("rm .tools/head");
    pack(&world, "#!/bin/sh\nexit 1\n");
    assert_fails("needs another build");
    pack(&world, &build(VERSION + 1));
    assert_fails("Use the same version on both");
}

#[test]
fn another_kind_of_machine_builds_the_source_with_its_cargo() {
    let world = World::remote();
    world.devbox.install_script("uname", "echo Linux riscv64");
    assert_contains(
        world.try_janus("install on devbox --yes").failed(1),
        "devbox is Linux riscv64, and needs another build",
    );
    world.devbox.write("built", build(VERSION));
    world.devbox.install_script("cargo", "test -f $4/src/main.rs -a -f $4/../../Cargo.lock && mkdir -p $6/bin && cp ~/built $6/bin/janus");
    assert_contains(world.janus("install on devbox --yes"), "made there with cargo");
    assert_eq!(world.devbox.read(".tools/janus"), build(VERSION));
}

#[test]
fn the_step_that_needs_root_runs_only_when_a_person_says_so() {
    let world = World::remote();
    Way::Landlock(9).choose(&world.devbox);
    world.devbox.install_script("sudo", "echo \"$@\" >> ~/as-root");
    pack(&world, &format!("#!/bin/sh\nexec {} \"$@\"\n", janus_testkit::built("janus").display()));
    let install = "install on devbox --from release.tar.gz --yes";
    assert_contains(world.janus(install), "sudo apparmor_parser");
    let window = world.window(200, 20, &format!("janus {install}"));
    window.wait_text("Run that on devbox now?");
    assert_lacks(world.devbox.read("as-root"), "apparmor");
    window.keys(&["y", "Enter"]);
    window.wait_text("[exit 0]");
    assert_contains(world.devbox.read("as-root"), "apparmor_parser -r");
}
