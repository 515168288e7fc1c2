//! `search` over a million entries, against grep over the same text in one file.

use std::time::Instant;

use janus_testkit::{Random, World};
use serde_json::{Value, json};

use crate::{median, milliseconds_since};

const TABS: usize = 100;
const ENTRIES: usize = 1_000_000;
const WORDS_IN_AN_ENTRY: usize = 30;
const VOCABULARY: usize = 50_000;

/// The words with low ranks are the common ones.
fn word(rank: usize) -> String {
    let mut rest = rank;
    let syllables = std::iter::repeat_with(|| {
        let syllable = [b"bdfgklmnprstvz"[rest % 14], b"aeiou"[rest / 14 % 5]];
        rest /= 70;
        syllable
    });
    syllables.take(3).flatten().map(char::from).collect()
}

/// Stops the hub, and adds each entry to the transcript of the tab with that id.
pub fn fill_store<'a>(world: &World, entries: impl Iterator<Item = (&'a str, Value)>) {
    world.janus("stop");
    let path = world.laptop.home.join(".janus/hub/store.sqlite");
    let mut store = rusqlite::Connection::open(path).unwrap();
    let filling = store.transaction().unwrap();
    for (number, (tab, entry)) in (1_i64..).zip(entries) {
        let insert = "INSERT INTO feed (tab, key, entry, revision) VALUES (?1, ?2, ?3, ?2)";
        filling.prepare_cached(insert).unwrap().execute((tab, number, entry.to_string())).unwrap();
    }
    filling.commit().unwrap();
}

/// Fills the transcripts of closed tabs, and returns all of their text.
fn fill(world: &World) -> String {
    for _ in 0..TABS {
        world.janus(&format!("close {}", world.open("agent")));
    }
    let (tabs, mut random) = (world.json("list --closed"), Random::new(1));
    // As in a language, a word is about as rare as its rank is high.
    let mut next_word = || word((VOCABULARY as f64).powf(random.fraction()) as usize);
    let texts = Vec::from_iter(
        (0..ENTRIES).map(|_| [(); WORDS_IN_AN_ENTRY].map(|()| next_word()).join(" ")),
    );
    let ids = tabs.iter().cycle().map(|tab| tab["id"].as_str().unwrap());
    fill_store(world, ids.zip(texts.iter().map(|text| json!({"kind": "reply", "text": text}))));
    texts.join("\n")
}

pub fn run() {
    let world = World::local();
    world.laptop.write("proj/all", fill(&world));
    let start = Instant::now();
    world.janus("search first");
    println!("Indexing them all took {:.0} s.\n", start.elapsed().as_secs_f64());
    println!("| Median of 5, in ms | Janus | grep |\n|---|---|---|");
    let time = |act: &dyn Fn() -> String| {
        median((0..5).map(|_| {
            let start = Instant::now();
            act();
            milliseconds_since(start)
        }))
    };
    for (name, text) in [
        ("The commonest word", word(1)),
        ("A rare word", word(VOCABULARY - 7)),
        ("A word that is not there", "absent".into()),
        ("The beginning of many words", word(2)[..3].into()),
        ("Three common words in a row", [1, 2, 3].map(word).join(" ")),
        ("Eight that are never in a row", [1, 2, 3, 4, 5, 6, 7, 8].map(word).join(" ")),
    ] {
        let janus = time(&|| world.janus(&format!("search {text}")));
        let grep =
            time(&|| world.laptop.sh(&format!("LC_ALL=C grep -iFm100 '{text}' all || true")));
        println!("| {name} | {janus:.0} | {grep:.0} |");
    }
}
