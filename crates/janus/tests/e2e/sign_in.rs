//! ssh's questions, answered in the tab.

use janus_testkit::processes::Signal;
use janus_testkit::{Account, World, assert_contains, assert_lacks, until};

use crate::{heard, use_stand_in};

#[test]
fn a_new_host_key_is_confirmed_in_the_launching_terminal() {
    let world = World::remote();
    let window = world.window(100, 30, "janus agent a on devbox-new");
    window.wait_text("Are you sure you want to continue connecting");
    window.keys(&["yes", "Enter"]);
    window.wait_text("workspace: a clone of");
    world.wait_for("a", "idle");
    let recording = world.path("a", "recording");
    world.janus("close a");
    assert_contains(world.recorded(&recording), "$ ");
    assert_lacks(world.recorded(&recording), "fingerprint");
}

#[test]
fn sends_queue_behind_a_passphrase_and_beside_needs_no_second_one() {
    let world = World::remote();
    world.janus("agent a on devbox-locked");
    world.wait_text("a", "Enter passphrase");
    assert_eq!(world.janus("send a touch early"), "queued: provisioning");
    assert_contains(world.try_janus("harness capture a").failed(1), "signing in");
    world.janus("agent b beside a");
    world.janus("keys b wrong Enter");
    until(|| world.janus("screen a").matches("Enter passphrase").count(), |prompts| *prompts == 2);
    world.janus("keys a open-sesame Enter");
    world.settle("a");
    world.wait_for("b", "idle");
    assert_eq!(world.in_tab(&world.open("agent c beside b"), "ls early"), "early");
    assert_eq!(world.sign_ins(), 1);
    world.open("agent d on devbox");
    assert_eq!(world.sign_ins(), 2);
    assert_eq!(world.laptop.files_holding("open-sesame"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_password_a_keyboard_interactive_prompt_and_a_second_factor_are_answered_in_the_tab() {
    let Some(account) = Account::create("password sign-in") else { return };
    for method in ["password", "keyboard-interactive", "publickey,keyboard-interactive"] {
        let world = World::remote_with(&format!(
            "UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods {method}"
        ));
        world.hand_devbox_to(&account);
        world.janus(&format!("agent a on {}@devbox", account.name));
        world.wait_text("a", "assword:");
        world.janus(&format!("keys a {} Enter", account.password));
        world.wait_for("a", "idle");
        world.janus("send a echo I am $(id -un)");
        world.wait_text("a", &format!("I am {}", account.name));
        world.janus("close a");
        assert!(world.laptop.files_holding(&account.password).is_empty());
        world.assert_nothing_left();
    }
}

#[test]
fn an_alias_brings_its_jump_host_whose_question_is_answered_in_the_tab() {
    let world = World::remote();
    world.configure_ssh("Host devbox-behind\n ProxyJump devbox-locked");
    world.janus("agent a on devbox-behind");
    world.wait_text("a", "Enter passphrase");
    world.janus("keys a open-sesame Enter");
    world.wait_for("a", "idle");
    assert_eq!(world.in_tab("a", "cat README.md"), "old");
    assert_eq!(world.sign_ins(), 2);
}
#[test]
fn a_one_time_code_is_asked_for_once_and_is_not_kept() {
    let world = World::remote();
    use_stand_in(&world, "");
    world.laptop.install_script(
        "ssh",
        r#"if [ "$1" != -G ]; then
            printf 'Verification code: ' > /dev/tty; read code < /dev/tty; echo "$code" >> ~/../codes
            [ "$code" = 492817 ] && mkdir ~/../used || exit 255
        fi
        exec /usr/bin/ssh -F ~/.ssh/config "$@""#,
    );
    world.janus("harness stand-in as a on devbox with first");
    world.wait_text("a", "Verification code:");
    assert_eq!(world.janus("send a --now second"), "queued: provisioning");
    world.janus("keys a 492817 Enter");
    world.settle("a");
    assert_eq!(heard(&world.devbox), ["first", "second"]);
    assert_eq!(world.laptop.read("../codes"), "492817\n");

    world.janus("agent b on devbox");
    world.wait_text("b", "Verification code:");
    world.janus("keys b 492817 Enter");
    world.try_janus("wait b").failed(1);
    world.janus("close a");
    assert!(world.laptop.files_holding("492817").iter().all(|file| file.ends_with("ssh")));
}
#[test]
fn clashing_ssh_settings_are_overridden_and_the_rest_apply() {
    let world = World::remote_with("AcceptEnv MINE");
    world.configure_ssh(
        "Host devbox\n RemoteCommand tmux attach\n RequestTTY force\n PermitLocalCommand yes\n LocalCommand echo noise\n\
         SessionType none\n StdinNull yes\n ForkAfterAuthentication yes\n LogLevel QUIET\n ExitOnForwardFailure yes\n\
         LocalForward /nonexistent/socket 127.0.0.1:1\n ControlMaster auto\n ControlPath ~/master\n SetEnv MINE=kept",
    );
    assert_eq!(world.in_tab(&world.open("agent on devbox"), "echo $MINE"), "kept");
}

#[test]
fn closing_a_tab_at_its_prompt_leaves_nothing() {
    let world = World::remote();
    world.janus("agent a on devbox-locked");
    world.wait_text("a", "Enter passphrase");
    assert_eq!(world.janus("close a"), "Closed a.");
    world.assert_nothing_left();
}

#[test]
fn a_sign_in_that_names_a_web_address_is_shown_on_reconnecting() {
    let world = World::remote();
    world.open("agent a on devbox");
    world.laptop.install_script(
        "visit",
        "echo '# To authenticate, visit https://login.example/abc' >&2
         until test -e ~/visited; do sleep 0.1; done",
    );
    let through_the_check =
        world.laptop.read(".tools/ssh").replace("exec ", "test $1 = -G || visit; exec ");
    world.laptop.install_script("ssh", &through_the_check);
    world.signal(&world.laptop, "/usr/bin/ssh", Signal::KILL);
    world.wait_for("a", "waiting");
    assert_contains(world.janus("screen a"), "https://login.example/abc");

    world.laptop.write("visited", "");
    world.wait_for("a", "idle");
}

#[test]
fn ssh_gets_no_option_that_would_time_a_person_or_that_it_may_not_know() {
    let world = World::remote();
    world.configure_ssh("Host devbox-behind\n ProxyJump devbox");
    let command_line = |label: &str, alias: &str| {
        world.open(&format!("agent {label} on {alias}"));
        world.processes(&world.laptop, &format!("-- {alias} ")).remove(0).command
    };
    let direct = command_line("a", "devbox");
    assert_contains(&direct, "ConnectTimeout=20");
    assert_lacks(direct.to_lowercase(), "remotecommand");
    assert_lacks(command_line("b", "devbox-behind"), "ConnectTimeout");
}

#[test]
fn a_script_hears_that_ssh_asks_and_goes_on_once_it_has_answered() {
    let world = World::remote();
    world.janus("agent a on devbox-locked");
    assert_eq!(world.janus("wait a"), "waiting");
    world.janus("keys a open-sesame Enter");
    assert_eq!(world.janus("wait a"), "idle");
}
