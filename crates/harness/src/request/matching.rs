//! Tells which of the requests that a program has described is the dialog on its screen.

use super::Subject;

/// A dialog that shows this many characters of a request in a row may be that request.
const PIECE_CHARS: usize = 10;

/// The result is the same however the text is wrapped.
pub fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Returns the texts, one of which the dialog for this subject shows at least in part.
fn signs(subject: &Subject) -> Vec<String> {
    match subject {
        Subject::Command(text) | Subject::Plan(text) => vec![squeezed(text)],
        Subject::Edit { path, diff } => {
            let changed = diff.lines().filter_map(|line| line.strip_prefix(['+', '-']));
            let lines = changed.map(squeezed).filter(|line| line.len() >= PIECE_CHARS);
            lines.chain(path.rsplit('/').next().map(squeezed)).collect()
        }
        Subject::Tool { name, .. } => Vec::from_iter(name.rsplit("__").next().map(squeezed)),
        Subject::Questions(all) => all.iter().map(|each| squeezed(&each.text)).collect(),
    }
}

fn shows_part(dialog: &str, sign: &str) -> bool {
    let chars: Vec<_> = sign.chars().collect();
    let mut pieces = chars.chunks_exact(PIECE_CHARS.min(chars.len()).max(1));
    pieces.any(|piece| dialog.contains(&String::from_iter(piece)))
}

/// Returns the place of the subject that the dialog must be, or nothing if it could be two.
pub fn identify(subjects: &[&Subject], dialog: &str) -> Option<usize> {
    let (dialog, signs) = (squeezed(dialog), Vec::from_iter(subjects.iter().map(|it| signs(it))));
    let passing = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..subjects.len()).filter(|&place| signs[place].iter().any(|sign| test(sign))).collect()
    };
    let only = |places: &[usize]| {
        let first = *places.first()?;
        places.iter().all(|&other| subjects[other] == subjects[first]).then_some(first)
    };
    let possible = passing(&|sign| shows_part(&dialog, sign));
    only(&possible).or_else(|| {
        // A command that shows whole may still be the visible part of another.
        let whole = only(&passing(&|sign| dialog.contains(sign)))?;
        let is_command = matches!(subjects[whole], Subject::Command(_));
        only(&passing(&|sign| sign.contains(&signs[whole][0]))).filter(|_| is_command)
    })
}

/// Returns the place of the question that the dialog shows.
pub fn question_in(subject: &Subject, dialog: &str) -> Option<usize> {
    let (dialog, signs) = (squeezed(dialog), signs(subject));
    let whole = (0..signs.len()).filter(|&place| dialog.contains(&signs[place]));
    whole.max_by_key(|&place| signs[place].len()).or((signs.len() == 1).then_some(0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        /// The dialog shows the start of its command, and at least two pieces of it.
        #[test]
        fn a_dialog_is_never_taken_for_another_request(
            commands in prop::collection::vec("(touch file|rm -rf folder|; |\n|[ab]){1,8}x", 1..4),
            open in 0..4usize,
            room in 20..60usize,
        ) {
            let subjects: Vec<_> = commands.iter().cloned().map(Subject::Command).collect();
            let open = &commands[open % commands.len()];
            let shown: String = squeezed(open).chars().take(room).collect();
            let found = identify(&Vec::from_iter(&subjects), &format!("Run this?\n$ {shown}"));
            prop_assert!(found.is_none_or(|place| commands[place] == *open));
            prop_assert!(found.is_some() || commands.len() > 1);
        }
    }
}
