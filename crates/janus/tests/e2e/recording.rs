//! Recordings.

use janus_testkit::{World, assert_contains, assert_lacks, until};

#[test]
pub fn asciinema_plays_a_recording_which_holds_output_only() {
    let _bare = janus_testkit::bare_homes();
    let world = World::remote();
    for (place, _) in crate::both_places(&world) {
        let label = world.open(&format!("agent {place}"));
        world.run(&["send", &label, r"read -s -p Password: x; printf 'caf\303'; sleep 0.1; printf '\251 \377 %s\n' done"]).ok();
        world.wait_for(&label, "waiting");
        world.janus(&format!("keys {label} hunter2 Enter"));
        world.wait_text(&label, "� done");
        let recording = world.path(&label, "recording");
        world.janus(&format!("close {label}"));
        assert_lacks(world.laptop.read(&recording), "hunter2");
        let player =
            world.window(120, 40, &format!("asciinema play --speed 50 {}", recording.display()));
        assert_contains(player.wait_text("[exit 0]"), "café � done");
    }
}

#[test]
pub fn a_flood_is_recorded_whole() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.janus("send a seq 1000000");
    world.settle("a");
    let recording = world.path("a", "recording");
    let expected: String = (1..=1_000_000).map(|number| format!("{number}\r\n")).collect();
    until(|| world.recorded(&recording).contains(&expected), |is_whole| *is_whole);
}
#[test]
fn the_caps_hold_and_keep_the_newest_output() {
    let world = World::local();
    world.settings("recording: {tab_limit: 5MB, total_limit: 8MB}");
    let size = |label: &str| -> u64 {
        let files = world.laptop.files(".janus/recordings").into_iter();
        files
            .filter(|file| file.to_str().unwrap().contains(label))
            .map(|file| file.metadata().unwrap().len())
            .sum()
    };
    for label in ["first", "second", "third"] {
        world.open(&format!("agent {label}"));
        world.janus(&format!(
            "send {label} yes $(seq -s, 30) | head -c 12000000; echo end $((6*7))"
        ));
        world.settle(label);
        let recording = world.path(label, "recording");
        until(|| world.recorded(&recording).contains("end 42"), |is_recorded| *is_recorded);
        world.janus(&format!("close {label}"));
        assert!((2_000_000..=5_000_000).contains(&size(label)), "{}", size(label));
        assert!(size("") <= 8_000_000);
        world.laptop.sh(&format!(
            "script -qec 'asciinema cat {}' /dev/null > /dev/null",
            recording.display()
        ));
    }
}
#[test]
fn a_folder_that_cannot_be_written_gives_one_warning_and_the_agent_runs_on() {
    let world = World::local();
    world.open("agent a");
    until(|| world.path("a", "recording").exists(), |exists| *exists);
    // A file in the folder's place stops root too.
    world.laptop.sh("rm -r ~/.janus/recordings; touch ~/.janus/recordings");
    for _ in 0..3 {
        assert_eq!(world.in_tab("a", "echo alive"), "alive");
    }
    let notices = until(
        || world.tab("a")["notices"].as_array().unwrap().clone(),
        |notices| !notices.is_empty(),
    );
    assert_eq!(notices.len(), 1);
    assert_contains(notices[0].as_str().unwrap(), "recording: cannot write");
}
