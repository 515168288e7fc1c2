//! Work travels whatever the user has told git to do for them.

use janus_testkit::{World, assert_contains};

use crate::here::without_a_copy;

const SETTINGS: &str = "[core]
autocrlf = input
safecrlf = true
splitIndex = true
[color]
ui = always
[diff]
ignoreSubmodules = all
noprefix = true
[log]
showSignature = true
[protocol \"file\"]
allow = always
[safe]
bareRepository = explicit
[status]
showUntrackedFiles = no
[submodule]
recurse = true
";

fn world_with_settings() -> World {
    let world = World::remote();
    for machine in [&world.laptop, &world.devbox] {
        machine.append(".gitconfig", SETTINGS);
    }
    world
}

#[test]
fn work_is_fetched_rescued_and_reopened_on_a_machine_with_no_copy() {
    let world = world_with_settings();
    without_a_copy(&world);
    world.open("agent a on devbox --here");
    world.in_tab("a", r"printf 'made\r\n' > windows.txt");

    assert_contains(world.janus("diff a"), "+++ b/windows.txt");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git cat-file blob janus/a:windows.txt"), "made");
    assert_contains(world.janus("close a"), "is saved in");
    world.open("reopen a");
    assert_eq!(world.in_tab("a", "cat windows.txt"), "made");
}

#[test]
fn a_submodules_new_commit_comes_along_and_fetch_says_that_it_lacks_one() {
    let _bare = janus_testkit::bare_homes();
    let world = world_with_settings();
    let part = format!("{}/part.git", world.root().display());
    world.laptop.sh(&format!(
        "git clone -q --bare . {part}; git submodule -q add {part} part
        git commit -qm Part; git push -q origin main"
    ));
    world.devbox.sh("git pull -q origin main; git submodule -q update --init");
    world.laptop.sh("(cd part; git commit -q --allow-empty -m Inner); git add part
        git -c diff.ignoreSubmodules=none commit -qm Newer");

    world.open("agent a on devbox --here");
    assert_eq!(world.in_tab("a", "git -C part log -1 --format=%s"), "Inner");
    world.in_tab("a", "git -C part -c user.name=a -c user.email=a commit -q --allow-empty -m Own");
    assert_contains(world.janus("diff a"), "Subproject commit");
    assert_contains(world.try_janus("fetch a").failed(1), "part");
}

#[test]
fn a_diff_writes_nothing_into_the_users_repository() {
    let world = world_with_settings();
    world.open("agent a");
    world.laptop.sh("git update-index --split-index; for name in 1 2 3; do echo new > $name; done");
    let before = world.laptop.sh("ls .git");
    assert_contains(world.janus("diff a"), "+new");
    assert_eq!(world.laptop.sh("ls .git"), before);
}
