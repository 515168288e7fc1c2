//! Tokens as people save them, and masking.

use janus_protocol::Secret;
use janus_secrets::{Mask, MaskedStream, tokens};

#[test]
fn a_token_is_one_word_with_anything_blank_around_it() {
    assert_eq!(tokens::parse("\u{feff}\r\n ghp_abc \r\n\r\n").unwrap().expose(), "ghp_abc");
    for bad in ["", "\n", "export GH_TOKEN=abc", "one\ntwo"] {
        assert!(tokens::parse(bad).is_err(), "{bad:?}");
    }
}

#[test]
fn a_secret_is_masked_wherever_the_output_is_cut() {
    let mask = Mask::default();
    mask.learn(&Secret::new("CANARY-123"));
    let output = b"CAN CANARY-123 and CANARY-123CANARY";
    for piece in 1..output.len() {
        let mut stream = MaskedStream::new(mask.clone());
        let mut written: Vec<u8> =
            output.chunks(piece).flat_map(|bytes| stream.push(bytes)).collect();
        written.extend(stream.finish());
        assert_eq!(written, b"CAN ********** and **********CANARY");
    }
}

#[test]
fn each_password_in_a_list_of_addresses_is_masked() {
    let (mask, list) = (Mask::default(), "https://u:CANARY-one@a/ https://u:CANARY-two@b/");
    mask.learn_setting("PIP_EXTRA_INDEX_URL", list);
    assert_eq!(mask.text(list), "https://u:**********@a/ https://u:**********@b/");
}
