//! What particular sequences do, and the limits on hostile ones.

use janus_protocol::Size;
use janus_screen::{Blocker, Report, Reported, Screen};

fn screen() -> Screen {
    Screen::new(Size::new(10, 4), 100)
}

fn text_after(output: &str) -> String {
    let mut screen = screen();
    screen.feed(output.as_bytes());
    screen.text_with_history()
}

#[test]
fn queries_are_answered_in_order_and_never_shown() {
    let effects = screen().feed(
        b"ab\x1b]7501;?\x07\x1b[6n\x1b]11;?\x07\x1b[?2026$p\x1b[?u\x1b[c\x1b[21t\x1bP$qm\x1b\\",
    );
    assert_eq!(effects.display, b"ab");
    assert_eq!(
        String::from_utf8(effects.replies).unwrap(),
        "\x1b]7501;?\x1b\\\x1b[1;3R\x1b]11;rgb:0000/0000/0000\x07\x1b[?2026;2$y\x1b[?0u\x1b[?62;22c"
    );
}

#[test]
fn status_reports_are_decoded() {
    let effects = screen().feed(b"\x1b]7501;state=blocked:kind=permission:id=a/b:msg=aGk=\x1b\\");
    let state = Reported::Blocked(Blocker::Permission);
    assert_eq!(effects.reports, [Report { id: "a/b".into(), state, message: Some("hi".into()) }]);
}

#[test]
fn the_clipboard_can_be_set_but_not_read_or_emptied() {
    assert_eq!(screen().feed(b"\x1b]52;c;aGk=\x07").clipboard.unwrap(), b"\x1b]52;c;aGk=\x07");
    assert_eq!(screen().feed(b"\x1b]52;c;?\x07\x1b]52;c;\x07"), Default::default());
}

#[test]
fn editing_agrees_with_xterm() {
    assert_eq!(text_after("abcdefgh\x1b[6G\x1b[9P"), "abcde\n");
    assert_eq!(text_after("one\r\ntwo\x1b[2G\x1b[1J"), "\n  o\n");
    assert_eq!(text_after("\x1b[2;4r\x1b[?6h\x1b[2Ha\x1b[Ab"), "\n b\na\n");
    assert_eq!(text_after("\x1b(0lqk\x1b(B x\x1b[3b"), "┌─┐ xxxx\n");
    assert_eq!(text_after("漢字\x1b[2Gx"), " x字\n");
    assert_eq!(text_after("123456789漢"), "123456789漢\n");
}

#[test]
fn scrollback_keeps_its_limit_and_joins_wrapped_lines() {
    let lines: Vec<_> = (0..20_000).map(|number| format!("{number:015}\n")).collect();
    // Each line takes two rows: 100 in the scrollback and 3 above the cursor.
    let expected = format!("19948\n{}", lines[19_949..].concat());
    assert_eq!(text_after(&lines.concat().replace('\n', "\r\n")), expected);
}

#[test]
fn resizing_wraps_lines_anew_and_loses_none() {
    let mut screen = Screen::new(Size::new(30, 3), 100);
    screen.feed(b"the first line is rather long\r\nand so is the second one\r\n$ ");
    let before = screen.text_with_history();
    for size in [Size::new(8, 3), Size::new(50, 10)] {
        screen.resize(size);
        assert_eq!(screen.text_with_history(), before);
    }
}

#[test]
fn hostile_output_is_cut_down_to_size() {
    let shown = |output: String| screen().feed(output.as_bytes()).display.len();
    assert_eq!(shown("x\x1b[65535b".into()), 11);
    assert_eq!(shown(format!("e{}", "\u{301}".repeat(500_000))), 1 + 16 * 2);
    assert_eq!(shown(format!("\x1b]2;{}\x07ok", "a".repeat(32 << 20))), 2);
    assert_eq!(shown(format!("\x1b[{}mok", "1;".repeat(100_000))), 2);

    let mut screen = screen();
    screen.feed("\x1b[>1u".repeat(5000).as_bytes());
    assert!(screen.snapshot().len() < 1000);
}

#[test]
fn an_emoji_of_several_characters_takes_two_columns() {
    for emoji in ["👩‍💻", "👨‍👩‍👧‍👦", "👍🏽", "☝🏽", "⚠️", "1️⃣", "🏳️‍🌈", "👩‍❤️‍👨", "🇳🇴"]
    {
        // A program that puts its next word in the third column must not cut the emoji.
        assert_eq!(text_after(&format!("{emoji}x\x1b[3Gy")), format!("{emoji}y\n"));
        let (mut first, mut late) = (screen(), screen());
        for byte in format!("12345678{emoji}z").bytes() {
            first.feed(&[byte]);
        }
        late.feed(&first.snapshot());
        assert_eq!(
            (late.row(0).text(), late.cursor()),
            (format!("12345678{emoji}"), first.cursor())
        );
    }
    assert_eq!(text_after("👩\u{200d}漢\x1b[5Gx"), "👩\u{200d}漢x\n");
}
