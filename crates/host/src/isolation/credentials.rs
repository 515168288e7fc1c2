//! Takes what signs in out of a file of settings.

use std::path::Path;

use janus_secrets::{Sensitivity, passwords_in_urls};
use serde_json::Value as Json;
use toml::{Table, Value};

const LINE_ENDS: [char; 2] = ['\r', '\n'];

pub fn is_toml(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "toml")
}

pub fn without_credentials(file: &Path, text: &str, granted: &[String]) -> String {
    if file.extension().is_some_and(|ending| ending == "yml") {
        return without_secret_values(text, granted);
    }
    // A value in TOML may span lines, and half of one would make the whole file unreadable.
    let Some(original) = text.parse::<Table>().ok().filter(|_| is_toml(file)) else {
        return without_secret_lines(text, granted);
    };
    let mut kept = original.clone();
    remove_secrets(&mut kept);
    let has_more =
        passwords_in_urls(text).next().is_some() || without_secret_lines(text, granted) != text;
    // Writing the table anew also drops the secrets that lie in comments.
    if kept != original || has_more { kept.to_string() } else { text.into() }
}

fn remove_secrets(table: &mut Table) {
    table.retain(|name, value| match value {
        Value::Table(inner) if Sensitivity::of(name, "value") == Sensitivity::Plain => {
            remove_secrets(inner);
            true
        }
        Value::Array(items) => {
            items.retain(|item| is_plain(name, item));
            !items.is_empty()
        }
        _ => is_plain(name, value),
    });
}

fn is_plain(name: &str, value: &Value) -> bool {
    let text = value.as_str().map_or(value.to_string(), Into::into);
    Sensitivity::of(name, &text) == Sensitivity::Plain
}

/// Returns the name and the value in a line such as `a = b`, `a: "b"` or `a b`. A line that only goes
/// on with a list of addresses has no name.
pub fn setting_in(line: &str) -> (&str, &str) {
    let line = line.trim_start_matches(['\u{feff}', '#', ';', ' ', '\t']).trim_end();
    let (name, value) = line.split_once(['=', ' ', '\t']).unwrap_or(("", line));
    let value = value.trim_start_matches(['=', ' ', '\t']);
    (name.trim_matches(['"', ':']), value.trim_matches(['"', '\'']))
}

/// A line that only names a `granted` variable holds no secret of its own.
fn is_secret_line(line: &str, granted: &[String]) -> bool {
    let (name, value) = setting_in(line);
    let variable = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    let is_granted = variable.is_some_and(|variable| granted.iter().any(|each| each == variable));
    // In a comment, other words may stand ahead of the name.
    let settings = [(name, value), line.split_once('=').unwrap_or_default()];
    !is_granted
        && settings.iter().any(|(name, value)| Sensitivity::of(name, value) != Sensitivity::Plain)
        || passwords_in_urls(name).next().is_some()
}

pub fn without_secret_lines(text: &str, granted: &[String]) -> String {
    text.split_inclusive(LINE_ENDS).filter(|line| !is_secret_line(line, granted)).collect()
}

/// A value in YAML may span lines, or share one. So a file with a secret is written anew, as JSON,
/// which is YAML too. One that cannot be parsed is of no use to its program.
fn without_secret_values(yaml: &str, granted: &[String]) -> String {
    let Ok(original) = serde_saphyr::from_str::<Json>(yaml) else { return String::new() };
    let mut kept = original.clone();
    empty_secrets("", &mut kept, granted);
    let has_more = without_secret_lines(yaml, granted) != yaml;
    match kept {
        Json::Null if has_more => String::new(),
        _ if has_more || kept != original => format!("{kept:#}\n"),
        _ => yaml.into(),
    }
}

fn empty_secrets(name: &str, value: &mut Json, granted: &[String]) {
    match value {
        Json::Object(fields) => {
            fields.retain(|name, _| passwords_in_urls(name).next().is_none());
            fields.iter_mut().for_each(|(name, inner)| empty_secrets(name, inner, granted));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| empty_secrets(name, item, granted)),
        _ => {
            let text = value.as_str().map_or(value.to_string(), Into::into);
            if !value.is_null() && is_secret_line(&format!("{name} {text}"), granted) {
                *value = "".into();
            }
        }
    }
}

#[test]
fn settings_that_span_lines_lose_their_secrets_whole() {
    let cargo = "[registry]\nglobal-credential-providers = [\n  'cargo:token',\n]\n\
                 token = '''\nCANARY'''\ndefault = 'mirror'\n";
    let kept = without_credentials("config.toml".as_ref(), cargo, &[]);
    assert_eq!(kept, "[registry]\ndefault = \"mirror\"\n");

    let pip = "[global]\nextra-index-url =\n\thttps://me:CANARY@a.example\n\thttps://b.example\n";
    let kept = without_credentials("pip.conf".as_ref(), pip, &[]);
    assert_eq!(kept, "[global]\nextra-index-url =\n\thttps://b.example\n");
}

#[test]
fn a_line_signs_in_however_it_is_spelt_unless_it_names_a_granted_variable() {
    let granted = ["NPM_TOKEN".to_owned()];
    for (file, text, kept) in [
        (
            ".npmrc",
            "//a/:_authToken=${NPM_TOKEN}\n//b/:_authToken=${OTHER}\n",
            "//a/:_authToken=${NPM_TOKEN}\n",
        ),
        (
            ".npmrc",
            "\u{feff}_auth = CANARY0123456789==\r\n; _password=CANARY\rfund=false",
            "\nfund=false",
        ),
        (
            ".yarnrc",
            "\"//a/:_authToken\" \"CANARY=\"\nregistry \"https://a\"\n",
            "registry \"https://a\"\n",
        ),
    ] {
        assert_eq!(without_credentials(file.as_ref(), text, &granted), kept);
    }
}

#[test]
fn yaml_loses_its_secrets_in_every_layout() {
    let expected = serde_json::json!({"a": {"npmAuthToken": "", "npmAlwaysAuth": true}});
    for yaml in [
        "a:\n  npmAuthToken: CANARY=\n  npmAlwaysAuth: true\n",
        "\u{feff}a:\r\n  npmAuthToken: 'me:CANARY'\r\n  npmAlwaysAuth: true\r\n",
        "a:\r  npmAuthToken: 123456789\r  npmAlwaysAuth: true",
        "a: {npmAuthToken: CANARY, npmAlwaysAuth: true}",
        "a:\n  npmAuthToken: >-\n    CANARY\n  npmAlwaysAuth: true",
        "a:\n  npmAuthToken:\n    CANARY\n  npmAlwaysAuth: true\n# npmAuthToken: CANARY",
    ] {
        let kept = without_credentials(".yarnrc.yml".as_ref(), yaml, &[]);
        assert_eq!(kept.parse::<Json>().unwrap(), expected, "{yaml}");
    }
}
