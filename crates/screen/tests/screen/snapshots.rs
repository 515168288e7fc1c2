//! A viewer that joins at any moment ends up with what the program's own terminal holds.

use std::time::{Duration, Instant};

use janus_protocol::{Size, frame_cost};
use janus_screen::{Screen, Viewer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::outputs::{output, seeded, size};

const HISTORY: usize = 10_000;

/// The end of a snapshot: margins, cursor, pen, modes, title and colours.
fn modes(screen: &Screen) -> String {
    let snapshot = String::from_utf8(screen.snapshot()).expect("snapshots are UTF-8");
    snapshot.rsplit("\x1b7").take(1).collect()
}

/// Every visible cell with its colours, and the cursor.
fn picture(screen: &Screen) -> String {
    String::from_utf8(screen.repaint(screen.size())).expect("pictures are UTF-8")
}

fn saved_and_restored(screen: &Screen, rows: usize) -> Screen {
    let (saved, parts) = screen.save(rows);
    Screen::restore(saved, &Vec::from_iter(parts.iter().map(|part| &**part))).expect("it is whole")
}

#[test]
fn a_saved_screen_has_the_rows_that_were_asked_for_and_says_if_it_lacks_older_ones() {
    let mut screen = Screen::new(Size::new(80, 10), 10_000);
    for number in 0..9000 {
        screen.feed(format!("line {number} {:60}.\r\n", "").as_bytes());
    }
    let whole = screen.text_with_history();
    screen.pack_history();
    assert_eq!(saved_and_restored(&screen, usize::MAX).text_with_history(), whole);
    let end = saved_and_restored(&screen, 1000).text_with_history();
    assert!(whole.ends_with(&end) && (1000..2000).contains(&end.lines().count()));
    assert_eq!([1000, 9000].map(|rows| screen.save(rows).0.lacks_older_rows()), [true, false]);
}

fn assert_alike(copy: &Screen, original: &Screen) {
    assert_eq!(picture(copy), picture(original));
    assert_eq!(modes(copy), modes(original));
    let characters = |screen: &Screen| screen.text_with_history().replace([' ', '\n'], "");
    assert_eq!(characters(copy), characters(original));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_snapshot_rebuilds_the_screen_wherever_the_input_is_cut(
        output in output(), cut in any::<Index>(), size in size(),
    ) {
        let (before, after) = output.split_at(cut.index(output.len() + 1));
        let (mut original, mut late) = (Screen::new(size, HISTORY), Screen::new(size, HISTORY));
        original.feed(before);
        let mut replies = late.feed(&original.snapshot()).replies;
        assert_alike(&late, &original);
        replies.extend(late.feed(&original.feed(after).display).replies);
        assert_alike(&late, &original);
        // Brings out what was hidden: the saved cursors, the tab stops and the primary screen.
        for probe in ["\x1b8", "\r\t", "\x1b[?1049l"] {
            late.feed(&original.feed(probe.as_bytes()).display);
            assert_alike(&late, &original);
        }
        prop_assert!(replies.is_empty(), "a query reached the viewer");
    }

    #[test]
    fn a_saved_screen_goes_on_wherever_the_input_is_cut(output in output(), cut in any::<Index>(), size in size()) {
        let (before, after) = output.split_at(cut.index(output.len() + 1));
        let mut original = Screen::new(size, 1000);
        original.feed(before);
        let mut copy = saved_and_restored(&original, usize::MAX);
        original.feed(after);
        copy.feed(after);
        assert_alike(&copy, &original);
    }

    #[test]
    fn how_output_is_split_into_reads_changes_nothing(output in output(), read in 1usize..9, size in size()) {
        let (mut whole, mut split) = (Screen::new(size, HISTORY), Screen::new(size, HISTORY));
        let expected = whole.feed(&output).display;
        let display: Vec<u8> = output.chunks(read).flat_map(|bytes| split.feed(bytes).display).collect();
        prop_assert_eq!(String::from_utf8(display).unwrap(), String::from_utf8(expected).unwrap());
        prop_assert_eq!(picture(&split), picture(&whole));
    }

    #[test]
    fn a_screen_at_rest_reads_the_same_and_goes_on_the_same(steps in vec((output(), size()), 1..4)) {
        let [mut resting, mut busy] = [(); 2].map(|()| Screen::new(Size::new(12, 4), HISTORY));
        let readings = |screen: &Screen| {
            let rows = screen.rows().map(|row| (row.text_without_hints(), row.background(7) == row.background(0)));
            (screen.snapshot(), screen.text_with_history(), Vec::from_iter(rows))
        };
        for (output, size) in steps {
            resting.feed(&output);
            busy.feed(&output);
            resting.pack_history();
            resting.shrink();
            prop_assert_eq!(readings(&resting), readings(&busy));
            resting.resize(size);
            busy.resize(size);
            resting.shrink();
        }
        prop_assert_eq!(resting.undo(), busy.undo());
    }

    #[test]
    fn a_snapshot_rebuilds_a_screen_that_was_resized(steps in vec((output(), size()), 1..4)) {
        let mut original = Screen::new(Size::new(12, 4), HISTORY);
        for (output, size) in steps {
            original.feed(&output);
            original.resize(size);
        }
        let mut late = Screen::new(original.size(), HISTORY);
        late.feed(&original.snapshot());
        prop_assert_eq!(picture(&late), picture(&original));
    }
}

#[test]
fn a_snapshot_restores_the_screen_behind_an_alternate_one() {
    let mut original = Screen::new(Size::new(20, 3), HISTORY);
    original.feed(b"old\r\none\r\n\x1b[31mtwo\r\n$ vim\x1b[?1049h\x1b[Heditor");
    let mut late = Screen::new(original.size(), HISTORY);
    late.feed(&original.snapshot());
    assert_eq!(late.text(), "editor\n");

    late.feed(&original.feed(b"\x1b[?1049l!").display);
    assert_eq!(late.text_with_history(), "old\none\ntwo\n$ vim!\n");
    assert_alike(&late, &original);
}

/// Delivers to `terminal` until the viewer has nothing more; returns how many bytes that took.
fn settle(viewer: &mut Viewer, screen: &Screen, terminal: &mut Screen) -> usize {
    let (mut now, mut total) = (Instant::now(), 0);
    for _ in 0..4 {
        now += Duration::from_secs(1);
        while let Some(piece) = viewer.next_piece(screen, now) {
            terminal.feed(&piece);
            viewer.credit(frame_cost(piece.len()));
            total += piece.len();
        }
    }
    total
}

#[test]
fn a_stalled_viewer_skips_the_flood_and_then_has_the_same_screen_and_scrollback() {
    let size = Size::new(40, 5);
    let (mut screen, mut terminal) = (Screen::new(size, 500), Screen::new(size, 500));
    let mut viewer = Viewer::new(size, 0);
    settle(&mut viewer, &screen, &mut terminal);
    for number in 0..300_000 {
        let display = screen.feed(format!("line {number}\r\n").as_bytes()).display;
        viewer.show(&screen, &display);
    }
    assert!(settle(&mut viewer, &screen, &mut terminal) < 100_000);
    assert_eq!(terminal.text_with_history(), screen.text_with_history());
}

#[test]
fn a_hole_in_a_viewers_scrollback_is_marked() {
    let size = Size::new(40, 5);
    let (mut screen, mut terminal) = (Screen::new(size, 10), Screen::new(size, HISTORY));
    (0..100).for_each(|number| drop(screen.feed(format!("line {number}\r\n").as_bytes())));
    settle(&mut Viewer::new(size, 6), &screen, &mut terminal);
    assert!(terminal.text_with_history().starts_with("[80 rows are left out]\nline 86\n"));
}

#[test]
fn a_short_skip_leaves_no_hole_and_no_double_in_the_scrollback() {
    let size = Size::new(40, 5);
    let (mut screen, mut terminal) = (Screen::new(size, HISTORY), Screen::new(size, HISTORY));
    let mut viewer = Viewer::new(size, 0);
    settle(&mut viewer, &screen, &mut terminal);
    let lines: Vec<_> = (0..9000).map(|number| format!("this is line {number}\n")).collect();
    for line in &lines {
        let display = screen.feed(line.replace('\n', "\r\n").as_bytes()).display;
        viewer.show(&screen, &display);
    }
    settle(&mut viewer, &screen, &mut terminal);
    assert_eq!(terminal.text_with_history(), lines.concat());
}

#[test]
fn a_quick_viewer_gets_pictures_of_a_flood_and_then_its_scrollback() {
    let (size, start) = (Size::new(40, 5), Instant::now());
    let (mut screen, mut terminal) = (Screen::new(size, 500), Screen::new(size, 500));
    let (mut viewer, mut sent) = (Viewer::new(size, 0), 0);
    for moment in 0..300 {
        while let Some(piece) = viewer.next_piece(&screen, start + Duration::from_millis(moment)) {
            terminal.feed(&piece);
            viewer.credit(frame_cost(piece.len()));
            sent += piece.len();
        }
        let display = screen.feed(format!("line {moment:3}\r\n").repeat(1000).as_bytes()).display;
        viewer.show(&screen, &display);
    }
    assert!(sent < 300_000, "{sent} of 3,000,000 bytes");
    settle(&mut viewer, &screen, &mut terminal);
    assert_eq!(terminal.text_with_history(), screen.text_with_history());
}

#[test]
fn a_smaller_window_shows_the_rows_around_the_cursor_unwrapped() {
    let mut screen = Screen::new(Size::new(30, 10), HISTORY);
    screen.feed(b"first\r\nsecond line is a long one\r\n$ ");
    let mut terminal = Screen::new(Size::new(11, 2), HISTORY);
    settle(&mut Viewer::new(terminal.size(), 0), &screen, &mut terminal);
    assert_eq!(terminal.text_with_history(), "second line\n$\n");
}

#[test]
fn the_prompt_after_ctrl_c_waits_for_neither_credit_nor_the_scrollback() {
    let (size, now) = (Size::new(80, 60), Instant::now());
    let (mut screen, mut terminal) = (Screen::new(size, HISTORY), Screen::new(size, HISTORY));
    let mut viewer = Viewer::new(size, 0);
    let flood = format!("{}\r\n", "y".repeat(79)).repeat(2000);
    let display = screen.feed(flood.as_bytes()).display;
    viewer.show(&screen, &display);
    viewer.next_piece(&screen, now).unwrap();

    viewer.saw_keys(now);
    let display = screen.feed(b"^C\r\n$ ").display;
    viewer.show(&screen, &display);
    terminal.feed(&viewer.next_piece(&screen, now + Duration::from_millis(5)).unwrap());
    assert_eq!(terminal.text_with_history(), screen.text());
}

#[test]
fn a_new_viewer_sees_the_screen_ahead_of_a_long_scrollback() {
    let size = Size::new(40, 5);
    let (mut screen, mut terminal) = (Screen::new(size, HISTORY), Screen::new(size, HISTORY));
    (0..5000).for_each(|number| drop(screen.feed(format!("line {number}\r\n").as_bytes())));
    let mut viewer = Viewer::new(size, 0);
    terminal.feed(&viewer.next_piece(&screen, Instant::now()).unwrap());
    assert_eq!(terminal.text_with_history(), screen.text());

    // Neither keys nor much output put the scrollback off.
    let later = Instant::now() + Duration::from_secs(1);
    let display = screen.feed("more\r\n".repeat(2000).as_bytes()).display;
    viewer.show(&screen, &display);
    viewer.saw_keys(later);
    while let Some(piece) = viewer.next_piece(&screen, later + Duration::from_millis(5)) {
        terminal.feed(&piece);
        viewer.credit(frame_cost(piece.len()));
    }
    assert_eq!(terminal.text_with_history(), screen.text_with_history());
}
