//! Tokens: where they come from, whom they reach, and where they never are.

use janus_testkit::processes;
use janus_testkit::{GitHub, Ran, World, assert_contains, assert_lacks};

fn set(world: &World, line: &str, value: &str) -> String {
    Ran::of(&mut world.command(&line.split(' ').collect::<Vec<_>>()), value.as_bytes()).ok()
}

fn token_notices(world: &World, label: &str) -> Vec<String> {
    let notices: Vec<String> = serde_json::from_value(world.tab(label)["notices"].clone()).unwrap();
    notices.into_iter().filter(|notice| notice.contains("token")).collect()
}
#[test]
fn all_five_reach_workspace_processes_and_nothing_else() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    for name in ["github", "claude", "codex", "opencode", "gemini"] {
        set(&world, &format!("token set {name}"), &format!("CANARY-123-{name}\r\n"));
    }
    assert_lacks(world.in_tab(&world.open("agent plain"), "env"), "CANARY");
    for (place, _) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        assert_eq!(
            world.in_tab(&label, "env | grep CANARY | sort").replace("CANARY-123-", ""),
            "CLAUDE_CODE_OAUTH_TOKEN=claude\nGEMINI_API_KEY=gemini\nGH_TOKEN=github\nGOOGLE_GENERATIVE_AI_API_KEY=gemini\n\
             OPENAI_API_KEY=codex\nOPENCODE_API_KEY=opencode"
        );
        assert!(token_notices(&world, &label).is_empty());
        world.janus(&format!("send {label} echo $GH_TOKEN $GEMINI_API_KEY CANARY-123-codex"));
        world.settle(&label);
        world.janus(&format!("harness capture {label}"));
    }
    world.janus("send plain cat ~/.janus/*-token");
    world.settle("plain");
    world.janus("harness capture plain");
    assert_lacks(world.janus("token list") + &world.janus("list --json"), "CANARY");
    for process in processes::at_home_in(&world.root()) {
        assert_lacks(&process.command, "CANARY");
        let is_in_workspace = std::fs::read_link(format!("/proc/{}/cwd", process.pid))
            .is_ok_and(|cwd| cwd.to_str().unwrap().contains("workspaces"));
        assert!(
            is_in_workspace
                || process.command.contains("bwrap")
                || !processes::read(process.pid, "environ").contains("CANARY"),
            "{process:?}"
        );
    }
    world.labels().iter().for_each(|label| drop(world.janus(&format!("close {label}"))));
    assert_eq!(world.devbox.files_holding("CANARY"), [] as [std::path::PathBuf; 0]);
    let holders = world.laptop.files_holding("CANARY-");
    assert!(
        holders.len() == 5 && holders.iter().all(|file| file.to_str().unwrap().ends_with("-token")),
        "{holders:?}"
    );
}

#[test]
fn the_remote_falls_back_to_its_own_with_the_two_github_notices() {
    let world = World::remote();
    world.open("agent none on devbox");
    let notice =
        "github token: none configured on either machine, so none was injected for git push or gh";
    assert_eq!(token_notices(&world, "none"), [notice]);
    assert_contains(world.janus("screen none"), notice);

    world.devbox.write(".janus/github-token", "remote-github");
    world.devbox.write(".janus/claude-token", "remote-claude");
    world.open("agent own on devbox");
    assert_eq!(
        token_notices(&world, "own"),
        ["github token: none forwarded from the initiating project, using this machine's own"]
    );
    assert_eq!(world.in_tab("own", "echo $GH_TOKEN | tee /dev/tty"), "remote-github");
    let recording = world.path("own", "recording");
    world.janus("close own");
    assert_lacks(world.recorded(&recording), "remote-github");

    set(&world, "token set github", "forwarded-github");
    world.open("agent both on devbox");
    assert_eq!(
        world.in_tab("both", "echo $GH_TOKEN $CLAUDE_CODE_OAUTH_TOKEN"),
        "forwarded-github remote-claude"
    );
    assert!(token_notices(&world, "both").is_empty());
}

#[test]
fn a_project_token_wins_is_ignored_by_git_and_is_refused_if_tracked_or_linked() {
    let world = World::local();
    set(&world, "token set github", "from-the-home");
    let path = set(&world, "token set github --project", "from-the-project");
    assert_eq!(world.json("token list")[0]["source"], *path);
    assert_eq!(world.laptop.sh("git status --porcelain"), "");
    assert_eq!(world.in_tab(&world.open("agent -w"), "echo $GH_TOKEN"), "from-the-project");

    world.laptop.sh("git add -f .janus/github-token");
    assert_contains(world.try_janus("agent -w").failed(1), "is tracked by git");
    world.laptop.sh(
        "git rm -qf .janus/github-token; mkdir -p .janus; ln -s ~/.gitconfig .janus/github-token",
    );
    assert_contains(world.try_janus("agent -w").failed(1), "symbolic link");
    assert_contains(world.janus("token list"), "symbolic link");
    assert_contains(world.try_janus("token set claude").failed(1), "empty");
}

#[test]
fn a_token_typed_at_a_terminal_is_not_shown() {
    let world = World::local();
    let window = world.window(80, 24, "janus token set claude");
    window.wait_text("Paste the claude token");
    window.wait_for_hidden_input();
    window.keys(&["typed-secret", "Enter"]);
    assert_lacks(window.wait_text("[exit 0]"), "typed-secret");
    assert_eq!(world.laptop.read(".janus/claude-token"), "typed-secret\n");
}

#[test]
fn git_push_uses_the_forwarded_token_and_offers_it_to_no_other_host() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    let github = GitHub::start(&world.root(), "CANARY-123");
    world
        .devbox
        .write(".gitconfig", format!("{}[credential]\nhelper = store\n", github.git_settings));
    world.devbox.sh("git remote set-url origin https://github.com/origin.git");
    let push = |label: &str, target: &str| {
        world.in_tab(
            label,
            &format!("GIT_TERMINAL_PROMPT=0 git push -q {target} HEAD:topic; echo status $?"),
        )
    };
    assert_contains(push(&world.open("agent on devbox"), "origin"), "status 128");

    set(&world, "token set github", "CANARY-123");
    world.open("agent a on devbox");
    world.in_tab("a", "git commit --allow-empty -m Pushed");
    assert_eq!(push("a", "origin"), "status 0");
    assert_eq!(
        world.laptop.sh("git -C ~/../origin.git log -1 --format='%s %an %ae' topic"),
        "Pushed Laptop User laptop@example.com"
    );

    for host in ["git.example", "github.com.example"] {
        assert_contains(push("a", &format!("https://{host}/origin.git")), "status 128");
        let offers: Vec<_> = github.offers().into_iter().filter(|(to, _)| to == host).collect();
        assert_eq!(offers, [(host.into(), None)]);
    }
    assert!(world.devbox.files_holding("CANARY").is_empty(), "the user's own helper stored it");
}

#[test]
fn a_token_stays_masked_when_it_wraps_and_after_the_hub_restarts() {
    let _bare = janus_testkit::bare_homes();
    let mut world = World::remote();
    let long = format!("CANARY-{}-TAIL", "0123456789".repeat(10));
    world.devbox.write(".janus/claude-token", &long);
    world.laptop.set("MY_API_KEY", &long);
    let labels = [world.open("agent"), world.open("agent on devbox")];
    world.laptop.set("MY_API_KEY", "");
    world.janus("restart");
    for label in labels {
        world.janus(&format!("send {label} env | grep -e API_KEY -e OAUTH | sed s/^/0123456789012345678901234567890123456789/"));
        world.settle(&label);
        world.janus(&format!("sleep {label}"));
        assert_contains(world.janus(&format!("screen {label}")), "=*****");
    }
    assert!(
        world.laptop.files_holding("CANARY-").is_empty()
            && world.laptop.files_holding("-TAIL").is_empty()
    );
}

#[test]
fn a_secret_that_only_a_start_up_file_sets_is_masked() {
    let world = World::local();
    world.laptop.write(".later", "export NEW_TOKEN='CANARY-added-later'\n");
    world.laptop.append(".bash_profile", ". ~/.later\n");
    for place in ["--no-workspace", "--no-isolation"] {
        world.open(&format!("agent a {place}"));
        world.in_tab("a", ". ~/.later; echo is $NEW_TOKEN > /dev/tty");
        let recording = world.path("a", "recording");
        world.janus("close a");
        assert_contains(world.recorded(&recording), "is *****");
    }
}
