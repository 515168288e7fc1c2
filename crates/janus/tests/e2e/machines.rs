//! Machines on which isolation is partial or needs care: Ubuntu, a directory service, a GPU.

use janus_testkit::{World, assert_contains, has_root};

use crate::isolation::Way;

/// Both the tab and `doctor` must say this.
fn assert_advises(world: &World, state: &str, command: &str) {
    let notices = world.tab(&world.open("agent -w"))["notices"].to_string();
    for said in [notices, world.janus("doctor")] {
        assert_contains(&said, state);
        assert_contains(&said, command);
    }
}

#[test]
fn ubuntu_22_04_is_told_to_install_bubblewrap() {
    let mut world = World::local();
    world.settings("workspace: {landlock_abi: 1}");
    world.laptop.sh("mkdir ~/.system; ln -s /usr/bin/* ~/.system; rm ~/.system/bwrap");
    let path = format!("{0}/.tools:{0}/.system", world.laptop.home.display());
    world.laptop.export(&[("PATH", &path)]);
    assert_advises(&world, "none, so", "sudo apt-get install bubblewrap");
}

#[test]
fn ubuntu_24_04_is_told_to_give_bubblewrap_a_profile() {
    let world = World::local();
    Way::Landlock(4).choose(&world.laptop);
    assert_advises(
        &world,
        "AppArmor stops bubblewrap",
        "sudo apparmor_parser -r /etc/apparmor.d/janus-bwrap",
    );
}

#[test]
fn an_account_that_only_a_directory_service_knows_has_a_name_inside() {
    if !has_root("an account with no entry") {
        return;
    }
    let world = World::local();
    let script = "chmod 755 ../..; cp --remove-destination $(readlink ~/.tools/janus) ~/.tools/janus; chown -Rh 54321 ~
        as='setpriv --reuid 54321 --regid 54321 --clear-groups env USER=directory-user janus'
        $as agent a -w; $as send a 'id -un > name; ssh -G any | head -2 >> name'; $as wait a; cat ~/.janus/workspaces/*/name";
    assert_contains(world.laptop.sh(script), "directory-user\nhost any\nuser directory-user");
}

#[test]
fn a_gpu_stays_in_reach() {
    if !has_root("a device of its own") {
        return;
    }
    let world = World::local();
    // The hub and the host get a /dev of their own, in which a GPU is another /dev/zero.
    world.laptop.sh("mkdir ~/dev; unshare --mount sh -ec 'mount -t tmpfs none ~/dev; cd ~/dev; mkdir pts shm
        cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty .; ln -s pts/ptmx ptmx
        mknod nvidia0 c 1 5; mount -t devpts -o ptmxmode=666 none pts; mount --rbind ~/dev /dev; cd ~/proj; janus agent a -w'");
    world.wait_for("a", "idle");
    assert_eq!(world.in_tab("a", "head -c 3 /dev/nvidia0 | wc -c"), "3");
}
