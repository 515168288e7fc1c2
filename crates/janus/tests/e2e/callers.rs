//! What `janus` may do inside a tab.

use janus_testkit::{World, assert_contains, assert_lacks};

#[test]
fn a_local_tab_drives_others_through_its_own_socket() {
    let world = World::local();
    world.open("agent lead");
    assert_eq!(
        world.in_tab(
            "lead",
            "janus agent helper; janus wait helper; janus send helper touch done; janus wait helper"
        ),
        "helper\nidle\ndelivered\nidle"
    );
    assert!(world.laptop.project.join("done").exists());
    assert_contains(
        world.in_tab("lead", "JANUS_TAB_PROOF=guess janus list"),
        "not this tab's secret",
    );
}

#[test]
fn a_remote_tab_may_list_its_team_and_nothing_more() {
    let world = World::remote();
    world.open("agent mate");
    world.open(&format!("agent stranger --project {}", world.laptop.bin.display()));
    world.open("agent far on devbox");
    let listing = world.in_tab("far", "janus list --json");
    assert_contains(&listing, "\"mate\"");
    assert_lacks(&listing, "stranger");
    assert_lacks(&listing, world.laptop.home.to_str().unwrap());

    assert_contains(
        world.in_tab("far", "janus agent on devbox"),
        "A remote or isolated tab cannot launch a tab",
    );
    for command in [
        "send mate touch x",
        "keys mate x",
        "screen mate",
        "answer mate allow",
        "close mate",
        "stop",
        "token list",
        "list --closed",
        "inbox mate",
        "msg --from mate mate hello",
    ] {
        assert_eq!(
            world.in_tab("far", &format!("janus {command} 2>&1 | cut -c1-30")),
            "A remote or isolated tab may o",
            "{command}"
        );
    }
    assert_contains(
        world.in_tab("far", "janus msg stranger hello"),
        "Nobody else in this tab's team",
    );
    assert_eq!(world.labels(), ["mate", "stranger", "far"]);
    assert!(world.processes(&world.devbox, "hub-serve").is_empty());
}

#[test]
fn a_client_without_the_hubs_secret_is_refused() {
    let world = World::local();
    world.janus("list");
    world.laptop.write(".janus/hub/secret", "guess");
    assert_contains(world.try_janus("agent").failed(1), "not this hub's secret");
}
