//! Records that are odd, half written or huge.
#![allow(clippy::unwrap_used)]

use std::io::Write;
use std::path::Path;

use janus_protocol::feed::{Change, Entry, MAX_ENTRY_TEXT_BYTES};
use serde_json::json;

/// A prompt as each CLI with a file of rows writes it.
fn prompt_row(name: &str, text: &str) -> String {
    let row = match name {
        "claude" => json!({"type": "user", "uuid": "u", "message": {"content": text}}),
        "codex" => {
            json!({"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"text": text}]}}})
        }
        _ => json!({"id": "u", "type": "user", "content": [{"text": text}]}),
    };
    format!("{row}\n")
}

/// The prompts from `position` on, which is moved to the end.
fn read(name: &str, path: &Path, position: &mut u64) -> Vec<String> {
    let cli = janus_harness::KNOWN.into_iter().find(|cli| cli.name() == name).unwrap();
    let mut prompts = Vec::new();
    loop {
        let batch = cli.read_record(path, "conversation", *position).unwrap();
        assert!(
            serde_json::to_vec(&batch.updates).unwrap().len() < 1 << 20,
            "a batch is unbounded"
        );
        if std::mem::replace(position, batch.position) == batch.position {
            return prompts;
        }
        prompts.extend(batch.updates.into_iter().filter_map(|update| match update.change {
            Change::Put(Entry::Prompt { text }) => Some(text),
            _ => None,
        }));
    }
}

#[test]
fn unknown_rows_are_passed_over_and_a_half_written_one_waits() {
    for name in ["claude", "codex", "gemini"] {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let junk = b"{\"type\":\"novel\",\"message\":{\"content\":\"no\"}}\n[1]\nnot json \xff\n\n{\"type\":\"user\",\"message\":7}\n";
        let last = prompt_row(name, "two");
        file.write_all(
            &[junk, prompt_row(name, "one").as_bytes(), &last.as_bytes()[..20]].concat(),
        )
        .unwrap();
        let mut position = 0;
        assert_eq!(read(name, file.path(), &mut position), ["one"]);
        file.write_all(&last.as_bytes()[20..]).unwrap();
        assert_eq!(read(name, file.path(), &mut position), ["two"]);
    }
}

#[test]
fn huge_rows_are_shortened_or_passed_over() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    for text in [format!("start{}end", "é".repeat(1 << 20)), "x".repeat(40 << 20), "after".into()]
    {
        file.write_all(prompt_row("claude", &text).as_bytes()).unwrap();
    }
    let [long, after] = &read("claude", file.path(), &mut 0)[..] else { panic!("not two prompts") };
    assert!(
        long.len() <= MAX_ENTRY_TEXT_BYTES
            && long.starts_with("start")
            && long.ends_with("end")
            && long.contains("left out")
    );
    assert_eq!(after, "after");
}

#[test]
fn opencodes_database_is_read_by_conversation_past_odd_rows() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let database = rusqlite::Connection::open(file.path()).unwrap();
    database
        .execute_batch(
            r#"CREATE TABLE message (id, session_id, time_updated, data);
            CREATE TABLE part (id, message_id, session_id, time_updated, data);
            INSERT INTO message VALUES ('m', 'conversation', 1, '{"role":"user"}'), ('n', 'other', 1, '{"role":"user"}');
            INSERT INTO part VALUES ('a', 'm', 'conversation', 2, '{"type":"novel"}'), ('b', 'm', 'conversation', 2, '{"ty'),
                ('c', 'n', 'other', 2, '{"type":"text","text":"not ours"}');
            WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 9000)
            INSERT INTO part SELECT printf('p%05d', n), 'm', 'conversation', 3 + n / 7, json_object('type', 'text', 'text', '' || n) FROM counter;"#,
        )
        .unwrap();
    let expected: Vec<_> = (1..=9000).map(|number| number.to_string()).collect();
    assert!(read("opencode", file.path(), &mut 0) == expected);
}
