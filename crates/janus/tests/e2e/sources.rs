//! Every ordinary shape of repository gives a workspace, with its origin out of reach.

use janus_testkit::{Account, World, assert_contains};

/// The origin has three commits on `main`, a tag and a second branch.
const HISTORY: &str = "mkdir -p apps/web; echo page > apps/web/page; git add .; git commit -qm Second; git tag v1
    git commit -q --allow-empty -m Third; git push -q origin main v1 main~1:refs/heads/other
    ORIGIN=file://$(git remote get-url origin); git -C ${ORIGIN#file://} config uploadpack.allowFilter true; cd";

/// Each script makes `~/source`, or leaves the shell in the folder to launch from.
const SHAPES: [(&str, &str); 13] = [
    (
        "git clone -q --depth 1 $ORIGIN source; cd source; git fetch -q --depth 1 origin other:refs/remotes/origin/other",
        "",
    ),
    (
        "git clone -q --depth 1 $ORIGIN source; cd source; git fetch -q --depth 1 origin other:refs/remotes/origin/other",
        "--from other",
    ),
    ("git clone -q --filter=blob:none $ORIGIN source; cd source", ""),
    ("git clone -q --filter=tree:0 $ORIGIN source; cd source", ""),
    ("git clone -q --filter=blob:none --sparse $ORIGIN source; cd source", ""),
    ("git clone -q --bare $ORIGIN source; cd source", ""),
    ("git clone -q --mirror $ORIGIN source; cd source", ""),
    ("mkdir source; cd source; git clone -q --bare $ORIGIN .bare; echo 'gitdir: .bare' > .git", ""),
    ("git clone -q --bare $ORIGIN bare; git -C bare worktree add -q ../source main; cd source", ""),
    ("git clone -q --reference proj $ORIGIN source; cd source", ""),
    (
        "git clone -q --separate-git-dir apart $ORIGIN source; cd source; git switch -q --detach v1",
        "",
    ),
    (
        "git init -q top; cd top; git -c protocol.file.allow=always submodule -q add $ORIGIN part; cd part",
        "",
    ),
    (
        "git init -q --object-format=sha256 source; cd source; echo old > README.md; git add .; git commit -qm One; git remote add origin $ORIGIN",
        "",
    ),
];

#[test]
fn each_shape_launches_and_its_work_is_rescued() {
    let _bare = janus_testkit::bare_homes();
    for (shape, options) in SHAPES {
        let world = World::local();
        let script = format!(
            "{HISTORY}\n{shape}\nrm -rf ${{ORIGIN#file://}}; janus agent a -w {options} >&2; pwd"
        );
        let source = world.laptop.sh(&script);
        world.wait_for("a", "idle");
        let work = "git fsck --no-progress --no-dangling --connectivity-only; git status --short; cat README.md; echo new > README.md; git commit -qam Mine";
        assert_eq!(world.in_tab("a", work), "old", "{shape}");
        world.janus("fetch a");
        world.in_tab("a", "echo newer > README.md");
        let report = world.janus("close a");
        assert!(!report.contains("kept"), "{shape}: {report}");
        world.janus("rescue fetch a");
        assert_eq!(
            world.laptop.sh_in(source.as_ref(), "git show janus/a:README.md"),
            "newer",
            "{shape}"
        );
        world.janus("rescue drop a");
    }
}

#[test]
fn a_shallow_or_partial_workspace_gets_the_rest_from_its_origin() {
    let _bare = janus_testkit::bare_homes();
    for option in ["--depth 1", "--filter=tree:0"] {
        let world = World::local();
        world.laptop.sh(&format!(
            "{HISTORY}; git clone -q {option} $ORIGIN source; cd source; janus agent a -w"
        ));
        world.wait_for("a", "idle");
        let work = "git fetch -q --deepen 5; git ls-tree --name-only HEAD~2 README.md; \
            git commit -q --allow-empty -m Mine; git push -q origin HEAD:topic";
        assert_eq!(world.in_tab("a", work), "README.md", "{option}");
    }
}

#[test]
fn another_accounts_repository_launches_once_git_trusts_it() {
    let Some(account) = Account::create("another account's repository") else { return };
    let world = World::local();
    world
        .laptop
        .sh(&format!("git config --global safe.directory $PWD; chown -R {} .", account.name));
    assert_eq!(world.in_tab(&world.open("agent -w"), "git log --format=%s"), "First");
}

#[test]
fn a_launch_from_a_subfolder_starts_there() {
    crate::on_each_machine(|world, place, machine| {
        machine.sh("mkdir -p apps/web; touch apps/web/page; git add apps; git commit -qm Web");
        world.laptop.sh(&format!("mkdir -p apps/web; cd apps/web; janus agent a {place}"));
        world.wait_for("a", "idle");
        assert_eq!(world.in_tab("a", "git rev-parse --show-prefix"), "apps/web/");
    });
}

#[test]
fn copy_takes_folders() {
    let world = World::local();
    world.laptop.sh("echo dist/ >> .gitignore; git commit -qam Ignore; mkdir -p dist/deep; echo built > dist/deep/file; ln -s deep/file dist/link");
    world.settings(&format!(
        "projects:\n  {}:\n    copy: [dist, missing]\n",
        world.laptop.project.display()
    ));
    world.open("agent a -w");
    assert_eq!(world.in_tab("a", "cat dist/link; git status --short"), "built");
    assert_contains(
        world.tab("a")["notices"].to_string(),
        "missing was not copied: the source does not have it",
    );
    assert_eq!(world.janus("close a"), "Closed a.");
}

#[test]
fn an_edit_outside_a_sparse_checkout_is_not_lost() {
    let _bare = janus_testkit::bare_homes();
    let world = World::local();
    world.laptop.sh(&format!(
        "{HISTORY}; git clone -q --sparse $ORIGIN source; cd source; janus agent a -w"
    ));
    world.wait_for("a", "idle");
    assert_eq!(world.in_tab("a", "ls; mkdir -p apps/web; echo mine > apps/web/page"), "README.md");
    assert_contains(world.janus("close a"), "kept");
}

#[test]
fn a_forks_upstream_comes_along_without_its_credentials() {
    crate::on_each_machine(|world, place, machine| {
        machine.sh("git remote add upstream https://me:CANARY@example.com/a.git
            git update-ref refs/remotes/upstream/next $(git commit-tree -m Theirs -p HEAD HEAD^{tree})");
        world.open(&format!("agent a {place}"));
        let seen = world.in_tab(
            "a",
            "git rebase -q upstream/next; git log -1 --format=%s; git remote get-url upstream",
        );
        assert!(seen.starts_with("Theirs\nhttps://") && !seen.contains("CANARY"), "{seen}");
        assert_eq!(world.janus("diff a"), "");
        assert_eq!(world.janus("close a"), "Closed a.");
    });
}
