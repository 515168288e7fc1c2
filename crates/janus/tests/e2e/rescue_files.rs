//! Of the files that git does not hold, only those that are proved rebuildable are dropped.

use janus_testkit::processes::Signal;
use janus_testkit::{Machine, World, until};

use crate::agents::{for_each_agent, texts, world_with};

for_each_agent!(all: a_session_that_wrote_nothing_leaves_no_rescue);

/// Defines `put`, which writes each file that it is given.
const PUT: &str = "put() { for f; do mkdir -p $(dirname $f); echo mine > $f; done; }";

fn rescued_files(machine: &Machine) -> String {
    machine.sh("cd ~/.janus/rescue/*/; find . ! -type d | cut -c3- | LC_ALL=C sort | xargs")
}

#[test]
fn ignored_files_are_rescued_whatever_their_folder_is_called() {
    let world = World::local();
    world.laptop.sh("echo same > .env");
    world.open("agent a -w");
    world.laptop.sh_in(
        &world.path("a", "cwd"),
        &format!(
            "{PUT}; printf 'build/\\ndist/\\nnode_modules/\\nenv/\\n*.pyc\\n' >> .git/info/exclude
            put build/release.sh src/build/new.rs dist/CACHEDIR.TAG dist/notes
            put build/node_modules/x node_modules/x env/pyvenv.cfg env/x src/__pycache__/x.pyc
            put target/x; echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG
            echo same > .env"
        ),
    );
    world.janus("close a");
    assert_eq!(
        rescued_files(&world.laptop),
        "build/release.sh dist/CACHEDIR.TAG dist/notes src/build/new.rs"
    );
}

#[test]
fn what_was_written_in_an_isolated_home_is_rescued() {
    let world = World::local();
    world.laptop.write(".npmrc", "registry=http://registry.invalid\n");
    world.laptop.write(".yarnrc", "untouched\n");
    world.open("agent a -w");
    world.laptop.write(".yarnrc", "changed outside\n");
    world.in_tab(
        "a",
        &format!(
            "{PUT}; cd; put .notes tmp/plan.md go/src/main.go .claude/plans/x.md .npmrc; \
             put .cache/x go/pkg/mod/x .npm/x .bash_history .claude/.credentials.json"
        ),
    );
    world.janus("close a");
    assert_eq!(
        rescued_files(&world.laptop),
        "home/.claude/plans/x.md home/.notes home/.npmrc home/go/src/main.go home/tmp/plan.md"
    );
}

#[test]
fn an_isolated_tmp_outlasts_sleep_and_is_rescued() {
    crate::on_each_machine(|world, place, machine| {
        world.open(&format!("agent a {place}"));
        world.in_tab("a", "echo mine > /tmp/patch.diff");
        world.janus("sleep a");
        world.janus("wake a");
        world.wait_for("a", "idle");
        assert_eq!(world.in_tab("a", "cat /tmp/patch.diff"), "mine");
        world.janus("close a");
        assert_eq!(rescued_files(machine), "tmp/patch.diff");
    });
}

fn a_session_that_wrote_nothing_leaves_no_rescue(name: &str) {
    let (world, _model) = world_with(name);
    world.janus(&format!("harness {name} as a on devbox -y with run expr 6 + 36"));
    until(|| texts(&world, "a", "reply").concat(), |reply| reply.contains("42"));
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(world.janus("close a"), "Closed a.", "{}", rescued_files(&world.devbox));
}

#[test]
fn a_sign_in_that_was_renewed_goes_back_although_the_host_died() {
    const FILE: &str = ".local/share/opencode/auth.json";
    let sign_in = |number: u32| {
        format!(
            r#"{{"a":{{"type":"oauth","access":"a","refresh":"r{number}","expires":{number}}}}}"#
        )
    };
    for next in ["close a", "wake a"] {
        let (world, _model) = world_with("opencode");
        world.laptop.write(FILE, sign_in(1));
        world.open("harness opencode as a -w");
        world.laptop.write(world.own_home("a").unwrap().join(FILE), sign_in(2));
        world.signal(&world.laptop, "host-serve", Signal::KILL);
        world.reboot(&world.laptop);
        world.janus(next);
        until(|| world.laptop.read(FILE), |text| text.contains("r2"));
    }
}

#[test]
fn hooks_and_notes_in_the_git_folder_are_rescued() {
    let world = World::local();
    world.laptop.sh(&format!("{PUT}; put .git/hooks/commit-msg"));
    world.open("agent a -w");
    world.laptop.sh_in(
        &world.path("a", "cwd"),
        &format!(
            "git commit -q --allow-empty -m Mine; git reset -q HEAD^; git fetch -q; git gc -q
            {PUT}; put .git/hooks/pre-push .git/hooks/commit-msg .git/PR_BODY.md .git/notes/plan"
        ),
    );
    world.janus("close a");
    assert_eq!(rescued_files(&world.laptop), ".git/PR_BODY.md .git/hooks/pre-push .git/notes/plan");
}
