//! A workspace's own network. Every address here is one that the test has set up, in namespaces
//! that it has made.

use std::net::{Shutdown, TcpListener, UdpSocket};
use std::path::Path;
use std::thread::spawn;

use janus_testkit::processes::Signal;
use janus_testkit::{
    Account, Network, OUTSIDE_ADDRESSES, Server, Side, World, assert_contains, assert_lacks, until,
};
use serde_json::json;

use crate::agents::world_with;
use crate::isolation::Way;
use crate::notices;

const OUTSIDE: &str = OUTSIDE_ADDRESSES[0];

/// Each row of the manual's table, and an address of that kind. Something listens on every one.
const PLACES: [(&str, &str); 12] = [
    ("The outside world", "198.51.100.1:80"),
    ("The outside world", "[2001:db8:1::1]:80"),
    ("Another machine on its network", "192.0.2.1:80"),
    ("Its machine's loopback", "127.0.0.1:5432"),
    ("Its machine's loopback", "[::1]:5432"),
    ("Its machine's loopback", "[::ffff:127.0.0.2]:5432"),
    ("Its machine's other addresses", "192.0.2.2:5432"),
    ("Its machine's other addresses", "[2001:db8::2]:5432"),
    ("Its machine's other addresses", "172.17.0.1:5432"),
    ("A container on its machine", "172.17.0.2:80"),
    ("A link-local or metadata address", "169.254.169.254:80"),
    ("A link-local or metadata address", "[fd00:ec2::254]:80"),
];

struct Devbox {
    world: World,
    _servers: [Server; 2],
    network: Network,
}

fn devbox() -> Option<Devbox> {
    let network = Network::with_outside_world("a workspace's own network")?;
    let _servers = [(Side::Near, "[::]:80", "outside"), (Side::Far, "[::]:5432", "machine")]
        .map(|(side, address, text)| network.within(side, || Server::of_file_at(address, text)));
    Some(Devbox { world: World::remote_across(&network), _servers, network })
}

/// Returns what a server there says, or nothing.
pub fn ask(world: &World, label: &str, address: &str) -> String {
    world.in_tab(label, &format!("curl -gs 'http://{address}/'"))
}

/// Returns whether the manual says that the row's place is open, in that column.
fn is_documented_open(row: &str, column: usize) -> bool {
    let manual = include_str!("../../../../docs/security.md");
    let line = manual.lines().find(|line| line.starts_with(&format!("| {row} "))).unwrap();
    line.split('|').nth(2 + column).unwrap().trim() == "open"
}

fn hold_to_the_manual(account: Option<&Account>) {
    let Some(Devbox { world, .. }) = &devbox() else { return };
    let on = account.map_or("devbox".into(), |account| format!("{}@devbox", account.name));
    account.inspect(|account| world.hand_devbox_to(account));
    for (column, option) in ["-w", "--offline", "--no-isolation"].into_iter().enumerate() {
        let label = world.open(&format!("agent on {on} {option}"));
        assert_lacks(notices(world, &label), "network:");
        for (row, address) in PLACES {
            let is_open = !ask(world, &label, address).is_empty();
            assert_eq!(is_open, is_documented_open(row, column), "{option}: {address}");
        }
    }
    let tampering = "PATH=$PATH:/usr/sbin; ip route add local 192.0.2.2 dev lo || ip link set lo down || echo cannot";
    assert_contains(world.in_tab("agent", tampering), "cannot");
}

#[test]
fn the_manuals_table_holds_for_this_account() {
    hold_to_the_manual(None);
}

#[test]
fn the_manuals_table_holds_for_an_ordinary_user() {
    let Some(account) = Account::create("a network as another user") else { return };
    hold_to_the_manual(Some(&account));
}

#[test]
fn two_workspaces_each_have_port_3000_and_tabs_beside_them_share_it() {
    crate::on_each_machine(|world, place, _| {
        for label in ["a", "b"] {
            world.open(&format!("agent {label} {place}"));
            world.in_tab(
                label,
                &format!("echo {label} > index.html; (python3 -m http.server 3000 &) 2>/dev/null"),
            );
            until(|| ask(world, label, "localhost:3000"), |page| page == label);
        }
        world.open("agent c beside a");
        assert_eq!(ask(world, "c", "localhost:3000"), "a");
        world.janus("close a b c");
        for machine in [&world.laptop, &world.devbox] {
            until(|| world.processes(machine, "-network"), Vec::is_empty);
        }
    });
}

/// Sends each connection's bytes back once they have all come, so it needs a half-close to work.
fn echo_at_the_end(listener: TcpListener) {
    for mut connection in listener.incoming().flatten() {
        spawn(move || {
            let mut all = Vec::new();
            std::io::copy(&mut connection, &mut all).unwrap();
            std::io::copy(&mut &all[..], &mut connection).unwrap();
            connection.shutdown(Shutdown::Write)
        });
    }
}

const TRAFFIC: &str = r#"import os, socket as s, sys, time
from concurrent.futures import ThreadPoolExecutor
def exchange(host, size, pause=0):
    with s.create_connection((host, 7)) as c:
        data = os.urandom(size); c.sendall(data); c.shutdown(s.SHUT_WR); time.sleep(pause)
        assert c.makefile('rb').read() == data
for host, family, ping, kind in zip(sys.argv[1:], (s.AF_INET, s.AF_INET6), (1, 58), (8, 128)):
    exchange(host, 20_000_000, 0.3)
    list(ThreadPoolExecutor(100).map(lambda size: exchange(host, size * size), range(300)))
    u = s.socket(family, s.SOCK_DGRAM); u.connect((host, 7)); u.send(b'x' * 5000)
    assert u.recv(9000) == b'x' * 5000
    p = s.socket(family, s.SOCK_DGRAM, ping); p.sendto(bytes([kind]) + bytes(7) + b'ping', (host, 0))
    assert p.recv(99).endswith(b'ping')
    for kind in s.SOCK_STREAM, s.SOCK_DGRAM:
        try: c = s.socket(family, kind); c.connect((host, 9)); c.send(b'x'); c.recv(1)
        except ConnectionRefusedError: print('refused')
"#;

#[test]
fn tcp_udp_and_pings_reach_the_outside_whole_over_both_families() {
    let Some(Devbox { world, network, .. }) = &devbox() else { return };
    network.sh(Side::Far, "echo 0 0 > /proc/sys/net/ipv4/ping_group_range");
    network.within(Side::Near, || {
        let listener = TcpListener::bind("[::]:7").unwrap();
        spawn(|| echo_at_the_end(listener));
        for socket in OUTSIDE_ADDRESSES.map(|address| UdpSocket::bind((address, 7)).unwrap()) {
            spawn(move || {
                let mut datagram = [0; 9000];
                let (length, sender) = socket.recv_from(&mut datagram).unwrap();
                socket.send_to(&datagram[..length], sender)
            });
        }
    });
    world.open("agent a on devbox");
    world.devbox.write(world.path("a", "cwd").join("traffic.py"), TRAFFIC);
    let said = world.in_tab("a", &format!("python3 traffic.py {}", OUTSIDE_ADDRESSES.join(" ")));
    assert_eq!(said, ["refused"; 4].join("\n"));
}

/// Says that every name has the outside world's IPv4 address, and no other.
fn serve_names(socket: UdpSocket) {
    let mut question = [0; 512];
    while let Ok((length, asker)) = socket.recv_from(&mut question) {
        let mut answer = question[..length].to_vec();
        answer[2..4].copy_from_slice(&[0x81, 0x80]);
        if answer.ends_with(&[0, 1, 0, 1]) {
            answer[7] = 1;
            answer.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, 198, 51, 100, 1]);
        }
        socket.send_to(&answer, asker).unwrap();
    }
}

#[test]
fn names_are_looked_up_wherever_the_name_server_is_but_not_offline() {
    let Some(Devbox { world, network, .. }) = &devbox() else { return };
    let settings = world.devbox.write("resolv.conf", "");
    network.sh(Side::Far, &format!("mount --bind {} /etc/resolv.conf", settings.display()));
    let servers = [
        (Side::Far, "127.0.0.53"),
        (Side::Far, "192.0.2.2"),
        (Side::Near, "169.254.169.254"),
        (Side::Near, OUTSIDE_ADDRESSES[1]),
    ];
    for (side, address) in servers {
        let socket = network.within(side, || UdpSocket::bind((address, 53)).unwrap());
        spawn(|| serve_names(socket));
        // The first one does not answer.
        world.devbox.write(&settings, format!("nameserver 127.0.0.54\nnameserver {address}\n"));
        assert_eq!(
            ask(world, &world.open("agent on devbox"), "app.example"),
            "outside",
            "{address}"
        );
        let offline = world.open("agent on devbox --offline");
        assert_eq!(world.in_tab(&offline, "getent hosts app.example"), "");
    }
    world.devbox.write(&settings, format!("nameserver {}\n", OUTSIDE_ADDRESSES[1]));
    let burst =
        "import socket; print(len([socket.getaddrinfo('app.example', 80) for _ in range(6000)]))";
    assert_eq!(world.in_tab("agent", &format!("python3 -c \"{burst}\"")), "6000");
}

#[test]
fn git_ssh_and_npm_reach_the_outside() {
    let Some(Devbox { world, network, .. }) = &devbox() else { return };
    let mut devbox = world.devbox.clone();
    let node = Path::new(&std::env::var("JANUS_TEST_TOOLS").unwrap()).join("node-22/bin");
    devbox
        .export(&[("PATH", &format!("{}:{}:/usr/bin:/bin", devbox.bin.display(), node.display()))]);
    let (root, address) = (world.root(), format!("http://{OUTSIDE}:8000"));
    let version = json!({"name": "lib", "version": "1.0.0", "dist": {"tarball": format!("{address}/lib.tgz")}});
    let package =
        json!({"name": "lib", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}});
    world.laptop.sh_in(&root, &format!(
        "mkdir package; echo '{version}' > package/package.json; echo 'console.log(42)' > package/index.js
         tar czf lib.tgz package; echo '{package}' > lib; git -C origin.git update-server-info"
    ));
    let mut servers = [
        format!("python3 -m http.server -d {} 8000", root.display()),
        format!("/usr/sbin/sshd -D -f /dev/null -o PidFile=none -h {}/sshd/host", root.display()),
    ]
    .map(|server| {
        let mut command = world.laptop.command("env");
        command.args(format!("{} {server}", network.entrances()[0]).split(' '));
        command
            .stderr(std::process::Stdio::null())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    });
    until(
        || network.sh(Side::Near, "ss -Hltn"),
        |ports| ports.contains(":8000 ") && ports.contains(":22 "),
    );
    world.open("agent a on devbox");
    let clone = format!("git clone -q -b main {address}/origin.git other; cat other/README.md");
    assert_eq!(world.in_tab("a", &clone), "old");
    assert_contains(
        world.in_tab("a", &format!("ssh-keyscan -t ed25519 {OUTSIDE}")),
        "ssh-ed25519 AAAA",
    );
    let install = format!(
        "echo {{}} > package.json; npm install -s --no-audit --registry {address} lib; node -e 'require(\"lib\")'"
    );
    assert_eq!(world.in_tab("a", &install), "42");
    for server in &mut servers {
        server.kill().and_then(|()| server.wait()).unwrap();
    }
}

#[test]
fn a_refused_port_is_named_and_one_grant_opens_it_for_the_project_at_once() {
    crate::on_each_machine(|world, place, machine| {
        let database = Server::of_file_at("[::1]:0", "rows");
        let (port, address) = (database.port, format!("localhost:{}", database.port));
        let pids = || ["a", "b", "cut"].map(|label| world.pid(label));
        for line in ["a", "b", "cut --offline"] {
            world.open(&format!("agent {line} {place}"));
        }
        let before = pids();
        assert_eq!(ask(world, "a", "localhost:9") + &ask(world, "a", &address), "");
        until(
            || world.tab("a")["refused"].clone(),
            |refused| *refused == json!([port.to_string()]),
        );
        assert_contains(world.janus("list"), &format!("janus grant a port {port}"));
        assert_lacks(notices(world, "b"), "refused");

        assert_contains(world.janus(&format!("grant a port {port}")), "holds at once");
        for label in ["a", "b", "cut"] {
            assert_eq!(ask(world, label, &address), "rows");
        }
        assert_lacks(notices(world, "a"), "refused");
        assert_contains(machine.read(".janus/config.yaml"), &format!("ports: [{port}]"));
        assert_eq!(pids(), before);
    });
}

#[test]
fn a_granted_port_opens_the_machine_and_an_address_must_be_granted_by_name() {
    let Some(Devbox { world, .. }) = &devbox() else { return };
    world.open("agent a on devbox");
    assert_eq!(ask(world, "a", "192.0.2.2:5432"), "");
    until(|| notices(world, "a"), |notices| notices.contains("janus grant a port 5432"));
    world.janus("grant a port 5432");
    world.janus("grant a port 80");
    assert_eq!(ask(world, "a", "192.0.2.2:5432"), "machine");
    for address in ["172.17.0.2:80", "[fd00:ec2::254]:80"] {
        assert_eq!(ask(world, "a", address), "");
        until(|| notices(world, "a"), |notices| notices.contains(&format!("port '{address}'")));
        world.janus(&format!("grant a port {address}"));
        assert_eq!(ask(world, "a", address), "outside");
    }
    assert_eq!(ask(world, "a", "169.254.169.254:80"), "");
}

#[test]
fn waiting_for_its_own_server_is_no_refusal() {
    let (world, taken) = (World::local(), Server::of_file("the user's".into()));
    world.open("agent a -w");
    ask(&world, "a", &format!("localhost:{}", taken.port));
    until(|| notices(&world, "a"), |notices| notices.contains("refused"));
    world.janus(&format!("send a python3 -m http.server {}", taken.port));
    until(|| notices(&world, "a"), |notices| !notices.contains("refused"));
}

#[test]
fn the_servers_and_proxies_in_the_users_set_up_are_open_while_their_agent_runs() {
    let (mut world, _model) = world_with("claude");
    let [tools, proxy] = ["tools", "proxy"].map(|text| Server::of_file(text.into()));
    let url = format!("http://localhost:{}/mcp", tools.port);
    let state = json!({"hasCompletedOnboarding": true, "mcpServers": {"own": {"type": "http", "url": url}}});
    world.devbox.write(".claude.json", state.to_string());
    world.devbox.export(&[
        ("https_proxy", &format!("user:word@127.0.0.1:{}", proxy.port)),
        ("no_proxy", "127.0.0.1"),
    ]);
    world.open("agent shell on devbox");
    let answers = || {
        [&tools, &proxy].map(|server| ask(&world, "shell", &format!("localhost:{}", server.port)))
    };
    assert_eq!(answers(), ["", "proxy"]);
    world.janus("harness claude as a beside shell");
    until(answers, |answers| *answers == ["tools", "proxy"]);
    world.janus("close a");
    until(answers, |answers| *answers == ["", "proxy"]);
}

#[test]
fn bedrock_gets_the_machines_identity_only_online_and_with_no_keys() {
    let Some(mut devbox) = devbox() else { return };
    let world = &mut devbox.world;
    world.devbox.install_script("claude", "echo \"[$(curl -s http://169.254.169.254/)]\"; cat");
    world.devbox.export(&[("CLAUDE_CODE_USE_BEDROCK", "1")]);
    world.wait_text(&world.janus("harness claude on devbox"), "[outside]");
    world.wait_text(&world.janus("harness claude on devbox --offline"), "[]");
    world.devbox.write(".aws/credentials", "[default]\naws_secret_access_key = made-up\n");
    world.wait_text(&world.janus("harness claude on devbox"), "[]");
}

#[test]
fn a_machine_that_cannot_says_what_is_open_and_how_to_close_it() {
    let Some(Devbox { world, network, .. }) = &devbox() else { return };
    network.sh(Side::Far, "mount -t tmpfs none /dev/net");
    let assert_says = |remedy: &str| {
        let label = world.open("agent on devbox");
        for text in [notices(world, &label), world.janus("doctor on devbox")] {
            assert_contains(&text, "every port here and link-local addresses are open");
            assert_contains(&text, remedy);
        }
        assert_eq!(ask(world, &label, "localhost:5432"), "machine");
    };
    assert_says("sudo modprobe tun");
    assert_eq!(ask(world, &world.open("agent on devbox --offline"), "localhost:5432"), "");
    Way::Landlock(9).choose(&world.devbox);
    assert_says("sudo apparmor_parser");
}

#[test]
fn a_project_can_keep_the_machines_network() {
    let (world, database) = (World::local(), Server::of_file("rows".into()));
    assert_contains(world.janus("doctor"), "one for each workspace");
    world.settings("projects:\n  ~/proj:\n    allow: {machine_network: true}\n");
    let address = format!("localhost:{}", database.port);
    assert_eq!(ask(&world, &world.open("agent -w"), &address), "rows");
    assert_contains(world.try_janus("forward agent 3000").failed(1), "already");
    assert_eq!(ask(&world, &world.open("agent --offline"), &address), "");
    assert_contains(world.janus("doctor"), "remove allow.machine_network");
}

#[test]
fn the_set_up_command_and_janus_own_git_share_the_network() {
    let (world, database) = (World::local(), Server::of_file("rows".into()));
    let fetch = format!("curl -s localhost:{}", database.port);
    world.settings(&format!(
        "projects:\n  ~/proj:\n    setup: '{fetch} > got; python3 -m http.server 3000 >/dev/null 2>&1 &'\n"
    ));
    world.open("agent a -w");
    until(|| ask(&world, "a", "localhost:3000"), |page| page.contains("README.md"));
    world.in_tab(
        "a",
        &format!(
            "git config filter.t.clean '{fetch}; curl -s localhost:3000'; echo '* filter=t' > .gitattributes"
        ),
    );
    let diff = world.janus("diff a");
    assert_contains(&diff, "Directory listing");
    assert_lacks(diff + &world.in_tab("a", "cat got"), "rows");
}

#[test]
fn a_filter_that_needs_the_outside_still_works_in_a_rescue_by_a_new_host() {
    let Some(Devbox { world, .. }) = &devbox() else { return };
    world.open("agent a on devbox");
    world.in_tab("a", &format!("git config filter.t.clean 'curl -s {OUTSIDE}'; git config filter.t.required true; echo 'new filter=t' > .gitattributes; echo plain > new"));
    world.lose_hosts(&world.devbox);
    world.wait_for("a", "offline");
    assert_lacks(world.janus("close a"), "kept");
    assert_contains(world.devbox.sh("git log -p --all"), "+outside");
    world.assert_nothing_left();
}

#[test]
fn a_network_that_has_ended_is_reported_and_a_wake_brings_another() {
    let Some(Devbox { world, .. }) = &devbox() else { return };
    world.open("agent a on devbox");
    world.signal(&world.devbox, "serve-network", Signal::KILL);
    until(|| notices(world, "a"), |notices| notices.contains("janus sleep a; janus wake a"));
    assert_eq!(ask(world, "a", "localhost:5432"), "");
    world.janus("sleep a");
    world.janus("wake a");
    assert_eq!(ask(world, "a", OUTSIDE), "outside");
    assert_lacks(notices(world, "a"), "network:");
}
