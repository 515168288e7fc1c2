//! A tab goes on on another machine.

use janus_testkit::{Disk, Machine, World, assert_contains, assert_lacks, until};
use serde_json::Value;

use crate::agents::{entries, for_agents, for_each_agent, texts, turn, world_with};
use crate::here::{MID_CHANGE, PICTURE, without_a_copy};

for_each_agent!(all: a_conversation_goes_there_and_back);
for_agents!(a_conversation_replaces_its_older_copy_in_a_shared_home: claude codex opencode gemini);

fn workspaces(machine: &Machine) -> usize {
    machine.sh("ls ~/.janus/workspaces/*.json 2>/dev/null | wc -l").parse().unwrap()
}

/// Has the agent run a command, and checks that it ran in the tab's folder with the history in view.
#[track_caller]
pub fn assert_goes_on(world: &World, model: &janus_testkit::Model, label: &str, stop: &str) {
    assert_eq!(world.settle(label), "idle");
    assert_eq!(turn(world, label, &format!("run echo {stop} >> stops")), "idle");
    let folder = world.path(label, "cwd");
    assert!(world.laptop.read(folder.join("stops")).ends_with(&format!("{stop}\n")));
    let bodies: String = model
        .steps()
        .into_iter()
        .map(|step| step.body)
        .filter(|body| body.contains(&format!("echo {stop} >>")))
        .collect();
    assert_contains(&bodies, "remember me");
    assert_contains(&bodies, folder.to_str().unwrap());
}

fn there_and_back(world: &World, model: &janus_testkit::Model) {
    assert_eq!(turn(world, "a", "say remember me"), "idle");
    let (conversation, recording) = (
        until(|| world.tab("a")["conversation"].clone(), Value::is_string),
        world.path("a", "recording"),
    );
    for (place, stop) in [("on devbox", "there"), ("here", "back")] {
        assert_contains(world.janus(&format!("move a {place}")), "Moved a to");
        assert_eq!(world.tab("a")["host"].is_null(), place == "here");
        assert_goes_on(world, model, "a", stop);
    }
    assert_eq!(world.laptop.read(world.path("a", "cwd").join("stops")), "there\nback\n");
    assert_eq!(
        (&world.tab("a")["conversation"], world.path("a", "recording")),
        (&conversation, recording)
    );
    until(|| entries(world, "a", "command").len(), |count| *count == 2);
    assert_eq!(
        texts(world, "a", "prompt").iter().filter(|text| *text == "say remember me").count(),
        1
    );
}

fn a_conversation_goes_there_and_back(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a -y"));
    there_and_back(&world, &model);
    assert!(!world.laptop.project.join("stops").exists());

    let compact = if ["gemini", "qwen"].contains(&name) { "/compress" } else { "/compact" };
    turn(&world, "a", compact);
    world.janus("move a on devbox");
    world.settle("a");
    assert_eq!(turn(&world, "a", "say compacted"), "idle");
    until(|| texts(&world, "a", "reply"), |replies| replies.contains(&"compacted".into()));
    until(|| workspaces(&world.laptop), |count| *count == 0);
}

fn a_conversation_replaces_its_older_copy_in_a_shared_home(name: &str) {
    let (world, model) = world_with(name);
    for machine in [&world.laptop, &world.devbox] {
        machine.append(".janus/config.yaml", "workspace: {isolation: false}\n");
    }
    world.open(&format!("harness {name} as a -y -w"));
    there_and_back(&world, &model);
    world.janus("fork a as b");
    assert_goes_on(&world, &model, "b", "forked");
    assert_lacks(world.janus("harness transcript a"), "forked");
}

#[test]
fn all_the_work_moves_with_the_tabs_that_share_it() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.open("agent b beside a");
    world.open("agent sleeper beside a");
    world.janus("sleep sleeper");
    world.janus("files in a");
    world.janus("schedule nightly in b every 1d echo tick");
    let clone = world.path("a", "cwd");
    world.devbox.write(clone.join("script"), MID_CHANGE);
    let more = "for n in 1 2; do echo $n > README.md; git stash -q -m stash-$n; done; git branch spare; \
        git push -q origin HEAD:own; git remote add fork /fork; sh script; echo secret > .env; \
        mkdir target node_modules; echo notes > target/notes; echo home > ~/note; echo tmp > /tmp/note; \
        echo '*.key' >> .git/info/exclude; git update-index --assume-unchanged README.md; echo overlooked > README.md";
    assert_eq!(world.in_tab("a", more), "");
    let picture = "git log --all --format='%H %d'; git stash list; git reflog | cksum; git remote; git status -s; git check-ignore new.key; \
        cat .env target/notes ~/note /tmp/note README.md";
    let before = world.in_tab("a", picture);
    world.in_tab("b", "cd 'new dir'; sleep 600 & true");

    let said = world.janus("move b here");
    assert_contains(&said, "Moved b, a, sleeper, files to this machine");
    assert_eq!(
        said.lines().skip(1).collect::<Vec<_>>(),
        ["This command of b was ended, and did not move: sleep 600"]
    );
    assert_eq!(world.in_tab("a", picture), before);
    let status = world.in_tab("a", PICTURE);
    assert!(world.in_tab("b", "pwd").ends_with("/new dir"));
    assert_eq!(
        (&world.tab("sleeper")["state"], &world.tab("files")["host"]),
        (&"asleep".into(), &Value::Null)
    );
    assert_contains(world.janus("schedule list"), "nightly");
    world.assert_nothing_left();
    assert_eq!(world.devbox.rescued(), [""; 0]);
    assert_eq!(world.json("list --closed").len(), 0);

    without_a_copy(&world);
    world.janus("move a on devbox");
    assert_eq!(world.in_tab("a", PICTURE), status);
    assert_eq!(world.in_tab("a", "git push -qf origin HEAD:own"), "");
}

#[test]
fn an_unfinished_rebase_goes_on_between_two_servers() {
    let world = World::remote();
    world.open("agent a on devbox");
    let conflict = "git switch -qc topic; echo mine > README.md; git commit -qam Mine; git switch -q main; \
        echo theirs > README.md; git commit -qam Theirs; git rebase -q main topic";
    assert_contains(world.in_tab("a", conflict), "CONFLICT");
    let user = world.devbox.sh("id -un");
    assert_contains(world.janus(&format!("move a on {user}@devbox")), "Moved a to devbox");
    let finish = "echo both > README.md; git add .; GIT_EDITOR=true git rebase --continue >/dev/null 2>&1; git log --format=%s topic";
    assert_eq!(world.in_tab("a", finish), "Mine\nTheirs\nFirst");
    until(|| workspaces(&world.devbox), |count| *count == 1);
}

#[test]
fn a_move_waits_for_the_turn_and_takes_the_queue_along() {
    let (world, model) = world_with("claude");
    world.open("harness claude as a on devbox -y");
    world.janus("send a hold");
    model.await_hold();
    world.janus("send a run touch queued");
    std::thread::scope(|scope| {
        let moving = scope.spawn(|| world.janus("move a here"));
        until(|| world.tab("a")["progress"]["step"].clone(), |step| step == "waiting");
        assert_eq!(world.janus("send a say later"), "queued: moving");
        assert_contains(world.try_janus("agent b beside a").failed(1), "a is moving");
        model.release();
        assert_lacks(moving.join().unwrap(), "cut short");
    });
    assert_eq!(world.settle("a"), "idle");
    assert!(world.path("a", "cwd").join("queued").exists());
    assert_eq!(model.prompts(), ["hold", "run touch queued", "say later"]);

    world.janus("send a hold");
    model.await_hold();
    assert_contains(
        world.janus("move a on devbox --now"),
        "The turn that a was running was cut short.",
    );
    until(|| model.steps().pop().unwrap().body, |body| body.contains("cut your last turn short"));
}

#[test]
fn a_move_that_is_called_off_gives_the_queue_back() {
    let world = World::remote();
    world.open("agent a -w");
    world.janus("send a sleep 600");
    world.janus("send a touch queued");
    let mut moving =
        world.laptop.command("janus").args(["move", "a", "on", "devbox"]).spawn().unwrap();
    until(|| world.tab("a")["progress"]["step"].clone(), |step| step == "waiting");
    moving.kill().and_then(|()| moving.wait()).unwrap();
    world.assert_nothing_left();
    world.janus("keys a C-c");
    until(|| world.path("a", "cwd").join("queued").exists(), |is_there| *is_there);
    assert_eq!(world.devbox.rescued(), [""; 0]);
}

#[test]
fn a_target_that_cannot_run_the_agent_is_refused() {
    let mut world = World::remote();
    let model = janus_testkit::Model::start();
    world.laptop.install_agent("claude", &model);
    world.laptop.sign_in("claude", &model);
    world.open("harness claude as a -w");
    let (pid, refusal) = (world.pid("a"), |world: &World, place: &str| {
        world.try_janus(&format!("move a {place}")).failed(1)
    });
    assert_contains(
        refusal(&world, "on devbox"),
        "a did not move: On devbox: claude was not found",
    );
    world.devbox.install_agent("claude", &model);
    assert_contains(refusal(&world, "on devbox"), "claude has no sign-in on devbox");
    assert_contains(refusal(&world, "here"), "a is on this machine already");
    std::thread::scope(|scope| {
        let refused = scope.spawn(|| refusal(&world, "on devbox-new"));
        until(|| world.labels(), |labels| *labels == ["a", "a-move"]);
        world.wait_text("a-move", "continue connecting");
        world.janus("keys a-move no Enter");
        assert_contains(refused.join().unwrap(), "Host key verification failed");
    });
    assert_eq!((world.pid("a"), world.labels()), (pid, vec!["a".into()]));

    world.devbox.sign_in("claude", &model);
    world.devbox.install_script("claude", "exit 3");
    assert_contains(refusal(&world, "on devbox"), "did not come up there: exited with status 3");
    assert_eq!(turn(&world, "a", "say still here"), "idle");
    world.assert_nothing_left();
}

#[test]
fn a_target_without_room_leaves_the_agent_where_it_was() {
    let world = World::remote();
    let Some(_disk) = Disk::small("a full disk", &world.devbox.home.join(".janus"), 8) else {
        return;
    };
    world.open("agent a -w");
    world.in_tab("a", "head -c 20000000 /dev/urandom > large");
    assert_contains(world.try_janus("move a on devbox").failed(1), "is full");
    assert_eq!(world.in_tab("a", "stat -c %s large"), "20000000");
    world.assert_nothing_left();
}

#[test]
fn what_cannot_move_is_named_and_rescued() {
    let world = World::remote();
    world.devbox.append(".janus/config.yaml", "workspace: {isolation: false}\n");
    world.open("agent a -w");
    world.in_tab("a", "echo mine > ~/note");
    let said = world.janus("move a on devbox");
    assert_contains(&said, "This did not move: the files in its own home");
    assert_contains(said, "were moved to");
    assert_eq!(world.laptop.sh("cat ~/.janus/rescue/a-*/home/note"), "mine");
}

#[test]
fn no_repository_in_the_workspace_is_dropped_in_silence() {
    let part = "git -c protocol.file.allow=always submodule -q add $(git remote get-url origin) part; git commit -qm Part";
    let own_commit =
        "git -C part -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m Own";
    for (script, named) in [
        (
            "mkdir src; touch src/a; git add .; git commit -qm Src; git init -q src".into(),
            "the repository in src",
        ),
        (
            "git init -q --separate-git-dir ~/apart apart; touch apart/a".into(),
            "the repository in apart",
        ),
        ("git worktree add -q target".into(), "its linked worktrees"),
        (
            format!("{own_commit}; git submodule -q deinit -f part"),
            "the repository in .git/modules/part",
        ),
        (
            format!("{own_commit}; git -C part reset -q --hard HEAD^"),
            "reflogs and unfinished commands of part",
        ),
    ] {
        let world = World::remote();
        world.laptop.sh(part);
        world.open("agent a -w");
        assert_eq!(world.in_tab("a", &script), "");
        let said = world.janus("move a on devbox");
        assert_contains(&said, named);
        assert_contains(said, "The workspace was kept");
    }
}

#[test]
fn the_set_up_command_does_not_overwrite_what_moved() {
    let world = World::remote();
    let setup = "echo example > .env; touch built";
    let settings = format!("projects:\n  {}: {{setup: '{setup}'}}\n", world.devbox.home.display());
    world.devbox.append(".janus/config.yaml", &settings);
    world.open("agent a -w");
    world.in_tab("a", "echo 1 > README.md; git stash -q; echo mine > .env");
    let old = world.path("a", "cwd");
    world.janus("move a on devbox");
    assert_eq!(world.in_tab("a", "cat .env; ls built; git stash list | wc -l"), "mine\nbuilt\n1");
    until(|| old.exists(), |is_there| !is_there);
    assert_eq!(world.laptop.rescued(), [""; 0]);
}

#[test]
fn what_is_written_after_the_copy_is_rescued() {
    let world = World::remote();
    world.settings("harnesses:\n  slow: {command: [slow]}\n");
    world.laptop.install_script("slow", "exec stand-in");
    world.open("harness slow as a -w");
    let late = world.path("a", "cwd").join("late");
    // Without isolation, the program on the devbox can stand in for an editor on the laptop.
    world.devbox.append(".janus/config.yaml", "workspace: {isolation: false}\n");
    world.devbox.install_script("slow", &format!("echo late > {}; exec stand-in", late.display()));
    world.janus("move a on devbox");
    until(|| world.laptop.rescued(), |refs| *refs == ["work"]);
    assert_eq!(world.laptop.rescued_file("work", "late"), "late");
}
