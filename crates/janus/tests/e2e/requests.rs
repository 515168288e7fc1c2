//! What a request shows is what runs, and every answer that it offers works.

use janus_testkit::{Random, World, assert_contains, until};
use serde_json::{Value, json};

use crate::agents::{for_agents, texts, turn, world_with};

for_agents!(always what_was_shown_is_what_ran: claude codex opencode gemini copilot qwen);
for_agents!(a_denial_tells_its_reason_and_always_lasts: claude codex opencode gemini copilot qwen);
for_agents!(every_kind_of_question_is_answered: claude codex opencode gemini copilot qwen);
for_agents!(two_requests_at_once_are_never_mixed_up: claude codex opencode gemini copilot qwen);
for_agents!(sub_agents_ask_apart_and_their_tokens_count: claude codex opencode gemini copilot qwen);
for_agents!(a_plan_is_shown_whole_and_left_to_a_person: claude codex gemini qwen);

fn request(world: &World) -> Value {
    world.tab("a")["request"].clone()
}

/// Each line leaves a trace, and some have no letter or hold characters that do not show.
fn random_script(random: &mut Random, lines: u64) -> (String, String) {
    let words = ["~", "*", "plain", "é漢", "a\u{202e}b", "x\u{200b}y", "-- - --"];
    let lines: Vec<_> =
        (0..lines).map(|_| random.pick(&words).repeat(random.within(1..30) as usize)).collect();
    let quoted: String = lines.iter().map(|line| format!(" \\\n'{line}'")).collect();
    (format!("touch ran; printf '%s\\n'{quoted} > ran"), lines.join("\n") + "\n")
}

fn what_was_shown_is_what_ran(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    let (mut random, mut phone) = (Random::new(16), None);
    for lines in [4, 90, 12] {
        let (mut script, mut output) = random_script(&mut random, lines);
        if name == "claude" {
            // It refuses such a command by itself.
            [script, output] =
                [script, output].map(|text| text.replace(['\u{202e}', '\u{200b}'], ""));
        }
        world
            .run(&[
                "send",
                "a",
                &format!(
                    "script {}",
                    json!(script)
                        .to_string()
                        .replace('\u{202e}', "\\u202e")
                        .replace('\u{200b}', "\\u200b")
                ),
            ])
            .ok();
        assert_eq!(world.settle("a"), "waiting");
        let shown = request(&world);
        assert_eq!((&shown["command"], &shown["source"]), (&json!(script), &json!("program")));
        let (listing, visible) = (
            world.janus("list"),
            script.replace('\u{202e}', "⟨U+202E⟩").replace('\u{200b}', "⟨U+200B⟩"),
        );
        assert_contains(listing, &visible.replace('\n', "\n    │ "));
        world.janus(&format!("answer a --request {} allow", shown["id"]));
        assert_eq!(world.settle("a"), "idle");
        assert_eq!(world.laptop.read("proj/ran"), output);
        if lines == 90 {
            phone.insert(world.window(44, 30, "janus attach a")).wait_text("done:");
        }
    }
}

fn a_denial_tells_its_reason_and_always_lasts(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    assert_eq!(turn(&world, "a", "run touch made"), "waiting");
    world.run(&["answer", "a", "deny", "--reason", "Not before Tuesday"]).ok();
    assert_eq!(world.settle("a"), "idle");
    assert_contains(model.steps().pop().unwrap().body, "Not before Tuesday");
    assert!(!world.laptop.project.join("made").exists());

    assert_eq!(turn(&world, "a", "run touch made"), "waiting");
    let choices = request(&world)["choices"].as_array().unwrap().clone();
    assert!(choices[0] == "Allow" && choices.last().unwrap() == "Deny", "{choices:?}");
    world.janus("answer a 2");
    assert_eq!(world.settle("a"), "idle");
    world.laptop.sh("rm made");
    assert_eq!(turn(&world, "a", "run touch made"), "idle");
    assert!(world.laptop.project.join("made").exists());
}

fn every_kind_of_question_is_answered(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!(
        "harness {name} as a on devbox{}",
        if name == "codex" { " --model scripted-codex" } else { "" }
    ));
    if name == "codex" {
        assert_eq!(turn(&world, "a", "/plan"), "idle");
    }
    let told = |parts: &[&str]| {
        assert_eq!(world.settle("a"), "idle");
        let result = model.steps().pop().unwrap().result;
        parts.iter().for_each(|part| assert_contains(&result, part));
    };
    assert_eq!(turn(&world, "a", "ask"), "waiting");
    // The forms of Copilot CLI have no descriptions.
    assert_contains(world.janus("list"), if name == "copilot" { "1. Red" } else { "1. Red: warm" });
    assert_contains(world.try_janus("answer a allow").failed(1), "2. Blue");
    assert_contains(world.try_janus("answer a --choose 1,2").failed(1), "takes one choice");
    world.run(&["answer", "a", "--text", "Deep \"green\""]).ok();
    told(&["Deep", "green"]);

    assert_eq!(turn(&world, "a", "ask two"), "waiting");
    let first = request(&world)["id"].clone();
    world.janus("answer a blue");
    assert_eq!(world.settle("a"), "waiting");
    assert_contains(world.tab("a")["reason"].as_str().unwrap(), "Which shade? (2 of 2)");
    world.try_janus(&format!("answer a --request {first} blue")).failed(1);
    world.janus("answer a 1");
    told(&["Blue", "Red"]);

    assert_eq!(turn(&world, "a", "ask two"), "waiting");
    world.janus("answer a --text Olive");
    assert_eq!(world.settle("a"), "waiting");
    world.janus("answer a --text Pale");
    told(&["Olive", "Pale"]);

    if name != "codex" {
        assert_eq!(turn(&world, "a", "ask many"), "waiting");
        world.janus("answer a --choose 1,2");
        told(&["Red, Blue"]);
    }
    assert_eq!(turn(&world, "a", "ask"), "waiting");
    world.janus("answer a deny");
    assert_eq!(world.settle("a"), "idle");
}

fn two_requests_at_once_are_never_mixed_up(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    assert_eq!(turn(&world, "a", "both touch first-file | touch second-file"), "waiting");
    let shown = request(&world);
    let file = shown["command"].as_str().unwrap().trim_start_matches("touch ").to_owned();
    world.janus("answer a allow");
    let other = until(|| request(&world), |next| !next.is_null());
    assert!(other["command"].is_string() && other["command"] != shown["command"], "{other}");
    // These two run nothing until every request is answered.
    if !["qwen", "gemini"].contains(&name) {
        until(|| world.laptop.sh("git status --short"), |made| *made == format!("?? {file}"));
    }
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
}

fn sub_agents_ask_apart_and_their_tokens_count(name: &str) {
    let (world, model) = world_with(name);
    // The scripted model makes one call at a time in Codex's dialect.
    let (options, files) = match name {
        "codex" => (" --model scripted-codex", &["one"][..]),
        _ => ("", &["one", "two"][..]),
    };
    world.open(&format!("harness {name} as a on devbox{options}"));
    let conversation = world.tab("a")["conversation"].clone();
    let tasks: Vec<_> = files.iter().map(|file| format!("run touch {file}")).collect();
    let prompt = format!("delegate {}", tasks.join(" | "));
    world.janus(&format!("send a {prompt}"));
    let made = || world.devbox.sh_in(&world.path("a", "cwd"), "git ls-files --others");
    let mut allowed = std::collections::BTreeSet::new();
    while allowed.len() < files.len() {
        let shown = until(|| request(&world), |request| !request.is_null());
        world.janus(&format!("answer a --request {} allow", shown["id"]));
        // Qwen Code asks whether it may start a sub-agent, too.
        if let Some(command) = shown["command"].as_str() {
            allowed.insert(command.trim_start_matches("touch ").to_owned());
            until(made, |made| made.lines().eq(&allowed));
        } else {
            assert!(name == "qwen" && shown["text"].to_string().contains("? Agent run"), "{shown}");
        }
    }
    world.wait_for("a", "idle");
    until(
        || (world.tab("a")["tokens"]["input"].clone(), model.steps().len() * 100),
        |(counted, used)| counted == used && *used >= (2 + files.len() * 2) * 100,
    );
    assert_eq!(texts(&world, "a", "prompt"), [prompt]);
    assert!(conversation.is_null() || conversation == world.tab("a")["conversation"]);
}

#[test]
fn an_answer_from_before_a_sleep_approves_nothing() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a");
    assert_eq!(turn(&world, "a", "run touch harmless"), "waiting");
    let stale = request(&world)["id"].clone();
    world.janus("sleep a");
    world.janus("wake a");
    world.janus("send a run touch other");
    assert_eq!(world.settle("a"), "waiting");
    assert_contains(
        world.try_janus(&format!("answer a --request {stale} allow")).failed(1),
        "no longer open",
    );
}

#[test]
fn a_request_that_was_answered_in_the_terminal_is_not_shown_again() {
    let (world, _model) = world_with("claude");
    world.open("harness claude as a");
    for file in ["one", "two"] {
        assert_eq!(turn(&world, "a", &format!("run touch {file}")), "waiting");
        assert_eq!(request(&world)["command"], format!("touch {file}"));
        world.wait_text("a", "1. Yes");
        until(|| (world.janus("keys a 1"), request(&world)).1, Value::is_null);
        world.wait_for("a", "idle");
        world.janus("keys a C-u");
    }
}

fn a_plan_is_shown_whole_and_left_to_a_person(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!(
        "harness {name} as a -y{}",
        if name == "codex" { " --model scripted-codex" } else { "" }
    ));
    let plan = format!("# First\n\n{}\n**Last**", "- A step\n".repeat(80));
    let propose = || {
        world.run(&["send", "a", &format!("plan {}", plan.replace('\n', "\\n"))]).ok();
        // Codex asks only after its turn has ended.
        world.wait_for("a", "waiting");
        assert_eq!(request(&world)["kind"], "plan");
        assert_contains(request(&world)["text"].as_str().unwrap(), &plan);
    };
    if name != "claude" {
        assert_eq!(turn(&world, "a", "/plan"), "idle");
    }
    propose();
    world.run(&["answer", "a", "deny", "--reason", "Too long"]).ok();
    until(|| model.steps().pop().unwrap().body.contains("Too long"), |is_told| *is_told);
    assert_eq!(world.settle("a"), "idle");

    propose();
    let before = model.steps().len();
    world.janus("answer a allow");
    until(|| model.steps().len(), |count| *count > before);
    assert_eq!(world.settle("a"), "idle");

    if name == "codex" {
        assert_eq!(turn(&world, "a", "/plan"), "idle");
        world.janus("send a plan One step");
        world.wait_for("a", "waiting");
        let conversation = world.tab("a")["conversation"].clone();
        world.janus("answer a 2");
        until(|| world.tab("a")["conversation"].clone(), |new| *new != conversation);
    }
}

#[test]
fn a_shells_question_is_shown_and_takes_text() {
    let world = World::local();
    world.open("agent a");
    world.run(&["send", "a", "printf 'Continue? [y/n] '; read answer; echo got-$answer"]).ok();
    world.wait_for("a", "waiting");
    assert_contains(world.janus("list"), "│ Continue? [y/n]");
    world.janus("answer a --text y");
    world.wait_text("a", "got-y");
}

#[test]
fn the_console_shows_a_whole_request_and_interrupts_a_turn() {
    let (world, model) = world_with("claude");
    world.open("harness claude as a");
    let console = world.window(100, 30, "janus term");
    console.wait_text("a · typing");
    world.run(&["send", "a", r#"script "touch \\\nmade \\\n*""#]).ok();
    console.wait_text("Ctrl+] a reads it all");
    console.keys(&["C-]", "a"]);
    assert_contains(console.wait_text("│ made \\"), "1. Allow");
    console.keys(&["C-]", "y"]);
    until(|| world.laptop.project.join("made").exists(), |is_made| *is_made);

    world.janus("send a hold");
    model.await_hold();
    console.keys(&["C-]", "i"]);
    assert_eq!(
        (world.settle("a"), &world.tab("a")["outcome"]),
        ("idle".into(), &json!("interrupted"))
    );
}

for_agents!(a_line_that_an_escape_hides_is_on_the_card: copilot codex opencode gemini qwen);

fn a_line_that_an_escape_hides_is_on_the_card(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a"));
    let script = "touch shown # \x1b[2K\x1b[8m\ntouch hidden";
    assert_eq!(turn(&world, "a", &format!("script {}", json!(script))), "waiting");
    assert_eq!(request(&world)["command"], script);
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
    assert!(world.laptop.project.join("hidden").exists());
}

#[test]
fn a_command_that_is_wholly_hidden_can_only_be_denied() {
    let (world, _model) = world_with("copilot");
    world.open("harness copilot as a");
    assert_eq!(turn(&world, "a", r#"script "\u001b]0;x;touch hidden #\u0007""#), "waiting");
    assert_contains(world.try_janus("answer a allow").failed(1), "may hide some of it");
    world.janus("answer a deny");
    assert_eq!(world.settle("a"), "idle");
    assert!(!world.laptop.project.join("hidden").exists());
}

#[test]
fn a_command_that_auto_mode_cannot_check_is_shown_whole() {
    let (world, _model) = world_with("claude");
    world.settings("harnesses: {claude: {args: [--permission-mode, auto]}}");
    world.open("harness claude as a");
    for (answer, file) in [("deny", "refused"), ("allow", "made")] {
        let script = format!("perl -e 1; touch {file}\n{}", "echo more\n".repeat(60));
        assert_eq!(turn(&world, "a", &format!("script {}", json!(script))), "waiting");
        if answer == "deny" {
            world.wait_text("a", "enter to stay in auto mode");
            until(|| request(&world), |shown| shown["choices"] == json!([]));
            // It ignores keys for a moment after a dialog opens. One too many would answer the next.
            let press = || {
                world.janus("keys a Enter");
                world.run(&["wait", "a", "--text", "Yes", "--timeout", "10"]).code
            };
            until(press, |&code| code == Some(0));
        }
        until(|| request(&world), |shown| shown["command"] == script);
        assert_contains(world.janus("screen a"), "Auto mode can't check");
        world.janus(&format!("answer a {answer}"));
        assert_eq!(world.settle("a"), "idle");
    }
    assert_eq!(world.laptop.sh("git status --short"), "?? made");
}
