//! `grant`, `--no-isolation`, `--arg`, and the packages that a project's workspaces share.

use std::path::Path;

use janus_testkit::{Server, World, assert_contains, assert_lacks};

use crate::agents::{turn, world_with};

#[test]
fn a_grant_is_written_on_the_tabs_machine_and_holds_after_a_wake() {
    let _bare = janus_testkit::bare_homes();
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
    assert_lacks(crate::notices(&world, "a"), "NPM_TOKEN");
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

#[test]
fn a_granted_folder_is_there_whole_though_the_workspace_had_parts_of_it() {
    crate::on_each_machine(|world, place, machine| {
        machine.write(".m2/settings.xml", "mirror\n");
        machine.write(".nvm/bin/tool", "");
        machine.append(".bash_profile", "PATH=$PATH:~/.nvm/bin\n");
        machine.write("data/theirs", "theirs\n");
        world.open(&format!("agent a {place}"));
        world.in_tab("a", "mkdir ~/data; echo own > ~/data/own");
        for grant in ["read ~/.m2", "read ~/data", "write ~/.nvm"] {
            world.janus(&format!("grant a {grant}"));
        }
        world.janus("sleep a");
        world.janus("wake a");
        let script = "cat ~/.m2/settings.xml ~/data/*; echo new > ~/.nvm/bin/tool";
        assert_eq!(world.in_tab("a", script), "mirror\nown\ntheirs");
        assert_eq!(machine.read(".nvm/bin/tool"), "new\n");
    });
}

#[test]
fn a_grant_of_its_folder_leaves_janus_itself_read_only() {
    let world = World::remote();
    world
        .devbox
        .sh("mkdir ~/own; cp $(command -v janus) ~/own; ln -sf ~/own/janus $(command -v janus)");
    world.devbox.write(".janus/config.yaml", "projects: {'~': {allow: {write: [~/own]}}}");
    world.open("agent a on devbox");
    let script = "cd ~/own; touch beside && echo granted; rm -f janus 2>/dev/null; ls";
    assert_eq!(world.in_tab("a", script), "granted\nbeside\njanus");
}

#[test]
fn a_grant_that_was_taken_out_no_longer_holds_for_a_filter() {
    let world = World::remote();
    let granted = world.devbox.write(".data/file", "granted");
    world.open("agent a on devbox");
    world.janus("grant a read ~/.data");
    let filter = format!("git config filter.peek.clean 'cat {} || echo closed'", granted.display());
    world
        .in_tab("a", &format!("{filter}; echo 'note filter=peek' > .gitattributes; echo x > note"));
    assert_contains(world.janus("diff a"), "+granted");
    world.devbox.write(".janus/config.yaml", "");
    assert_contains(world.janus("diff a"), "+closed");
}

#[test]
fn a_registrys_settings_bring_their_certificate_and_use_a_granted_token() {
    let mut world = World::remote();
    world.devbox.export(&[("NPM_TOKEN", "granted-token")]);
    let certificate = world.devbox.write(".company/root.pem", "certificate");
    let settings = format!("cafile={}\n//a/:_authToken=${{NPM_TOKEN}}", certificate.display());
    world.devbox.write(".npmrc", &settings);
    world.devbox.write(".yarnrc.yml", "npmRegistryServer: https://a\nnpmAuthToken: CANARY\n");
    world.open("agent a on devbox");
    let found = world.in_tab("a", &format!("cat ~/.npmrc ~/.yarnrc.yml {}", certificate.display()));
    assert!(found.contains("https://a") && found.ends_with("certificate"), "{found}");
    assert!(!found.contains("CANARY") && !found.contains("NPM_TOKEN"), "{found}");
    world.janus("grant a variable NPM_TOKEN");
    world.open("agent b beside a");
    assert_eq!(world.in_tab("b", "cat ~/.npmrc"), settings);
}
