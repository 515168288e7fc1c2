//! What a program asks of a person.

use serde::{Deserialize, Serialize};

use crate::{MAX_LINE_BYTES, shorten};

/// Each text of a request is whole up to this size.
const MAX_REQUEST_BYTES: usize = 256 << 10;
pub const MAX_CHOICE_BYTES: usize = 1 << 10;
const MAX_CHOICES: usize = 40;
const MAX_QUESTIONS: usize = 10;

/// What a waiting tab waits for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Need {
    Permission,
    Plan,
    Trust,
    Question,
    SignIn,
    Password,
    #[default]
    Dialog,
}

impl Need {
    pub fn name(self) -> &'static str {
        match self {
            Self::Permission => "permission",
            Self::Plan => "plan",
            Self::Trust => "trust",
            Self::Question => "question",
            Self::SignIn => "sign-in",
            Self::Password => "password",
            Self::Dialog => "dialog",
        }
    }
}

/// Where the words of a request come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum RequestSource {
    Program,
    /// The program may have left a part of the request off its screen.
    #[default]
    Screen,
}

/// A question that a program has put to a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Dialog {
    /// Differs for each request in a tab, so that an answer cannot land on the next one.
    pub id: u64,
    pub kind: Need,
    pub source: RequestSource,
    /// This is all that a person should read, with invisible characters spelt out.
    pub text: String,
    /// The request is over the limit, so its end is missing here.
    pub is_cut: bool,
    pub choices: Vec<String>,
    /// These three are exactly as the program gave them.
    pub command: Option<String>,
    pub path: Option<String>,
    pub diff: Option<String>,
    pub questions: Option<Vec<Inquiry>>,
    /// This is the place of the one among them that the choices belong to.
    pub question: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Inquiry {
    pub text: String,
    pub options: Vec<InquiryOption>,
    /// Several options may be chosen.
    pub multiple: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct InquiryOption {
    pub label: String,
    pub description: String,
}

impl Dialog {
    /// Returns the question that is to be answered now.
    pub fn inquiry(&self) -> Option<&Inquiry> {
        self.questions.as_ref()?.get(self.question?)
    }

    /// Returns what a person must know before trusting the text.
    pub fn caveat(&self) -> Option<&'static str> {
        match (self.source, self.kind) {
            _ if self.is_cut => Some("This is too long to show whole. Answer in the terminal."),
            (RequestSource::Screen, Need::Permission | Need::Plan) => {
                Some("This was read off the screen, which may not show all of it.")
            }
            _ => None,
        }
    }

    /// Returns all that the program has worded.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { text, choices, command, path, diff, questions, .. } = self;
        let asked = questions.iter_mut().flatten().flat_map(|Inquiry { text, options, .. }| {
            let options = options.iter_mut();
            options.flat_map(|each| [&mut each.label, &mut each.description]).chain([text])
        });
        [text].into_iter().chain(choices).chain(command).chain(path).chain(diff).chain(asked)
    }

    /// Cuts long texts, so that no request can make a listing too large to send.
    pub fn shorten(&mut self) {
        let parts = [&mut self.command, &mut self.path, &mut self.diff].into_iter().flatten();
        for text in parts.chain([&mut self.text]) {
            self.is_cut |= text.len() > MAX_REQUEST_BYTES;
            shorten(text, MAX_REQUEST_BYTES);
        }
        self.choices.truncate(MAX_CHOICES);
        self.choices.iter_mut().for_each(|choice| shorten(choice, MAX_CHOICE_BYTES));
        let Some(questions) = &mut self.questions else { return };
        questions.truncate(MAX_QUESTIONS);
        for Inquiry { text, options, .. } in questions {
            shorten(text, MAX_LINE_BYTES * 8);
            options.truncate(MAX_CHOICES);
            let texts =
                options.iter_mut().flat_map(|each| [&mut each.label, &mut each.description]);
            texts.for_each(|text| shorten(text, MAX_LINE_BYTES));
        }
    }
}
