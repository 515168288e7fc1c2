//! The files that a round puts in a workspace, and the checks that they still exist.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;
use std::sync::LazyLock;

use janus_testkit::{Machine, Random};

const PROJECT_FILES: usize = 2000;
const NEW_FILES: usize = 150;
const IGNORE_RULES: &str = ".env\nbuild/\n*.local\n";

type Files = BTreeMap<String, Vec<u8>>;

static PROJECT: LazyLock<Files> = LazyLock::new(|| {
    let mut random = Random::new(0);
    let files = (0..PROJECT_FILES).map(|index| (project_file(index), random.lines(4).into()));
    files.chain([(".gitignore".into(), IGNORE_RULES.into())]).collect()
});

fn project_file(index: usize) -> String {
    format!("src/{}/{index}.txt", index % 40)
}

/// Picks a file that every workspace has.
pub fn any_file(random: &mut Random) -> String {
    project_file(random.within(0..PROJECT_FILES as u64) as usize)
}

/// Writes the files that every workspace starts with.
pub fn write_project(folder: &Path) {
    write(folder, &PROJECT);
}

fn write(folder: &Path, files: &Files) {
    for (name, content) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
}

pub struct Work {
    /// A commit that exists only in the workspace.
    commit: String,
    /// All that git does not ignore, whether it is committed or not.
    seen: Files,
    ignored: Files,
}

impl Work {
    pub fn write(machine: &Machine, workspace: &Path, random: &mut Random) -> Self {
        let mut seen = PROJECT.clone();
        let mut change = |folder: &str, count: usize| {
            let mut files = Files::new();
            files.insert(any_file(random), random.lines(5).into());
            files.insert(format!("{folder}/data.bin"), random.bytes(20_000));
            for index in 0..count {
                files.insert(format!("{folder}/{}/{index}", index % 8), random.lines(3).into());
            }
            write(workspace, &files);
            seen.extend(files);
        };
        change("committed", 10);
        let commit = machine.sh_in(workspace, "git add .; git commit -qm Work; git rev-parse HEAD");
        change("uncommitted", NEW_FILES);

        let names = [".env", "build/release.sh", "src/7/notes.local", "uncommitted/plan.local"];
        let ignored = names.map(|name| (name.into(), random.bytes(500))).into();
        write(workspace, &ignored);
        Self { commit, seen, ignored }
    }

    /// Adds one file that is not committed.
    pub fn add(&mut self, workspace: &Path, name: &str, content: String) {
        let files = Files::from([(name.into(), content.into())]);
        write(workspace, &files);
        self.seen.extend(files);
    }

    #[track_caller]
    pub fn assert_in_workspace(&self, workspace: &Path) {
        assert_in_folder(&self.seen, workspace);
        assert_in_folder(&self.ignored, workspace);
    }

    #[track_caller]
    pub fn assert_ignored_files_in(&self, folder: &Path) {
        assert_in_folder(&self.ignored, folder);
    }

    /// Some ref that matches the pattern must hold the commit and every file that git sees.
    #[track_caller]
    pub fn assert_in_repository(&self, machine: &Machine, pattern: &str) {
        let refs = machine.sh(&format!(
            "git for-each-ref --format='%(refname)' --contains {} '{pattern}'",
            self.commit
        ));
        let mut complaints = Vec::new();
        // The ref called `work` sorts last, and is the likeliest to hold everything.
        for name in refs.lines().rev() {
            match self.first_difference(machine, name) {
                Some(file) => complaints.push(format!("{name} lacks {file}")),
                None => return,
            }
        }
        panic!("work is lost: no ref in {pattern} holds it all: {complaints:?}");
    }

    /// Reads the content itself, because a power cut can leave an object's name without it.
    fn first_difference(&self, machine: &Machine, reference: &str) -> Option<&str> {
        let listing = machine.sh(&format!("git ls-tree -r {reference}"));
        let entries = listing.lines().map(|line| line.split_once('\t').unwrap());
        let objects: BTreeMap<&str, &str> =
            entries.map(|(details, name)| (name, details.rsplit(' ').next().unwrap())).collect();
        let mut questions = String::new();
        for name in self.seen.keys() {
            let Some(object) = objects.get(name.as_str()) else { return Some(name) };
            questions += &format!("{object}\n");
        }
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(questions.as_bytes()).and_then(|()| input.rewind()).unwrap();
        let mut git = machine.command("git");
        git.args(["cat-file", "--buffer", "--batch=%(objectsize)"]).stdin(input);
        let answers = git.output().unwrap().stdout;

        let mut rest = &answers[..];
        for (name, content) in &self.seen {
            let expected = [format!("{}\n", content.len()).as_bytes(), content, b"\n"].concat();
            let Some(after) = rest.strip_prefix(&expected[..]) else { return Some(name) };
            rest = after;
        }
        None
    }
}

#[track_caller]
fn assert_in_folder(files: &Files, folder: &Path) {
    for (name, content) in files {
        let is_whole = std::fs::read(folder.join(name)).is_ok_and(|found| found == *content);
        assert!(is_whole, "work is lost: {name} is missing or changed in {}", folder.display());
    }
}
