//! Lines that pass the grid by leave the same result as those that go through it.

use janus_screen::Screen;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::outputs::{output, piece, seeded, size};

/// Most of these are plain enough to be passed by.
fn line() -> impl Strategy<Value = Vec<u8>> {
    let fixed =
        ["\x1b[m", "\x1b[0m", "\x1b[1;31m", "\x1b[2;38;5;9m", "\x1b[92m", "漢字", "é", "  "];
    let part = prop_oneof![
        40 => "[a-z ]{1,12}".prop_map(String::into_bytes),
        40 => select(fixed.to_vec()).prop_map(Vec::from),
        3 => select(vec!["\x1b[48;5;3m", "\x1b[48;5;3mon\x1b[49m", "\x1b[1;4m"]).prop_map(Vec::from),
        2 => piece(),
    ];
    vec(part, 0..5).prop_map(|parts| [parts.concat(), "\r\n".into()].concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_flood_ends_as_if_it_had_come_line_by_line(
        before in prop_oneof![Just(Default::default()), output()], lines in vec(line(), 0..60), size in size(),
    ) {
        let [mut whole, mut split] = [(); 2].map(|()| Screen::new(size, 1000));
        whole.feed(&before);
        split.feed(&before);
        // The last sequence repeats the last character.
        let flood = [&lines.concat()[..], b"\x1b[b"].concat();
        let display = flood.split_inclusive(|&byte| byte == b'\n').flat_map(|line| split.feed(line).display);
        let [expected, found] = [display.collect(), whole.feed(&flood).display].map(String::from_utf8);
        prop_assert_eq!(found, expected);
        prop_assert_eq!(String::from_utf8(whole.snapshot()), String::from_utf8(split.snapshot()));
        prop_assert_eq!(whole.rows_scrolled(), split.rows_scrolled());
    }
}
