//! A workspace starts as the launching project is, or says how it differs.

use janus_testkit::{LinkShape, Machine, World, assert_contains, assert_lacks};

/// Leaves one of everything that `git status` and `git log` can show.
pub const MID_CHANGE: &str = "git switch -qc topic; git branch -qu origin/main
    mkdir -p dir folder; for name in gone staged both mode moved dir/a folder/b; do echo $name > $name; done
    git add .; git commit -qm Unpushed; git tag -am Tagged v1
    rm gone; echo new > staged; git add staged; echo one > both; git add both; echo two > both
    chmod +x mode; git mv moved renamed; rm -r dir; echo file > dir; rm -r folder; ln -s /etc folder
    ln -s README.md link; echo x > intended; git add -N intended; mkdir -p 'new dir'
    printf '\\0\\377' > 'new dir/-é \"q\"'; echo private > private; chmod 600 private";
/// Prints all that must be the same at both ends.
pub const PICTURE: &str = "git status --porcelain=v2 --branch -uall; git log --format='%H %s'; git tag; \
    git diff | cksum; git diff --cached | cksum; git ls-files -zo --exclude-standard | xargs -0r stat -c '%a %s %N'";

/// Returns the state of every file in the project, git's own included.
fn fingerprint(machine: &Machine) -> String {
    machine.sh("find . -printf '%p %s %T@\\n' | sort | cksum")
}

pub fn without_a_copy(world: &World) {
    world.devbox.sh("rm -rf .git README.md");
}

#[test]
fn status_and_log_are_the_projects_with_or_without_a_copy_there() {
    for (place, has_copy) in [("-w", true), ("on devbox", true), ("on devbox", false)] {
        let world = World::remote();
        if !has_copy {
            without_a_copy(&world);
        }
        world.laptop.sh(MID_CHANGE);
        world
            .laptop
            .sh("echo TOKEN=CANARY-for-the-mask > .env; mkdir target; echo x > target/built");
        let (picture, before) = (world.laptop.sh(PICTURE), fingerprint(&world.laptop));
        world.open(&format!("agent a {place} --here"));
        assert_eq!(world.in_tab("a", PICTURE), picture, "{place}");
        assert_eq!(fingerprint(&world.laptop), before);
        assert_eq!(world.in_tab("a", "ls -d .env target 2>/dev/null"), "");

        world.settings("projects:\n  ~/proj: {copy: [.env]}\n");
        world.open(&format!("agent b {place} --here"));
        world.janus("send b cat .env");
        world.wait_text("b", "TOKEN=");
        assert_eq!(world.in_tab("b", "git push -q origin HEAD:pushed; git status -s .env"), "");
        let recording = world.path("b", "recording");
        world.janus("close a b");
        assert_lacks(world.recorded(&recording), "CANARY");
    }
}

#[test]
fn submodules_and_an_unfinished_merge_come_along() {
    for has_copy in [true, false] {
        let world = World::remote();
        let part = format!("{}/part.git", world.root().display());
        let allow = "-c protocol.file.allow=always";
        world.laptop.sh(&format!(
            "git clone -q --bare . {part}; git {allow} submodule -q add {part} part; git {allow} submodule -q add {part} unused
            git commit -qm Parts; git push -q origin main; git submodule -q deinit unused
            (cd part; git commit -q --allow-empty -m Inner; echo edited > README.md; echo new > new)
            git config rerere.enabled true; git switch -qc side; echo side > README.md; git commit -qm Side README.md
            git switch -q main; echo main > README.md; git commit -qm Main README.md; git merge side || true"
        ));
        match has_copy {
            true => {
                drop(world.devbox.sh(&format!(
                    "git pull -q origin main; git {allow} submodule -q update --init"
                )))
            }
            false => without_a_copy(&world),
        }
        let picture = format!(
            "{PICTURE}; git submodule status | cut -c-48; ls unused; (cd part; git status -s; git log --oneline)"
        );
        world.open("agent a on devbox --here");
        assert_eq!(world.in_tab("a", &picture), world.laptop.sh(&picture));
        let finish =
            "git add README.md; git -c rerere.enabled commit -q --no-edit; git log -1 --format=%s";
        let said = world.in_tab("a", finish);
        assert!(said.ends_with("Merge branch 'side'") && !said.contains("error"), "{said}");
    }
}

#[test]
fn only_what_the_machine_lacks_is_sent() {
    let world = World::remote();
    without_a_copy(&world);
    world.laptop.sh("head -c 3000000 /dev/urandom > large; git add large; git commit -qm Large; git remote remove origin");
    world.open("agent a on devbox --here");
    world.laptop.sh("echo more >> README.md; git commit -qam More");
    world.open("agent b on devbox --here");
    let large_packs = "find .janus -name '*.pack' -size +1000k -printf '%i\\n' | sort -u | wc -l";
    assert_eq!(world.devbox.sh(large_packs), "1");
    assert_eq!(world.in_tab("b", "git log -1 --format=%s; git remote"), "More");
}

#[test]
fn a_shallow_project_and_a_subfolder_start_as_they_are() {
    let world = World::remote();
    without_a_copy(&world);
    world.throttle(LinkShape::default());
    world.laptop.sh("mkdir sub; touch sub/a; git add .; git commit -qm Second; git clone -q --depth 1 file://$PWD ~/cut");
    world.open(&format!(
        "agent a on devbox --here --project {}/cut/sub",
        world.laptop.home.display()
    ));
    assert_eq!(world.in_tab("a", "git log --format=%s; ls; git fsck"), "Second\na");
}

#[test]
fn a_filter_that_the_machine_lacks_lets_nothing_be_committed_in_clear() {
    let world = World::remote();
    world.laptop.sh("git config filter.crypt.clean 'tr a-y b-z'; git config filter.crypt.smudge 'tr b-z a-y'
        echo 'secret filter=crypt' > .gitattributes; echo old > secret; git add .; git commit -qm Secret; echo newer > secret");
    world.open("agent a on devbox --here");
    assert_contains(world.in_tab("a", "git add secret"), "cannot be added here");
}

#[test]
fn a_setting_makes_it_the_usual_start() {
    let world = World::remote();
    world.settings("workspace: {start: here}\n");
    world.laptop.sh("echo mine > README.md");
    world.devbox.sh("git init -q other; cd other; git commit -q --allow-empty -m Other; git remote add origin /none");
    for (label, place, expected) in
        [("a", "devbox", "mine"), ("b", "devbox --from main", "old"), ("c", "devbox:other", "")]
    {
        world.open(&format!("agent {label} on {place}"));
        assert_eq!(world.in_tab(label, "cat README.md 2>/dev/null"), expected);
    }
    assert_contains(
        world.try_janus("agent d on devbox:other --here").failed(1),
        "no commit in common",
    );
}

#[test]
fn an_ordinary_launch_says_what_it_leaves_out() {
    let world = World::remote();
    world.laptop.sh("git switch -qc topic; git commit -q --allow-empty -m One; git commit -q --allow-empty -m Two; echo x > README.md; mkdir new; touch new/1 new/2");
    world.open("agent a on devbox");
    let said = "Its main is 2 commits behind your topic, and your changes to 1 file and 1 new folder are left out. --here";
    assert_contains(world.janus("list"), said);
    assert_contains(world.janus("screen a").replace('\n', ""), "on the branch main");
}

#[test]
fn the_path_that_last_worked_stands_in_for_a_missing_or_unrelated_repository() {
    let world = World::remote();
    world.devbox.sh("git clone -q $(git remote get-url origin) code/app");
    world.open("agent a on devbox:code/app");
    world.janus("close a");
    for (label, change) in [
        ("b", "rm -rf .git"),
        ("c", "git init -q; git commit -q --allow-empty -m Dotfiles; git remote add origin /none"),
    ] {
        world.devbox.sh(change);
        world.open(&format!("agent {label} on devbox"));
        assert_contains(world.janus(&format!("screen {label}")).replace('\n', ""), "code/app at");
    }

    world.open("agent d on devbox:~");
    assert_contains(world.janus("list"), "is another project");
    for command in ["fetch d", "push d"] {
        assert_contains(world.try_janus(command).failed(1), "no commit in common");
    }
    assert_eq!(world.laptop.sh("git branch --list 'janus/*'"), "");
}

#[test]
fn the_original_is_free_once_a_launch_or_a_fork_has_returned() {
    let world = World::remote();
    world.throttle(LinkShape {
        round_trip: std::time::Duration::from_millis(150),
        ..LinkShape::default()
    });
    world
        .laptop
        .sh("git switch -qc topic; echo mine > mine; git init -q nest; echo inner > nest/inner
        janus agent a on devbox --here; rm -r mine nest; git switch -q main");
    world.wait_for("a", "idle");
    world.laptop.sh("janus fork a as b; janus close --discard a");
    assert_eq!(
        world.in_tab("b", "git branch --show-current; cat mine nest/inner"),
        "topic\nmine\ninner"
    );

    let asking = world.try_janus("agent c on devbox-new --here");
    assert_contains(asking.stderr, "once you have answered ssh: `janus attach c`");
    world.open("reopen a");
    assert_contains(world.janus("list"), "its work was discarded");
}

/// Git tells such an edit from the checked-out file only if the index has its true time.
#[test]
fn an_edit_that_keeps_a_files_size_and_second_is_seen() {
    let world = World::remote();
    world.laptop.sh("echo one > same; git add same; git commit -qm Same; echo new > README.md");
    world.open("agent a on devbox --here");
    let edit = "echo two > same; [ ! .git/index -nt same ] && git status --short";
    assert_eq!(world.in_tab("a", edit).trim(), "M README.md\n M same");
}
