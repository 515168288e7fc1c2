//! A mounted scratch disk that can be filled, or have its power cut.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::ioctl::{Opcode, Setter, ioctl, opcode};
use tempfile::TempDir;

use crate::Ran;

const FILLER: &str = ".filler";
const EXT4_IOC_SHUTDOWN: Opcode = opcode::read::<u32>(b'X', 125);
/// With this flag, the shutdown writes neither the data nor the journal.
const EXT4_GOING_FLAGS_NOLOGFLUSH: u32 = 2;

/// The disk is mounted over a folder, and starts with a copy of what that folder held. It is
/// unmounted when dropped, so it must be dropped before the folder is deleted.
pub struct Disk {
    folder: PathBuf,
    /// This holds the image of a disk that has one.
    scratch: TempDir,
}

impl Disk {
    /// Mounts a tmpfs. Without root it says that `test` is not run, and returns `None`.
    pub fn small(test: &str, folder: &Path, megabytes: u32) -> Option<Self> {
        let script = format!(
            r#"mkdir -p "$folder"; cp -a "$folder" before
            mount -t tmpfs -o size={megabytes}m tmpfs "$folder"; cp -a before/. "$folder""#
        );
        Self::create(test, folder, &script)
    }

    /// Mounts an ext4 image, whose power can be cut. Without root it does as `small` does.
    pub fn ext4(test: &str, folder: &Path, megabytes: u32) -> Option<Self> {
        let script = format!(
            r#"mkdir -p "$folder"; truncate -s {megabytes}M image
            mkfs.ext4 -q -b 4096 -i 4096 -m 0 -E lazy_journal_init=1 -d "$folder" image
            mode=$(stat -c %a "$folder"); mount -o loop,noinit_itable image "$folder"
            chmod "$mode" "$folder"; rmdir "$folder/lost+found"; sync -f "$folder""#
        );
        Self::create(test, folder, &script)
    }

    fn create(test: &str, folder: &Path, script: &str) -> Option<Self> {
        if !crate::has_root(test) {
            return None;
        }
        let disk = Self { folder: folder.into(), scratch: tempfile::tempdir().unwrap() };
        disk.run(script).ok();
        Some(disk)
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    /// Takes all the space that is left.
    pub fn fill(&self) {
        let path = self.folder.join(FILLER);
        let mut filler = File::options().append(true).create(true).open(path).unwrap();
        for size in [1 << 20, 1 << 12, 1] {
            let block = vec![1; size];
            while filler.write_all(&block).is_ok() {}
        }
    }

    /// Gives back the space that `fill` took.
    pub fn free(&self) {
        fs::remove_file(self.folder.join(FILLER)).unwrap();
    }

    /// Puts everything that has been written so far beyond the reach of a power cut.
    pub fn sync(&self) {
        rustix::fs::syncfs(File::open(&self.folder).unwrap()).unwrap();
    }

    /// Makes every rename and deletion so far last, but not the contents of files that nobody
    /// synced. Ext4 does this by itself every five seconds, and it is the worst time for a cut.
    pub fn commit_journal(&self) {
        let path = self.folder.join(".commit");
        File::create(&path).unwrap().sync_all().unwrap();
        fs::remove_file(path).unwrap();
    }

    /// From this instant nothing more reaches an `ext4` disk. Processes that use it get errors,
    /// and the test should kill them before `restore_power`.
    pub fn cut_power(&self) {
        let root = File::open(&self.folder).unwrap();
        // SAFETY: This request reads one u32, and the setter points it at one.
        let cut = unsafe {
            ioctl(&root, Setter::<EXT4_IOC_SHUTDOWN, u32>::new(EXT4_GOING_FLAGS_NOLOGFLUSH))
        };
        cut.expect("only an ext4 disk can have its power cut");
    }

    /// Mounts what had reached the disk, at the same path.
    pub fn restore_power(&self) {
        // The image is copied because a process may still hold the old mount.
        let script = r#"umount --lazy "$folder"; cp --sparse=always image next; mv next image
            mount -o loop,noinit_itable image "$folder""#;
        self.run(script).ok();
    }

    fn run(&self, script: &str) -> Ran {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-ec", script])
            .current_dir(self.scratch.path())
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
            .env("folder", &self.folder);
        Ran::of(&mut shell, b"")
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.run(r#"umount --lazy "$folder""#);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_power_cut_loses_what_was_not_synced() {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| folder.path().join(name);
        fs::write(file("before"), "old").unwrap();
        let Some(disk) = Disk::ext4("a power cut", folder.path(), 32) else { return };
        fs::write(file("synced"), "safe").unwrap();
        disk.sync();
        fs::write(file("named"), "lost").unwrap();
        disk.commit_journal();
        fs::write(file("late"), "lost").unwrap();

        disk.cut_power();
        disk.restore_power();

        assert_eq!(fs::read_to_string(file("before")).unwrap(), "old");
        assert_eq!(fs::read_to_string(file("synced")).unwrap(), "safe");
        assert_eq!(fs::read_to_string(file("named")).unwrap(), "");
        assert_eq!(fs::read_to_string(file("late")).unwrap_or_default(), "");
    }

    #[test]
    fn a_full_disk_takes_no_byte_until_it_is_freed() {
        let folder = tempfile::tempdir().unwrap();
        let Some(disk) = Disk::small("a full disk", folder.path(), 4) else { return };
        disk.fill();
        assert!(fs::write(disk.path().join("file"), "x").is_err());
        disk.free();
        fs::write(disk.path().join("file"), "x").unwrap();
    }
}
