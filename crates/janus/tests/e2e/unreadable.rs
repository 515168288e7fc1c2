//! Git only warns of a folder that it cannot read, such as one that a container has made.

use janus_testkit::{Account, World, assert_contains, assert_lacks};

/// Each leaves the only copy of `PRECIOUS` where git cannot see it, below the folder `shut`.
const WAYS: [&str; 8] = [
    "mkdir shut; echo PRECIOUS > shut/new; chmod 000 shut",
    "mkdir -p shut/deep; echo PRECIOUS > shut/deep/new; chmod 000 shut/deep",
    "mkdir shut; touch shut/old; git add shut; git commit -qm Old; echo PRECIOUS > shut/old; chmod 400 shut",
    "mkdir shut; touch shut/old; git add shut; git commit -qm Old; echo PRECIOUS > shut/new; chmod 100 shut",
    "mkdir shut; echo old > shut/old; git add shut; git commit -qm Old; echo PRECIOUS > shut/old; chmod 000 shut",
    "mkdir shut; echo PRECIOUS > shut/new; chmod 400 shut",
    "mkdir shut; touch 'shut/a: b'; git add shut; git commit -qm Old; echo PRECIOUS > 'shut/a: b'; chmod 400 shut",
    "mkdir shut; echo PRECIOUS > shut/new; chmod 400 shut; echo more >> README.md; chmod 000 README.md",
];

/// Root could read anything, so the tab is an ordinary account's.
fn each_way(test: &str, ways: &[&str], story: impl Fn(&World)) {
    let Some(account) = Account::create(test) else { return };
    for way in ways {
        let world = World::remote();
        world.hand_devbox_to(&account);
        world.open(&format!("agent a on {}@devbox", account.name));
        world.in_tab("a", &format!("{way}; echo shown > open"));
        story(&world);
        let copies = "grep -rlx PRECIOUS ~/.janus/workspaces ~/.janus/rescue 2>/dev/null | wc -l";
        assert_eq!(world.devbox.sh(copies), "1", "{way}");
    }
}

#[test]
fn diff_and_fetch_name_the_folder_and_a_close_keeps_it() {
    each_way("a folder that cannot be read", &WAYS, |world| {
        let diff = world.try_janus("diff a");
        assert_contains(&diff.stdout, "+shown");
        assert_lacks(&diff.stdout, "deleted file");
        assert_contains(diff.failed(1), "shut/");
        assert_contains(world.try_janus("fetch a").failed(1), "shut/");
        assert_eq!(world.laptop.sh("git show janus/a:open"), "shown");
        let closed = world.try_janus("close a");
        assert_contains(closed.stdout + &closed.stderr, "shut/");
    });
}

#[test]
fn a_move_names_the_folder_and_keeps_it() {
    let cached = "git config core.untrackedCache true; git config status.showUntrackedFiles all";
    let way = format!(
        "{cached}; {}; touch open; touch -d yesterday . shut; git status; git status",
        WAYS[0]
    );
    each_way("a move of a folder that cannot be read", &[WAYS[0], &way], |world| {
        assert_contains(world.janus("move a here"), "shut/, which cannot be read");
        assert_eq!(world.in_tab("a", "cat open"), "shown");
        janus_testkit::until(|| world.janus("rescue list"), |listing| listing.contains("shut/"));
    });
}

#[test]
fn such_a_folder_outlasts_a_close_where_git_does_not_look() {
    let ways = [
        "mkdir ~/shut; echo PRECIOUS > ~/shut/new; chmod 000 ~/shut",
        "mkdir -p /tmp/a/shut; echo PRECIOUS > /tmp/a/shut/new; chmod 000 /tmp/a/shut",
        "mkdir -p ignored/shut; echo ignored > .gitignore; echo PRECIOUS > ignored/shut/new; chmod 000 ignored/shut",
        "git clone -q . inner; mkdir inner/shut; echo PRECIOUS > inner/shut/new; chmod 000 inner/shut",
    ];
    each_way("a folder that cannot be read, outside git", &ways, |world| {
        drop(world.try_janus("close a"))
    });
}
