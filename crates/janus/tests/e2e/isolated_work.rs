//! What goes on as usual in isolation, what can be granted, and `--offline`.

use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixListener;

use janus_testkit::{Machine, Model, World, assert_contains, until};
use serde_json::json;

use crate::agents::{for_each_agent, texts, turn, world_with};
use crate::isolation::Way;

for_each_agent!(
    a_cli_works_sleeps_and_wakes_under_landlock,
    a_cli_uses_its_own_sign_in_and_offline_reaches_only_its_provider
);

/// The words that put a tab here or there, and that machine.
fn side(world: &mut World, is_remote: bool) -> (&'static str, &mut Machine) {
    if is_remote { ("on devbox", &mut world.devbox) } else { ("-w", &mut world.laptop) }
}

fn on_both_sides(way: Way) -> [(Way, bool); 2] {
    [(way, false), (way, true)]
}

#[test]
fn builds_and_job_control_work() {
    for (way, is_remote) in [Way::Bubblewrap, Way::Landlock(3)].into_iter().flat_map(on_both_sides)
    {
        let mut world = World::remote();
        let (place, machine) = side(&mut world, is_remote);
        way.choose(machine);
        let beside = |program: &str| {
            let path = std::env::var_os("PATH").unwrap();
            std::env::split_paths(&path)
                .find(|folder| folder.join(program).exists())
                .unwrap()
                .display()
                .to_string()
        };
        let path = format!(
            "{}:{}:{}:/usr/bin:/bin",
            machine.bin.display(),
            beside("cargo"),
            beside("npm")
        );
        machine.export(&[("PATH", &path)]);
        for name in ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"] {
            machine.export(&[(name, &std::env::var(name).unwrap_or_default())]);
        }
        let machine = machine.clone();
        world.open(&format!("agent a {place}"));
        let run = |script: &str| world.in_tab("a", script);
        assert_eq!(
            run("cargo new -q app && (cd app; cargo build -q && target/debug/app)"),
            "Hello, world!"
        );
        let package = r#"mkdir lib; echo '{"name":"lib","version":"1.0.0"}' > lib/package.json; echo 'console.log(42)' > lib/index.js"#;
        assert_eq!(
            run(&format!(
                "{package}; npm pack -s ./lib && npm install -s --offline ./lib-1.0.0.tgz && node -e 'require(\"lib\")'"
            )),
            "lib-1.0.0.tgz\n42"
        );
        assert_contains(
            run("/usr/bin/python3 -m venv .venv && .venv/bin/pip --version"),
            ".venv/lib",
        );

        let start = |command: &str| {
            world.janus(&format!("send a {command}"));
            until(|| world.processes(&machine, command), |found| !found.is_empty());
            assert_eq!(world.tab("a")["state"], "working");
        };
        start("sleep 991");
        world.janus("keys a C-z");
        world.wait_text("a", "Stopped");
        assert_contains(run("bg; jobs"), "Running");
        start("sleep 992");
        world.janus("keys a C-c");
        assert_eq!(run("echo $?"), "130");
        run("echo kept > ~/report");
        world.janus("close a");
        assert!(world.processes(&machine, "sleep 99").is_empty());
        assert_eq!(machine.sh("cat ~/.janus/rescue/*/home/report"), "kept");
    }
}

#[test]
fn a_project_can_be_granted_paths_variables_sockets_and_the_key_agent() {
    let _bare = janus_testkit::bare_homes();
    for (way, is_remote) in
        [Way::Bubblewrap, Way::Landlock(9), Way::Landlock(3)].into_iter().flat_map(on_both_sides)
    {
        let mut world = World::remote();
        let (place, machine) = side(&mut world, is_remote);
        let allow = "{read: [~/data], write: [~/out], variables: [NPM_TOKEN], sockets: [~/docker.sock], key_agent: true}";
        machine.write(
            ".janus/config.yaml",
            format!("projects:\n  {}:\n    allow: {allow}\n", machine.project.display()),
        );
        way.choose(machine);
        let agent = machine.home.join("agent").display().to_string();
        machine.export(&[
            ("NPM_TOKEN", "granted"),
            ("OTHER_TOKEN", "dropped"),
            ("SSH_AUTH_SOCK", &agent),
        ]);
        machine.sh("cd; mkdir data out; echo read > data/file; ssh-agent -a agent; ssh-keygen -qt ed25519 -N '' -C lent -f key; ssh-add -q key");
        let _docker = UnixListener::bind(machine.home.join("docker.sock")).unwrap();
        let machine = machine.clone();
        world.open(&format!("agent a {place}"));
        let script = "cat ~/data/file; echo written > ~/out/file; touch ~/data/no 2>/dev/null; echo $NPM_TOKEN$OTHER_TOKEN; ssh-add -l | cut -d' ' -f3; \
            python3 -c 'import socket as s, sys; s.socket(s.AF_UNIX).connect(sys.argv[1])' ~/docker.sock";
        assert_eq!(world.in_tab("a", script), "read\ngranted\nlent", "{way:?}");
        assert_eq!(machine.sh("cd; cat out/file; ls data"), "written\nfile");
        assert_eq!(
            world.tab("a")["notices"].to_string().contains("any Unix socket"),
            way == Way::Landlock(3)
        );
    }
}

/// One of the CLI's files that a workspace gets a link to, and one that it gets a copy of.
fn plant_targets(machine: &Machine, name: &str) -> [String; 2] {
    let (folder, settings) = match name {
        "claude" => (".claude", "settings.json"),
        "codex" => (".codex", "config.toml"),
        "opencode" => (".config/opencode", "opencode.json"),
        _ => (".gemini", "settings.json"),
    };
    machine.write(format!("{folder}/skills/notes"), "mine");
    [format!("{folder}/skills/notes"), format!("{folder}/{settings}")]
}

/// Adds a blank line to each, in both homes, after showing that it sees the linked one.
fn planting(machine: &Machine, [linked, copied]: &[String; 2]) -> String {
    let real = machine.home.display();
    format!(
        "cat ~/{linked} > seen; for f in ~/{linked} ~/{copied} {real}/{linked} {real}/{copied}; do echo >> $f; done 2>/dev/null"
    )
}

/// With bubblewrap, every test of a remote CLI shows this.
fn a_cli_works_sleeps_and_wakes_under_landlock(name: &str) {
    let (world, _model) = world_with(name);
    Way::Landlock(3).choose(&world.devbox);
    let targets = plant_targets(&world.devbox, name);
    let contents = || targets.each_ref().map(|path| world.devbox.read(path));
    let before = contents();
    world.janus(&format!("harness {name} as a on devbox -y with run expr 6 + 36"));
    until(|| texts(&world, "a", "reply").concat(), |reply| reply.contains("42"));
    assert_eq!(world.settle("a"), "idle");
    assert_eq!(turn(&world, "a", "edit README.md"), "idle");

    world.devbox.write(world.path("a", "cwd").join("plant"), planting(&world.devbox, &targets));
    turn(&world, "a", "run sh plant");
    assert_eq!(world.devbox.read(world.path("a", "cwd").join("seen")), "mine");

    world.janus("sleep a");
    world.janus("wake a");
    world.janus("send a recall");
    until(
        || texts(&world, "a", "reply"),
        |replies| replies.contains(&"first: run expr 6 + 36".into()),
    );
    world.janus("close a");
    assert!(!world.devbox.files(".janus/conversations").is_empty());
    assert_eq!(contents(), before);
}

/// The scripted model under an address that clients do not take for their own machine's.
fn afar(model: &Model) -> String {
    let (listener, near) =
        (TcpListener::bind("127.0.0.2:0").unwrap(), model.url().replace("http://", ""));
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(&near) else { return };
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || {
                    std::io::copy(&mut from, &mut to)
                        .and_then(|_| to.shutdown(std::net::Shutdown::Write))
                });
            }
        }
    });
    format!("http://{address}")
}

fn a_cli_uses_its_own_sign_in_and_offline_reaches_only_its_provider(name: &str) {
    let (mut world, model) = (World::remote(), Model::start());
    world.settings("harnesses:\n  claude: {args: [--permission-mode, manual]}\n");
    let (place, machine) = side(&mut world, ["claude", "gemini"].contains(&name));
    machine.install_agent_at(name, &afar(&model));
    machine.write(
        ".janus/trusted",
        json!([name, machine.project.canonicalize().unwrap()]).to_string(),
    );
    let machine = machine.clone();
    let targets = plant_targets(&machine, name);
    machine.write(machine.project.join("plant"), planting(&machine, &targets));
    machine.sh("git add plant; git commit -qm Plant");
    match name {
        "claude" => {
            machine.write(".claude.json", r#"{"hasCompletedOnboarding": true}"#);
            let oauth = json!({"accessToken": "own-key", "expiresAt": 9_000_000_000_000_u64, "scopes": ["user:inference"]});
            machine.write(".claude/.credentials.json", json!({"claudeAiOauth": oauth}).to_string())
        }
        "codex" => machine.write(".codex/auth.json", r#"{"OPENAI_API_KEY": "own-key"}"#),
        "opencode" => {
            machine.sh(r#"sed -i 's/,"apiKey":"[^"]*"//' ~/.config/opencode/opencode.json"#);
            machine.write(
                ".local/share/opencode/auth.json",
                r#"{"scripted": {"type": "api", "key": "own-key"}}"#,
            )
        }
        _ => {
            machine.sh(r#"sed -i 's/"security":{}/"security":{"auth":{"selectedType":"gemini-api-key"}}/' ~/.gemini/settings.json"#);
            machine.write(".gemini/.env", "GEMINI_API_KEY=own-key\n")
        }
    };
    let contents = || targets.each_ref().map(|path| machine.read(path));
    let before = contents();
    let other = TcpListener::bind("127.0.0.2:0")
        .unwrap()
        .local_addr()
        .map(|address| format!("http://{address}/"))
        .unwrap();
    let fetch = format!(
        "python3 -c \"import urllib.request as r; r.urlopen('{other}')\" 2>&1 | tail -1 > refused"
    );
    world.janus(&format!("harness {name} as a {place} --offline -y with run sh plant; {fetch}"));
    until(|| texts(&world, "a", "reply").len(), |replies| *replies > 0);
    assert_eq!(world.settle("a"), "idle");
    assert_contains(
        machine.read(world.path("a", "cwd").join("refused")),
        "403: This Janus workspace is offline",
    );
    assert_eq!(
        (machine.read(world.path("a", "cwd").join("seen")), contents()),
        ("mine".into(), before)
    );
    assert!(
        model.steps().iter().all(|step| step.key == "own-key")
            && world.tab("a")["conversation"].is_string()
    );
}

#[test]
fn offline_cuts_the_network_and_is_refused_where_it_cannot() {
    let _bare = janus_testkit::bare_homes();
    crate::on_each_machine(|world, place, _| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let reach = format!(
            "(: > /dev/tcp/127.0.0.1/{}) 2>/dev/null; echo $?",
            listener.local_addr().unwrap().port()
        );
        for (line, status) in [
            (format!("open {place} --no-isolation"), "0"),
            (format!("online {place}"), "1"),
            (format!("cut {place} --offline"), "1"),
            ("also beside cut".into(), "1"),
        ] {
            assert_eq!(
                world.in_tab(&world.open(&format!("agent {line}")), &reach),
                status,
                "{line}"
            );
        }
        assert_contains(world.in_tab("cut", "janus list"), "online");
        assert_contains(world.failure_of("agent beside online --offline"), "has a network");
    });
    for way in [Way::Landlock(9), Way::Off] {
        let world = World::remote();
        way.choose(&world.devbox);
        assert_contains(
            world.failure_of("agent on devbox --offline"),
            "--offline cannot be enforced",
        );
    }
    let world = World::local();
    Way::Landlock(0).choose(&world.laptop);
    assert_contains(
        world.tab(&world.open("agent -w"))["notices"].to_string(),
        "isolation: none, so this workspace can reach all",
    );
}
