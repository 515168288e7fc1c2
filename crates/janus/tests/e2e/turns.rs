//! A CLI's own commands, background work, usage and limits.

use janus_testkit::{World, assert_contains, until};
use serde_json::{Value, json};

use crate::agents::{entries, for_agents, for_each_agent, texts, turn, world_with};

for_each_agent!(all: a_command_runs_as_sent_or_is_refused, a_command_shows_as_it_starts);
for_each_agent!(all: a_first_word_with_a_slash_runs_or_arrives_or_is_refused);
for_agents!(a_reply_shows_as_it_grows: claude opencode pi qwen);
for_agents!(a_joined_emoji_stays_whole: claude codex);
for_agents!(the_queue_waits_out_a_usage_limit: codex opencode);
for_agents!(usage_is_what_the_cli_reports: claude codex opencode pi);
for_agents!(a_cli_in_a_shell_has_its_own_status: claude gemini);

fn a_command_runs_as_sent_or_is_refused(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a with say first"));
    assert_eq!(world.settle("a"), "idle");
    // Pi does not complete a command that is pasted.
    let command = if name == "pi" { "/new" } else { "/clear" };
    if name != "pi" {
        assert_contains(world.try_janus("send a /cle").failed(1), "would have run /");
    }
    world.janus("send a recall");
    until(|| texts(&world, "a", "reply").pop(), |last| last.as_deref() == Some("first: say first"));
    assert_eq!(world.settle("a"), "idle");

    let sent = world.run(&["send", "a", "!echo made > by-hand"]);
    if ["claude", "codex", "pi"].contains(&name) {
        until(|| world.laptop.read("proj/by-hand"), |text| text == "made\n");
        until(|| entries(&world, "a", "command").len(), |count| *count == 1);
    } else {
        assert_contains(sent.failed(1), "would pass this to the model");
        assert_eq!(model.prompts(), ["say first", "recall"]);
    }
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(turn(&world, "a", command), "idle");
    world.janus("send a recall");
    until(|| texts(&world, "a", "reply").pop(), |last| last.as_deref() == Some("first: recall"));
}

fn a_first_word_with_a_slash_runs_or_arrives_or_is_refused(name: &str) {
    let (world, model) = world_with(name);
    let (file, template) = match name {
        "claude" => (".claude/commands/greet.md", "say hello $ARGUMENTS"),
        "gemini" => (".gemini/commands/greet.toml", "prompt = 'say hello {{args}}'"),
        "qwen" => (".qwen/commands/greet.md", "say hello {{args}}"),
        "opencode" => (".config/opencode/command/greet.md", "say hello $ARGUMENTS"),
        "pi" => (".pi/agent/prompts/greet.md", "say hello $@"),
        _ => ("", ""),
    };
    if !file.is_empty() {
        world.devbox.write(file, template);
    }
    world.open(&format!("harness {name} as a on devbox"));
    let mut expected = Vec::new();
    for text in ["/word more words", " /word after a space", "/etc/hosts is where"] {
        let sent = world.run(&["send", "a", text]);
        if sent.code == Some(0) {
            expected.push(text.trim());
            until(|| texts(&world, "a", "prompt"), |prompts| *prompts == expected);
        } else {
            assert_contains(sent.failed(1), "does not list the command /word. Start with");
        }
        assert_eq!(world.settle("a"), "idle");
    }
    assert_eq!(expected.len() > 1, name != "qwen", "{expected:?}");
    turn(&world, "a", if file.is_empty() { "/plan say hello there" } else { "/greet there" });
    until(|| model.steps().pop().unwrap().body, |request| request.contains("say hello there"));
}

#[test]
fn a_background_command_is_listed_and_holds_nothing_up() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a -y");
    world.janus("send a run touch began; until test -e go; do sleep 0.1; done");
    until(|| world.laptop.project.join("began").exists(), |has_begun| *has_begun);
    until(
        || (world.janus("keys a C-b"), world.tab("a")["state"].clone()).1,
        |state| state == "idle",
    );
    until(|| world.janus("list"), |list| list.contains("in the background: touch began; until"));
    world.janus("send a say more");
    until(|| texts(&world, "a", "reply").pop(), |last| last.as_deref() == Some("more"));
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(turn(&world, "a", "fail"), "failed");
    world.laptop.write("proj/go", "");
    until(|| world.tab("a")["background"].clone(), |commands| *commands == json!([]));
}

fn the_queue_waits_out_a_usage_limit(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    world.janus("send a limit 8");
    until(|| world.janus("list"), |list| list.contains("usage limit until "));
    assert_contains(world.janus("send a say next"), "queued");
    assert_eq!(world.settle("a"), "idle");
    let resumption =
        if name == "codex" { "Continue. The usage limit has been reset." } else { "limit 8" };
    assert_eq!(model.prompts(), ["limit 8", resumption, "say next"]);
}

#[test]
fn claude_at_its_limit_holds_the_queue_for_its_own_resumption() {
    let (mut world, model) = world_with("claude");
    world.laptop.unset(&["ANTHROPIC_AUTH_TOKEN"]);
    world.laptop.export(&[("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token")]);
    world.open("harness claude as a");
    assert_eq!(turn(&world, "a", "limit 3600"), "failed");
    assert_contains(world.janus("send a say next"), "queued: usage limit until ");
    assert_contains(world.janus("list"), "(1 queued: usage limit until ");
    assert!(!model.prompts().contains(&"say next".into()));
}

#[test]
fn a_lost_sign_in_holds_the_queue() {
    let (world, _model) = world_with("opencode");
    world.open("harness opencode as a");
    assert_eq!(turn(&world, "a", "refuse"), "failed");
    assert_eq!(world.janus("send a say next"), "queued: signed out");
    assert_eq!(world.janus("send a --now say again"), "delivered");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["again", "next"]);
}

fn usage_is_what_the_cli_reports(name: &str) {
    let (mut world, _model) = world_with(name);
    world.devbox.unset(&["ANTHROPIC_AUTH_TOKEN"]);
    world.devbox.export(&[("CLAUDE_CODE_OAUTH_TOKEN", "made-up-token")]);
    let line =
        json!({"type": "command", "command": "grep -q total_cost_usd && echo own-status # mine"});
    world.devbox.write(".claude/settings.json", json!({"statusLine": line}).to_string());
    world.open(&format!("harness {name} as a on devbox with say hello"));
    let (has_cost, has_limits) = (name != "codex", ["claude", "codex"].contains(&name));
    until(
        || world.tab("a"),
        |tab| {
            tab["context"]["used"] == 100
                && tab["context"]["window"].as_u64() >= Some(100_000)
                && (tab["cost_usd"].as_f64() > Some(0.0)) == has_cost
                && (tab["limits"][0]["used_percent"] == 40.0 && tab["limits"][0]["minutes"] == 300)
                    == has_limits
        },
    );
    if name == "claude" {
        world.wait_text("a", "own-status");
    }
}

fn a_reply_shows_as_it_grows(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a on devbox"));
    // The second reply begins as the first did.
    for replies in [&["thinking"][..], &["thinking", "ok", "thinking"]] {
        world.janus("send a hold");
        model.await_hold();
        if replies.len() == 1 {
            until(|| texts(&world, "a", "reply"), |shown| shown == replies);
        }
        model.release();
        assert_eq!(world.settle("a"), "idle");
        until(|| texts(&world, "a", "reply"), |shown| shown == replies);
        turn(&world, "a", "hello");
    }
}

fn a_command_shows_as_it_starts(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a -y"));
    world.janus("send a run echo began; until test -e go; do sleep 0.1; done; echo ended");
    let outputs =
        || Vec::from_iter(entries(&world, "a", "command").iter().map(|it| it["output"].clone()));
    let tells_of_output = ["opencode", "gemini", "pi"].contains(&name);
    until(outputs, |all| *all == [if tells_of_output { json!("began") } else { json!(null) }]);
    world.laptop.write("proj/go", "");
    until(outputs, |all| *all == ["began\nended"]);
}

#[test]
fn what_gemini_has_rewound_leaves_the_transcript() {
    let (world, _model) = world_with("gemini");
    world.open("harness gemini as a on devbox");
    for prompt in ["say kept", "fail", "say rewound"] {
        turn(&world, "a", prompt);
    }
    assert_eq!(turn(&world, "a", "/rewind"), "waiting");
    world.janus("keys a Up");
    world.wait_text("a", "● say rewound");
    world.janus("keys a Enter");
    world.wait_text("a", "Confirm Rewind");
    world.janus("answer a 1");
    until(|| texts(&world, "a", "prompt"), |prompts| *prompts == ["say kept", "fail"]);
    assert_eq!(texts(&world, "a", "reply"), ["kept"]);
    assert_eq!(world.tab("a")["tokens"]["input"], 200);
}

#[test]
fn a_limit_outlasts_a_sleep() {
    let (world, model) = world_with("codex");
    world.open("harness codex as a on devbox");
    assert_eq!(turn(&world, "a", "limit 3600"), "failed");
    world.janus("sleep a");
    world.janus("send a say next");
    world.janus("wake a");
    until(|| world.janus("list"), |list| list.contains("(1 queued: usage limit until "));
    until(|| world.tab("a"), |tab| tab["verdict"] == "failed");
    assert_eq!(model.prompts(), ["limit 3600"]);
}

fn a_joined_emoji_stays_whole(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    for part in ["👩‍💻", "a", "👍🏽", "b", "⚠️", "c"] {
        world.run(&["keys", "a", part]).ok();
        world.wait_text("a", part);
    }
    world.wait_text("a", "👩‍💻a👍🏽b⚠️c");
}

fn a_cli_in_a_shell_has_its_own_status(name: &str) {
    let (world, model) = world_with(name);
    world.open("agent a");
    let options = if name == "claude" { "--permission-mode manual" } else { "" };
    assert_eq!(turn(&world, "a", &format!("{name} {options}")), "idle");
    assert_eq!(turn(&world, "a", "run touch made"), "waiting");
    assert_contains(world.janus("send a say held"), "queued: waiting for permission");
    until(|| world.tab("a")["request"]["choices"][1].is_string(), |is_drawn| *is_drawn);
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(model.prompts(), ["run touch made", "say held"]);
    world.janus(if name == "claude" { "send a /exit" } else { "send a /quit" });
    until(|| world.tab("a")["signal"].clone(), |signal| signal == "foreground job");
    assert_eq!(world.in_tab("a", "echo back"), "back");
}

#[test]
fn the_settings_give_another_program_its_states_and_its_resumption() {
    let world = World::local();
    let script = "echo \"started $1\"; while printf '> ' && read line; do
        echo BUSY; until test -e go; do sleep 0.1; done; clear; echo 'Proceed now'; read line; clear; done";
    world.laptop.install_script("own", script);
    world.settings("harnesses: {own: {command: [own], resume: [--again], working: ^BUSY$, waiting: Proceed \\w+}, bad: {command: [own], working: (}}");
    assert_contains(world.failure_of("harness bad"), "`working` in config.yaml");
    world.open("harness own as a");
    world.janus("send a task");
    until(|| world.tab("a"), |tab| tab["state"] == "working" && tab["signal"] == "pattern");
    world.laptop.write("proj/go", "");
    assert_eq!(world.settle("a"), "waiting");
    world.janus("answer a --text yes");
    assert_eq!(world.settle("a"), "idle");
    world.janus("sleep a");
    world.janus("wake a");
    world.wait_text("a", "started --again");
}

#[test]
fn interrupt_ends_a_shells_command() {
    let world = World::local();
    world.open("agent a");
    world.janus("send a sleep 1000");
    world.janus("interrupt a");
    assert_eq!(world.tab("a")["state"], "idle");
}

#[test]
fn a_message_for_a_cli_that_has_left_its_shell_is_not_run() {
    let (world, model) = world_with("claude");
    world.open("agent a");
    assert_eq!(turn(&world, "a", "sh -c 'echo $$ > pid; exec claude'"), "idle");
    world.janus("send a hold");
    model.await_hold();
    assert_eq!(world.janus("send a touch made"), "queued: working");
    world.laptop.sh("kill $(cat pid)");
    until(
        || world.janus("harness transcript a"),
        |text| text.contains("the shell would have run it"),
    );
    assert_eq!(world.settle("a"), "idle");
    assert!(!world.laptop.project.join("made").exists());
}

for_each_agent!(all: an_urgent_message_outlasts_an_interrupt);

fn an_urgent_message_outlasts_an_interrupt(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    world.janus("send a hold");
    model.await_hold();
    assert_eq!(world.janus("send a --now say urgent"), "delivered");
    world.janus("interrupt a");
    world.janus("send a say next");
    until(|| texts(&world, "a", "reply"), |replies| replies.contains(&"next".into()));
    let prompts = texts(&world, "a", "prompt");
    assert_eq!(prompts.iter().filter(|prompt| prompt.contains("say urgent")).count(), 1);
}

#[test]
fn a_command_of_pis_own_is_work_that_can_be_interrupted() {
    let (world, _model) = world_with("pi");
    world.open("harness pi as a");
    world.janus("send a !sleep 600");
    until(|| world.tab("a")["signal"].clone(), |signal| signal == "command");
    world.janus("interrupt a");
    assert_eq!(turn(&world, "a", "say hello"), "idle");
}

#[test]
fn copilot_is_idle_beside_a_background_command() {
    let (world, _model) = world_with("copilot");
    world.open("harness copilot as a -y");
    world.janus("send a run touch begun; sleep 600");
    until(|| world.laptop.home.join("proj/begun").exists(), |has_begun| *has_begun);
    world.janus("send a --now say steer");
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(turn(&world, "a", "say more"), "idle");
    until(|| texts(&world, "a", "reply"), |replies| replies.contains(&"more".into()));
}

for_agents!(a_new_conversation_forgets_a_failed_turn: claude gemini);

fn a_new_conversation_forgets_a_failed_turn(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    world.janus("send a fail");
    world.try_janus("wait a").failed(1);
    world.janus("send a /clear");
    until(|| world.try_janus("wait a").stdout, |state| state == "idle");
    assert!(["done".into(), Value::Null].contains(&world.tab("a")["outcome"]));
}

for_agents!(the_queue_goes_on_after_a_shell_command_was_interrupted: claude codex);

fn the_queue_goes_on_after_a_shell_command_was_interrupted(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    assert_contains(world.try_janus("send a !").failed(1), "no command after the !");
    world.janus("send a !touch begun; sleep 1000");
    until(|| world.laptop.project.join("begun").exists(), |has_begun| *has_begun);
    world.janus("interrupt a");
    world.janus("send a say next");
    until(|| texts(&world, "a", "reply"), |replies| replies.contains(&"next".into()));
}
