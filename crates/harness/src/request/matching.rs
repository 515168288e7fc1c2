//! Tells which of the requests that a program has described is the dialog on its screen.

use super::Subject;

/// A dialog that has no room for a whole command shows at least this much of its start or its end.
const END_CHARS: usize = 48;

/// The result is the same however the text is wrapped, and whatever a screen makes of odd characters.
pub fn squeezed(text: &str) -> String {
    text.chars().filter(|each| each.is_ascii_graphic() || each.is_alphanumeric()).collect()
}

/// Returns the ways in which a screen may show the text, squeezed. A CLI drops a control character,
/// drops the whole escape sequence that it starts, or spells it out.
fn renderings(text: &str) -> Vec<String> {
    if !text.contains(is_unprintable) {
        return vec![squeezed(text)];
    }
    let spell = |each: char| match is_unprintable(each) {
        true => format!("\\u{:04x}", u32::from(each)),
        false => each.into(),
    };
    let spelled: String = text.chars().map(spell).collect();
    [text, &strip_ansi_escapes::strip_str(text), &spelled].map(squeezed).into()
}

fn is_unprintable(each: char) -> bool {
    each.is_control() && !each.is_whitespace()
}

/// A dialog's text, squeezed, and the places in it at which its rows begin.
struct Shown {
    text: String,
    edges: Vec<usize>,
}

impl Shown {
    fn of(dialog: &str) -> Self {
        let (mut text, mut edges) = (String::new(), vec![0]);
        for row in dialog.lines() {
            edges.extend(row.starts_with("$ ").then_some(text.len() + 1));
            text += &squeezed(row);
            edges.push(text.len());
        }
        Self { text, edges }
    }

    /// A command fills rows of its own, so a word in a sentence cannot pass for it.
    fn has_command(&self, command: &str) -> bool {
        let chars: Vec<_> = command.chars().collect();
        let starts = |part: &str, edge: usize| self.text[edge..].starts_with(part);
        // A description may follow in brackets.
        let is_end = |place: usize| self.edges.contains(&place) || starts("(", place);
        let is_whole = |&edge: &usize| starts(command, edge) && is_end(edge + command.len());
        if chars.len() <= END_CHARS {
            return !command.is_empty() && self.edges.iter().any(is_whole);
        }
        let (start, end) = (
            String::from_iter(&chars[..END_CHARS]),
            String::from_iter(&chars[chars.len() - END_CHARS..]),
        );
        // In a narrow window a CLI may clip each row, so that neither end shows whole.
        let rows = self.edges.windows(2).map(|pair| &self.text[pair[0].min(pair[1])..pair[1]]);
        let own = rows.filter(|row| row.len() >= END_CHARS / 3 && command.contains(row));
        own.map(str::len).sum::<usize>() >= END_CHARS * 3
            || self
                .edges
                .iter()
                .any(|&edge| starts(&start, edge) || self.text[..edge].ends_with(&end))
    }

    fn fits(&self, subject: &Subject) -> bool {
        let has = |text: &str| {
            Some(squeezed(text)).is_some_and(|sign| !sign.is_empty() && self.text.contains(&sign))
        };
        match subject {
            Subject::Command(text) | Subject::Plan(text) => {
                renderings(text).iter().any(|shown| self.has_command(shown))
            }
            Subject::Edit { path, .. } => path.rsplit('/').next().is_some_and(has),
            // A CLI may show `web_fetch` as `WebFetch`.
            Subject::Tool { name, .. } => {
                let plain = |text: &str| text.replace('_', "").to_lowercase();
                let name = plain(name.rsplit("__").next().unwrap_or_default());
                !name.is_empty() && plain(&self.text).contains(&name)
            }
            Subject::Questions(all) => all.iter().any(|each| has(&each.text)),
        }
    }
}

/// Returns whether the dialog for `other` might look like the one for `subject`.
fn may_pass_for(other: &Subject, subject: &Subject) -> bool {
    let own = match subject {
        Subject::Command(command) => command,
        Subject::Edit { path, .. } => path.rsplit('/').next().unwrap_or_default(),
        _ => "",
    };
    let start = |shown: &String| shown.chars().take(END_CHARS).collect();
    let starts: Vec<String> = renderings(own).iter().map(start).collect();
    match other {
        Subject::Command(text) | Subject::Plan(text) | Subject::Edit { diff: text, .. } => {
            renderings(text).iter().any(|shown| starts.iter().any(|start| shown.contains(start)))
        }
        // There is no telling how these show.
        Subject::Tool { .. } | Subject::Questions(_) => true,
    }
}

/// Returns the place of the subject that the dialog must be, or nothing if it could be another.
pub fn identify(subjects: &[&Subject], dialog: &str) -> Option<usize> {
    let shown = Shown::of(dialog);
    let place = subjects.iter().position(|subject| shown.fits(subject))?;
    let mut others = subjects.iter().filter(|other| **other != subjects[place]);
    others.all(|other| !shown.fits(other) && !may_pass_for(other, subjects[place])).then_some(place)
}

/// Returns the place of the question that the dialog shows.
pub fn question_in(subject: &Subject, dialog: &str) -> Option<usize> {
    let Subject::Questions(all) = subject else { return None };
    let (dialog, signs) =
        (squeezed(dialog), Vec::from_iter(all.iter().map(|each| squeezed(&each.text))));
    let whole = (0..signs.len()).filter(|&place| dialog.contains(&signs[place]));
    whole.max_by_key(|&place| signs[place].len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_command_is_not_seen_in_the_words_of_another_dialog() {
        let list = Subject::Command("ls".into());
        assert_eq!(identify(&[&list], "Fetch\nhttps://example.com/tools"), None);
        assert_eq!(identify(&[&list], "Run this?\n$ ls"), Some(0));
    }

    #[test]
    fn a_command_is_known_however_its_escapes_show_unless_it_then_looks_like_another() {
        let (plain, hiding) = ("ls -l", "ls \x1b]0;;rm file\x07 -l");
        let [plain, hiding] = [plain, hiding].map(|command| Subject::Command(command.into()));
        for shown in ["ls  -l", "ls ]0;;rm file -l", r"ls \u001b]0;;rm file\u0007 -l"] {
            assert_eq!(identify(&[&hiding], shown), Some(0), "{shown}");
        }
        assert_eq!(identify(&[&plain, &hiding], "ls -l"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        /// The dialog shows the start of its command, and a description that may imitate another.
        #[test]
        fn a_dialog_is_never_taken_for_another_request(
            commands in prop::collection::vec("(touch file|rm -rf folder|; |\n|[ab]){1,8}x", 1..4),
            open in 0..4usize,
            room in END_CHARS..80,
        ) {
            let subjects: Vec<_> = commands.iter().cloned().map(Subject::Command).collect();
            let open = &commands[open % commands.len()];
            let shown: String = squeezed(open).chars().take(room).collect();
            let description = if room % 2 == 0 { &commands[0] } else { "Run this?" };
            let found = identify(&Vec::from_iter(&subjects), &format!("{description}\n$ {shown}"));
            prop_assert!(found.is_none_or(|place| commands[place] == *open));
            prop_assert!(found.is_some() || commands.len() > 1);
        }
    }
}
