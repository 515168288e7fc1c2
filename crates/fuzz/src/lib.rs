//! Each function panics if its input has broken a rule.

use bytes::BytesMut;
use janus_protocol::client::Request;
use janus_protocol::link::{FromHost, ToHost};
use janus_protocol::{Codec, Size};
use janus_screen::Screen;
use tokio_util::codec::{Decoder, Encoder};

/// A frame that is accepted survives being sent on.
pub fn frames(input: &[u8]) {
    let mut stream = BytesMut::from(input);
    while let Ok(Some(frame)) = Codec.decode(&mut stream) {
        let body = &frame.body;
        let _ = (body.parse::<FromHost>(), body.parse::<ToHost>(), body.parse::<Request>());
        let mut again = BytesMut::new();
        Codec.encode(frame.clone(), &mut again).unwrap();
        assert_eq!(Codec.decode(&mut again).unwrap(), Some(frame));
    }
}

/// A line is a command, or is refused with a reason.
pub fn commands(input: &[u8]) {
    let line = String::from_utf8_lossy(input);
    janus_command::complete(&line, &janus_command::Names::default());
    for current in [None, Some("a")] {
        let words = janus_command::split(&line, &["a".into()]);
        if let Err(reason) = words.and_then(|words| janus_command::parse_at(&words, current)) {
            assert!(!reason.is_empty());
        }
    }
}

/// A late viewer sees what the screen shows. The byte 0xff resizes, to what the next byte says.
pub fn screen(input: &[u8]) {
    let mut screen = Screen::new(Size::new(12, 4), 20);
    for (index, part) in input.split(|&byte| byte == 0xff).enumerate() {
        if let Some(&size) = part.first().filter(|_| index > 0) {
            screen.resize(Size::new((size >> 3).into(), (size & 7).into()));
        }
        screen.feed(part);
    }
    let mut late = Screen::new(screen.size(), 20);
    assert!(late.feed(&screen.snapshot()).replies.is_empty());
    assert_eq!(
        (late.is_alternate(), late.cursor().row),
        (screen.is_alternate(), screen.cursor().row)
    );
    let _ = (screen.picture(true, str::to_owned), screen.repaint(Size::new(7, 3)), screen.undo());
}

#[test]
fn the_rules_hold_for_a_sample_of_each() {
    frames(b"\0\0\0\x05\0\0\0{}\0\0\0\x08\0\x01\x01\0\0\0\x02x\xff\xff\xff\xff");
    commands(b"harness claude on 'dev box' with \"unclosed \xff");
    screen(b"\xe4\xb8\xad\x1b[2;3r\x1b[?1049h\xff\x11wrapped text\x1b[?1049l");
}
