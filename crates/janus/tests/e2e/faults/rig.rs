//! A world with a large project on disks of its own, which serves many rounds.

use std::path::PathBuf;

use janus_testkit::{Disk, LinkShape, Machine, Network, Random, World, processes};

use super::plan::{Fault, Side, Sides};
use super::{tab, work};

const DISK_MEGABYTES: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Medium {
    /// It is quick, and can be filled.
    Memory,
    /// Its power can be cut.
    Ext4,
}

impl Medium {
    pub fn for_fault(fault: Fault) -> Self {
        if fault.cuts_power() { Self::Ext4 } else { Self::Memory }
    }
}

/// The world is dropped before its disks, because after a failure it prints logs that are on them.
pub struct Rig {
    pub world: World,
    pub medium: Medium,
    pub rounds: usize,
    /// The laptop's and the devbox's. Without root there are no disks and no network.
    disks: [Option<Disk>; 2],
    network: Option<Network>,
    _mount_points: MountPoints,
}

/// The world's folder, which the world cannot delete while disks are mounted in it.
struct MountPoints(PathBuf);

impl Drop for MountPoints {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

impl Rig {
    pub fn new(medium: Medium) -> Self {
        let network = Network::create("cutting the network");
        let world = network.as_ref().map_or_else(World::remote, World::remote_across);
        let disks = [&world.laptop, &world.devbox].map(|machine| match medium {
            Medium::Memory => Disk::small("a full disk", &machine.home, DISK_MEGABYTES),
            Medium::Ext4 => Disk::ext4("a power cut", &machine.home, DISK_MEGABYTES),
        });
        let _mount_points = MountPoints(world.root());
        let rig = Self { world, medium, rounds: 0, disks, network, _mount_points };

        let world = &rig.world;
        world.settings(tab::HARNESSES);
        world.throttle(LinkShape::default());
        work::write_project(&world.laptop.project);
        world.laptop.sh("git add .; git commit -qm Many; git repack -qad; git push -q origin main");
        world.devbox.sh("git pull -q origin main");
        rig.flush(Side::Laptop);
        rig.flush(Side::Devbox);
        rig
    }

    pub fn machine(&self, side: Side) -> &Machine {
        match side {
            Side::Laptop => &self.world.laptop,
            Side::Devbox => &self.world.devbox,
        }
    }

    pub fn disk(&self, side: Side) -> &Disk {
        self.disks[side as usize].as_ref().expect("this fault needs root")
    }

    pub fn network(&self) -> &Network {
        self.network.as_ref().expect("this fault needs root")
    }

    pub fn flush(&self, side: Side) {
        if self.medium == Medium::Ext4 {
            self.disk(side).sync();
        }
    }

    pub fn pids(&self, side: Side, containing: &str) -> Vec<u32> {
        let found = self.world.processes(self.machine(side), containing);
        found.iter().map(|process| process.pid).collect()
    }

    pub fn all_pids(&self, sides: Sides) -> Vec<u32> {
        sides.each().iter().flat_map(|&side| self.pids(side, "")).collect()
    }

    pub fn kill_everything(&self, sides: Sides) {
        self.while_down(sides, || ());
    }

    pub fn cut_power(&self, sides: Sides, random: &mut Random) {
        self.while_down(sides, || {
            for disk in sides.each().iter().map(|&side| self.disk(side)) {
                // With a commit, deletions last and unflushed contents do not. Without one, new
                // names are lost too. Each shows a different missing flush.
                if random.one_in(2) {
                    disk.commit_journal();
                }
                disk.cut_power();
                disk.restore_power();
            }
        });
    }

    fn while_down(&self, sides: Sides, act: impl FnOnce()) {
        let halt_and_act = || {
            processes::kill(&processes::freeze(|| self.all_pids(sides)));
            act();
        };
        match sides {
            Sides::Laptop => halt_and_act(),
            Sides::Devbox | Sides::Both => self.world.while_devbox_is_down(halt_and_act),
        }
    }
}
