//! `grant`, `--no-isolation`, `--arg`, and the packages that a project's workspaces share.

use std::path::Path;

use janus_testkit::{Server, World, assert_contains, assert_lacks};

use crate::agents::{turn, world_with};

#[test]
fn a_grant_is_written_on_the_tabs_machine_and_holds_after_a_wake() {
    let mut world = World::remote();
    world.devbox.export(&[("NPM_TOKEN", "granted-token")]);
    world.devbox.write("data/file", "granted-file");
    world.devbox.write(".janus/config.yaml", "# Mine\nterminal: {scrollback: 500}\n");
    world.open("agent a on devbox");
    assert_contains(world.tab("a")["notices"].to_string(), "left out: NPM_TOKEN.");
    assert_contains(world.janus("doctor on devbox"), "janus grant <tab> variable NPM_TOKEN");

    assert_contains(world.janus("grant a variable NPM_TOKEN"), "config.yaml on devbox");
    world.janus("grant a read ~/data");
    assert_contains(world.try_janus("grant a write missing").failed(1), "does not exist");
    assert_contains(world.in_tab("a", "janus grant a read /"), "A remote or isolated tab");
    world.janus("sleep a");
    world.janus("wake a");
    assert_eq!(
        world.in_tab("a", "echo $NPM_TOKEN; cat ~/data/file"),
        "granted-token\ngranted-file"
    );
    assert!(
        world
            .devbox
            .read(".janus/config.yaml")
            .starts_with("# Mine\nterminal: {scrollback: 500}\n")
    );
    let report = world.janus("doctor on devbox");
    assert_lacks(&report, "<tab> variable NPM_TOKEN");
    assert_contains(report, "read '~/data', variable NPM_TOKEN");
    assert_lacks(world.tab(&world.open("agent b on devbox"))["notices"].to_string(), "left out");
}

#[test]
fn a_granted_port_reaches_an_offline_workspace() {
    let (world, server) = (World::local(), Server::of_page("page".into()));
    world.open("agent a --offline");
    world.janus(&format!("grant a port {}", server.port));
    world.open("agent b beside a");
    let get = format!(
        "python3 -c 'import urllib.request as r; print(r.urlopen(\"http://127.0.0.1:{}\").read())'",
        server.port
    );
    assert_eq!(world.in_tab("b", &get), "b'page'");
}

#[test]
fn no_isolation_holds_for_that_workspace_only() {
    crate::on_each_machine(|world, place, machine| {
        world.open(&format!("agent free {place} --no-isolation"));
        world.open(&format!("agent held {place}"));
        world.janus("sleep free");
        world.janus("wake free");
        assert_eq!(world.in_tab("free", "echo $HOME"), machine.home.display().to_string());
        assert_eq!([&world.tab("free")["isolated"], &world.tab("held")["isolated"]], [false, true]);
        assert_lacks(world.tab("free")["notices"].to_string(), "isolation");
    });
}

#[test]
fn arguments_reach_the_cli_at_every_start() {
    let (world, model) = world_with("claude");
    world.open("harness claude as a on devbox --arg --append-system-prompt --arg extra-words-42");
    world.janus("restart");
    world.janus("sleep a");
    world.janus("wake a");
    world.wait_for("a", "idle");
    turn(&world, "a", "say hello");
    assert_contains(model.steps().pop().unwrap().body, "extra-words-42");
}

#[test]
fn a_second_workspace_downloads_nothing_and_the_users_cache_is_untouched() {
    let mut world = World::local();
    let path = std::env::var("PATH").unwrap();
    let npm = std::env::split_paths(&path).find(|folder| folder.join("npm").exists()).unwrap();
    let path = format!("{}:{}:/usr/bin:/bin", world.laptop.bin.display(), npm.display());
    world.laptop.export(&[("PATH", &path), ("npm_config_update_notifier", "false")]);
    world.laptop.sh(r#"mkdir ~/package; cd; echo '{"name":"lib","version":"1.0.0"}' > package/package.json; tar czf lib.tgz package"#);
    let package = std::fs::read(world.laptop.home.join("lib.tgz")).unwrap();
    let server = Server::of_file(package);
    let install = format!(
        "echo {{}} > package.json; npm install -s --no-audit http://127.0.0.1:{}/lib.tgz",
        server.port
    );
    world.laptop.write(".npmrc", format!("registry=http://127.0.0.1:{}/\n", server.port));
    world.open("agent a -w");
    world.in_tab("a", &format!("{install}; git add package*; git commit -qm Lock"));
    world.janus("fetch a");
    world.janus("close a");
    drop(server);

    world.open("agent b --from janus/a");
    assert_eq!(world.in_tab("b", "npm ci -s --no-audit; ls node_modules"), "lib");
    assert!(!world.laptop.home.join(".npm").exists());
}

#[test]
fn cargo_builds_offline_with_what_another_workspace_fetched() {
    let mut world = World::remote();
    let tools = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{}:{tools}:/usr/bin:/bin", world.devbox.bin.display());
    world.devbox.export(&[("PATH", &path)]);
    let library = world.root().join("library");
    world.devbox.sh(&format!(
        "{tools}/cargo init -q --lib {0}; cd {0}; git add .; git commit -qm Library",
        library.display()
    ));
    let manifest = |address: &str| {
        format!(
            "cargo init -q --name app; echo 'library = {{ git = \"{address}\" }}' >> Cargo.toml"
        )
    };
    world.open("agent a on devbox");
    let own = world.path("a", "cwd").join("library.git");
    let address = format!("file://{}", own.display());
    world.devbox.sh(&format!("git clone -q --bare {} {}", library.display(), own.display()));
    assert_eq!(world.in_tab("a", &format!("{}; cargo fetch -q", manifest(&address))), "");

    world.open("agent b on devbox");
    assert_eq!(
        world.in_tab("b", &format!("{}; cargo run -q --offline", manifest(&address))),
        "Hello, world!"
    );
    assert!(!world.devbox.home.join(".cargo/git").exists());
}

#[test]
fn secrets_that_were_copied_or_granted_are_masked_in_the_recording() {
    let world = World::local();
    let laptop = &world.laptop;
    laptop.sh("echo .env >> .git/info/exclude; echo API_TOKEN=CANARY-in-a-copy > .env");
    laptop.write("cloud/credentials", "[me]\naws_secret_access_key = CANARY-in-a-grant\n");
    laptop.append(".bashrc", "export NPM_TOKEN=CANARY-at-start-up\n");
    world.settings(&format!(
        "projects:\n  {}:\n    copy: [.env]\n    allow: {{read: [~/cloud], variables: [NPM_TOKEN]}}\n",
        laptop.project.display()
    ));
    world.open("agent a -w");
    let shown = world.in_tab("a", "cat .env ~/cloud/credentials ~/.bashrc | grep -c C.NARY");
    assert_eq!(shown, "3");
    world.in_tab("a", "cat .env ~/cloud/credentials ~/.bashrc > /dev/tty");
    let recording = world.recorded(&world.path("a", "recording"));
    assert_contains(&recording, "API_TOKEN=*****");
    assert_lacks(recording, "CANARY");
}
