//! Seeded output with sequences of every kind.

use bytes::Bytes;
use janus_protocol::Size;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

pub fn seeded() -> ProptestConfig {
    let cases =
        std::env::var("PROPTEST_CASES").map_or(1000, |cases| cases.parse().expect("a number"));
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

pub fn piece() -> impl Strategy<Value = Vec<u8>> {
    let fixed = [
        "\r\n",
        "\r\n",
        "\n",
        "\r",
        "\t",
        "\x08",
        "漢字",
        "😀",
        "e\u{301}",
        "é",
        "👩‍💻",
        "⚠️",
        "\x1b7",
        "\x1b8",
        "\x1bM",
        "\x1bD",
        "\x1bE",
        "\x1bH",
        "\x1b=",
        "\x1b(0",
        "\x1b(B",
        "\x1b)0",
        "\x0e",
        "\x0f",
        "\x1bc",
        "\x1b#8",
        "\x1b[m",
        "\x1b[1;31m",
        "\x1b[44m",
        "\x1b[7;4:3m",
        "\x1b[38;2;1;22;233m",
        "\x1b[48;5;200m",
        "\x1b[58;5;3m",
        "\x1b[92;2;9m",
        "\x1b[!p",
        "\x1b[4h",
        "\x1b[4l",
        "\x1b[>5u",
        "\x1b[<u",
        "\x1b[=3u",
        "\x1b[>4;2m",
        "\x1b[5 q",
        "\x1b[6n",
        "\x1b[c",
        "\x1b]2;title\x07",
        "\x1b]11;?\x1b\\",
        "\x1b]4;1;#ff0000\x07",
        "\x1b]104\x07",
        "\x1b]8;;https://example.com\x1b\\",
        "\x1b]8;;\x1b\\",
        "\x1bP+q544e\x1b\\",
        "\x1b_Gi=1\x1b\\",
        "\x1b[22t",
        "\x1b[23t",
    ];
    let modes = [1, 6, 7, 12, 25, 47, 1000, 1003, 1004, 1006, 1049, 1049, 2004, 2026];
    let text = prop_oneof![
        6 => "[a-z ]{1,30}",
        8 => select(fixed.to_vec()).prop_map(String::from),
        4 => (0..14, "[@A-GI-MPSTXZbdg]").prop_map(|(count, action)| format!("\x1b[{count}{action}")),
        2 => (0..9, 0..22, "[Hr]").prop_map(|(row, column, action)| format!("\x1b[{row};{column}{action}")),
        2 => (select(modes.to_vec()), "[hl]").prop_map(|(mode, action)| format!("\x1b[?{mode}{action}")),
    ];
    prop_oneof![20 => text.prop_map(String::into_bytes), 1 => vec(any::<u8>(), 1..4)]
}

pub fn output() -> impl Strategy<Value = Bytes> {
    vec(piece(), 0..80).prop_map(|pieces| pieces.concat().into())
}

pub fn size() -> impl Strategy<Value = Size> {
    (8u16..20, 2u16..8).prop_map(|(columns, rows)| Size::new(columns, rows))
}
