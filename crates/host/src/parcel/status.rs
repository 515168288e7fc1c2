//! Reads `git status --porcelain=v2 -z` as the steps that make another checkout the same.

use std::path::PathBuf;

use janus_git::SUBMODULE_MODE;
use janus_sys::path_of;

use crate::results::names;

pub const COMMAND: [&str; 6] = [
    "status",
    "--porcelain=v2",
    "-z",
    "--untracked-files=all",
    "--no-renames",
    "--ignore-submodules=dirty",
];
const ABSENT_MODE: &str = "000000";

#[derive(Debug, Default, PartialEq)]
pub struct Status {
    pub deleted: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    /// These repositories lie in the tree, and git does not track them.
    pub nested: Vec<PathBuf>,
    /// This is the input of `git update-index -z --index-info`.
    pub entries: String,
    /// The entries name these objects.
    pub blobs: Vec<String>,
    /// These were added with `--intent-to-add`.
    pub intended: Vec<String>,
    /// `git status` does not list these, which are marked `assume-unchanged` and `skip-worktree`.
    pub assumed: Vec<String>,
    pub skipped: Vec<String>,
}

impl Status {
    pub fn parse(listing: &[u8]) -> Self {
        let mut status = Self::default();
        for line in listing.split(|&byte| byte == 0) {
            let count = match line.first() {
                Some(b'?') => 1,
                Some(b'1') => 8,
                Some(b'u') => 10,
                _ => continue,
            };
            let mut parts: Vec<_> = line.splitn(count + 1, |&byte| byte == b' ').collect();
            let path = parts.pop().unwrap_or_default();
            let fields: Vec<_> =
                parts.iter().map(|part| str::from_utf8(part).unwrap_or("")).collect();
            status.add(&fields, path);
        }
        status
    }

    fn add(&mut self, fields: &[&str], path: &[u8]) {
        let name = names::encode(path);
        let mode_of_file = match *fields {
            ["?"] => match path.strip_suffix(b"/") {
                Some(folder) => return self.nested.push(path_of(folder.into())),
                None => "",
            },
            ["1", ".A", _, _, _, in_tree, _, _] => {
                self.intended.push(name);
                in_tree
            }
            ["1", change, _, _, staged, in_tree, _, object] => {
                if !change.starts_with('.') {
                    self.stage(staged, object, 0, &name);
                }
                in_tree
            }
            ["u", _, _, base, ours, theirs, in_tree, first, second, third] => {
                self.stage(ABSENT_MODE, first, 0, &name);
                let sides = (1..).zip([(base, first), (ours, second), (theirs, third)]);
                for (side, (mode, object)) in sides.filter(|(_, (mode, _))| *mode != ABSENT_MODE) {
                    self.stage(mode, object, side, &name);
                }
                in_tree
            }
            _ => return,
        };
        match mode_of_file {
            ABSENT_MODE => self.deleted.push(path_of(path.into())),
            SUBMODULE_MODE => {}
            _ => self.files.push(path_of(path.into())),
        }
    }

    fn stage(&mut self, mode: &str, object: &str, side: u8, name: &str) {
        self.entries += &format!("{mode} {object} {side}\t{name}\0");
        if ![ABSENT_MODE, SUBMODULE_MODE].contains(&mode) {
            self.blobs.push(object.into());
        }
    }
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::prelude::ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn any_name_stays_whole(name in "[a?1u \t\n\"é]{1,8}") {
        let listing = format!("1 MM N... 100644 100755 100755 aa bb {name}\0? {name}\0");
        let status = Status::parse(listing.as_bytes());
        assert_eq!(status.files, [PathBuf::from(&name), PathBuf::from(&name)]);
        assert_eq!(status.entries, format!("100755 bb 0\t{name}\0"));
    }
}
