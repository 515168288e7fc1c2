//! A workspace on a machine that somebody lives in, against a plain ssh login there.

use janus_testkit::{LivedIn, assert_contains, assert_lacks, until};

use crate::agents::{texts, turn};
use crate::isolation::Way;

#[derive(Debug)]
enum Expected {
    /// Both print this.
    Same(&'static str),
    /// The login prints `CANARY` and the workspace does not, and `doctor` names this.
    LeftOut(&'static str),
}
use Expected::{LeftOut, Same};

/// `$BRANCH` differs between the two.
const ROWS: [(&str, Expected); 24] = [
    ("echo $ZSH_NAME $EDITOR", Same("zsh vim")),
    ("zsh -ic true", Same("")),
    ("eval greet", Same("hello from an alias")),
    ("echo $REGION", Same("north")),
    ("from_plugin", Same("from a plugin")),
    ("own", Same("own program")),
    ("cat <<END\nhere\nEND", Same("here")),
    ("test $(id -un) = $(stat -c %U .) && echo named", Same("named")),
    ("git config user.email", Same("work@example.com")),
    ("git last", Same("Second")),
    ("touch a.swp; git status --short -- a.swp; rm a.swp", Same("")),
    ("cat first.secret", Same("plain")),
    ("echo BAD > bad; git add bad; git commit -qm Bad; git rm -qf bad", Same("scanner refuses")),
    (
        "git switch -qc $BRANCH; echo clear > b.secret; git add b.secret; git commit -qm B; git show HEAD:b.secret --no-textconv",
        Same("pyrne"),
    ),
    ("git log -1 --format='%G?'", Same("G")),
    ("git fetch -q && git rebase -q origin/main && echo rebased", Same("rebased")),
    ("git push -qu origin $BRANCH && git rev-list --count HEAD...@{u}", Same("0")),
    (
        "echo $NPM_TOKEN; zsh -c 'echo $NPM_TOKEN'; cat ~/.zshenv $REAL/.zshenv",
        LeftOut("variable NPM_TOKEN"),
    ),
    (
        "echo $STRIPE_SECRET; cat {~,$REAL}/dotfiles/zsh.d/work.zsh",
        LeftOut("variable STRIPE_SECRET"),
    ),
    ("echo $DEPLOY_PASSWORD; cat {~,$REAL}/.secrets", LeftOut("variable DEPLOY_PASSWORD")),
    ("cat {~,$REAL}/.npmrc", LeftOut("read '~/.npmrc'")),
    ("cat {~,$REAL}/.aws/credentials", LeftOut("read '~/.aws'")),
    ("cat {~,$REAL}/.ssh/signing.pub; ls $REAL/.ssh", LeftOut("read '~/.ssh'")),
    ("cat {~,$REAL}/dotfiles/private/diary", LeftOut("your other files")),
];

fn compare(way: Way) {
    let home = LivedIn::new(|machine| way.choose(machine));
    let (world, real) = (&home.world, home.world.devbox.home.display());
    let script = |branch: &str| {
        let rows: String = ROWS.iter().map(|(row, _)| format!("{row}\necho @@\n")).collect();
        format!("BRANCH={branch} REAL={real}\n{rows}")
    };
    world.open(&format!("agent a on {}", home.address));
    world.devbox.write(world.own_home("a").unwrap().join("rows"), script("inside"));
    let (inside, outside) = (world.in_tab("a", "source ~/rows"), home.over_ssh(&script("outside")));
    let report = world.janus(&format!("doctor on {}", home.address));

    let results = outside.split("@@").zip(inside.split("@@"));
    assert!(results.clone().count() > ROWS.len(), "{outside}\n\n{inside}");
    for ((row, expected), (outside, inside)) in ROWS.iter().zip(results) {
        match expected {
            Same(text) => assert_eq!([outside.trim(), inside.trim()], [*text; 2], "{way:?}: {row}"),
            LeftOut(named) => {
                assert!(
                    outside.contains("CANARY") && !inside.contains("CANARY"),
                    "{way:?}: {row}: {inside}"
                );
                assert_contains(&report, named);
            }
        }
    }
    let notice = "left out: secrets in ~/.npmrc, DEPLOY_PASSWORD, NPM_TOKEN, STRIPE_SECRET.";
    assert_contains(world.tab("a")["notices"].to_string(), notice);
    assert_lacks(world.janus("screen a"), "no such file");
}

#[test]
fn a_workspace_is_like_a_login_less_its_secrets() {
    compare(Way::Bubblewrap);
}

#[test]
fn it_is_so_under_ubuntus_landlock_too() {
    compare(Way::Landlock(4));
}

#[test]
fn the_main_job_runs_with_the_users_whole_set_up() {
    let home = LivedIn::new(|_| {});
    let (world, model) = (&home.world, &home.model);
    world.open(&format!("harness claude as a on {} -y", home.address));
    world.wait_text("a", "own-status-42");
    let work = "git switch -qc fix && echo new > README.md && git commit -qam Fix && git push -qu origin fix";
    turn(world, "a", &format!("run {work} && echo pushed"));
    until(|| texts(world, "a", "reply").concat(), |reply| reply == "done: pushed");

    let request = model.steps().pop().unwrap().body;
    for part in [
        "global-instructions-42",
        "imported-file-42",
        "above-the-project-42",
        "local-instructions-42",
        "linked-skill-42",
        "tool_of_the_user",
        "tool_of_the_project",
    ] {
        assert!(request.contains(part), "{part} did not reach the model");
    }
    assert_lacks(request, "CANARY");
    assert_contains(world.tab("a")["notices"].to_string(), "~/.aws/credentials");
    turn(world, "a", "run touch forbidden");
    assert!(!world.path("a", "cwd").join("forbidden").exists());

    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git log -1 --format=%s janus/a"), "Fix");
    assert_eq!(world.janus("close a"), "Closed a.", "{:?}", world.devbox.files(".janus/rescue"));
    assert_eq!(home.over_ssh("claude -p 'say still signed in' </dev/null"), "still signed in");
    assert_eq!((model.subscription().renewals(), model.subscription().refusals()), (1, 0));
}

#[test]
fn fishs_universal_variables_come_along_less_its_secrets() {
    let home = LivedIn::new(|machine| {
        machine.sh("fish -c 'set -U greeting hello; set -Ux FISH_TOKEN CANARY'");
    });
    let world = &home.world;
    world.open(&format!("agent a on {}", home.address));
    assert_eq!(world.in_tab("a", "fish -c 'echo $greeting $FISH_TOKEN'"), "hello");
    assert_contains(world.tab("a")["notices"].to_string(), "FISH_TOKEN");
    assert_eq!(world.janus("close a"), "Closed a.");
}

#[test]
fn submodules_large_files_and_push_options_reach_an_origin_over_ssh() {
    let home = LivedIn::new(|_| {});
    let world = &home.world;
    let prepared = home.over_ssh(
        r#"origin=$(git remote get-url origin); git -C /${origin#ssh://*/} config receive.advertisePushOptions true
        git clone -q --bare . ~/part.git; git init -q --bare ~/large.git
        git submodule -q add ${origin%%devbox*}devbox$HOME/part.git part
        git config --global lfs.url file://$HOME/large.git; git lfs install >/dev/null; git lfs track '*.bin' >/dev/null
        echo theirs > old.bin; git add .; git commit -qm Parts; git push -q origin main >/dev/null; echo ready"#,
    );
    assert!(prepared.ends_with("ready"), "{prepared}");
    world.open(&format!("agent a on {}", home.address));

    let work = "git -C part push -q origin HEAD:refs/heads/inner && git lfs pull >/dev/null && cat old.bin && echo mine > new.bin && \
        git add . && git commit -qm Mine && git push -q -o ci.skip origin HEAD:outer >/dev/null && echo pushed";
    assert_eq!(world.in_tab("a", work), "theirs\npushed");
    let check = "git -C ~/part.git branch --format='%(refname:short)' --list inner; rm -r .git/lfs; git fetch -q; git switch -q outer; cat new.bin";
    assert_eq!(home.over_ssh(check), "inner\nmine");
}

/// Leaves work of the kinds that only a rescue can bring.
const HIDDEN_WORK: &str =
    "echo new > README.md; echo notes > .git/PR_BODY.md; echo mine > ~/.notes";

#[test]
fn the_dashboard_shows_what_was_left_out_and_grants_fetches_and_closes() {
    let home = LivedIn::new(|_| {});
    let world = &home.world;
    world.open(&format!("agent a on {}", home.address));
    world.in_tab("a", HIDDEN_WORK);
    crate::dashboard::browse(world, "lived-in");
    assert_contains(world.devbox.read(".janus/config.yaml"), "NPM_TOKEN");
    assert_eq!(world.laptop.sh("git show janus/a:README.md"), "new");
    assert_eq!(
        world.devbox.sh("cd ~/.janus/rescue/*/; cat .git/PR_BODY.md home/.notes"),
        "notes\nmine"
    );
}

#[test]
fn the_console_does_so_too_and_what_was_granted_is_masked() {
    let home = LivedIn::new(|_| {});
    let world = &home.world;
    world.open(&format!("agent a on {}", home.address));
    world.in_tab("a", HIDDEN_WORK);
    let console = world.window(120, 30, "janus term");
    let shows = |line: &str, text: &str| {
        console.keys(&["C-]", ":", line, "Enter"]);
        console.wait_text(text);
        console.keys(&["Escape"]);
        console.wait_text("Ctrl+] ?");
    };
    console.wait_text("left out: ");
    shows("grant a read ~/.aws", "config.yaml on");
    world.janus("sleep a");
    world.janus("wake a");
    assert_eq!(world.in_tab("a", "cat ~/.aws/credentials | tee /dev/tty | grep -c C.NARY"), "1");
    let recording = world.path("a", "recording");
    shows("fetch a", "janus/a");
    shows("close a", "Files that git ignores");
    assert_contains(world.recorded(&recording), "aws_secret_access_key = *****");
    assert_lacks(world.recorded(&recording), "CANARY");
}
