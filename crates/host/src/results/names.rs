//! File names as text that gives the same bytes back.

use std::path::PathBuf;

const RAW_BYTES: u32 = 0x10_FF00;

pub fn encode(bytes: &[u8]) -> String {
    let raw = |byte: &u8| char::from_u32(RAW_BYTES + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for each in chunk.valid().chars() {
            match u32::from(each) {
                ..RAW_BYTES => text.push(each),
                _ => text.extend(each.to_string().as_bytes().iter().filter_map(raw)),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(raw));
    }
    text
}

/// The root itself is the empty text.
pub fn decode(text: &str) -> PathBuf {
    let mut bytes = Vec::new();
    for each in if text.is_empty() { "." } else { text }.chars() {
        match u32::from(each).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(each.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    janus_sys::path_of(bytes)
}

// Windows has no name that is not Unicode.
#[cfg(all(test, unix))]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_name_comes_back(raw: Vec<u8>, text in "[a\n\u{10ff00}-\u{10ffff}é]{1,4}") {
        let bytes = [text.as_bytes(), &raw].concat();
        assert_eq!(decode(&encode(&bytes)).as_os_str().as_encoded_bytes(), bytes);
    }
}
