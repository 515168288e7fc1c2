//! The real `opencode acp`, as a tab's agent and as a monitor.

use janus_testkit::{Server, World, assert_contains, assert_lacks, until};

use crate::agents::{entries, texts, world_with};

fn connections(world: &World, label: &str) -> String {
    world.janus(&format!("connection list in {label}"))
}

#[test]
fn a_conversation_streams_asks_is_cancelled_and_goes_on_until_reset() {
    let (world, model) = world_with("opencode");
    for (label, place) in [("near", "--no-workspace"), ("far", "on devbox")] {
        world.open(&format!("agent {label} {place}"));
        let acp = |words: &str| world.try_janus(&format!("acp in {label} {words}"));
        assert_eq!(acp("say hello").ok(), "hello");
        assert_contains(connections(&world, label), "acp:opencode");

        std::thread::scope(|scope| {
            let turn = scope.spawn(|| acp("run pwd | tee made.txt").ok());
            world.wait_for(label, "waiting");
            assert_contains(world.tab(label)["request"]["text"].as_str().unwrap(), "made.txt");
            world.janus(&format!("answer {label} allow"));
            assert_contains(turn.join().unwrap(), "done: ");
        });
        assert!(world.path(label, "cwd").join("made.txt").exists());
        std::thread::scope(|scope| {
            scope.spawn(|| acp("run touch refused"));
            world.wait_for(label, "waiting");
            world.janus(&format!("answer {label} deny"));
        });
        assert!(!world.path(label, "cwd").join("refused").exists());

        let window =
            world.window(80, 24, &format!("janus acp in {label} hold; echo ended $?; cat"));
        window.wait_text("thinking");
        assert_contains(acp("say second").failed(1), "still answering");
        window.keys(&["C-c"]);
        world.wait_for(label, "idle");

        world.janus("restart");
        assert_eq!(acp("recall").ok(), "first: say hello");
        until(
            || texts(&world, label, "reply"),
            |replies| replies.last().is_some_and(|last| last == "first: say hello"),
        );
        acp("reset").ok();
        assert_lacks(connections(&world, label), "acp:");
        assert_eq!(acp("recall").ok(), "first: recall");
    }
    world.janus("connection close acp:opencode in far");
    assert_lacks(connections(&world, "far"), "acp:");
    world.janus("schedule question every 1s acp in near say scheduled");
    until(|| world.janus("notifications"), |notes| notes.contains("scheduled"));
    world.janus("schedule cancel question");
    until(|| world.in_tab("near", "janus acp say inside"), |reply| reply == "inside");
    assert_contains(world.in_tab("far", "janus acp say inside"), "A remote or isolated tab");
    assert!(model.steps().iter().all(|step| step.key == "made-up-key"));
    world.janus("close far");
    world.assert_nothing_left();
}

#[test]
fn a_remote_agent_uses_the_database_and_browser_of_the_hubs_machine() {
    let (world, _model) = world_with("opencode");
    world.laptop.install("chromium", "/usr/bin/chromium".as_ref());
    let page = Server::of_page("<title>Stock</title><p>Seven crates".into());
    world.janus("db sqlite create shop");
    world.janus(
        "db sqlite query shop create table fruit (name); insert into fruit values ('quince')",
    );
    world.open("agent a on devbox");
    let call = |order: &str| world.run(&["acp", "in", "a", "call", order]).ok();

    assert_contains(
        call(r#"db {"action": "query", "name": "shop", "sql": "select * from fruit"}"#),
        "quince",
    );
    world.laptop.sh("cd; janus db sqlite create private");
    let listed = call(r#"db {"action": "list"}"#);
    assert!(listed.contains("shop") && !listed.contains("private"), "{listed}");
    assert_contains(call(r#"db {"action": "delete", "name": "private"}"#), "create private");
    let visit =
        format!(r#"browser {{"action": "goto", "url": "http://127.0.0.1:{}/"}}"#, page.port);
    assert_contains(call(&visit), "browser.allow");
    world.settings(&format!("browser: {{allow: ['127.0.0.1:{}']}}", page.port));
    assert_contains(call(&visit), "Stock");
    assert_contains(call(r#"browser {"action": "content"}"#), "Seven crates");

    let unlisted = Server::of_page("Private".into());
    let fetch = format!(
        "fetch('http://127.0.0.1:{}/', {{mode: 'no-cors'}}).then(() => 'reached', () => 'refused')",
        unlisted.port
    );
    assert_eq!(world.janus(&format!("browser in a eval {fetch}")), "refused");
    world.open("agent cut on devbox --offline");
    assert_contains(world.try_janus("browser in cut content").failed(1), "offline");

    let used = entries(&world, "a", "tool");
    assert_eq!(
        used.iter().map(|entry| entry["name"].as_str().unwrap()).collect::<Vec<_>>(),
        ["db", "db", "db", "browser", "browser", "browser", "browser"]
    );
    assert!(!world.devbox.home.join(".janus/databases").exists());
    assert_contains(world.in_tab("a", "janus db sqlite list"), "A remote or isolated tab");
    world.janus("close a");
    until(|| world.processes(&world.laptop, "chromium"), Vec::is_empty);
}

#[test]
fn not_installed_and_not_signed_in_name_the_machine() {
    let world = World::remote();
    world.open("agent a on devbox");
    assert_contains(
        world.try_janus("acp in a hello").failed(1),
        "opencode is not installed on devbox",
    );

    world.devbox.install_script(
        "locked",
        r#"answer() { read -r line; id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},$1}"; }
           answer '"result":{"protocolVersion":1}'; answer '"error":{"code":-32000,"message":"Authentication required"}'; cat"#,
    );
    world.settings("acp: {command: [locked]}");
    assert_contains(
        world.try_janus("acp in a hello").failed(1),
        "locked is not signed in on devbox",
    );
    assert_eq!(world.settle("a"), "idle");
    assert_contains(world.try_janus("monitor reviewer a").failed(1), "must have no tools");
}

#[test]
fn a_monitor_has_no_tools_and_its_command_waits_for_a_person() {
    let (world, model) = world_with("opencode");
    world.settings("acp: {monitor_interval: 1s}");
    world.open("agent a");
    world.open("agent far on devbox");
    assert_contains(world.try_janus("monitor nobody far").failed(1), "reviewer or security");
    world.janus("monitor security a far");
    world.janus("restart");
    assert_eq!(world.json("monitors")[0]["tabs"], serde_json::json!(["a", "far"]));

    // A message reaches a shell's feed, and not its screen.
    world.janus("msg far alarm-42");
    let notes = until(|| world.json("notifications"), |notes| !notes.is_empty());
    assert_eq!(
        [&notes[0]["from"], &notes[0]["text"], &notes[0]["command"]],
        ["monitor security", "The **alarm** went off.", "send a touch clicked"]
    );
    assert!(model.steps().is_empty(), "a request that offers tools counts as a step");
    assert!(!world.laptop.project.join("clicked").exists());
    world.janus("unmonitor security");
    until(|| world.processes(&world.laptop, "opencode"), Vec::is_empty);
    assert!(world.json("monitors").is_empty());
}

#[test]
fn a_remote_agent_has_the_forwarded_key_and_stays_in_its_isolation() {
    let (mut world, model) = (World::remote(), janus_testkit::Model::start());
    world.devbox.install_agent("opencode", &model);
    world.laptop.write(".janus/opencode-token", "forwarded-key");
    let secret = world.devbox.write(".ssh/id_made_up", "hidden words");
    world.open("agent a on devbox");
    // With a typist the terminal is in the host's quick lane, where an agent could not be confined.
    let window = world.window(80, 24, "janus attach a");
    window.wait_text("$");
    let reply = std::thread::scope(|scope| {
        let turn = scope.spawn(|| world.janus(&format!("acp in a run cat {}", secret.display())));
        while !turn.is_finished() {
            until(|| turn.is_finished() || world.tab("a")["state"] == "waiting", |is_due| *is_due);
            world.try_janus("answer a allow");
        }
        turn.join().unwrap()
    });
    assert_lacks(&reply, "hidden words");
    assert_contains(reply, "id_made_up: ");
    assert_eq!(model.steps()[0].key, "forwarded-key");
}

#[test]
fn opencode_with_a_key_that_its_provider_refuses_is_not_signed_in() {
    let (world, _model) = world_with("opencode");
    world.open("agent a on devbox");
    assert_contains(
        world.try_janus("acp in a refuse").failed(1),
        "opencode is not signed in on devbox",
    );
}

/// It starts once the gate has been opened, notes each prompt, and fails it as too long.
const GATED_AGENT: &str = r#"answer() { read -r line; id=${line#*\"id\":}; echo "{\"jsonrpc\":\"2.0\",\"id\":${id%%[,\}]*},$1}"; }
    cat ~/gate; answer '"result":{"protocolVersion":1}'; answer '"result":{"sessionId":"one"}'
    answer '"error":{"code":-32603,"message":"too long: 214017 tokens"}'; echo "$line" >> ~/prompts; read -r line"#;

#[test]
fn a_prompt_that_is_cancelled_during_the_start_is_not_sent_and_a_dead_agent_is_replaced() {
    let world = World::local();
    world.laptop.install_script("gated", GATED_AGENT);
    world.laptop.sh("mkfifo ~/gate");
    world.settings("acp: {command: [gated]}");
    world.open("agent a");
    std::thread::scope(|scope| {
        scope.spawn(|| world.try_janus("acp in a cancelled"));
        world.wait_for("a", "working");
        world.janus("acp in a cancel");
    });
    world.laptop.sh(": > ~/gate; rm ~/gate; touch ~/gate");
    assert_lacks(world.try_janus("acp in a second").failed(1), "signed in");
    assert_lacks(until(|| world.laptop.read("prompts"), |all| all.contains("second")), "cancelled");

    assert_contains(world.try_janus("acp in a fatal").failed(1), "has stopped");
    assert_contains(world.try_janus("acp in a fourth").failed(1), "too long");
}
