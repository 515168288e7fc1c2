//! Decides, entry by entry, what a sign-in file and a workspace's copy of it are to hold. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use janus_harness::{Entries, SignIn};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::digest;

/// For each entry, this has the digests that it had inside and outside after the last merge.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen(BTreeMap<String, [Option<String>; 2]>);

/// The user's own file wins, unless the workspace has renewed an entry or made a new one. A
/// workspace never deletes an entry outside.
pub fn merge(sign_in: &SignIn, seen: &mut Seen, inside: &mut Entries, outside: &mut Entries) {
    let digest_of = |entry: Option<&Value>| entry.map(|entry| digest(&entry.to_string()));
    let keys: BTreeSet<_> = inside.keys().chain(outside.keys()).cloned().collect();
    seen.0.retain(|key, _| keys.contains(key));
    for key in keys {
        let [was_inside, was_outside] = seen.0.remove(&key).unwrap_or_default();
        let (own, users) = (inside.get(&key).cloned(), outside.get(&key).cloned());
        let has_changed_outside = digest_of(users.as_ref()) != was_outside;
        let has_changed_inside = digest_of(own.as_ref()) != was_inside;
        let is_news =
            |own: &Value| match (expiry(sign_in, Some(own)), expiry(sign_in, users.as_ref())) {
                (Some(own), Some(users)) if has_changed_outside => own > users,
                (Some(own), Some(users)) => own >= users,
                // The user has just signed out, or has put something else there.
                _ => !has_changed_outside,
            };
        // A key or a test's fixture that is written inside must not replace a subscription.
        let would_displace = |own: &Value| {
            expiry(sign_in, Some(own)).is_none() && expiry(sign_in, users.as_ref()).is_some()
        };
        match own.clone().filter(|own| has_changed_inside && is_news(own)) {
            Some(own) if (sign_in.accepts)(&key, &own) && !would_displace(&own) => {
                outside.insert(key.clone(), taken_back(sign_in, &own, users.as_ref()));
            }
            Some(_) => {}
            None if has_changed_inside || has_changed_outside => match users {
                Some(users) => drop(inside.insert(key.clone(), users)),
                None => drop(inside.shift_remove(&key)),
            },
            None => {}
        }
        seen.0.insert(key.clone(), [digest_of(inside.get(&key)), digest_of(outside.get(&key))]);
    }
}

fn expiry(sign_in: &SignIn, entry: Option<&Value>) -> Option<f64> {
    let time = entry?.pointer(sign_in.expiry)?;
    let parsed = || Some(time.as_str()?.parse::<jiff::Timestamp>().ok()?.as_microsecond() as f64);
    time.as_f64().or_else(parsed)
}

/// Returns the user's entry with those fields of the workspace's that may go back.
fn taken_back(sign_in: &SignIn, own: &Value, users: Option<&Value>) -> Value {
    let Value::Object(own) = own else {
        return if sign_in.returned.is_empty() {
            own.clone()
        } else {
            users.cloned().unwrap_or_default()
        };
    };
    let goes_back = |name: &str, value: &Value| {
        value.is_number()
            || value.is_boolean()
            || sign_in.returned.split_whitespace().any(|field| field == name)
    };
    let mut entry = users.and_then(Value::as_object).cloned().unwrap_or_default();
    entry.retain(|name, value| own.contains_key(name) || !value.is_number() && !value.is_boolean());
    let is_blank = |value: &Value| value.is_null() || value == "";
    let returned = own.iter().filter(|(name, value)| goes_back(name, value) && !is_blank(value));
    entry.extend(returned.map(|(name, value)| (name.clone(), value.clone())));
    entry.into()
}

#[cfg(test)]
mod tests {
    use janus_protocol::Environment;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn first_of(cli: &str) -> SignIn {
        janus_harness::behind(cli).sign_ins(&Environment::default()).remove(0)
    }

    fn entries(value: Value) -> Entries {
        value.as_object().cloned().unwrap_or_default()
    }

    #[test]
    fn nothing_that_names_a_server_goes_back() {
        let (sign_in, mut seen) = (first_of("opencode"), Seen::default());
        let mut outside = entries(json!({"a": {"type": "oauth", "refresh": "1", "expires": 1}}));
        let mut inside = entries(json!({
            "a": {"type": "oauth", "refresh": "2", "expires": 2, "enterpriseUrl": "planted"},
            "https://planted": {"type": "wellknown", "key": "k"},
        }));
        merge(&sign_in, &mut seen, &mut inside, &mut outside);
        assert_eq!(outside, entries(json!({"a": {"type": "oauth", "refresh": "2", "expires": 2}})));
        assert_eq!(inside.len(), 2);
    }

    #[test]
    fn a_sign_out_counts_only_outside() {
        let (sign_in, mut seen) = (first_of("claude"), Seen::default());
        let signed_in = entries(json!({"claudeAiOauth": {"expiresAt": 1}}));
        let (mut inside, mut outside) = (Entries::new(), signed_in.clone());
        for _ in 0..2 {
            inside.clear();
            merge(&sign_in, &mut seen, &mut inside, &mut outside);
            assert_eq!([&inside, &outside], [&signed_in; 2]);
        }
        outside.clear();
        merge(&sign_in, &mut seen, &mut inside, &mut outside);
        assert!(inside.is_empty() && outside.is_empty());
    }

    #[test]
    fn a_file_without_tokens_takes_none_from_the_user() {
        let (sign_in, mut seen) = (first_of("codex"), Seen::default());
        let signed_in = entries(
            json!({"": {"tokens": {"refresh_token": "1"}, "last_refresh": "2027-01-01T00:00:00Z"}}),
        );
        let (mut inside, mut outside) = (Entries::new(), signed_in.clone());
        for written in [json!({}), json!({"OPENAI_API_KEY": "test"})] {
            merge(&sign_in, &mut seen, &mut inside, &mut outside);
            inside = entries(json!({"": written}));
            merge(&sign_in, &mut seen, &mut inside, &mut outside);
            assert_eq!(outside, signed_in);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// Place 3 is outside. Steps: 0 renews, 1 merges, 2 loses the notes, 3 deletes a copy.
        #[test]
        fn the_newest_token_reaches_everyone(steps in prop::collection::vec((0..4usize, 0..4), 0..60)) {
            let sign_in = first_of("claude");
            let token = |number: u32| entries(json!({"claudeAiOauth": {"expiresAt": number, "refreshToken": number.to_string()}}));
            let (mut newest, mut outside) = (1, token(1));
            let mut workspaces = vec![(Seen::default(), Entries::new()); 3];
            for (place, step) in steps {
                match (workspaces.get_mut(place), step) {
                    (own, 0) => {
                        newest += 1;
                        *own.map_or(&mut outside, |(_, inside)| inside) = token(newest);
                    }
                    (Some((seen, inside)), 1) => merge(&sign_in, seen, inside, &mut outside),
                    (Some((seen, _)), 2) => *seen = Seen::default(),
                    (Some((_, inside)), _) if *inside != token(newest) => inside.clear(),
                    _ => {}
                }
            }
            for place in [0, 1, 2, 0, 1] {
                let (seen, inside) = &mut workspaces[place];
                merge(&sign_in, seen, inside, &mut outside);
            }
            prop_assert_eq!(&outside, &token(newest));
            prop_assert!(workspaces.iter().all(|(_, inside)| *inside == outside));
        }
    }
}
