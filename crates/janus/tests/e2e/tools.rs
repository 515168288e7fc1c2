//! `db` and `browser`, as people run them.

use janus_testkit::{Server, World, assert_contains, assert_lacks, until};
use serde_json::json;

#[test]
fn a_database_answers_with_tables_and_reaches_no_other_file() {
    let world = World::local();
    let query = |sql: &str| world.run(&["db", "sqlite", "query", "shop", sql]);
    assert_contains(query("select 1").failed(1), "db sqlite create shop");
    world.janus("db sqlite create shop");
    assert_eq!(
        query("create table fruit (name, count); insert into fruit values ('fig', 3)").ok(),
        "Rows changed: 1."
    );
    query("begin; insert into fruit values ('lost', 1); insert into nothing values (1); commit")
        .failed(1);
    assert_contains(query("begin; delete from fruit").failed(1), "rolled back");
    world.janus("restart");
    assert_eq!(query("select * from fruit").ok(), "name  count\nfig   3");
    assert_eq!(
        world
            .janus("db --json sqlite query shop select * from fruit")
            .parse::<serde_json::Value>()
            .unwrap(),
        json!([{"name": "fig", "count": 3}])
    );

    let other = world.root().join("other.sqlite");
    for sql in [
        "attach 'PATH' as other",
        "attach 'file:PATH?mode=rwc' as other",
        "vacuum into 'PATH'",
        "pragma temp_store_directory = '/tmp'",
        "select load_extension('PATH')",
    ] {
        query(&sql.replace("PATH", other.to_str().unwrap())).failed(1);
        assert!(!other.exists(), "{sql}");
    }
    let twice = &world.json("db sqlite query shop select 1 as id, 2 as id")[0];
    assert_eq!(*twice, serde_json::json!({"id": 1, "id:2": 2}));
    world.try_janus("db sqlite create ../outside").failed(2);
    let endless = "with recursive n(i) as (select 1 union all select i + 1 from n) select";
    assert_contains(query(&format!("{endless} i from n")).failed(1), "first 1000 rows");
    assert_contains(query(&format!("{endless} count(*) from n")).failed(1), "over 10 s");
    assert_contains(query("select zeroblob(2000000)").failed(1), "too big");
    world.janus("db sqlite delete shop");
    assert!(world.json("db sqlite list").is_empty());
}

#[test]
fn each_tab_has_its_own_browser_which_opens_neither_files_nor_the_dashboard() {
    let world = World::local();
    world.laptop.install("chromium", "/usr/bin/chromium".as_ref());
    let page = Server::of_page("<title>Stock</title><p>Seven crates".into());
    let dashboard = world.janus("url").lines().next().unwrap().to_owned();
    let browser =
        |label: &str, words: &str| world.try_janus(&format!("browser in {label} {words}"));
    for label in ["a", "b"] {
        world.open(&format!("agent {label}"));
        assert_contains(
            browser(label, &format!("goto http://localhost:{}/", page.port)).ok(),
            "Stock",
        );
        assert_eq!(
            browser(label, "eval localStorage.visits = 1 + Number(localStorage.visits ?? 0)").ok(),
            "1"
        );
    }
    let mut endless = world.command(&["browser", "in", "b", "eval", "new Promise(() => {})"]);
    let endless = std::thread::spawn(move || janus_testkit::Ran::of(&mut endless, b""));
    assert_eq!(browser("a", "content").ok(), "Seven crates");
    assert!(std::fs::read(browser("a", "shot").ok()).unwrap().starts_with(b"\x89PNG"));
    assert_contains(browser("a", "eval alert(1); missing()").failed(1), "missing is not defined");

    assert!(browser("a", "eval 'x'.repeat(1e6)").ok().len() < 270_000);
    browser("a", "eval window").failed(1);
    assert_eq!(browser("a", "eval localStorage.visits").ok(), "1");

    let secret = format!("file://{}", world.laptop.write("secret.txt", "hidden words").display());
    assert_contains(browser("a", &format!("goto {secret}")).failed(1), "http://");
    assert_contains(browser("a", &format!("goto {dashboard}")).failed(1), "dashboard");
    for address in [&secret, &dashboard] {
        let fetch = format!(
            "eval fetch('{address}', {{mode: 'no-cors'}}).then(() => 'reached', () => 'refused')"
        );
        assert_eq!(browser("a", &fetch).ok(), "refused");
    }
    browser("a", &format!("eval location.href = '{secret}'")).ok();
    assert_lacks(browser("a", "content").ok(), "hidden words");

    assert_contains(world.janus("connection list in a"), "browser:");
    let name = world
        .janus("connection list in a")
        .split_whitespace()
        .find(|word| word.starts_with("browser:"))
        .unwrap()
        .to_owned();
    world.janus(&format!("connection close {name} in a"));
    assert_lacks(world.janus("connection list in a"), "browser:");
    assert_contains(endless.join().unwrap().failed(1), "30 s");
    world.janus("close b");
    until(|| world.processes(&world.laptop, "chromium"), Vec::is_empty);
    assert!(world.laptop.files(".janus/browsers").is_empty());
}

#[test]
fn a_tab_that_moves_to_another_machine_loses_the_browser_that_could_reach_this_one() {
    let (world, page) = (World::remote(), Server::of_page("Private".into()));
    world.laptop.install("chromium", "/usr/bin/chromium".as_ref());
    world.open("agent a");
    world.janus(&format!("browser in a goto http://localhost:{}/", page.port));
    world.janus("browser in a eval window.mark = 'set'");
    world.janus("move a on devbox");
    assert_eq!(world.janus("browser in a eval typeof window.mark"), "undefined");
}
