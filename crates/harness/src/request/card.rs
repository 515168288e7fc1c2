//! Puts a request into words for a person.

use std::sync::LazyLock;

use janus_protocol::{Dialog, Inquiry, InquiryOption, Need, RequestSource};
use regex::{Captures, Regex};

use super::Subject;

/// These show as nothing, as a plain space, or change how the text around them shows.
static DECEIVING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}\u{2800}--[\n\t ]]")
        .expect("the pattern is a constant")
});

/// Spells out each such character, as in `⟨U+202E⟩`.
pub fn visible(text: &str) -> String {
    let spell = |found: &Captures| -> String {
        found[0].chars().map(|each| format!("⟨U+{:04X}⟩", u32::from(each))).collect()
    };
    DECEIVING.replace_all(text, spell).into()
}

/// Returns the request without an id. Only a question has its choices yet. Of several questions,
/// the one at `place` is asked.
pub fn card(subject: &Subject, notes: &[String], place: usize) -> Dialog {
    let mut card =
        Dialog { kind: Need::Permission, source: RequestSource::Program, ..Dialog::default() };
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    // The heading is one line, so that nothing below it can pass for a part of it.
    let under = |heading: &str, body: &str| {
        format!("{}:\n{body}", format!("{heading}{notes}").replace('\n', "⟨U+000A⟩"))
    };
    let text = match subject.clone() {
        Subject::Command(command) => under("Run", card.command.insert(command)),
        Subject::Edit { path, diff } => {
            under(&format!("Edit {}", card.path.insert(path)), card.diff.insert(diff))
        }
        Subject::Tool { name, input } => under(&format!("Use {name}"), &input),
        Subject::Plan(plan) => {
            card.kind = Need::Plan;
            under("Go ahead with this plan", &plan)
        }
        Subject::Questions(questions) => {
            let questions: Vec<_> = questions.iter().map(visible_inquiry).collect();
            let Inquiry { text, options, .. } = questions[place].clone();
            let count = questions.len();
            (card.kind, card.question, card.questions) =
                (Need::Question, Some(place), Some(questions));
            card.choices = options.into_iter().map(|option| option.label).collect();
            if count > 1 { format!("{text} ({} of {count})", place + 1) } else { text }
        }
    };
    card.text = visible(&text);
    card.shorten();
    card
}

fn visible_inquiry(Inquiry { text, options, multiple }: &Inquiry) -> Inquiry {
    let option = |InquiryOption { label, description }: &InquiryOption| InquiryOption {
        label: visible(label),
        description: visible(description),
    };
    Inquiry {
        text: visible(text),
        options: options.iter().map(option).collect(),
        multiple: *multiple,
    }
}

#[test]
fn what_cannot_be_seen_is_spelt_out() {
    let shown = visible("a\u{202e}b\u{a0}c\r\u{200b}\x1b[8m\té 漢\n");
    assert_eq!(shown, "a⟨U+202E⟩b⟨U+00A0⟩c⟨U+000D⟩⟨U+200B⟩⟨U+001B⟩[8m\té 漢\n");
}

#[test]
fn a_request_over_the_limit_says_that_it_is_cut() {
    let of = |bytes| card(&Subject::Command("x".repeat(bytes)), &[], 0);
    assert!(!of(200_000).is_cut && of(300_000).is_cut);
}
