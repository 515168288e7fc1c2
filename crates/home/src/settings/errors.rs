//! Puts the YAML library's errors into words for the person who wrote the file.
//!
//! The library's own messages advise a programmer on its options and types. So only those that
//! describe the file are passed on, and a kind of error that a later version adds is not.

use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

const CHECK_SYNTAX: &str = "Check the quotes and brackets there, and indent with spaces.";
const RETYPE_SPACE: &str = "That line has a no-break space. Type a plain one in its place.";

pub fn explain(error: &Error, source: &str) -> String {
    let (problem, mut advice) = problem_and_advice(error.original_error());
    // Text that was copied from a web page often has these, and no editor shows them.
    if line_of(error, source).is_some_and(|line| line.contains('\u{a0}')) {
        advice = Some(RETYPE_SPACE);
    }
    let place = match error.location() {
        Some(place) => format!(" at line {}, column {}", place.line(), place.column()),
        None => String::new(),
    };
    let text = match advice {
        Some(advice) => format!("{problem}{place}. {advice}"),
        None => format!("{problem}{place}"),
    };
    janus_protocol::plain_line(&text)
}

fn line_of<'a>(error: &Error, source: &'a str) -> Option<&'a str> {
    let number = usize::try_from(error.location()?.line()).ok()?;
    source.lines().nth(number.checked_sub(1)?)
}

/// There is no advice where the problem already lists what is allowed.
fn problem_and_advice(error: &Error) -> (String, Option<&'static str>) {
    let as_worded = || UserMessageFormatter.format_message(error).into_owned();
    let (problem, advice) = match error {
        Error::Message { .. }
        | Error::SerdeUnknownField { .. }
        | Error::SerdeInvalidType { .. }
        | Error::SerdeInvalidValue { .. } => return (as_worded(), None),
        Error::ExternalMessage { .. } | Error::Eof { .. } => {
            return (as_worded(), Some(CHECK_SYNTAX));
        }
        Error::DuplicateMappingKey { key, .. } => {
            let key = key.as_ref().map_or("a key".into(), |key| format!("`{key}`"));
            return (format!("{key} is given twice"), Some("Merge the two, or remove one."));
        }
        Error::MultipleDocuments { .. } => {
            ("a second document begins", "Remove the `---` or `...` between the two.")
        }
        Error::NullIntoString { .. } => {
            ("a value is missing", "Write one. If you mean the text null or ~, put it in quotes.")
        }
        Error::UnknownAnchor { .. } => {
            ("an alias names no anchor", "Put a value that starts with `*` in quotes.")
        }
        Error::UnsupportedTag { .. }
        | Error::RoboticsTagDisabled { .. }
        | Error::TaggedStructFieldName { .. }
        | Error::TaggedScalarCannotDeserializeIntoString { .. }
        | Error::InvalidBinaryBase64 { .. }
        | Error::BinaryNotUtf8 { .. } => {
            ("a tag cannot be used", "Put a value that starts with `!` in quotes.")
        }
        Error::InvalidScalar { .. } | Error::InvalidBooleanStrict { .. } => (
            "the value is of the wrong kind",
            "A switch takes true or false, and a number must be a whole number.",
        ),
        Error::Unexpected { .. } => (
            "the value has the wrong shape",
            "A list is written as [one, two], a section as indented `name: value` lines, \
             and any other setting as one value.",
        ),
        Error::Budget { .. }
        | Error::AliasReplayCounterOverflow { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => {
            ("the file is too complex", "Use less nesting and fewer aliases.")
        }
        _ => ("the text cannot be read as a setting", CHECK_SYNTAX),
    };
    (problem.into(), Some(advice))
}
