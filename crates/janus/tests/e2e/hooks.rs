//! The user's hooks, filters and signing hold in a workspace.

use janus_testkit::{World, assert_contains};

use crate::isolation::Way;

const REFUSING: &str = r"refusing() { mkdir -p $(dirname $1); printf '#!/bin/sh\necho refused; touch $REAL/ran; exit 1\n' > $1; chmod +x $1; }";

#[test]
fn a_commit_hook_runs_inside_wherever_it_is_kept() {
    let _bare = janus_testkit::bare_homes();
    for arrangement in [
        "refusing .git/hooks/pre-commit",
        "refusing scripts/check; git add .; git commit -qm Hook; ln -s ../../scripts/check .git/hooks/pre-commit",
        "refusing ~/dotfiles/check; ln -s ~/dotfiles/check .git/hooks/pre-commit",
        "refusing tracked/pre-commit; git add .; git commit -qm Hook; git config core.hooksPath tracked",
        "refusing .husky/_/pre-commit; echo '*' > .husky/_/.gitignore; git config core.hooksPath .husky/_",
        "refusing own/pre-commit; git config core.hooksPath $PWD/own",
        "refusing ~/.githooks/pre-commit; git config --global core.hooksPath '~/.githooks'",
        "refusing .git/hooks/pre-commit; git worktree add -q ../linked; cd ../linked",
    ] {
        let world = World::local();
        world.laptop.sh(&format!(
            "{REFUSING}\n{arrangement}; janus agent a -w; janus agent b --no-isolation"
        ));
        for (label, is_isolated) in [("a", true), ("b", false)] {
            world.wait_for(label, "idle");
            let commit =
                format!("REAL={} git commit --allow-empty -m Mine", world.laptop.home.display());
            assert!(world.in_tab(label, &commit).starts_with("refused"), "{arrangement}");
            assert_eq!(world.laptop.home.join("ran").exists(), !is_isolated, "{arrangement}");
            assert_eq!(
                world.janus(&format!("close {label}")),
                format!("Closed {label}."),
                "{arrangement}"
            );
        }
    }
}

/// This filter keeps its key in `.git`, as git-crypt does.
fn world_with_encryption() -> World {
    let world = World::local();
    world.laptop.sh(r#"mkdir .git/git-crypt; echo n-za-m > .git/git-crypt/key
        for part in clean smudge; do git config filter.git-crypt.$part 'key=$(cat .git/git-crypt/key) && tr a-z $key'; done
        echo '*.secret filter=git-crypt' > .gitattributes; echo plain > a.secret; git add .; git commit -qm Secret"#);
    world
}

#[test]
fn a_filter_that_cannot_run_refuses_its_files_and_says_why() {
    let _bare = janus_testkit::bare_homes();
    let world = world_with_encryption();
    world.open("agent a -w");
    assert_contains(world.tab("a")["notices"].to_string(), "filter: git-crypt fails here");
    assert_eq!(world.in_tab("a", "cat a.secret; touch a.secret; git status --short"), "cynva");
    let said = world
        .in_tab("a", "echo clear > b.secret; git add b.secret; git ls-files b.secret; rm b.secret");
    assert!(said.contains("cannot be added here") && said.ends_with("failed"), "{said}");
    assert_eq!(world.janus("close a"), "Closed a.");
}

#[test]
fn a_filter_works_with_the_key_that_copy_brings() {
    let world = world_with_encryption();
    world.settings(&format!(
        "projects:\n  {}:\n    copy: [.git/git-crypt]\n",
        world.laptop.project.display()
    ));
    world.open("agent a -w");
    assert_eq!(
        world.in_tab("a", "cat a.secret; echo clear > b.secret; git add .; git show :b.secret"),
        "plain\npyrne"
    );
}

#[test]
fn commits_and_tags_are_signed_by_a_gpg_key_that_stays_outside() {
    for way in [Way::Bubblewrap, Way::Landlock(4)] {
        let world = World::local();
        way.choose(&world.laptop);
        world
            .laptop
            .sh("gpg -q --batch --passphrase '' --quick-generate-key laptop@example.com ed25519
            git config commit.gpgSign true");
        world.open("agent a -w");
        assert_eq!(
            world.in_tab(
                "a",
                "git commit -q --allow-empty -m Mine && git tag -sm One v1 && gpg -qK"
            ),
            ""
        );
        world.laptop.sh_in(
            &world.path("a", "cwd"),
            "verify='git -c gpg.program=gpg'; $verify verify-commit HEAD; $verify verify-tag v1",
        );
        let mail = "echo Dear all | $(git config gpg.openpgp.program) --status-fd=2 -bsau any";
        assert_contains(world.in_tab("a", mail), "only commits and tags are signed");
    }
}

#[test]
fn a_submodule_keeps_its_hooks_and_filters() {
    let world = world_with_encryption();
    world.laptop.sh(&format!(
        "{REFUSING}; git clone -q . ../part; git -c protocol.file.allow=always submodule -q add ~/part part
        git commit -qm Part; cd part; git config filter.git-crypt.clean false; git config filter.git-crypt.smudge false
        refusing $(git rev-parse --git-path hooks/pre-commit)"
    ));
    world.open("agent a -w");
    assert_contains(
        world.in_tab("a", "cd part; echo clear > b.secret; git add b.secret"),
        "cannot be added here",
    );
    assert_contains(world.in_tab("a", "git commit --allow-empty -m Mine"), "refused");
}
