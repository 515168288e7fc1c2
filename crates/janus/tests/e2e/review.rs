//! Reviewing and editing a remote tab's files in the dashboard. The scripts are in `web/tests`.

use janus_testkit::World;

use crate::dashboard::browse;

/// Returns a world whose tab `a` is the stand-in agent on the devbox, after the script's commit.
fn world_with_agent(script: &str) -> World {
    let world = World::remote();
    crate::use_stand_in(&world, "");
    world.devbox.sh(&format!("{script}\ngit add . && git commit -qm files"));
    world.open("harness stand-in as a on devbox");
    world
}

fn world_with_shell() -> World {
    let world = World::remote();
    world.open("agent a on devbox");
    world
}

#[test]
fn comments_follow_their_lines_and_are_sent_once() {
    let world = world_with_agent("seq -f 'line %g' 10 > list.txt");
    browse(&world, "comments");
    let message = "Comments on your changes:\n\n\
        list.txt:9\n> seven\nOn seven.\n\n\
        list.txt:7 (edited since this comment)\n> five\nOn five.\n\n\
        list.txt:2 (removed line)\n> line 2\nWhy did this go?\n\n\
        gone.txt (was line 1, which is no longer in the diff)\n> brief\nNeeded?";
    assert_eq!(crate::heard(&world.devbox), [message]);
}

#[test]
fn a_diff_is_coloured_and_in_words_on_a_desktop_and_a_phone() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/review");
    let world = world_with_agent(&format!("sh -e {fixtures}/before.sh"));
    browse(&world, "review");
    let message = "Comments on your changes:\n\nsrc/billing/invoice.ts:13\n\
        > const tax = roundToCents(subtotal * rateFor(customer.region));\nRound once, at the end.";
    assert_eq!(crate::heard(&world.devbox), [message]);
}

#[test]
fn a_diff_of_thousands_of_files_is_shown_up_to_its_limit() {
    browse(&world_with_shell(), "large-diff");
}

#[test]
fn files_are_made_found_copied_and_renamed_while_open() {
    browse(&world_with_shell(), "rearranging");
}

#[test]
fn no_edit_is_lost_on_a_slow_link() {
    browse(&world_with_shell(), "slow-saves");
}

#[test]
fn the_page_catches_up_with_what_changed_behind_it() {
    browse(&world_with_agent("touch kept"), "second-looks");
}
