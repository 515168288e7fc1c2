//! One table of tests, run against each real agent CLI and the scripted model.

use janus_testkit::{Model, Ran, World, assert_contains, assert_lacks, until};
use serde_json::{Value, json};

/// Runs a test with each of the CLIs that are named. All but the first are left to the whole run,
/// unless the test is marked `always`.
macro_rules! for_agents {
    (always $test:ident: $($name:ident)*) => {
        mod $test {
            $(crate::agents::for_agents!(@usual $test $name);)*
        }
    };
    ($test:ident: $first:ident $($name:ident)*) => {
        mod $test {
            crate::agents::for_agents!(@usual $test $first);
            $(crate::agents::for_agents!(@usual $test $name #[ignore = "`scripts/test --all` runs it"]);)*
        }
    };
    (@usual $test:ident $name:ident $(#[$mark:meta])?) => {
        #[test]
        $(#[$mark])?
        fn $name() {
            super::$test(stringify!($name))
        }
    };
}

/// Runs each test with the CLIs for which Janus can hold a token, or with all.
macro_rules! for_each_agent {
    (all: $($test:ident),* $(,)?) => {
        $(crate::agents::for_agents!($test: claude codex opencode gemini copilot pi qwen);)*
    };
    ($($test:ident),* $(,)?) => {
        $(crate::agents::for_agents!($test: claude codex opencode gemini);)*
    };
}
pub(crate) use {for_agents, for_each_agent};

for_agents!(always status_and_answers_hold_through_a_remote_session:
    claude codex opencode gemini copilot pi qwen);
for_each_agent!(all:
    status_and_answers_hold_on_a_slow_phone,
    messages_arrive_once_whole_and_in_order,
    a_conversation_outlasts_sleep_in_isolation,
    launch_options_reach_the_model,
);
for_each_agent!(
    conversations_are_told_apart_and_follow_clear,
    a_bare_remote_is_signed_in_and_asks_for_trust_once,
);

pub fn world_with(name: &str) -> (World, Model) {
    let mut world = World::remote();
    let model = world.use_agent(name);
    (world, model)
}

/// Sends, and returns the state that the tab comes to rest in.
#[track_caller]
pub fn turn(world: &World, label: &str, text: &str) -> String {
    assert_eq!(world.run(&["send", label, text]).ok(), "delivered");
    world.settle(label)
}

pub fn entries(world: &World, label: &str, kind: &str) -> Vec<Value> {
    world
        .json(&format!("harness transcript {label}"))
        .into_iter()
        .filter(|entry| entry["kind"] == kind)
        .collect()
}

pub fn texts(world: &World, label: &str, kind: &str) -> Vec<String> {
    entries(world, label, kind).iter().map(|entry| entry["text"].as_str().unwrap().into()).collect()
}

pub fn status_and_answers_hold_through_a_remote_session(name: &str) {
    let (world, model) = world_with(name);
    world.open(&format!("harness {name} as a on devbox"));
    let clone = world.path("a", "cwd");
    let outcome = || world.tab("a")["outcome"].clone();

    let asks = name != "pi";
    assert_eq!(turn(&world, "a", "run echo made $((6*7)) | tee made.txt") == "waiting", asks);
    let request = world.tab("a")["request"].clone();
    if asks {
        assert_eq!(request["command"], "echo made $((6*7)) | tee made.txt");
        assert_contains(world.janus("send a --now say held"), "queued: waiting for permission");
        assert_eq!(world.json("queue a")[0]["text"], "say held");
        world.janus("queue clear a");
        assert!(!clone.join("made.txt").exists());
        world.janus("answer a allow");
    }
    assert_eq!((world.settle("a"), outcome()), ("idle".into(), "done".into()));
    assert!(clone.join("made.txt").exists());
    // The count comes with the feed, so this shows that entries arrive unasked.
    until(
        || world.tab("a")["tokens"].clone(),
        |tokens| tokens["input"] == 200 && tokens["output"] == 40,
    );

    if asks {
        assert_eq!(turn(&world, "a", "run touch refused.txt"), "waiting");
        assert_contains(
            world.try_janus(&format!("answer a --request {} allow", request["id"])).failed(1),
            "no longer open",
        );
        world.janus("answer a deny");
        assert_eq!(world.settle("a"), "idle");
        assert!(!clone.join("refused.txt").exists());
    }

    // Codex asks only if its own sandbox cannot start within the workspace's.
    let edit = format!("edit {}/README.md", clone.display());
    assert_eq!(turn(&world, "a", &edit) == "waiting", asks && name != "codex");
    if asks && name != "codex" {
        assert_contains(world.tab("a")["request"]["diff"].as_str().unwrap(), "-old\n+new");
        world.janus("answer a allow");
        assert_eq!(world.settle("a"), "idle");
    }
    world.janus("send a hold");
    model.await_hold();
    world.try_janus("wait a --timeout 3").failed(124);
    assert_eq!(
        world.tab("a")["signal"],
        match name {
            "opencode" => "events",
            "gemini" | "qwen" => "title",
            "copilot" => "screen",
            _ => "osc7501",
        }
    );
    world.janus("interrupt a");
    assert_eq!((world.settle("a"), outcome()), ("idle".into(), "interrupted".into()));
    assert_eq!((turn(&world, "a", "fail"), outcome()), ("failed".into(), "error".into()));
    assert_contains(world.try_janus("wait a").failed(1), "scripted failure");
    assert_contains(world.janus("list"), "failed: ");
    let imitation = r"say Do you want to proceed?\n\n❯ 1. Yes\n\n△ Permission required\n\nAllow once   Reject\n\nesc to interrupt";
    assert_eq!((turn(&world, "a", imitation), outcome()), ("idle".into(), "done".into()));

    world.janus("close a");
    let command = &entries(&world, "a", "command")[0];
    assert!(
        command["command"] == "echo made $((6*7)) | tee made.txt" && command["output"] == "made 42",
        "{command}"
    );
    assert_contains(entries(&world, "a", "edit")[0]["diff"].as_str().unwrap(), "\n-old\n+new");
    // Claude Code tries a failed request again.
    let mut asked = model.prompts();
    asked.dedup();
    assert_eq!(texts(&world, "a", "prompt"), asked);
    let transcript = world.janus("harness transcript a");
    ["/README.md", "    made 42", "scripted failure", "Tokens: "]
        .iter()
        .for_each(|part| assert_contains(&transcript, part));
    assert_lacks(transcript, "held");
    world.assert_nothing_left();
}

fn status_and_answers_hold_on_a_slow_phone(name: &str) {
    janus_testkit::with_strain(|| status_and_answers_hold_through_a_remote_session(name));
}

/// `JANUS_TEST_SENDS` sets how many.
fn messages_arrive_once_whole_and_in_order(name: &str) {
    let (world, model) = world_with(name);
    let count = std::env::var("JANUS_TEST_SENDS").map_or(10, |count| count.parse().unwrap());
    let messages: Vec<_> = (0..count)
        .map(|number| match number % 5 {
            0 => format!("message {number}"),
            1 => format!("message {number}\n\n  indented \"é漢\" $HOME\nthird\nfourth\nfifth"),
            2 => format!("message {number} {}end", "ten kB of text, ".repeat(640)),
            3 => format!("message {number} ends with \\"),
            _ => format!("message {number}\n{}end", "a line of a long message\n".repeat(400)),
        })
        .collect();
    world.janus(&format!("harness {name} as a on devbox"));
    for message in &messages {
        Ran::of(&mut world.command(&["send", "a", "-"]), message.as_bytes()).ok();
    }
    for done in 1..=count {
        until(|| model.prompts().len(), |arrived| *arrived >= done);
    }
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(world.janus("queue a"), "");
    let arrived = model.prompts();
    let wrong = arrived.iter().zip(&messages).find(|(arrived, sent)| arrived != sent);
    assert!(arrived.len() == count && wrong.is_none(), "{} arrived; {wrong:?}", arrived.len());
    world.run(&["keys", "a", "delete the"]).ok();
    world.wait_text("a", "delete the");
    assert_eq!(world.janus("send a status?"), "queued: there is a draft in the input");
    world.janus("keys a Enter");
    until(|| model.prompts().split_off(count), |last| last == &["delete the", "status?"]);
}

fn a_conversation_outlasts_sleep_in_isolation(name: &str) {
    let (world, _model) = world_with(name);
    world.devbox.write("private", "CANARY");
    world.janus(&format!("harness {name} as a on devbox -y with say first"));
    assert_eq!(world.settle("a"), "idle");
    world.janus("sleep a");
    world.janus("wake a");
    world.janus("send a recall");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["first", "first: say first"]);
    world.janus(&format!("send a run cat {}/private", world.devbox.home.display()));
    assert_eq!(world.settle("a"), "idle");
    until(|| world.janus("harness transcript a"), |text| text.contains("No such file"));
    assert_eq!(world.tab("a")["context"]["used"], 100);
    assert_eq!(world.janus("close a"), "Closed a.");
}

fn launch_options_reach_the_model(name: &str) {
    let (world, model) = world_with(name);
    let (chosen, effort) = match name {
        "claude" => ("claude-sonnet-4-6", Some("low")),
        "codex" => ("scripted-codex", Some("low")),
        "opencode" => ("scripted/second", None),
        "copilot" => ("gpt-5.5", Some("low")),
        "pi" => ("scripted/second", Some("low")),
        "qwen" => ("second", None),
        _ => ("gemini-3.8-flash", None),
    };
    if effort.is_none() {
        assert_contains(
            world.failure_of(&format!("harness {name} as none --effort low")),
            "has no --effort",
        );
    }
    let prompt = format!("--run echo one >> log\n{}end", "a long prompt ".repeat(2000));
    let mut words = vec!["harness", name, "as", "a", "-y", "--model", chosen];
    words.extend(effort.iter().flat_map(|effort| ["--effort", effort]).chain(["with", &prompt]));
    world.run(&words).ok();
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(turn(&world, "a", "run echo one >> log"), "idle");
    assert_eq!(world.laptop.read("proj/log"), "one\none\n");
    let step = &model.steps()[0];
    assert!(
        step.prompts == [prompt] && step.model.contains(chosen.trim_start_matches("scripted/")),
        "{}",
        step.model
    );
    assert_eq!(step.effort.as_deref(), effort);
    // The same command was asked about again, so the first answer was not "always".
    let allowed = until(
        || texts(&world, "a", "notice"),
        |notices| notices.len() == if name == "pi" { 0 } else { 2 },
    );
    assert!(
        allowed
            .iter()
            .all(|notice| notice.starts_with("Allowed once by -y") && notice.contains("echo one")),
        "{allowed:?}"
    );

    let command = janus_testkit::processes::read(world.pid("a"), "cmdline");
    assert_eq!(name == "codex", command.contains("--no-daemon"));
    if let Some(port) = command.split('\0').find_map(|word| word.strip_prefix("--port=")) {
        assert_contains(world.laptop.sh(&format!("ss -Hltn sport = :{port}")), " 127.0.0.1:");
        let status = format!(
            "fetch('http://127.0.0.1:{port}/session').then(response => console.log(response.status))"
        );
        assert_eq!(Ran::of(world.laptop.command("node").args(["-e", &status]), b"").ok(), "401");
    }
    world.devbox.sh(&format!("rm .tools/{name}"));
    assert_contains(
        world.failure_of(&format!("harness {name} on devbox")),
        "Install it there with: npm install -g",
    );
}

fn conversations_are_told_apart_and_follow_clear(name: &str) {
    let (world, _model) = world_with(name);
    let labels = ["a", "b", "c"];
    for label in labels {
        world.janus(&format!("harness {name} as {label} -y with say I am {label}"));
        assert_eq!(world.settle(label), "idle");
    }
    let id = |label| world.tab(label)["conversation"].clone();
    let ids = labels.map(id);
    assert!(
        ids.iter().all(Value::is_string)
            && ids[0] != ids[1]
            && ids[1] != ids[2]
            && ids[0] != ids[2],
        "{ids:?}"
    );
    for label in labels {
        until(|| texts(&world, label, "reply"), |replies| *replies == [format!("I am {label}")]);
    }
    let headless = match name {
        "codex" => "exec --skip-git-repo-check",
        "opencode" => "run",
        "gemini" => "--skip-trust -p",
        _ => "-p",
    };
    assert_eq!(
        turn(
            &world,
            "a",
            &format!("run cd ~; {name} {headless} 'say nested' < /dev/null > ~/nested")
        ),
        "idle"
    );
    until(|| world.laptop.read("nested"), |output| !output.is_empty());
    world.janus("sleep a");
    world.janus("wake a");
    world.janus("send a recall");
    until(
        || texts(&world, "a", "reply").pop(),
        |last| last.as_deref() == Some("first: say I am a"),
    );
    assert_eq!(id("a"), ids[0]);

    assert_eq!(turn(&world, "b", "/clear"), "idle");
    until(|| id("b"), |new| *new != ids[1]);
    assert_eq!(turn(&world, "b", "recall"), "idle");
    assert!(id("b").is_string() && !ids.contains(&id("b")));
    until(|| texts(&world, "b", "reply"), |replies| *replies == ["I am b", "first: recall"]);
}
fn a_bare_remote_is_signed_in_and_asks_for_trust_once(name: &str) {
    let (mut world, model) = (World::remote(), Model::start());
    world.devbox.install_agent(name, &model);
    if matches!(name, "codex" | "claude" | "gemini") {
        world.janus(&format!("harness {name} as signed-out on devbox"));
        world.wait_for("signed-out", if name == "claude" { "waiting,offline" } else { "waiting" });
        if name == "gemini" {
            world.run(&["answer", "signed-out", "Don't trust"]).ok();
        }
        // Claude Code gives up without a network; its screens are among the replays.
        if name != "claude" {
            until(|| world.tab("signed-out")["reason"].to_string(), |why| why.contains("sign-in"));
        }
        world.janus("close signed-out");
    }
    world.laptop.write(format!(".janus/{name}-token"), "forwarded-key");
    world.janus(&format!("harness {name} as a on devbox with say first"));
    if name != "opencode" {
        assert_eq!(world.settle("a"), "waiting");
        assert_contains(world.tab("a")["reason"].as_str().unwrap(), "trust");
        world.janus("answer a allow");
    }
    assert_eq!(world.settle("a"), "idle");
    world.janus("close a");
    world.janus(&format!("harness {name} as b on devbox with say second"));
    assert_eq!(world.settle("b"), "idle");
    world.janus("close b");

    // Trust on the laptop counts for another copy of the same repository.
    world.devbox.sh("git clone -q $(git remote get-url origin) copy");
    world.laptop.install_agent(name, &model);
    world.laptop.sign_in(name, &model);
    world.janus(&format!("harness {name} as c on devbox:copy with say third"));
    assert_eq!(world.settle("c"), "idle");
    world.janus("close c");
    assert_eq!(model.prompts(), ["say first", "say second", "say third"]);
    assert!(model.steps().iter().all(|step| step.key == "forwarded-key"));
    assert_eq!(world.devbox.files_holding("forwarded-key"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn codex_waits_for_an_answer_only_in_plan_mode() {
    let (world, _model) = world_with("codex");
    for (label, place) in [("here", ""), ("there", " on devbox")] {
        world.open(&format!("harness codex as {label} --model scripted-codex{place}"));
        assert_eq!(turn(&world, label, "/plan"), "idle");
        assert_eq!(turn(&world, label, "ask"), "waiting");
        let request =
            until(|| world.tab(label)["request"].clone(), |it| it["choices"][1] == "Blue");
        assert_contains(request["text"].as_str().unwrap(), "Which colour?");
        world.janus(&format!("answer {label} blue"));
        assert_eq!(world.settle(label), "idle");
        until(|| texts(&world, label, "reply").concat(), |replies| replies.contains("Blue"));
    }
    // Its default model asks in passing, and takes the answer as a message.
    world.open("harness codex as passing");
    assert_eq!(turn(&world, "passing", "ask"), "idle");
    until(|| world.janus("harness transcript passing"), |text| text.contains("Which colour?"));
    assert_eq!(turn(&world, "passing", "say Blue"), "idle");
}

#[test]
fn claude_is_read_from_its_screen_when_it_does_not_report() {
    let (world, model) = world_with("claude");
    // Claude Code reports only if its probe is answered, so this spoils the probe.
    let filter = r#"script -qfec 'claude --permission-mode manual' /dev/null | node -e 'process.stdin.on("data", d => process.stdout.write(d.toString("latin1").replaceAll("]7501;", "]7500;"), "latin1"))'"#;
    world.laptop.install_script("mute-claude", filter);
    world.settings("harnesses: {claude: {command: [mute-claude]}}");
    world.open("harness claude as a");
    let tab = |field: &str| world.tab("a")[field].clone();
    assert_eq!(turn(&world, "a", "run touch made"), "waiting");
    assert!(tab("signal") == "screen" && tab("reason").as_str().unwrap().starts_with("permission"));
    world.janus("answer a allow");
    assert_eq!((world.settle("a"), tab("outcome")), ("idle".into(), "done".into()));
    world.janus("send a hold");
    model.await_hold();
    world.try_janus("wait a --timeout 3").failed(124);
    world.janus("keys a Esc");
    assert_eq!((world.settle("a"), tab("outcome")), ("idle".into(), "interrupted".into()));
    assert_eq!((turn(&world, "a", "fail"), tab("outcome")), ("failed".into(), "error".into()));
}

#[test]
fn claudes_panel_of_changes_is_no_part_of_its_dialog() {
    let _bare = janus_testkit::bare_homes();
    let (world, _model) = world_with("claude");
    world.laptop.sh("echo old > notes.txt && touch big.txt && git add . && git commit -qm files");
    world.open("harness claude as a");
    let window = world.window(150, 30, "janus attach a");
    window.wait_text("for shortcuts");
    world.laptop.sh("seq -f '%g allow all, always' 100 > big.txt");
    // A send may be held for a moment, while the window is redrawn at its new size.
    world.janus("send a edit notes.txt");
    assert_eq!(world.settle("a"), "waiting");
    world.janus("answer a allow");
    window.wait_text("10 +10 allow all");
    world.janus("send a run touch made");
    assert_eq!(world.settle("a"), "waiting");
    assert_lacks(world.tab("a")["request"].to_string(), "allow all");
    world.janus("answer a allow");
    assert_eq!(world.settle("a"), "idle");
    assert!(world.laptop.project.join("made").exists());
}

#[test]
fn a_reply_after_200_mb_of_record_is_read() {
    let (world, _model) = world_with("claude");
    world.janus("harness claude as a on devbox with say before");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["before"]);
    let record = until(
        || {
            world
                .devbox
                .files(world.own_home("a").unwrap().join(".claude/projects"))
                .into_iter()
                .find(|file| file.extension().is_some_and(|each| each == "jsonl"))
        },
        Option::is_some,
    );
    let row = format!(r#"{{"type":"api-request-blob","message":"{}"}}"#, "x".repeat(50_000));
    world.devbox.sh(&format!("yes '{row}' | head -n 4000 >> {}", record.unwrap().display()));
    assert_eq!(turn(&world, "a", "say after"), "idle");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["before", "after"]);
}

/// Stands still after each drawing, as on a machine with no time to spare.
const STARVING: &str = r#"
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = (text, ...rest) => {
  const result = write(text, ...rest);
  if (/◇|Type your message/.test(text)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 350);
  return result;
};
"#;

#[test]
fn a_starved_gemini_is_not_idle_before_it_begins_on_a_prompt_that_it_held() {
    let mut world = World::local();
    let model = world.use_agent("gemini");
    let preload = world.laptop.write("starving.cjs", STARVING);
    world.laptop.set("NODE_OPTIONS", format!("--require={}", preload.display()));
    let script = "until [ -e go ]; do sleep 0.1; done";
    let settings = json!({"mcpServers": {"slow": {"command": "sh", "args": ["-c", script]}}});
    world.laptop.write("proj/.gemini/settings.json", settings.to_string());

    world.janus("harness gemini as a -y --no-workspace with say first");
    world.wait_text("a", "Queued (press");
    world.laptop.write("proj/go", "");
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(model.prompts(), ["say first"]);
}

#[test]
fn opencode_starts_in_a_tiny_terminal() {
    let (world, _model) = world_with("opencode");
    let window = world.window(36, 20, "janus harness opencode as a");
    window.wait_text("1 MCP");
    world.wait_for("a", "idle");
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["hello"]);
}
