//! Git in an isolated workspace reaches any origin through the host, and pushes only what it may.

use janus_testkit::{GitHub, World, assert_contains, assert_lacks};

use crate::isolation::Way;

/// Runs git on the origin itself.
fn at_origin(world: &World, words: &str) -> String {
    world.laptop.sh(&format!("git -C {}/origin.git {words}", world.root().display()))
}

/// Adds a commit to a branch of the origin that no clone has.
fn advance(world: &World, branch: &str) {
    let commit = at_origin(world, &format!("commit-tree -p {branch} -m Theirs {branch}^{{tree}}"));
    at_origin(world, &format!("update-ref refs/heads/{branch} {commit}"));
}

#[test]
fn fetch_rebase_and_push_work_with_every_kind_of_origin() {
    for (way, kind) in [
        (Way::Bubblewrap, "folder"),
        (Way::Bubblewrap, "ssh"),
        (Way::Landlock(4), "ssh"),
        (Way::Bubblewrap, "alias"),
        (Way::Bubblewrap, "https://git.example"),
        (Way::Bubblewrap, "https://old.example"),
        (Way::Bubblewrap, "helper"),
    ] {
        let world = World::remote();
        let (laptop, path) = (&world.laptop, format!("{}/origin.git", world.root().display()));
        way.choose(laptop);
        let server = GitHub::start(&world.root(), "CANARY-word");
        laptop.append(
            ".gitconfig",
            &format!("{}[credential]\nhelper = store\n", server.git_settings),
        );
        laptop.write(
            ".git-credentials",
            "https://me:CANARY-word@git.example\nhttps://me:CANARY-word@old.example\n",
        );
        laptop.append(".gitconfig", "[url \"devbox:\"]\ninsteadOf = work:\n");
        laptop.install_script(
            "git-remote-own",
            "exec env -u GIT_OBJECT_DIRECTORY git remote-ext \"$1\" \"%S $2\"",
        );
        let address = match kind {
            "folder" => path,
            "ssh" => format!("ssh://devbox{path}"),
            "alias" => format!("work:{path}"),
            "helper" => format!("own::{path}"),
            base => format!("{base}/origin.git"),
        };
        laptop.sh(&format!("git remote set-url origin {address}"));
        world.open("agent a -w");
        advance(&world, "main");

        let work = "git switch -qc topic && echo mine > file && git add file && git commit -qm Mine && \
            git fetch -q && git rebase -q origin/main && git push -qu origin topic && git status -sb";
        assert_eq!(world.in_tab("a", work), "## topic...origin/topic", "{kind}");
        assert_eq!(at_origin(&world, "log --format=%s topic"), "Mine\nTheirs\nFirst", "{kind}");
        assert_eq!(world.in_tab("a", "git config remote.origin.url"), address);
        assert_lacks(world.in_tab("a", "env; git config -l; cat ~/.git-credentials"), "CANARY");
        assert_eq!(laptop.sh("git fsck --no-dangling; git log --format=%s --all"), "First");
        assert_eq!(world.janus("close a"), "Closed a.");
    }
}

#[test]
fn only_the_workspaces_own_branches_can_be_rewritten_or_deleted() {
    crate::on_each_machine(|world, place, machine| {
        at_origin(world, "branch theirs");
        at_origin(world, "branch start");
        machine.sh("git fetch -q; git switch -q start");
        world.open(&format!("agent a {place}"));
        let push = |words: &str| world.in_tab("a", &format!("git push -q {words}; echo status $?"));
        world.in_tab("a", "git commit -q --allow-empty -m One; git tag v1");
        assert_eq!([push("origin start"), push("origin HEAD:own")], ["status 0"; 2]);

        world.in_tab("a", "git commit -q --allow-empty --amend -m Two");
        let before = at_origin(world, "for-each-ref");
        for (words, reason) in [
            ("origin HEAD:main", "this is the default branch"),
            ("origin HEAD:theirs", "did not create this branch"),
            ("-f origin start", "but not rewrite it"),
            ("origin :start", "may delete only a branch that it created"),
            ("origin v1", "may push only branches"),
        ] {
            let said = push(words);
            assert_contains(&said, reason);
            assert_contains(said, "janus grant a push all");
        }
        assert_contains(push("origin HEAD:own"), "non-fast-forward");
        assert_eq!(push("--dry-run origin HEAD:other"), "status 0");
        assert_eq!(at_origin(world, "for-each-ref"), before);

        world.janus("sleep a");
        world.janus("wake a");
        assert_eq!(
            [push("--force-with-lease origin HEAD:own"), push("origin :own")],
            ["status 0"; 2]
        );
        at_origin(world, "branch own");
        assert_contains(push("-f origin HEAD:own"), "did not create this branch");
        assert_contains(world.janus("grant a push all"), "rewrite or delete any branch");
        assert_eq!(push("-f origin HEAD:main v1"), "status 0");
        world.janus("grant a push none");
        assert_contains(push("origin HEAD:new"), "janus grant a push own");
    });
}

#[test]
fn a_push_that_is_not_forced_never_drops_what_came_meanwhile() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab("a", "git push -q origin HEAD:topic; git commit -q --allow-empty -m Mine");
    advance(&world, "topic");
    assert_contains(world.in_tab("a", "git push origin HEAD:topic"), "fetch first");
    assert_eq!(at_origin(&world, "log -1 --format=%s topic"), "Theirs");
}

#[test]
fn the_origins_own_refusal_and_sshs_complaint_are_shown() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    let hook = world.root().join("origin.git/hooks/pre-receive");
    world.laptop.sh(&format!(
        "printf '#!/bin/sh\\necho Not today; exit 1' > {0}; chmod +x {0}",
        hook.display()
    ));
    world.open("agent a -w");
    let said = world.in_tab("a", "git push origin HEAD:topic");
    assert!(said.contains("Not today") && said.contains("pre-receive hook declined"), "{said}");
    world.laptop.sh("git remote set-url origin devbox-new:origin.git");
    assert_contains(world.in_tab("a", "git fetch"), "Host key verification failed");
}

#[test]
fn an_offline_workspace_has_no_way_to_its_origin() {
    let world = World::remote();
    world
        .laptop
        .sh(&format!("git remote set-url origin devbox:{}/origin.git", world.root().display()));
    world.open("agent a -w --offline");
    let folder = world.path("a", "cwd").with_added_extension("janus");
    let said =
        world.in_tab("a", &format!("echo list | janus outside {} remote 0", folder.display()));
    assert_contains(said, "this workspace is offline");
    assert_eq!(world.sign_ins(), 0);
}

#[test]
fn github_is_reached_with_the_token_whatever_the_users_rewriting() {
    crate::on_each_machine(|world, place, machine| {
        let github = GitHub::start(&world.root(), "CANARY-123");
        machine.append(".gitconfig", &github.git_settings);
        machine
            .append(".gitconfig", "[url \"git@github.com:\"]\ninsteadOf = https://github.com/\n");
        world.laptop.write(".janus/github-token", "CANARY-123");
        for (label, address) in
            [("a", "git@github.com:origin.git"), ("b", "https://github.com/origin.git")]
        {
            machine.sh(&format!("git remote set-url origin {address}"));
            world.open(&format!("agent {label} {place}"));
            let work = format!(
                "git commit -q --allow-empty -m Mine && git push -q origin HEAD:{label} && git fetch -q && git log -1 --format=%s origin/{label}"
            );
            assert_eq!(world.in_tab(label, &work), "Mine");
        }
    });
}

#[test]
fn a_branch_that_somebody_else_has_added_to_is_no_longer_rewritten() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab("a", "git switch -qc topic; git push -qu origin topic");
    advance(&world, "topic");
    let adding = "git pull -q && git commit -q --allow-empty -m Mine && git push -q";
    assert_eq!(world.in_tab("a", adding), "");
    assert_contains(world.in_tab("a", "git push -f origin main:topic"), "but not rewrite it");
    assert_eq!(at_origin(&world, "log --format=%s topic"), "Mine\nTheirs\nFirst");
}

#[test]
fn a_push_takes_harmless_options_and_can_be_atomic() {
    let world = World::local();
    at_origin(&world, "config receive.advertisePushOptions true");
    let hook = world.root().join("origin.git/hooks/pre-receive");
    world.laptop.sh(&format!(
        "printf '#!/bin/sh\\necho got $GIT_PUSH_OPTION_0' > {0}; chmod +x {0}",
        hook.display()
    ));
    world.open("agent a -w");
    let push = |words: &str| world.in_tab("a", &format!("git push origin {words}"));
    assert_contains(push(r#"HEAD:one -o 'title="Café"'"#), r#"got title="Café""#);
    assert_contains(push("HEAD:two -o merge_request.auto_merge"), "may not give the option");
    assert_contains(push("--atomic HEAD:three HEAD:refs/tags/v1"), "atomic push failed");
    assert_eq!(at_origin(&world, "for-each-ref --format='%(refname:short)'"), "main\none");
}

#[test]
fn a_submodule_reaches_its_own_origin() {
    let world = World::remote();
    let part = format!("{}/part.git", world.root().display());
    world.laptop.sh(&format!(
        "git clone -q --bare . {part}; git submodule -q add devbox:{part} part
        git commit -qm Part; git push -q origin main"
    ));
    world.open("agent a -w");
    world.laptop.sh("git -C part commit -q --allow-empty -m Newer; git -C part push -q
        git commit -qam Bump; git push -q origin main");

    let update =
        "git pull -q origin main && git submodule -q update && git -C part log -1 --format=%s";
    assert_eq!(world.in_tab("a", update), "Newer");
    let work = "cd part; git switch -qc topic; git commit -q --allow-empty -m Mine; git push -qu origin topic";
    assert_eq!(world.in_tab("a", work), "");
    assert_eq!(world.laptop.sh(&format!("git -C {part} log -1 --format=%s topic")), "Mine");
    assert_contains(world.in_tab("a", "git push origin HEAD:main"), "this is the default branch");
}

#[test]
fn a_diff_takes_no_lock_in_a_submodule() {
    let world = World::local();
    let part = format!("{}/part.git", world.root().display());
    world.laptop.sh(&format!(
        "git clone -q --bare . {part}; git -c protocol.file.allow=always submodule -q add {part} part
        git commit -qm Part"
    ));
    world.open("agent a");
    // Git would write the index anew, to note the file's time.
    let index = "stat -c '%i %y' .git/modules/part/index";
    let before = world.laptop.sh(&format!("{index}; touch -d 2001-01-01 part/README.md"));
    world.janus("diff a");
    assert_eq!(world.laptop.sh(index), before);
}

#[test]
fn large_files_come_and_go_through_the_host() {
    let _bare = janus_testkit::bare_homes();
    let world = World::local();
    world.laptop.sh("git lfs install; git lfs track '*.bin'; echo theirs > old.bin; git add .
        git commit -qm Large; git push -q origin main; rm -r .git/lfs");
    world.open("agent a -w");
    assert_eq!(world.in_tab("a", "git lfs pull >/dev/null; cat old.bin"), "theirs");
    let work = "echo mine > new.bin; git add .; git commit -qm Mine; git push -q origin HEAD:topic >/dev/null";
    assert_eq!(world.in_tab("a", work), "");
    let check = "rm -r .git/lfs; git fetch -q; git switch -q topic; cat new.bin";
    assert_eq!(world.laptop.sh(check), "mine");

    world.janus("grant a push none");
    let work = "echo more > new.bin; git commit -qam More; git lfs push origin HEAD";
    assert_contains(world.in_tab("a", work), "janus grant a push own");
}

#[test]
fn a_push_never_goes_elsewhere_than_it_says() {
    let world = World::local();
    let (origin, mirror) = (world.root().join("origin.git"), world.root().join("mirror.git"));
    let (origin, mirror) = (origin.display(), mirror.display());
    world.open("agent a -w");
    let to_fork = format!("git remote set-url --push origin {mirror}; git push origin HEAD:one");
    assert_contains(world.in_tab("a", &to_fork), "can only go to");
    assert_eq!(at_origin(&world, "for-each-ref --format='%(refname:short)'"), "main");

    world.laptop.sh(&format!(
        "git clone -q --bare . {mirror}; cd {mirror}
        printf '#!/bin/sh\\nexit 1' > hooks/pre-receive; chmod +x hooks/pre-receive; cd ~/proj
        git config --add remote.origin.pushurl {origin}; git config --add remote.origin.pushurl {mirror}"
    ));
    world.open("agent b -w");
    assert_contains(world.in_tab("b", "git push -q origin HEAD:two; echo status $?"), "status 1");
}

#[test]
fn an_origin_that_is_a_checkout_shows_only_its_history() {
    let world = World::local();
    world.laptop.sh("git clone -q . ~/other; git remote set-url origin ~/other; cd ~/other
            git commit -q --allow-empty -m Theirs; echo CANARY > .env");
    world.laptop.sh("git -C ~/other config my.secret CANARY");
    let other = world.laptop.home.join("other");
    for (label, option) in [("a", "-w"), ("b", "--offline")] {
        world.open(&format!("agent {label} {option}"));
        let fetched = world.in_tab(label, "git fetch -q; git log -1 --format=%s origin/main");
        assert_contains(fetched, "Theirs");
        assert_lacks(
            world.in_tab(label, &format!("grep -rs CAN''ARY {}", other.display())),
            "CANARY",
        );
    }
}
