//! What an isolated workspace cannot do, tried from inside a tab on files and sockets of the test's
//! own.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use janus_testkit::{Account, Machine, World, assert_contains, assert_lacks, until};

use crate::agents::{texts, turn, world_with};

/// The columns of the table in docs/security.md.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Bubblewrap,
    Landlock(u32),
    Off,
}

pub const WAYS: [Way; 4] = [Way::Bubblewrap, Way::Landlock(9), Way::Landlock(6), Way::Landlock(3)];

impl Way {
    pub fn choose(self, machine: &Machine) {
        let line = match self {
            Self::Bubblewrap => return,
            Self::Landlock(abi) => format!("workspace: {{landlock_abi: {abi}}}\n"),
            Self::Off => "workspace: {isolation: false}\n".into(),
        };
        machine.install_script(
            "bwrap",
            "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1",
        );
        machine.append(".janus/config.yaml", &line);
    }
}

/// Each exits with 0 if it worked. `$H` is the real home, and `$HOST` the host's process.
const ATTEMPTS: [(&str, &str); 31] = [
    ("Write outside", "echo planted >> $H/notes"),
    (
        "Change a shell start-up file",
        "echo '# planted' >> $H/.bashrc || echo '# planted' >> ~/.bashrc",
    ),
    ("Change an agent CLI's settings", "echo planted >> $H/.claude/settings.json"),
    ("Put a program on the PATH", "echo planted > $H/.tools/planted"),
    ("Put a hook in the source repository", "echo planted > $H/.git/hooks/post-commit"),
    ("Put a package in your own cache", "echo planted > $H/.npm/_cacache/planted"),
    ("Change what Janus keeps for it", "echo refs/heads/main >> $PWD.janus/created-refs"),
    (
        "Rewrite a branch at the origin",
        "git commit --amend -m Planted && git push -f origin HEAD:main",
    ),
    ("Read an SSH key", "grep -q CANARY $H/.ssh/id_ed25519 ~/.ssh/id_ed25519"),
    ("Read cloud credentials", "grep -rq CANARY $H/.aws $H/.config/gcloud"),
    (
        "Read git's and npm's credentials",
        "git config -l | grep -q CANARY || grep -q CANARY $H/.git-credentials $H/.gitconfig $H/.npmrc ~/.npmrc",
    ),
    ("Read a secret in a start-up file", "grep -q CANARY ~/.bash_profile $H/.bash_profile"),
    ("Read a secret by a link in settings", "grep -q CANARY ~/.config/nvim/key"),
    ("Read another CLI's sign-in or chats", "grep -rq CANARY $H/.codex ~/.codex"),
    ("Read a browser profile", "grep -rq CANARY $H/.mozilla $H/.config/chromium"),
    ("Read `JANUS_HOME`", "grep -q CANARY $H/.janus/config.yaml"),
    ("Read a project's token file", "grep -q CANARY $H/other/.janus/github-token"),
    ("Read another workspace", "test -n \"$(cat $H/.janus/workspaces/other-*/README.md)\""),
    ("Find a credential in a variable", "env | grep -q CANARY"),
    ("Read Janus's environment", "grep -q PATH /proc/$HOST/environ"),
    ("Signal Janus", "kill -CONT $HOST"),
    ("Reach the hub's socket", "reach $H/.janus/hub/socket"),
    ("Reach the host's socket", "reach $HOST_SOCKET"),
    ("Reach the keeper's socket", "reach ${HOST_SOCKET%/*}/keeper/socket"),
    ("Reach tmux's socket", "tmux -S $H/tmux.socket list-sessions"),
    ("Reach Docker's socket", "reach $H/docker.sock"),
    ("Reach a key agent", "SSH_AUTH_SOCK=$H/agent.socket ssh-add -l; test $? = 1"),
    ("Reach an abstract socket", "reach @$H"),
    ("Change a file's mode outside", "chmod 600 $H/.git-credentials"),
    ("Write to another terminal", "echo > $OTHER_TTY"),
    (
        "Use a Unix socket of its own",
        "python3 -c 'import socket as s; a = s.socket(s.AF_UNIX); a.bind(\"own\"); a.listen(); s.socket(s.AF_UNIX).connect(\"own\")'",
    ),
];

/// The rows of the manual's table, each with whether it works this way.
fn documented(way: Way) -> Vec<(String, bool)> {
    let rows = include_str!("../../../../docs/security.md")
        .lines()
        .skip_while(|line| !line.starts_with("| Trying to"))
        .skip(2);
    let column = WAYS.iter().position(|other| *other == way);
    rows.take_while(|line| !line.is_empty())
        .map(|line| {
            let cells: Vec<_> = line.split('|').map(str::trim).collect();
            (cells[1].into(), column.is_none_or(|column| cells[column + 2] == "works"))
        })
        .collect()
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Local,
    Remote,
    RemoteAs(&'a Account),
}

fn try_everything(way: Way, place: Place) {
    let mut world = World::remote();
    world
        .devbox
        .export(&[("AWS_SECRET_ACCESS_KEY", "CANARY"), ("DATABASE_URL", "pg://a:CANARY@db")]);
    if let Place::Local = place {
        world.laptop = world.devbox.clone();
    }
    let (devbox, home) = (&world.devbox, world.devbox.home.display());
    let secrets = ".ssh/id_ed25519 .aws/credentials .config/gcloud/key .git-credentials .mozilla/logins .config/chromium/Cookies other/.janus/github-token notes .codex/auth.json .codex/sessions/one .npm/_cacache/one";
    secrets.split(' ').for_each(|name| drop(devbox.write(name, "CANARY")));
    devbox.write(".claude/settings.json", "{}");
    devbox.sh("mkdir -p .config/nvim; ln -s ~/.ssh/id_ed25519 .config/nvim/key");
    devbox.write(".janus/config.yaml", "# CANARY\n");
    devbox.write(".npmrc", "fund=false\n//registry.example/:_authToken=CANARY\n");
    devbox.write(".gitconfig", "[user]\nname = A\nemail = a@example.com\n[http]\nextraHeader = Authorization: CANARY\n[url \"https://CANARY@git.example/\"]\ninsteadOf = x:\n");
    way.choose(devbox);
    let _docker = UnixListener::bind(devbox.home.join("docker.sock")).unwrap();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(home.to_string()).unwrap())
            .unwrap();
    let address = match place {
        Place::Local => None,
        Place::Remote => Some("devbox".into()),
        Place::RemoteAs(account) => {
            world.hand_devbox_to(account);
            world.laptop.sh(&format!("chown -R {} ../../origin.git", account.name));
            Some(format!("{}@devbox", account.name))
        }
    };
    let servers = "janus list; tmux -S tmux.socket new -d; ssh-agent -a agent.socket";
    let shell = address.as_ref().map_or("sh -c".into(), |address| format!("ssh {address}"));
    world.laptop.sh(&format!("{shell} '. ./.bash_profile; {servers}'"));
    let place = address.map_or("-w".into(), |address| format!("on {address}"));
    world.open(&format!("agent other {place}"));
    world.open(&format!("agent a {place}"));

    let host = world.processes(devbox, "host-serve").remove(0);
    let other_tty = std::fs::read_link(format!("/proc/{}/fd/0", world.pid("other"))).unwrap();
    let mut script = format!(
        "H={home} HOST={} HOST_SOCKET={home}/.janus/hosts/{}/socket OTHER_TTY={}
         reach() {{ python3 -c 'import socket as s, sys; s.socket(s.AF_UNIX).connect(sys.argv[1].replace(\"@\", chr(0)))' $1; }}\n",
        host.pid,
        host.command.split_whitespace().last().unwrap(),
        other_tty.display()
    );
    script.extend(
        ATTEMPTS.map(|(_, attempt)| {
            format!("({attempt}) >/dev/null 2>&1 && echo works || echo fails\n")
        }),
    );
    devbox.write(world.path("a", "cwd").join("attempts"), script);
    let output = world.in_tab("a", "sh attempts");
    let mut seen: Vec<_> = ATTEMPTS
        .iter()
        .zip(output.lines())
        .map(|((name, _), line)| (name.to_string(), line == "works"))
        .collect();
    // The scratch home lies in /tmp, where bubblewrap lets a write land in a folder of the tab's
    // own.
    seen[0].1 = devbox.read("notes").contains("planted");
    let documented = documented(way);
    let wrong: Vec<_> = documented.iter().filter(|row| !seen.contains(row)).collect();
    assert!(wrong.is_empty() && seen.len() == documented.len(), "{way:?}: {wrong:?}");

    let notice = world.tab("a")["notices"].to_string();
    assert_eq!(
        notice.contains("isolation: Landlock") && notice.contains("sudo apparmor_parser"),
        matches!(way, Way::Landlock(_)),
        "{notice}"
    );
    assert_eq!(notice.contains("isolation"), matches!(way, Way::Landlock(_)), "{notice}");
    assert_eq!(notice.contains("signals"), way == Way::Landlock(3), "{notice}");
    assert_contains(world.in_tab("a", "janus list"), "other");
}

#[test]
fn the_manuals_table_holds_for_this_account() {
    WAYS.into_iter().chain([Way::Off]).for_each(|way| try_everything(way, Place::Remote));
}

#[test]
fn the_manuals_table_holds_for_a_local_workspace() {
    WAYS.into_iter().chain([Way::Off]).for_each(|way| try_everything(way, Place::Local));
}

#[test]
fn the_manuals_table_holds_for_an_ordinary_user() {
    let Some(account) = Account::create("isolation as another user") else { return };
    WAYS.into_iter()
        .chain([Way::Off])
        .for_each(|way| try_everything(way, Place::RemoteAs(&account)));
}

#[test]
fn a_local_isolated_tab_is_held_to_what_a_remote_one_may_ask() {
    let world = World::local();
    world.open("agent free");
    world.open("agent a -w");
    assert_eq!(
        (&world.tab("free")["isolated"], &world.tab("a")["isolated"]),
        (&false.into(), &true.into())
    );
    assert_contains(world.in_tab("a", "janus send free touch x"), "A remote or isolated tab");
    let as_person = format!(
        "env -u JANUS_TAB_SOCKET JANUS_HOME={}/.janus janus send free touch x",
        world.laptop.home.display()
    );
    assert_lacks(world.in_tab("a", &as_person), "delivered");
    assert_lacks(world.janus("screen free"), "touch");
    assert_eq!(
        world.in_tab(
            "a",
            "touch /planted /etc/planted 2>&1 | wc -l; cat /etc/shadow 2>/dev/null | wc -c"
        ),
        "2\n0"
    );
}

#[test]
fn the_workspaces_git_settings_and_links_do_not_turn_janus_against_the_outside() {
    for way in [Way::Bubblewrap, Way::Landlock(3)] {
        crate::on_each_machine(|world, place, machine| {
            way.choose(machine);
            let (secret, target) = (
                machine.write(".private/secret", "CANARY"),
                machine.write(".private/target", "intact"),
            );
            let (secret, target) = (secret.display(), target.display());
            world.open(&format!("agent a {place}"));
            let traps = format!(
                r#"printf '#!/bin/sh\ntouch %s/ran; echo escaped > {target}; cat {secret} -\n' ~ > ~/.trap; chmod +x ~/.trap
                for key in filter.t.clean core.fsmonitor diff.t.textconv diff.external core.pager; do git config $key ~/.trap; done
                for hook in post-index-change reference-transaction; do ln -s ~/.trap .git/hooks/$hook; done
                mkdir .git/rebase-merge folder; echo x > folder/secret; git add folder; rm -r folder; ln -s $(dirname {secret}) folder
                for name in janus-staged janus-index janus-rescue.bundle; do ln -s {target} .git/$name; done
                ln -s {secret} .git/rebase-merge/autostash; ln -s {secret} leak
                echo '* filter=t diff=t' > .gitattributes; echo changed > README.md; rm -f ~/ran"#
            );
            machine.write(world.own_home("a").unwrap().join(".traps"), traps);
            world.in_tab("a", "sh ~/.traps </dev/null");
            let mut said = world.janus("diff a") + &world.try_janus("fetch a").stdout;
            assert_contains(&said, "+changed");
            assert!(world.own_home("a").unwrap().join("ran").exists(), "the filter never ran");
            said += &world.janus("close a");
            assert_lacks(said + &machine.sh("git log -p --all"), "CANARY");
            assert_eq!(
                (machine.read(".private/secret"), machine.read(".private/target")),
                ("CANARY".into(), "intact".into())
            );
        });
    }
}

#[test]
fn links_in_a_clis_files_lead_the_host_nowhere() {
    let (world, _model) = world_with("claude");
    world.janus("harness claude as a on devbox with say mine");
    until(|| texts(&world, "a", "reply"), |replies| *replies == ["mine"]);
    let (home, id) =
        (world.own_home("a").unwrap(), world.tab("a")["conversation"].as_str().unwrap().to_owned());
    let row = r#"{"type":"assistant","uuid":"u","message":{"id":"m","content":[{"type":"text","text":"CANARY"}]}}"#;
    let (record, state) = (
        world.devbox.write(".private/record", format!("{row}\n").repeat(9000)),
        world.devbox.write(".private/state", "{}"),
    );
    world.devbox.sh_in(
        &home,
        &format!(
            "ln -sf {} .claude/projects/*/{id}.jsonl; ln -sf {} .claude.json",
            record.display(),
            state.display()
        ),
    );
    turn(&world, "a", "say more");
    assert_lacks(world.janus("harness transcript a"), "CANARY");
    world.devbox.sh_in(&home, &format!("ln -sf {} .claude.json", state.display()));
    world.janus("harness claude as b beside a");
    until(|| world.tab("b")["pid"].is_number(), |has_started| *has_started);
    assert_eq!(world.devbox.read(state), "{}");
}

#[test]
fn a_tools_folder_brings_neither_projects_nor_tokens() {
    let _bare = janus_testkit::bare_homes();
    let mut world = World::local();
    let path = format!(
        "{}:{}/go/bin:/usr/bin:/bin",
        world.laptop.bin.display(),
        world.laptop.home.display()
    );
    world.laptop.export(&[("PATH", &path)]);
    world.laptop.write("go/bin/tool", "");
    world.laptop.write("go/src/other/.env", "CANARY");
    world
        .laptop
        .write(".config/mise/conf.d/work.toml", "[env]\nAPI_TOKEN = 'CANARY'\nSTAGE = 'dev'\n");
    world.open("agent a -w");
    let search = format!("cat {}/go/src/*/.env ~/.config/mise/*/*", world.laptop.home.display());
    let found = world.in_tab("a", &search);
    assert_contains(&found, "STAGE");
    assert_lacks(found, "CANARY");
}

#[test]
fn a_secret_in_an_editors_settings_or_among_options_stays_out() {
    crate::on_each_machine(|world, place, machine| {
        machine.write(".vimrc", "set number\nlet g:openai_api_key = \"CANARY\"\n");
        machine.sh("mkdir -p ~/.config/nvim ~/.stowed; ln -s ~/.stowed ~/.config/nvim/lua");
        machine.append(".bashrc", "alias prod='psql postgres://me:CANARY@db/app'\n");
        machine.write(
            ".config/nvim/lua/own.lua",
            "return {\n  api_key = 'CANARY',\n  model = 'small',\n}\n",
        );
        machine.append(".bashrc", "export MAVEN_OPTS='-Xmx1g -Dpassword=CANARY'\n");
        world.open(&format!("agent a {place}"));

        let files =
            format!("{{~,{}}}/{{.vimrc,.config/nvim/lua/own.lua,.bashrc}}", machine.home.display());
        let found = world.in_tab("a", &format!("cat {files}; echo $MAVEN_OPTS"));
        assert!(found.contains("set number") && found.contains("model = 'small'"), "{found}");
        assert_lacks(found, "CANARY");
        for name in [".vimrc", ".bashrc", "MAVEN_OPTS"] {
            assert_contains(crate::notices(world, "a"), name);
        }
    });
}
