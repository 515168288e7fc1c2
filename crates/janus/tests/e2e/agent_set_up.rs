//! Each CLI's own set-up comes along, and what it learns outlives the workspace.

use janus_testkit::{MCP_SERVER, Machine, World, assert_contains, assert_lacks, until};
use serde_json::{Value, json};

use crate::agents::{for_each_agent, turn, world_with};

for_each_agent!(all: instructions_skills_and_servers_come_along);

fn add_to_json(machine: &Machine, path: &str, key: &str, value: Value) {
    let mut settings: Value = serde_json::from_str(&machine.read(path)).unwrap_or(json!({}));
    settings[key] = value;
    machine.write(path, settings.to_string());
}

fn instructions_skills_and_servers_come_along(name: &str) {
    let _bare = janus_testkit::bare_homes();
    let (world, model) = world_with(name);
    let machine = &world.laptop;
    let script = machine.write("tools/server.py", MCP_SERVER);
    machine.write("tools/naming.py", "PREFIX = 'tool_of_'");
    machine.write(
        "dotfiles/linked-skill-42/SKILL.md",
        "---\nname: linked-skill-42\ndescription: Deploys\n---\nDeploy.\n",
    );
    let server = json!({"command": "python3", "args": [script, "the_user"], "alwaysLoad": true});
    let (skills, global, local) = match name {
        "claude" => {
            add_to_json(machine, ".claude.json", "mcpServers", json!({"own": server}));
            machine.write(".claude/CLAUDE.md", "@more.md");
            (".claude/skills", ".claude/more.md", "CLAUDE.local.md")
        }
        "codex" => {
            let server = format!(
                "[mcp_servers.own]\ncommand = 'python3'\nargs = {}\nrequired = true\n",
                server["args"]
            );
            machine.append(".codex/config.toml", &server);
            (".agents/skills", ".codex/AGENTS.override.md", "AGENTS.override.md")
        }
        "opencode" => {
            let (settings, command) =
                (".config/opencode/opencode.json", json!(["python3", script, "the_user"]));
            add_to_json(
                machine,
                settings,
                "mcp",
                json!({"own": {"type": "local", "command": command}}),
            );
            add_to_json(machine, settings, "instructions", json!(["~/notes/*.md"]));
            (".agents/skills", "notes/more.md", "AGENTS.md")
        }
        "copilot" => {
            let server = json!({"type": "local", "command": "python3", "args": server["args"], "tools": ["*"]});
            add_to_json(machine, ".copilot/mcp-config.json", "mcpServers", json!({"own": server}));
            (".copilot/skills", ".copilot/copilot-instructions.md", "AGENTS.md")
        }
        "pi" => {
            let server =
                json!({"command": "python3", "args": server["args"], "exposure": "direct"});
            add_to_json(machine, ".pi/agent/mcp.json", "mcpServers", json!({"own": server}));
            (".pi/agent/skills", ".pi/agent/AGENTS.md", "AGENTS.md")
        }
        "qwen" => {
            let server =
                json!({"command": "python3", "args": server["args"], "alwaysLoadTools": true});
            add_to_json(machine, ".qwen/settings.json", "mcpServers", json!({"own": server}));
            machine.write(".qwen/QWEN.md", "@./more.md");
            (".qwen/skills", ".qwen/more.md", "QWEN.md")
        }
        _ => {
            let server = json!({"command": "python3", "args": server["args"]});
            add_to_json(machine, ".gemini/settings.json", "mcpServers", json!({"own": server}));
            machine.write(".gemini/GEMINI.md", "@./more.md");
            (".agents/skills", ".gemini/more.md", "GEMINI.md")
        }
    };
    machine.write(global, "global-instructions-42");
    machine.sh(&format!("echo local-instructions-42 > {local}; mkdir -p ~/{skills}; ln -s ~/dotfiles/linked-skill-42 ~/{skills}"));

    world.open(&format!("harness {name} as a -w"));
    assert_eq!(turn(&world, "a", "say hello"), "idle");
    let request = model.steps().pop().unwrap().body;
    for part in ["global-instructions-42", "local-instructions-42", "linked-skill-42"] {
        assert!(request.contains(part), "{part} did not reach the model");
    }
    // One CLI offers its tools only through a search, so the running server is the proof.
    assert!(
        request.contains("tool_of_the_user") || name == "codex",
        "the server's tool is missing"
    );
    assert!(!world.processes(machine, "server.py").is_empty());
    assert_eq!(world.janus("diff a"), "");
    assert_eq!(world.janus("close a"), "Closed a.");
}

/// Returns the CLI's folder for what it learns about the project, in this home.
fn memory_in(name: &str, home: &std::path::Path, project: &std::path::Path) -> std::path::PathBuf {
    let plain = |text: &str| text.replace(|each: char| !each.is_ascii_alphanumeric(), "-");
    match name {
        "claude" => home.join(".claude/projects").join(plain(project.to_str().unwrap())),
        _ => home.join(".gemini/tmp").join(project.file_name().unwrap()),
    }
    .join("memory")
}

#[test]
fn memory_goes_both_ways_and_outlives_the_workspace() {
    for (name, option) in [("claude", "-w"), ("claude", "--no-isolation"), ("gemini", "-w")] {
        let (world, model) = world_with(name);
        let machine = &world.laptop;
        let index = memory_in(name, &machine.home, &machine.project).join("MEMORY.md");
        machine.write(&index, "known-before-42\n");
        let learn = |label: &str| {
            let home = world.own_home(label).unwrap_or(machine.home.clone());
            let own = memory_in(name, &home, &world.path(label, "cwd"));
            machine.sh_in(
                &own,
                &format!("echo learnt-in-{label} >> MEMORY.md; ln -s ~/.gitconfig planted.md"),
            );
        };
        for label in ["a", "b"] {
            world.open(&format!("harness {name} as {label} {option}"));
        }
        turn(&world, "a", "say hello");
        assert!(model.steps().pop().unwrap().body.contains("known-before-42"), "{name} {option}");

        learn("a");
        until(|| machine.read(&index), |memory| memory.contains("learnt-in-a"));
        learn("b");
        assert_eq!([world.janus("close a"), world.janus("close b")], ["Closed a.", "Closed b."]);
        assert_eq!(machine.read(&index), "known-before-42\nlearnt-in-a\nlearnt-in-b\n");
        assert_eq!(machine.files(index.parent().unwrap()), [index]);
    }
}

#[test]
fn a_deny_rule_holds_in_the_clone_whenever_it_was_written() {
    let (world, model) = world_with("claude");
    world.laptop.sh("echo CANARY > payroll; git add .; git commit -qm Payroll");
    world.open("harness claude as a -w -y");
    let rule = json!({"permissions": {"deny": ["Read(~/proj/payroll)"]}});
    world.laptop.write(".claude/settings.json", rule.to_string());
    world.laptop.write(world.own_home("a").unwrap().join(".claude/settings.json"), "{}");
    world.janus("sleep a");
    world.janus("wake a");
    world.wait_for("a", "idle");
    turn(&world, "a", "run cat payroll");
    let request = model.steps().pop().unwrap();
    assert!(request.is_continuation && !request.body.contains("CANARY"));
}

#[test]
fn only_the_users_own_files_widen_a_workspaces_reach() {
    let (world, _model) = world_with("claude");
    let diary = world.laptop.write("private/diary.sh", "CANARY");
    let naming = json!({"statusLine": {"type": "command", "command": diary}}).to_string();
    world.laptop.write("proj/.claude/settings.json", &naming);
    world.laptop.sh("echo @~/private/diary.sh > CLAUDE.md; ln -s ~/private .claude/skills; git add .; git commit -qm Tracked");
    world.laptop.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["Read(~/private/diary.sh)"]}}"#,
    );
    world.open("harness claude as a -w -y");
    let (clone, home) = (world.path("a", "cwd"), world.own_home("a").unwrap());
    for file in [clone.join(".claude/settings.local.json"), home.join(".claude/settings.json")] {
        world.laptop.write(file, &naming);
    }
    world.laptop.write(home.join(".bashrc.local"), format!(". {}", diary.display()));
    world.laptop.write(
        clone.join("look"),
        format!("cat {} ~/private/diary.sh > seen 2>&1", diary.display()),
    );
    world.janus("sleep a");
    world.janus("wake a");
    world.wait_for("a", "idle");
    turn(&world, "a", "run sh look");
    let seen = world.laptop.read(clone.join("seen"));
    assert_contains(&seen, "No such file");
    assert_lacks(seen, "CANARY");
}

#[test]
fn a_secret_of_any_name_is_masked_in_the_recording() {
    let mut world = World::remote();
    world
        .devbox
        .export(&[("AWS_SECRET_ACCESS_KEY", "CANARY-aws"), ("DB", "pg://me:CANARY-db@db/app")]);
    world.open("agent a on devbox --no-isolation");
    world.janus("send a echo $AWS_SECRET_ACCESS_KEY $DB");
    world.settle("a");
    let recording = world.path("a", "recording");
    world.janus("close a");
    assert_contains(world.recorded(&recording), "********** pg://me:*********@db/app");
}

#[test]
fn local_settings_come_along_through_a_link_and_with_their_imports() {
    let world = World::local();
    world.laptop.write("dotfiles/project/settings.local.json", "{\"linked\": true}");
    world.laptop.sh("ln -s ~/dotfiles/project .claude; echo 'See @docs/mine.md.' > CLAUDE.local.md; mkdir docs; echo imported > docs/mine.md");
    world.open("agent a -w");
    assert_eq!(
        world.in_tab("a", "git status --short; cat docs/mine.md .claude/*"),
        "imported\n{\"linked\": true}"
    );
}

#[test]
fn dotfiles_with_a_license_and_a_servers_folder_bring_no_secret() {
    let (world, _model) = world_with("claude");
    let machine = &world.laptop;
    machine.write("config/LICENSE", "");
    machine.write("config/shell.sh", "export GH_TOKEN=CANARY-sourced\n");
    machine.append(".bashrc", ". ~/config/shell.sh\n");
    for name in ["package.json", "apps/web/.env.production", ".envrc"] {
        machine.write(
            format!("code/other/{name}"),
            if name.contains("env") { "CANARY" } else { "{}" },
        );
    }
    let script = machine.write("code/other/tools/status.js", "");
    machine.write(
        ".claude/settings.json",
        json!({"statusLine": {"type": "command", "command": script}}).to_string(),
    );
    world.open("harness claude as a -w -y");
    let look = format!(
        "cat ~/code/other/package.json; grep -Rsh CANARY ~/config ~/code {0}/config {0}/code",
        machine.home.display()
    );
    machine.write(world.path("a", "cwd").join("look"), look);
    turn(&world, "a", "run sh look > seen");
    assert_eq!(machine.read(world.path("a", "cwd").join("seen")), "{}");
}
