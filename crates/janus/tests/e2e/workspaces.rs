//! How workspaces are made and shared, and the connections to them.

use std::os::unix::fs::MetadataExt;

use janus_testkit::{World, assert_contains, assert_lacks};

use crate::both_places;

#[test]
fn a_workspace_is_a_separate_copy_of_the_hosts_repository_at_its_commit() {
    let world = World::remote();
    for (place, machine) in both_places(&world) {
        let commit = machine.sh(&format!(
            "git update-ref refs/remotes/origin/topic HEAD; git checkout -qb ahead; git commit -q --allow-empty -m 'Ahead {place}'
             git branch private; echo dirty > README.md
             git remote set-url origin https://me:s3cret@unreachable.invalid/x.git; git rev-parse HEAD"
        ));
        let label = world.open(&format!("agent {place}"));
        let (tab, clone) = (world.tab(&label), world.path(&label, "cwd"));
        assert_eq!(tab["commit"], *commit);
        assert_contains(world.janus(&format!("screen {label}")), &commit[..10]);
        assert_eq!(tab["notices"].to_string().contains("but this project is at"), place != "-w");
        let git = |arguments: &str| machine.sh_in(&clone, &format!("git {arguments}"));
        assert_eq!((git("rev-parse HEAD"), git("status --porcelain")), (commit, String::new()));
        assert_eq!(git("remote get-url origin"), "https://unreachable.invalid/x.git");
        assert_eq!(
            git("for-each-ref --format='%(refname:short)'"),
            "ahead\norigin/main\norigin/topic"
        );
        assert_eq!(
            git("config --local user.name") + &git("config --local user.email"),
            "Laptop Userlaptop@example.com"
        );
        assert!(
            machine.files(clone.join(".git/objects")).iter().all(|file| file
                .metadata()
                .unwrap()
                .nlink()
                == 1)
        );
        let borrowed = machine.read(clone.join(".git/objects/info/alternates"));
        let store = clone.join(".git/objects").join(borrowed.trim()).canonicalize().unwrap();
        assert_eq!(store, clone.with_added_extension("janus").join("objects"));
        assert_lacks(machine.sh_in(&clone, "cat .git/config"), "s3cret");
        assert_eq!(world.janus(&format!("close {label}")), format!("Closed {label}."));
        assert!(machine.files(".janus/workspaces").is_empty() && machine.rescued().is_empty());
    }
}

#[test]
fn every_address_form_finds_its_repository() {
    let world = World::remote();
    world.devbox.sh("git clone -q . dev/proj; git -C dev/proj commit -q --allow-empty -m Inner");
    let user = world.laptop.sh("id -un");
    for (address, subject) in [
        ("devbox".into(), "First"),
        (format!("{user}@devbox"), "First"),
        (format!("devbox:{}/dev/proj", world.devbox.home.display()), "Inner"),
        (format!("{user}@devbox:~/dev/proj"), "Inner"),
    ] {
        let label = world.open(&format!("agent --no-workspace ON {address}"));
        assert_eq!(
            world.in_tab(&label, "git log -1 --format=%s; basename $(dirname $PWD)"),
            format!("{subject}\nworkspaces")
        );
    }
}

#[test]
fn the_repository_may_lie_above_the_login_directory() {
    let _bare = janus_testkit::bare_homes();
    let mut world = World::remote();
    world.devbox.sh("mkdir -p deep/home; cp .bash_profile .bashrc deep/home");
    world.set_on_devbox("HOME", &format!("{}/deep/home", world.devbox.home.display()));
    assert_eq!(world.in_tab(&world.open("agent on devbox"), "cat README.md"), "old");
}

#[test]
fn a_workspace_goes_with_its_last_user() {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    for (place, machine) in both_places(&world) {
        world.open(&format!("agent first {place}"));
        world.open("agent joined beside first");
        world.open("harness stand-in beside joined");
        let clone = world.path("first", "cwd");
        world.in_tab("first", "echo shared > note");
        assert_eq!(
            world.janus("close first") + &world.janus("close stand-in"),
            "Closed first.Closed stand-in."
        );
        assert_eq!(world.in_tab("joined", "cat note"), "shared");
        assert_contains(world.janus("close joined"), "refs/janus/rescue/first-");
        assert!(!clone.exists());
        assert_eq!(machine.rescued_file("work", "note"), "shared");
    }
    world.assert_nothing_left();
}

#[test]
fn connections_are_listed_and_closing_ssh_closes_all_its_tabs() {
    let world = World::remote();
    ["agent a on devbox", "agent b beside a", "agent c on devbox", "agent local"]
        .iter()
        .for_each(|line| drop(world.open(line)));
    let names = |line: &str| {
        world
            .json(line)
            .iter()
            .map(|each| format!("{} {}", each["name"], each["tabs"]).replace('"', ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(names("connection list in b"), ["ssh:devbox [a,b]", "terminal:shell [b]"]);
    assert_eq!(names("connection list in local"), ["terminal:shell [local]"]);
    assert_eq!(names("connection list").len(), 6);

    assert_contains(
        world.try_janus("connection close ssh:devbox").failed(1),
        "janus connection close ssh:devbox in c",
    );
    world.in_tab("b", "touch kept");
    assert_contains(world.janus("connection close ssh:devbox in a"), "refs/janus/rescue/");
    assert_eq!(world.labels(), ["c", "local"]);
    world.janus("connection close terminal:shell in c");
    assert_eq!(world.labels(), ["local"]);
    world.assert_nothing_left();
}

#[test]
fn a_clone_keeps_every_url_and_the_ssh_command_and_says_what_it_lacks() {
    let world = World::local();
    world.laptop.sh(
        "git remote set-url origin https://example.com/a; git remote set-url --add origin https://example.com/b
         git config core.sshCommand 'ssh -i key'; echo '*.bin filter=lfs' > .gitattributes; git add .; git commit -qm x",
    );
    world.open("agent a -w");
    assert_eq!(
        world.in_tab("a", "git remote get-url --all origin; git config core.sshCommand"),
        "https://example.com/a\nhttps://example.com/b\nssh -i key"
    );
    assert_contains(world.janus("list"), "lfs: ");
}
