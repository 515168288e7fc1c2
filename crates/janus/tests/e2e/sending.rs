//! `send` and `answer` against a stand-in that makes the races happen.

use janus_testkit::{World, assert_contains};

use crate::{both_places, heard, use_stand_in};

/// F5.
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

/// F6.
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

/// F6, with the dialog between the text and its Enter.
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
fn a_send_is_not_typed_into_a_shells_password_prompt() {
    let world = World::local();
    world.open("agent a");
    world.run(&["send", "a", "read -s -p Password: secret"]).ok();
    world.wait_for("a", "waiting");
    assert_eq!(world.janus("send a --now echo $secret > got"), "queued: waiting for password");
    world.janus("keys a typed Enter");
    janus_testkit::until(|| world.laptop.read("proj/got"), |text| text == "typed\n");
}
