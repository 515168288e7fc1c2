//! `fork`, `reopen`, `--resume`, and one task for several agents.

use janus_testkit::{Ran, World, assert_contains, assert_lacks, until};
use serde_json::Value;

use crate::agents::{for_each_agent, texts, turn, world_with};
use crate::here::{MID_CHANGE, PICTURE, without_a_copy};
use crate::moving::assert_goes_on;
use crate::reconnect::on_devbox;

for_each_agent!(all: a_conversation_is_resumed_on_a_server_forked_and_reopened);

fn a_conversation_is_resumed_on_a_server_forked_and_reopened(name: &str) {
    let (world, model) = world_with(name);
    assert_contains(world.janus(&format!("harness {name} --resume")), "has had no conversation");
    world.open(&format!("harness {name} as own"));
    assert_eq!(turn(&world, "own", "say remember me"), "idle");
    let id = until(|| world.tab("own")["conversation"].clone(), Value::is_string);
    let id = id.as_str().unwrap();
    until(|| texts(&world, "own", "reply").len(), |count| *count == 1);
    world.janus("close own");
    let listing = world.janus(&format!("harness {name} --resume"));
    assert!(listing.contains(id) && listing.contains("say remember me"), "{listing}");

    world.laptop.sh("echo laptop > stops");
    world.janus(&format!("harness {name} as a -y --resume {id} on devbox --here"));
    assert_goes_on(&world, &model, "a", "resumed");

    assert_eq!(world.janus("fork a with say forked"), "a-2");
    assert_goes_on(&world, &model, "a-2", "copied");
    assert_ne!(world.tab("a-2")["conversation"], id);
    until(
        || texts(&world, "a-2", "reply"),
        |all| all[0] == "remember me" && all.contains(&"forked".into()),
    );
    assert_eq!(world.sign_ins(), 1);

    world.janus("close a a-2");
    assert_eq!(world.janus("reopen a"), "a");
    assert_goes_on(&world, &model, "a", "reopened");
    assert_eq!(
        world.laptop.read(world.path("a", "cwd").join("stops")),
        "laptop\nresumed\nreopened\n"
    );
    assert_lacks(world.janus("harness transcript a"), "forked");
}

#[test]
fn a_conversation_goes_on_in_its_own_folder() {
    let (world, model) = world_with("claude");
    assert_contains(
        world.try_janus("harness claude --resume 12345678").failed(2),
        "no conversation",
    );
    world.open("harness claude as a -y");
    assert_eq!(turn(&world, "a", "say remember me"), "idle");
    // Claude Code writes its record a moment after the turn.
    until(|| texts(&world, "a", "reply"), |replies| !replies.is_empty());
    let resume = format!(
        "harness claude as b -y --resume {}",
        world.tab("a")["conversation"].as_str().unwrap()
    );
    assert_contains(world.try_janus(&resume).failed(1), "is open in a");
    world.janus("close a");
    world.janus(&resume);
    assert_goes_on(&world, &model, "b", "resumed");
    world.janus("close b");
    world.janus("reopen b");
    assert_goes_on(&world, &model, "b", "reopened");
    assert_eq!(world.laptop.read("proj/stops"), "resumed\nreopened\n");
}

#[test]
fn a_reopened_workspace_is_as_it_was_closed_on_any_machine() {
    let world = World::remote();
    without_a_copy(&world);
    world.open("agent a -w");
    let script = MID_CHANGE
        .replace("git branch -qu origin/main", ":")
        .replace("git add -N intended", ":")
        .replace("600", "644");
    world.laptop.write(world.own_home("a").unwrap().join(".history"), script);
    world.in_tab(
        "a",
        "echo 1 > README.md; git stash -q; sh ~/.history; echo secret > .env; echo home > ~/note",
    );
    let picture = format!("{PICTURE}; git stash list; cat .env ~/note");
    let before = world.in_tab("a", &picture);
    for place in ["-d", "on devbox", "-d"] {
        world.janus("close a");
        world.open(&format!("reopen a {place}"));
        assert_eq!(world.in_tab("a", &picture), before, "{place}");
    }
    assert_contains(world.try_janus("reopen b").failed(1), "No closed tab is called");
}

#[test]
fn work_that_was_pushed_and_so_not_rescued_is_reopened_too() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab(
        "a",
        "git switch -qc topic; git commit -q --allow-empty -m Pushed; git push -q origin topic",
    );
    world.open("agent b beside a");
    world.janus("close b");
    world.open("reopen b");
    assert_eq!(world.path("a", "cwd"), world.path("b", "cwd"));
    assert_eq!(world.janus("close a b"), "Closed a.\nClosed b.");
    world.open(&format!("reopen {}", world.json("list --closed")[1]["id"].as_str().unwrap()));
    assert_eq!(
        world.in_tab(&world.labels()[0], "git branch --show-current; git log -1 --format=%s"),
        "topic\nPushed"
    );
}

#[test]
fn several_agents_take_one_task_with_one_sign_in_and_one_is_taken() {
    let (mut world, model) = world_with("claude");
    for machine in [&mut world.laptop, &mut world.devbox] {
        machine.install_agent("pi", &model);
        machine.sign_in("pi", &model);
    }
    without_a_copy(&world);
    assert_contains(world.try_janus("harness claude,nobody as try").failed(2), "Unknown harness");
    let mut launch = world.command(&[
        "harness",
        "claude,claude,pi",
        "as",
        "try",
        "on",
        "devbox",
        "--here",
        "-y",
        "with",
        "-",
    ]);
    assert_eq!(Ran::of(&mut launch, b"run pwd > result\r\n").ok(), "try-1\ntry-2\ntry-3");
    for label in world.labels() {
        assert_eq!(world.settle(&label), "idle");
        until(
            || world.janus(&format!("diff {label}")),
            |diff| diff.contains(&format!("/{label}-")),
        );
    }
    assert_eq!(world.sign_ins(), 1);
    let stat = " result | 1 +\n 1 file changed, 1 insertion(+)";
    assert_eq!(
        world.janus("diff --stat try-1 try-3"),
        format!("== try-1\n{stat}\n\n== try-3\n{stat}")
    );

    world.janus("fetch try-2");
    assert_contains(world.try_janus("close try-1 typo").failed(1), "No tab is called");
    let window = world.window(80, 10, "janus close --discard try-1 try-3; sleep 600");
    window.wait_text("Delete the work of try-1, try-3 for good? [y/N]");
    window.keys(&["y", "Enter"]);
    window.wait_text("Closed try-3.");
    assert_eq!((world.labels(), world.json("rescue list").len()), (vec!["try-2".into()], 0));
}

#[test]
fn a_projects_own_tmp_comes_back_into_the_project() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab(
        "a",
        "echo tmp/ >> .gitignore; mkdir tmp; echo project > tmp/one; echo own > /tmp/two",
    );
    world.janus("close a");
    world.open("reopen a");
    assert_eq!(world.in_tab("a", "cat tmp/one /tmp/two"), "project\nown");
}

#[test]
fn a_conversation_outlasts_the_drop_of_a_kept_workspace() {
    let (world, model) = world_with("claude");
    world.open("harness claude as a -w -y");
    assert_eq!(turn(&world, "a", "say remember me"), "idle");
    turn(&world, "a", "run git init -q nested; touch nested/file");
    assert_contains(world.janus("close a"), "was kept");
    world.janus("rescue drop a");
    world.janus("reopen a");
    assert_goes_on(&world, &model, "a", "reopened");
}

#[test]
fn a_tab_with_the_longest_label_is_forked() {
    let (world, label) = (World::local(), "x".repeat(48));
    world.open(&format!("agent {label} -w"));
    assert_eq!(world.open(&format!("fork {label}")), format!("{}-2", &label[2..]));
}

#[test]
fn a_reopened_workspace_ignores_just_what_it_ignored() {
    let world = World::remote();
    world.devbox.sh("git config filter.strip.clean 'head -1'");
    world.open("agent a on devbox");
    world.in_tab(
        "a",
        "echo '*.nb filter=strip' > .gitattributes; seq 3 > new.nb; mkdir -p app .git/info; \
         echo app/secret >> .git/info/exclude; echo key > app/secret",
    );
    let picture = "git status --short -uall; cat new.nb app/secret";
    let before = world.in_tab("a", picture);
    world.janus("close a");
    world.open("reopen a");
    assert_eq!(world.in_tab("a", picture), before);
}

#[test]
fn a_workspace_that_its_host_closed_by_itself_is_reopened_as_it_stood() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab(
        "a",
        "git switch -qc topic; echo tmp/ >> .gitignore; git commit -qam Pushed; git push -q origin topic; mkdir tmp; echo project > tmp/one",
    );
    world.janus("stop --local");
    let listing =
        until(|| on_devbox(&world, "hosts list --json"), |listing| listing.contains("lingering"));
    let sessions: Value = serde_json::from_str(&listing).unwrap();
    on_devbox(&world, &format!("hosts stop {}", sessions[0]["id"].as_str().unwrap()));
    world.janus("close a");
    world.open("reopen a");
    let standing = "git branch --show-current; git log -1 --format=%s; cat tmp/one";
    assert_eq!(world.in_tab("a", standing), "topic\nPushed\nproject");
}

#[test]
fn a_reopened_tab_pushes_on_to_its_branch() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.in_tab(
        "a",
        "git switch -qc topic; git commit -q --allow-empty -m One; git push -qu origin topic",
    );
    world.janus("close a");
    world.open("reopen a");
    assert_eq!(
        world.in_tab("a", "git commit -q --allow-empty -m Two; git push -q && echo pushed"),
        "pushed"
    );
}

#[test]
fn a_discarded_tab_is_reopened_though_its_machine_never_had_its_start() {
    let world = World::remote();
    world.laptop.sh("git commit -q --allow-empty -m Unpushed");
    world.open("agent a on devbox --here");
    world.janus("close a --discard");
    world.open("reopen a");
    assert_eq!(crate::notices(&world, "a").matches("its work was discarded").count(), 1);
    assert_contains(crate::notices(&world, "a"), "the commit that it began at");
    assert_eq!(world.in_tab("a", "git branch --show-current"), "main");
}

#[test]
fn a_submodule_knows_the_author_and_a_reopen_says_that_it_is_empty() {
    let world = World::remote();
    world.laptop.sh("git -c protocol.file.allow=always submodule -q add $(git remote get-url origin) lib; git commit -qm Lib");
    world.open("agent a on devbox --here");
    assert_eq!(world.in_tab("a", "git -C lib config user.name"), "Laptop User");
    world.janus("close a");
    world.open("reopen a");
    assert_contains(crate::notices(&world, "a"), "the repository in lib");
}
