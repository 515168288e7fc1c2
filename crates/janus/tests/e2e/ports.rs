//! What tabs listen on, the links to that, and `forward`.

use std::io::{ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;

use janus_testkit::processes::Signal;
use janus_testkit::{DEADLINE, Ran, Server, World, assert_contains, assert_lacks, until};
use serde_json::{Value, json};

use crate::agents::{for_each_agent, turn, world_with};
use crate::dashboard::browse;

/// It floods a client that begins with `f`, and hangs after `h`. Any other gets its bytes back once
/// they have ended.
const ECHO: &str = "import socketserver as s
class Handler(s.StreamRequestHandler):
    def handle(self):
        first = self.rfile.read(1)
        if first == b'h': self.wfile.write(first); s.threading.Event().wait()
        while first == b'f': self.wfile.write(bytes(65536))
        self.wfile.write(first + self.rfile.read())
s.ThreadingTCPServer.request_queue_size = 200
s.ThreadingTCPServer.handle_error = lambda *_: None
s.ThreadingTCPServer(('127.0.0.1', 5432), Handler).serve_forever()";

fn free_port() -> u16 {
    TcpListener::bind("[::]:0").unwrap().local_addr().unwrap().port()
}

/// Reads only what the tab's host has said unasked.
#[track_caller]
fn wait_for_ports(world: &World, label: &str, count: usize) -> Vec<Value> {
    until(|| world.tab(label)["ports"].as_array().unwrap().clone(), |ports| ports.len() == count)
}

/// Has the tab serve its folder on port 3000, and returns the link.
fn serve(world: &World, label: &str) -> String {
    world.janus(&format!("send {label} python3 -m http.server 3000"));
    wait_for_ports(world, label, 1)[0]["url"].as_str().unwrap().into()
}

/// Returns the body and then the status, which is 000 if there was no answer.
fn get(world: &World, url: &str) -> String {
    Ran::of(world.laptop.command("curl").args(["-s", "-w", "%{http_code}", url]), b"").stdout
}

fn echo_tab(world: &World) -> u16 {
    world.open("agent a on devbox");
    world.devbox.write(world.path("a", "cwd").join("echo.py"), ECHO);
    world.janus("send a python3 echo.py");
    wait_for_ports(world, "a", 1);
    let local = free_port();
    assert_contains(world.janus(&format!("forward a 5432 {local}")), &format!("localhost:{local}"));
    local
}

fn connect(port: u16) -> std::io::Result<TcpStream> {
    let connection = TcpStream::connect(("localhost", port))?;
    connection.set_read_timeout(Some(*DEADLINE)).map(|()| connection)
}

fn echo(port: u16, bytes: &[u8]) -> std::io::Result<Vec<u8>> {
    let (mut connection, mut answer) = (connect(port)?, Vec::new());
    connection.write_all(bytes)?;
    connection.shutdown(Shutdown::Write)?;
    connection.read_to_end(&mut answer).map(|_| answer)
}

#[test]
fn every_tab_shows_what_it_listens_on_and_each_link_leads_there() {
    let world = World::remote();
    let _others = Server::of_file("not a tab's".into());
    for (label, place) in [
        ("own", "--no-workspace"),
        ("near", "-w"),
        ("far", "on devbox"),
        ("cut", "on devbox --offline"),
    ] {
        world.open(&format!("agent {label} {place}"));
        let ports = ["127.0.0.1", "::1"].map(|address| {
            let port = free_port();
            let server = format!("python3 -m http.server -b {address} {port}");
            world
                .in_tab(label, &format!("echo {label} > index.html; ({server} &) >/dev/null 2>&1"));
            port
        });
        let listed = wait_for_ports(&world, label, 2);
        for row in world.json(&format!("ports {label}")) {
            let url = row["url"].as_str().unwrap();
            assert_eq!(
                row,
                json!({"label": label, "port": row["port"], "program": "python3", "url": url})
            );
            assert!(
                ports.iter().any(|port| row["port"] == *port)
                    && listed.iter().any(|own| own["url"] == url)
            );
            assert_eq!(get(&world, url), format!("{label}\n200"));
            assert_contains(world.janus("list"), url);
        }
    }
    assert_eq!(world.json("ports").len(), 8);
    assert_lacks(world.in_tab("far", "janus list --json"), ".localhost");
}

#[test]
fn a_job_that_starts_and_ends_in_silence_is_noticed() {
    let world = World::local();
    world.open("agent a -w");
    world.in_tab(
        "a",
        "mkfifo go; (read word < go; exec python3 -m http.server 3000) >/dev/null 2>&1 & disown",
    );
    std::fs::write(world.path("a", "cwd").join("go"), "now\n").unwrap();
    wait_for_ports(&world, "a", 1);
    world.signal(&world.laptop, "http.server", Signal::KILL);
    wait_for_ports(&world, "a", 0);
}

for_each_agent!(all: a_clis_own_ports_are_neither_listed_nor_refused);

fn a_clis_own_ports_are_neither_listed_nor_refused(name: &str) {
    let (world, _model) = world_with(name);
    world.open(&format!("harness {name} as a on devbox"));
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    assert_eq!((world.json("ports"), &world.tab("a")["refused"]), (Vec::new(), &json!([])));
}

#[test]
fn abandoned_requests_give_way_to_new_ones() {
    let world = World::remote();
    let local = echo_tab(&world);
    let abandoned: Vec<_> = (0..128).map(|_| connect(local).unwrap()).collect();
    for mut connection in &abandoned {
        connection.write_all(b"h").and_then(|()| connection.read_exact(&mut [0])).unwrap();
    }
    drop(abandoned);
    until(|| echo(local, b"room").ok(), |answer| answer.as_deref() == Some(b"room"));
}

#[test]
fn a_forward_is_not_taken_for_a_service_of_the_machine() {
    let (world, local, database) = (World::local(), free_port(), Server::of_file("rows".into()));
    world.open("agent a -w");
    world.janus(&format!("forward a 3000 {local}"));
    for port in [local, database.port] {
        crate::networks::ask(&world, "a", &format!("localhost:{port}"));
    }
    let refused = until(|| world.tab("a")["refused"].clone(), |refused| *refused != json!([]));
    assert_eq!(refused, json!([database.port.to_string()]));
}

#[test]
fn a_link_lasts_through_a_dropped_link_a_restart_and_a_move() {
    let world = World::remote();
    world.open("agent a on devbox");
    let link = serve(&world, "a");
    let page = format!("{link}README.md");
    let sign_ins = world.sign_ins();
    assert_eq!((get(&world, &page).as_str(), world.sign_ins()), ("old\n200", sign_ins));
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    until(|| get(&world, &page), |answer| answer == "old\n200");
    world.janus("restart");
    until(|| get(&world, &page), |answer| answer == "old\n200");
    world.janus("move a here --now");
    assert_contains(get(&world, &page), "Nothing answers on port 3000");
    assert_eq!(serve(&world, "a"), link);
    assert_eq!(get(&world, &page), "old\n200");
    world.janus("sleep a");
    assert_contains(get(&world, &page), "a is asleep");
}

#[test]
fn a_link_is_good_for_one_port_of_one_tab_until_it_is_revoked() {
    let world = World::local();
    world.open("agent a -w");
    let link = serve(&world, "a");
    let (name, port) = link.rsplit_once(':').unwrap();
    for wrong in [
        link.replace("//3000", "//3001"),
        link.replace("3000-", "3000-0"),
        format!("http://localhost:{port}"),
    ] {
        assert!(get(&world, &wrong).ends_with("404"), "{wrong}");
    }
    world.janus("url --revoke");
    let renewed = wait_for_ports(&world, "a", 1)[0]["url"].as_str().unwrap().to_owned();
    assert!(!renewed.starts_with(name) && get(&world, &renewed).ends_with("200"));
    assert_eq!(get(&world, &link), "000");
}

#[test]
fn a_link_never_leads_to_another_program_that_takes_the_port() {
    let (world, port) = (World::local(), free_port());
    world.open("agent a");
    world.janus(&format!("send a python3 -m http.server {port}"));
    let link = wait_for_ports(&world, "a", 1)[0]["url"].as_str().unwrap().to_owned();
    assert_contains(world.try_janus(&format!("forward a {port}")).failed(1), "already");
    world.janus("keys a C-c");
    wait_for_ports(&world, "a", 0);
    let _other = Server::of_file_at(&format!("127.0.0.1:{port}"), "private");
    assert!(get(&world, &link).ends_with("502"));
}

#[test]
fn a_forward_carries_plain_tcp_until_it_is_closed() {
    let world = World::remote();
    let local = echo_tab(&world);
    let large: Vec<u8> = (0..20_000_000_u32).map(|number| (number % 251) as u8).collect();
    assert!(echo(local, &large).unwrap() == large);
    assert_contains(world.janus("connection list in a"), "port:5432");
    assert_contains(world.janus("list"), &format!("port 5432 is forwarded to localhost:{local}"));
    world.janus("restart");
    assert_eq!(echo(local, b"again").unwrap(), b"again");
    world.janus("connection close port:5432");
    assert_eq!(connect(local).unwrap_err().kind(), ErrorKind::ConnectionRefused);
    world.janus(&format!("forward a 9 {local}"));
    assert!(echo(local, b"nobody").is_err());
    world.janus("close a");
    TcpListener::bind(("127.0.0.1", local)).unwrap();
}

#[test]
fn a_connection_that_is_cut_never_looks_finished() {
    let world = World::remote();
    let local = echo_tab(&world);
    for (machine, victim) in
        [(&world.laptop, "/usr/bin/ssh"), (&world.laptop, "hub-serve"), (&world.devbox, "echo.py")]
    {
        world.wait_for("a", "working");
        let mut connection = connect(local).unwrap();
        // The server leaves these bytes unread, so its death resets the connection.
        connection.write_all(&[b'f'; 100_000]).unwrap();
        connection.read_exact(&mut [0]).unwrap();
        let sign_ins = world.sign_ins();
        world.signal(machine, victim, Signal::KILL);
        let end = std::io::copy(&mut connection, &mut std::io::sink());
        assert_eq!(end.unwrap_err().kind(), ErrorKind::ConnectionReset, "{victim}");
        until(
            || (world.labels(), world.sign_ins()),
            |(_, count)| *count > sign_ins || victim == "echo.py",
        );
    }
}

#[test]
fn a_client_that_dies_with_both_directions_full_frees_its_connection() {
    let world = World::remote();
    let mut connection = connect(echo_tab(&world)).unwrap();
    connection.set_write_timeout(Some(std::time::Duration::from_millis(500))).unwrap();
    while connection.write_all(&[b'f'; 65_536]).is_ok() {}
    let server = world.processes(&world.devbox, "echo.py")[0].pid;
    let threads = || std::fs::read_dir(format!("/proc/{server}/task")).unwrap().count();
    assert_eq!(threads(), 2);
    drop(connection);
    until(threads, |count| *count == 1);
}

#[test]
fn a_port_that_is_taken_is_a_clear_error() {
    let world = World::remote();
    let local = echo_tab(&world);
    assert_contains(
        world.try_janus(&format!("forward a 80 {local}")).failed(1),
        "leads to port 5432 of a",
    );
    for address in ["127.0.0.1:0", "[::1]:0"] {
        let taken = Server::of_file_at(address, "");
        let complaint = world.try_janus(&format!("forward a {}", taken.port)).failed(1);
        assert_contains(complaint, "is taken on this machine. Name another");
    }
    assert_contains(world.try_janus("forward a 70000").failed(2), "from 1 to 65535");
    world.signal(&world.laptop, "hub-serve", Signal::KILL);
    let _taken = until(|| TcpListener::bind(("127.0.0.1", local)), Result::is_ok);
    assert_contains(world.janus("list"), "was taken while Janus was down");
}

#[test]
fn a_remote_tab_cannot_make_the_hub_listen() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.janus("send a (python3 -m http.server 3000 &); sleep 2; janus forward a 3000; janus ports; janus grant a port 22; janus list; echo end-$?");
    world.wait_text("a", "end-0");
    assert_eq!(world.janus("screen a").matches("Run this yourself").count(), 3);
    let hub = format!("pid={},", world.processes(&world.laptop, "hub-serve")[0].pid);
    assert_lacks(world.laptop.sh("ss -ltnp"), &hub);
    until(|| world.json("ports"), |ports| ports.len() == 1);
    assert_contains(world.laptop.sh("ss -ltnp"), &hub);
}

#[test]
fn stalled_and_flooding_connections_hold_up_no_other_and_their_number_is_capped() {
    let world = World::remote();
    let local = echo_tab(&world);
    let begin = |first: &[u8]| {
        let mut connection = connect(local).unwrap();
        connection.write_all(first).unwrap();
        connection
    };
    let (_stalled, mut flooded) = (begin(b"f"), begin(b"f"));
    // By now the stalled one has had as much, which is more than anything on its way can hold.
    std::io::copy(&mut (&mut flooded).take(30 << 20), &mut std::io::sink()).unwrap();
    let ending = flooded.try_clone().unwrap();
    let flood = std::thread::spawn(move || std::io::copy(&mut flooded, &mut std::io::sink()));
    assert_eq!(echo(local, b"between").unwrap(), b"between");
    world.open("agent b beside a");
    assert_eq!(world.in_tab("b", "echo typed"), "typed");

    let waiting: Vec<_> = (2..128).map(|_| begin(b"w")).collect();
    assert!(echo(local, b"one more").is_err());
    drop(waiting);
    until(|| echo(local, b"room").ok(), |answer| answer.as_deref() == Some(b"room"));
    ending.shutdown(Shutdown::Both).unwrap();
    let _ = flood.join().unwrap();
}

#[test]
fn the_console_shows_ports_and_grants_a_refused_one() {
    let (world, database) = (World::remote(), Server::of_file("rows".into()));
    world.open("agent a on devbox");
    let console = world.window(120, 30, "janus term");
    crate::networks::ask(&world, "a", &format!("localhost:{}", database.port));
    console.wait_text(&format!("grants a port that it was refused: {}", database.port));
    console.keys(&["C-]", "g", "Enter"]);
    console.wait_text("It holds at once");
    console.keys(&["q"]);
    let link = serve(&world, "a");
    console.wait_text(":3000 working");
    console.wait_text("Ctrl+] b opens :3000");
    console.keys(&["C-]", "b"]);
    console.wait_text(&link);
}

#[test]
fn a_remote_vite_page_updates_by_itself_when_the_agent_edits() {
    let (world, _model) = world_with("claude");
    let modules =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../node_modules").canonicalize().unwrap();
    world.devbox.write(
        ".janus/config.yaml",
        format!("projects:\n  ~/:\n    allow: {{read: [{}]}}\n", modules.display()),
    );
    world
        .devbox
        .write("index.html", "<!doctype html><h1></h1><script type=module src=/main.js></script>");
    world.devbox.write(
        "main.js",
        "document.querySelector('h1').textContent = 'old title';\nimport.meta.hot.accept();\n",
    );
    world.devbox.write(
        "serve",
        format!("setsid node {}/vite/bin/vite.js >vite.log 2>&1 </dev/null &", modules.display()),
    );
    world.devbox.sh("git add index.html main.js serve; git commit -qm App");
    world.open("harness claude as a on devbox -y");
    assert_eq!(turn(&world, "a", "run sh serve"), "idle");
    world.open("agent other on devbox");
    world.janus("send other python3 -m http.server 5173");
    wait_for_ports(&world, "other", 1);
    browse(&world, "ports");
}

#[test]
fn a_forward_reaches_its_own_tab_when_another_has_the_port_on_the_other_loopback() {
    let (world, port) = (World::local(), free_port());
    for (label, address) in [("a", "127.0.0.1"), ("b", "::1")] {
        world.laptop.write(format!("{label}/who"), label);
        world.open(&format!("agent {label}"));
        world.janus(&format!(
            "send {label} python3 -m http.server {port} -b {address} -d ~/{label}"
        ));
        wait_for_ports(&world, label, 1);
    }
    let local = free_port();
    world.janus(&format!("forward b {port} {local}"));
    assert_eq!(get(&world, &format!("localhost:{local}/who")), "b200");
}

#[test]
fn a_grant_says_that_the_tabs_own_server_comes_first() {
    let world = World::local();
    world.open("agent a -w");
    serve(&world, "a");
    assert_contains(world.janus("grant a port 3000"), "a listens on 3000 itself");
}
