//! `janus --hub`: the laptop's commands go to the hub of the devbox.

use janus_testkit::processes::Signal;
use janus_testkit::{Network, Side, World, assert_contains, assert_lacks, until};

fn visiting(mut world: World) -> World {
    world.laptop.set("JANUS_HUB", "devbox");
    world
}

#[test]
fn commands_reach_that_hub_through_one_sign_in_and_bring_no_variable_along() {
    let mut world = visiting(World::remote());
    world.laptop.set("LAPTOP_TOKEN", "made-up-secret");
    world.open("agent a");
    assert_eq!(
        world.in_tab("a", "pwd; echo $LAPTOP_TOKEN$JANUS_HUB"),
        world.devbox.home.to_str().unwrap()
    );
    world.janus("sleep a");
    world.janus("wake a");
    assert_contains(world.devbox.sh("janus list"), "\na ");
    assert_contains(world.laptop.sh("JANUS_HUB= janus list"), "No tabs");
    assert_contains(world.laptop.sh("JANUS_HUB= janus --hub devbox list"), "\na ");
    assert_eq!(world.try_janus("wait a --for asleep --timeout 0").code, Some(124));
    assert_eq!(world.sign_ins(), 1);

    let hub = || world.processes(&world.devbox, "hub-serve")[0].pid;
    let (old, pid) = (hub(), world.pid("a"));
    world.janus("restart");
    assert!(hub() != old && world.pid("a") == pid);
    assert_contains(world.run(&["hosts", "stop", "it's $(odd)"]).failed(1), "it's $(odd)");
}

#[test]
fn a_machine_that_cannot_be_reached_is_named_with_the_cause() {
    let world = World::remote();
    assert_contains(world.try_janus("--hub nowhere.invalid list").failed(1), "nowhere.invalid");
    assert_contains(
        world.try_janus("--hub -oProxyCommand=x list").failed(2),
        "Invalid remote address",
    );
    std::fs::remove_file(world.devbox.bin.join("janus")).unwrap();
    assert_contains(world.try_janus("--hub devbox list").failed(1), "janus install on devbox");
    until(|| world.processes(&world.laptop, "/usr/bin/ssh"), Vec::is_empty);
}

#[test]
fn what_ssh_asks_is_answered_in_the_commands_own_terminal() {
    let world = World::remote();
    world.configure_ssh("Host devbox\n StrictHostKeyChecking ask\n UserKnownHostsFile /dev/null");
    for (line, result) in
        [("adopt on devbox", "No other machine's hub"), ("--hub devbox list", "No tabs")]
    {
        let window = world.window(100, 24, &format!("janus {line}"));
        window.wait_text("continue connecting");
        window.keys(&["yes", "Enter"]);
        window.wait_text(result);
        window.wait_text("[exit 0]");
    }
}

#[test]
fn attach_term_and_wait_ride_out_a_dropped_link() {
    let world = visiting(World::remote());
    world.open("agent a");
    let windows = ["janus attach a", "janus term", "janus wait a --text 'after 42'"]
        .map(|command| world.window(120, 30, command));
    windows[0].keys(&["echo before $((6*7))", "Enter"]);
    windows[..2].iter().for_each(|window| drop(window.wait_text("before 42")));

    world.while_devbox_is_down(|| {
        world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
        windows[0].wait_text("Reconnecting");
        world.devbox.sh("janus send a 'echo after $((6*7))'");
    });

    windows[..2].iter().for_each(|window| drop(window.wait_text("after 42")));
    windows[2].wait_text("[exit 0]");
    windows[0].keys(&["echo typed $((6*7))", "Enter"]);
    world.wait_text("a", "typed 42");
}

fn work_goes_there_and_back(world: &World, place: &str) {
    world.laptop.sh("git checkout -qb mine; echo one > made; git add made; git commit -qm Mine; echo two >> made; echo new > loose");
    world.open(&format!("agent a --here{place}"));
    let look = "git status --short --branch; git log --format=%s";
    assert_eq!(world.in_tab("a", look), world.laptop.sh(look));
    until(|| world.devbox.sh("ls .janus/workspaces"), |names| !names.contains("here-"));
    assert!(!world.tab("a")["team"].to_string().contains('-'));

    world.laptop.sh("git commit -qam Later");
    assert_contains(world.janus("push a"), "local/mine");
    assert_eq!(world.in_tab("a", "git log -1 --format=%s local/mine; echo three >> made"), "Later");
    world.janus("fetch a");
    assert_eq!(world.laptop.sh("git show janus/a:made"), "one\ntwo\nthree");
    assert_lacks(world.devbox.sh("git branch || true"), "janus/");
    assert_contains(world.janus("close a"), "is saved");
}

#[test]
fn here_push_and_fetch_use_the_laptops_project() {
    let world = visiting(World::remote());
    work_goes_there_and_back(&world, "");
    assert_eq!(world.sign_ins(), 1);
    assert_contains(world.try_janus("fetch nobody").failed(1), "No tab is called");
}

#[test]
fn they_do_so_with_no_copy_of_the_project_there_and_for_a_third_machine() {
    let world = visiting(World::remote());
    world.devbox.sh("rm -rf .git");
    world.devbox.write(".ssh/config", world.laptop.read(".ssh/config"));
    world.devbox.install("ssh", &world.laptop.bin.join("ssh"));
    work_goes_there_and_back(&world, " on devbox");
}

#[test]
fn the_dashboard_links_and_forwards_come_through_a_tunnel() {
    let Some(network) = Network::create("a tunnel between two machines") else { return };
    network.sh(Side::Far, "ip link set lo up");
    let world = visiting(World::remote_across(&network));
    world.open("agent a -w");
    world.in_tab("a", "(python3 -m http.server 3112 >/dev/null 2>&1 &)");
    let get = |link: &str| world.laptop.sh(&format!("curl -s '{link}' || true"));
    let link = world.janus("url");
    assert_contains(get(&link), "<title>");
    let ports = until(|| world.json("ports a"), |ports| ports.len() == 1);
    assert_contains(get(ports[0]["url"].as_str().unwrap()), "README.md");
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    world.janus(&format!("forward a 3112 {port}"));
    assert_eq!(get(&format!("localhost:{port}/README.md")), "old");

    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    until(|| get(&link), |page| page.contains("<title>"));
}

#[test]
fn the_servers_hub_adopts_the_tabs_and_their_schedules_go_on_with_the_laptop_shut() {
    let world = World::remote();
    world.open("agent a on devbox");
    let (pid, fired) = (world.pid("a"), world.path("a", "cwd").join("fired"));
    world.janus("schedule often in a every 1s touch fired");
    until(|| fired.exists(), |has_fired| *has_fired);

    assert_eq!(world.janus("--hub devbox adopt"), "Adopted a.");
    world.wait_for("a", "adopted");
    world.reboot(&world.laptop);

    for _ in 0..2 {
        std::fs::remove_file(&fired).unwrap();
        until(|| fired.exists(), |has_fired| *has_fired);
    }
    assert_eq!(world.janus("adopt on devbox"), "Adopted a.");
    assert_eq!((world.pid("a"), world.json("schedule list").len()), (pid, 1));
    world.devbox.sh("janus wait a --for adopted");
}

#[test]
fn a_rescue_is_fetched_on_the_server_and_the_way_here_is_given() {
    let world = visiting(World::remote());
    world.open("agent a -w");
    world.in_tab("a", "echo unsaved > note");
    world.janus("close a");
    let name = world.json("list --closed")[0]["saved"]["name"].as_str().unwrap().to_owned();
    let fetched = world.try_janus(&format!("rescue fetch {name}"));
    assert_contains(&fetched.stderr, "git fetch devbox:<repository> <branch>");
    assert_contains(fetched.ok(), "janus/a");
    let fetch = format!("git fetch -q devbox:{} janus/a", world.devbox.project.display());
    assert_eq!(world.laptop.sh(&format!("{fetch}; git show FETCH_HEAD:note")), "unsaved");
}

#[test]
fn a_forward_listens_here_only_while_the_server_has_it() {
    let Some(network) = Network::create("a forward between two machines") else { return };
    network.sh(Side::Far, "ip link set lo up");
    let world = visiting(World::remote_across(&network));
    world.open("agent a -w");
    let is_free = |port| std::net::TcpListener::bind(("127.0.0.1", port)).is_ok();
    let _service =
        network.within(Side::Far, || std::net::TcpListener::bind("127.0.0.1:15432").unwrap());
    assert_contains(
        world.try_janus("forward a 3000 15432").failed(1),
        "On devbox: Port 15432 is taken",
    );
    assert!(is_free(15432));

    world.janus("forward a 3000 15433");
    world.janus("restart");
    assert!(!is_free(15433));
    world.janus("connection close port:3000 in a");
    until(|| is_free(15433), |is_free| *is_free);
}
