//! Seeing a tab's work, bringing it home, and workspaces that start ready.

use janus_testkit::{World, assert_contains, assert_lacks};

use crate::{both_places, on_each_machine};

#[test]
fn diff_and_fetch_carry_all_the_work_and_touch_no_tree() {
    let world = World::remote();
    for (label, (place, machine)) in ["here", "there"].into_iter().zip(both_places(&world)) {
        world.open(&format!("agent {label} {place}"));
        let clone = world.path(label, "cwd");
        let work = |script: &str| machine.sh_in(&clone, script);
        work(
            "echo one > made; git add made; git commit -qm made; echo two > staged; git add staged
              echo three > '-odd name'; git update-index --assume-unchanged made; echo hidden >> made; head -c 400000 /dev/urandom > big",
        );
        let before = work("git status --porcelain; git for-each-ref");
        let diff = world.janus(&format!("diff {label}"));
        ["+one", "+two", "+three", "+hidden", "Binary files"]
            .iter()
            .for_each(|part| assert_contains(&diff, part));

        let (fetch, branch) = (format!("fetch {label}"), format!("janus/{label}"));
        let show = |name: &str| world.laptop.sh(&format!("git show '{name}'"));
        assert_contains(world.janus(&fetch), &format!("the branch {branch} of"));
        assert_eq!(show(&format!("{branch}:-odd name")), "three");
        assert_eq!(show(&format!("{branch}:made")), "one\nhidden");
        assert_eq!(
            world.laptop.sh(&format!("git rev-parse {branch}:big")),
            work("git hash-object big")
        );
        assert_eq!(work("git status --porcelain; git for-each-ref"), before);
        assert_eq!(world.laptop.sh("git status --porcelain"), "");

        work("echo newer > staged");
        world.janus(&format!("sleep {label}"));
        assert_contains(world.janus(&fetch), &format!("the branch {branch} of"));
        assert_eq!(show(&format!("{branch}:staged")), "newer");

        world.laptop.sh(&format!("git switch -q {branch}"));
        work("touch more");
        assert_contains(world.janus(&fetch), "is checked out, and was left alone");
        world.laptop.sh("git commit -q --allow-empty -m mine; git switch -q -");
        assert_contains(world.janus(&fetch), &format!("the branch {branch}-2 of"));
        assert_eq!(world.laptop.sh(&format!("git log -1 --format=%s {branch}")), "mine");
        assert_eq!(show(&format!("{branch}-2:staged")), "newer");
    }
    assert_eq!(world.sign_ins(), 1);
}

#[test]
fn without_a_workspace_the_diff_is_against_head() {
    let world = World::local();
    world.open("agent a");
    world.laptop.sh("echo one > made; git add made; git commit -qm made; echo two > loose");
    let diff = world.janus("diff a");
    assert_contains(&diff, "+two");
    assert_lacks(&diff, "+one");
    assert_eq!(world.laptop.sh("git status --porcelain; find .git -name 'janus*'"), "?? loose");
}

#[test]
fn rescued_work_is_listed_fetched_and_dropped() {
    let world = World::remote();
    for (label, (place, machine)) in ["here", "there"].into_iter().zip(both_places(&world)) {
        world.open(&format!("agent {label} {place}"));
        world.in_tab(label, "echo saved > file");
        world.janus(&format!("close {label}"));
        let name = world.json("rescue list")[0]["saved"]["name"].as_str().unwrap().to_owned();
        assert_contains(world.janus("rescue list"), &name);
        assert_contains(world.janus("list --closed"), &format!("janus rescue fetch {name}"));
        let recording = world.json("list --closed")[0]["recording"].as_str().unwrap().to_owned();
        assert_contains(world.recorded(recording.as_ref()), "echo saved");
        world.janus(&format!("rescue fetch {label}"));
        assert_eq!(world.janus(&format!("rescue drop {name}")), format!("Dropped {name}."));
        assert_eq!(machine.rescued(), [] as [&str; 0]);
        assert_contains(
            world.laptop.sh("git for-each-ref"),
            &format!("refs/janus/kept/{name}/work"),
        );
        assert_eq!(world.laptop.sh(&format!("git show janus/{label}:file")), "saved");
        assert_contains(world.try_janus(&format!("rescue fetch {name}")).failed(1), "rescue list");
    }
}

#[test]
fn a_navigator_keeps_its_workspace_and_closes_with_its_connection() {
    let world = World::remote();
    world.open("agent a on devbox");
    let clone = world.path("a", "cwd");
    assert_contains(world.try_janus("files on devbox").failed(2), "files in <label>");
    assert_eq!(world.janus("files in a"), "files");
    assert_contains(world.try_janus("send files hello").failed(1), "runs no program");
    world.in_tab("a", "echo kept > file");
    world.janus("close a");
    world.janus("restart");
    assert_contains(world.janus("diff files"), "+kept");
    crate::reconnect::unplug(&world);
    world.wait_for("files", "reconnecting");
    assert_contains(world.janus("screen files"), "may be old");
    crate::reconnect::plug_in(&world);
    world.wait_for("files", "idle");
    world.open("agent b beside files");
    assert_eq!(world.path("b", "cwd"), clone);
    world.janus("connection close ssh:devbox");
    assert!(world.labels().is_empty() && !clone.exists());
    assert_eq!(world.devbox.rescued_file("work", "file"), "kept");

    world.open("agent c on devbox");
    world.janus("files in c");
    world.janus("stop");
    world.janus("restore");
    world.janus("files in c");
    world.janus("stop --local");
    world.janus("--relaunch --no-open");
    assert_eq!(world.labels(), ["c"]);
}

#[test]
fn from_starts_at_a_ref_that_is_fetched_first() {
    on_each_machine(|world, place, machine| {
        machine.sh("git clone -q $(git remote get-url origin) ~/../other; cd ~/../other; git switch -qc topic
        echo new > late; git add .; git -c user.name=a -c user.email=a@example.com commit -qm late; git push -q origin topic");
        machine.sh("git branch own");
        world.open(&format!("agent a {place} --from topic"));
        assert_eq!(world.in_tab("a", "cat late; git branch --show-current"), "new\ntopic");
        assert_eq!(world.janus("diff a"), "");
        assert_eq!(world.janus("close a"), "Closed a.");
        world.open(&format!("agent b {place} --from own"));
        assert_contains(world.tab("b")["notices"].to_string(), "it was not fetched");
        assert_contains(
            world.failure_of(&format!("agent c {place} --from nowhere")),
            "--from nowhere is not in",
        );
        assert_contains(
            world.failure_of(&format!("agent d {place} --from --upload-pack=x")),
            "is not a ref",
        );
    });
}

#[test]
fn a_workspace_gets_its_submodules_ignored_files_and_set_up() {
    on_each_machine(|world, place, machine| {
        machine.sh("for name in lib gone; do git -c protocol.file.allow=always submodule -q add $(git remote get-url origin) $name; done
        printf '.env\\nbuild\\n' >> .gitignore; git add .gitignore; git commit -qm more; git submodule -q deinit gone
        echo KEY=1 > .env; chmod 600 .env; echo loose > plain");
        let setup = "echo begun; until rm ~/go 2>/dev/null; do sleep 0.05; done; mkdir build; cp .env build; while echo chatter; do sleep 0.02; done & exit 3";
        let project = machine.project.display();
        machine.write(
            ".janus/config.yaml",
            format!("projects:\n  {project}:\n    copy: [.env, plain]\n    setup: {setup}\n"),
        );
        world.janus(&format!("agent a {place}"));
        world.wait_text("a", "\nbegun");
        assert_eq!(world.tab("a")["state"], "provisioning");
        machine.write(world.path("a", "cwd").with_added_extension("home").join("go"), "");
        world.wait_for("a", "idle");
        assert_contains(world.janus("screen a --history"), "chatter");
        let notices = world.tab("a")["notices"].to_string();
        for notice in
            ["the source lacks gone;", "plain was not copied", "setup: the command failed"]
        {
            assert_contains(&notices, notice);
        }
        assert_eq!(
            world.in_tab(
                "a",
                "cat build/.env; rm -r build; stat -c %a .env; git status --porcelain"
            ),
            "KEY=1\n600"
        );
        assert_eq!(
            world.in_tab("a", "git -C lib remote get-url origin"),
            machine.sh("git remote get-url origin")
        );
        assert_eq!(world.janus("close a"), "Closed a.");

        machine.write(".janus/config.yaml", "");
        world.open(&format!("agent b {place}"));
        let work = |script: &str| machine.sh_in(&world.path("b", "cwd"), script);
        assert_eq!(work("find .git/modules -type f -links +1"), "");
        work(
            "git -C lib -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m inside",
        );
        assert_contains(world.try_janus("fetch b").failed(1), "The work inside lib did not come");
        work("git submodule -q update lib");
        assert_contains(world.janus("close b"), "has commits of its own");
    });
}

#[test]
fn a_fetch_from_a_tab_that_changed_nothing_says_so() {
    let world = World::local();
    world.open("agent a -w");
    assert_contains(world.janus("fetch a"), "a has no changes");
    assert_eq!(world.laptop.sh("git rev-parse janus/a"), world.laptop.sh("git rev-parse HEAD"));
}

#[test]
fn a_later_fetch_does_not_hide_what_an_earlier_one_brought() {
    let world = World::local();
    world.open("agent a -w");
    let work = |script: &str| world.laptop.sh_in(&world.path("a", "cwd"), script);
    work("echo mine > file");
    world.janus("fetch a");
    let first = world.laptop.sh("git rev-parse janus/a");

    work("git clean -qf");
    assert_contains(world.janus("fetch a"), "left as it is");
    assert_eq!(world.laptop.sh("git rev-parse janus/a"), first);
    work("echo other > other");
    assert_contains(world.janus("fetch a"), &format!("is commit {first:.12}"));
}

#[test]
fn a_fetch_names_a_file_of_which_only_the_lfs_pointer_came() {
    let world = World::local();
    world.open("agent a -w");
    let script = "echo '*.bin filter=lfs' > .gitattributes; mkdir in; echo whole > small.bin
        echo 'version https://git-lfs.github.com/spec/v1' > in/model.bin";
    world.laptop.sh_in(&world.path("a", "cwd"), script);
    let complaint = world.try_janus("fetch a").failed(1);
    assert_contains(&complaint, "in/model.bin did not come");
    assert_lacks(&complaint, "small.bin");
}

#[test]
fn a_fetch_gets_past_the_locks_that_a_power_cut_left() {
    let world = World::local();
    world.open("agent a -w");
    world.janus("fetch a");
    world.laptop.sh("cd .git; for ref in refs/heads/janus/a refs/janus/fetched/*; do
            touch -d '1 hour ago' $ref.lock
        done");
    world.laptop.sh_in(&world.path("a", "cwd"), "echo mine > file");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:file"), "mine");
}

#[test]
fn a_branch_that_cannot_be_written_is_not_called_checked_out() {
    let world = World::local();
    world.open("agent a -w");
    world.janus("fetch a");
    world.laptop.sh("cd .git/logs/refs/heads/janus; rm a; mkdir a; touch a/in-the-way");
    world.laptop.sh_in(&world.path("a", "cwd"), "echo mine > file");
    assert_contains(world.try_janus("fetch a").failed(1), "Cannot move the branch janus/a");
}

#[test]
fn a_branch_with_the_users_own_commits_is_left_alone() {
    let world = World::local();
    world.open("agent a -w");
    world.janus("fetch a");
    world.laptop.sh("git switch -q janus/a; git commit -q --allow-empty -m Mine; git switch -q -");
    world.laptop.sh_in(&world.path("a", "cwd"), "echo more > file");
    assert_contains(world.janus("fetch a"), "janus/a has other commits, and was left alone");
}
