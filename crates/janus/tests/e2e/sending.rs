//! `send` and `answer` against a stand-in that makes the races happen.

use janus_testkit::processes::Signal;
use janus_testkit::{MCP_SERVER, World, assert_contains, until};

use crate::{both_places, heard, use_stand_in};
#[test]
fn a_slow_reader_gets_one_submission() {
    let world = World::remote();
    use_stand_in(&world, "--slow");
    for (place, machine) in both_places(&world) {
        let label = world.open(&format!("harness stand-in {place}"));
        assert_eq!(world.janus(&format!("send {label} one line")), "delivered");
        assert_eq!(heard(machine), ["one line"]);
    }
}
#[test]
fn a_send_never_answers_an_open_dialog() {
    let world = World::remote();
    use_stand_in(&world, "");
    for (place, machine) in both_places(&world) {
        let label = world.janus(&format!("harness stand-in {place} with ask 1"));
        assert_eq!(world.settle(&label), "waiting");
        assert_eq!(
            world.janus(&format!("send {label} --now hello")),
            "queued: waiting for permission: proceed"
        );
        assert_eq!(
            (heard(machine), &world.tab(&label)["queued"]),
            (vec!["ask 1".into()], &1.into())
        );
        world.janus(&format!("answer {label} deny"));
        assert_eq!(world.settle(&label), "idle");
        assert_eq!(heard(machine), ["ask 1", "answer no", "hello"]);
    }
}

/// The dialog opens between the text and its Enter.
#[test]
fn a_dialog_that_interrupts_a_send_is_left_for_a_person() {
    for option in ["--interrupt", "--swallow"] {
        let world = World::local();
        use_stand_in(&world, option);
        world.open("harness stand-in as a");
        assert_contains(world.janus("send a hello"), "queued: waiting for permission");
        assert!(heard(&world.laptop).is_empty());
        world.janus("answer a allow");
        assert_eq!(world.settle("a"), "idle");
        assert_eq!(heard(&world.laptop), ["answer yes", "hello"], "{option}");
    }
}

#[test]
fn sends_keep_their_order_and_now_does_not_wait_for_the_turn() {
    let world = World::local();
    use_stand_in(&world, "");
    world.open("harness stand-in as a");
    world.janus("send a work");
    assert_eq!(
        ["one", "two"].map(|text| world.janus(&format!("send a {text}"))),
        ["queued: working"; 2]
    );
    assert_eq!(world.janus("send a --now urgent"), "delivered");
    world.settle("a");
    assert_eq!(heard(&world.laptop), ["work", "urgent", "one", "two"]);
}

#[test]
fn text_that_would_act_as_keys_is_refused() {
    let world = World::local();
    use_stand_in(&world, "");
    world.open("harness stand-in as a");
    assert_contains(world.run(&["send", "a", "x\x1b[201~\rrm"]).failed(2), "janus keys");
    assert_contains(world.run(&["send", "a", " "]).failed(2), "empty");
    assert_contains(
        janus_testkit::Ran::of(&mut world.command(&["send", "a", "-"]), &vec![b'x'; 2 << 20])
            .failed(2),
        "limit",
    );
    assert!(heard(&world.laptop).is_empty());
}

#[test]
pub fn a_send_is_not_typed_into_a_shells_password_prompt() {
    let _bare = janus_testkit::bare_homes();
    let world = World::local();
    world.open("agent a");
    world.run(&["send", "a", "read -s -p Password: secret"]).ok();
    world.wait_for("a", "waiting");
    assert_eq!(world.janus("send a --now echo $secret > got"), "queued: waiting for password");
    world.janus("keys a typed Enter");
    janus_testkit::until(|| world.laptop.read("proj/got"), |text| text == "typed\n");
}
#[test]
fn a_draft_holds_a_send_until_it_is_gone() {
    let world = World::local();
    use_stand_in(&world, "");
    for label in [world.open("harness stand-in"), world.open("agent")] {
        world.janus(&format!("keys {label} half-typed"));
        assert_eq!(
            world.janus(&format!("send {label} echo alone $((6*7))")),
            "queued: there is a draft in the input"
        );
        world.janus(&format!("keys {label} C-u"));
        world.settle(&label);
    }
    assert_eq!(heard(&world.laptop), ["echo alone $((6*7))"]);
    assert_contains(world.janus("screen agent"), "\nalone 42");
}

#[test]
fn an_answer_never_lands_on_the_next_request_and_the_first_one_wins() {
    let world = World::remote();
    use_stand_in(&world, "");
    world.janus("harness stand-in as a on devbox with ask 3");
    world.settle("a");
    let open = || world.tab("a")["request"]["id"].clone();
    let first = open();
    let results = std::thread::scope(|scope| {
        let answer = || world.try_janus(&format!("answer a --request {first} allow")).code;
        [scope.spawn(answer), scope.spawn(answer)].map(|answer| answer.join().unwrap())
    });
    assert!(results.contains(&Some(0)) && results.contains(&Some(1)), "{results:?}");

    let second = until(open, |id| id.is_number() && *id != first);
    world.janus("keys a Down Down Enter");
    world.try_janus(&format!("answer a --request {second} allow")).failed(1);
    until(open, |id| id.is_number() && *id != second);
    assert_eq!(heard(&world.devbox), ["ask 3", "answer yes", "answer no"]);
}

#[test]
fn yes_allows_each_request_once_in_the_host_while_the_hub_stands_still() {
    let world = World::local();
    use_stand_in(&world, "");
    world.open("harness stand-in as a -y");
    world.janus("send a ask 3");
    world.signal(&world.laptop, "hub-serve", Signal::STOP);
    janus_testkit::until(|| heard(&world.laptop), |heard| heard[1..] == ["answer yes"; 3]);
    world.signal(&world.laptop, "hub-serve", Signal::CONT);
    world.settle("a");
    assert_eq!(
        world.janus("harness transcript a").matches("[Allowed once by -y: Proceed?]").count(),
        3
    );
}

#[test]
fn a_message_that_is_not_taken_is_reported_kept_and_never_retyped() {
    let world = World::local();
    world.laptop.install_script(
        "deaf",
        r"stty raw -echo; printf '> '; while :; do head -c 1 | tee -a ~/typed | tr -d '\r'; done",
    );
    world.settings("harnesses: {deaf: {command: [deaf]}}");
    world.open("harness deaf");
    assert_contains(
        world.try_janus("send deaf hello").failed(1),
        "unconfirmed: the text is still in the input",
    );
    assert_eq!(world.janus("queue deaf"), "unconfirmed: the text is still in the input\n    hello");
    assert_contains(world.janus("list"), "a message is unconfirmed");
    assert_eq!(world.laptop.read("typed"), "hello\r");
    world.janus("queue clear deaf");
    assert!(world.json("queue deaf").is_empty() && world.tab("deaf")["notices"][0].is_null());
}

#[test]
fn a_request_that_ignored_its_answer_can_be_answered_again() {
    let world = World::local();
    world.laptop.install_script(
        "stubborn",
        r"stty raw -echo; printf 'Go on?\r\n❯ 1. Yes\r\n  2. No\r\n'; head -c 2 > /dev/null; printf '\033[2Jdone'; exec cat",
    );
    world.settings("harnesses: {stubborn: {command: [stubborn]}}");
    world.janus("harness stubborn as a");
    world.wait_for("a", "waiting");
    assert_contains(world.try_janus("answer a 1").failed(1), "the same request still shows");
    until(|| world.tab("a")["request"].clone(), |request| !request.is_null());
    world.janus("answer a 1");
    world.wait_text("a", "done");
}

/// Some programs ask on one line, without a dialog.
#[test]
fn a_send_does_not_answer_a_yes_or_no_question_or_join_an_unfinished_command() {
    let _bare = janus_testkit::bare_homes();
    let world = World::local();
    world.laptop.install_script("asker", "printf 'Run it? (Y)es/(N)o [Yes]: '; exec cat");
    world.settings("harnesses: {asker: {command: [asker]}}");
    world.janus("harness asker");
    world.wait_for("asker", "waiting");
    assert_contains(world.janus("send asker yesterday"), "queued: waiting");
    for (command, state) in [
        ("read -p 'Delete all? [y/N] ' x", "waiting"),
        ("echo it's", "waiting"),
        ("printf go; read x", "working"),
    ] {
        let label = world.open("agent");
        world.run(&["send", &label, command]).ok();
        world.wait_for(&label, state);
        world.try_janus(&format!("wait {label} --for idle --timeout 1")).failed(124);
        assert_eq!(world.tab(&label)["state"], state, "{command}");
    }
}

#[test]
fn codex_gets_nothing_until_its_conversation_is_open() {
    let (world, _model) = crate::agents::world_with("codex");
    let laptop = &world.laptop;
    // Codex opens its conversation only once each required server has started.
    laptop.write("naming.py", "PREFIX = 'tool_'");
    laptop.write("server.py", MCP_SERVER);
    laptop.sh("mkfifo ~/gate");
    let script = format!("cd {}; cat gate; exec python3 server.py own", laptop.home.display());
    laptop.append(
        ".codex/config.toml",
        &format!(
            "[mcp_servers.slow]\nrequired = true\ncommand = 'sh'\nargs = ['-c', '{script}']\n"
        ),
    );
    world.janus("harness codex as a --model scripted-codex");
    world.wait_text("a", "? for shortcuts");

    assert_eq!(world.janus("send a /plan"), "queued: starting");
    world.janus("send a plan One step");
    laptop.sh(": > ~/gate");

    world.wait_for("a", "waiting");
    assert_eq!(world.tab("a")["request"]["kind"], "plan");
}
