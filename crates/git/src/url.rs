//! The addresses of repositories.

use std::path::Path;

use gix_url::{Scheme, Url};

/// How git reaches a repository.
#[derive(Debug, PartialEq)]
pub enum Transport {
    Folder(String),
    Ssh {
        destination: String,
        port: Option<u16>,
        path: String,
    },
    Http,
    /// Git's own protocol, or a helper program.
    Other,
}

fn parse(url: &str) -> Option<Url> {
    let is_helper = url.split_once("::").is_some_and(|(name, _)| !name.contains(['/', '[']));
    gix_url::parse(url).ok().filter(|_| !is_helper)
}

pub fn transport(url: &str) -> Transport {
    let Some(url) = parse(url) else { return Transport::Other };
    let path = url.path.to_string();
    match (&url.scheme, url.host()) {
        (Scheme::File, _) => Transport::Folder(path),
        (Scheme::Http | Scheme::Https, _) => Transport::Http,
        (Scheme::Ssh, Some(host)) => Transport::Ssh {
            destination: url.user().map_or(host.into(), |user| format!("{user}@{host}")),
            port: url.port,
            path: path.strip_prefix("/~").map_or(path.clone(), |rest| format!("~{rest}")),
        },
        _ => Transport::Other,
    }
}

pub fn is_on_github(url: &str) -> bool {
    parse(url).is_some_and(|url| url.host() == Some("github.com"))
}

/// Returns the address without credentials, and meaning from any folder what it does in `base`.
pub fn portable(address: &str, base: &Path) -> String {
    let Some((scheme, rest)) = address.split_once("://") else {
        let is_relative =
            matches!(transport(address), Transport::Folder(_)) && !address.starts_with('~');
        return if is_relative { base.join(address).display().to_string() } else { address.into() };
    };
    // This must hold for any address, and git takes some that are no valid URL.
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    match authority.rsplit_once('@') {
        // ssh needs the account's name. Over HTTP the name is often the token.
        Some((user, host)) if scheme.contains("ssh") => {
            format!("{scheme}://{}@{host}{path}", user.split(':').next().unwrap_or_default())
        }
        Some((_, host)) => format!("{scheme}://{host}{path}"),
        None => address.into(),
    }
}

/// Returns whether two addresses have the same host and path, as one repository's ssh and https do.
pub fn is_same_repository(one: &str, other: &str) -> bool {
    let place = |address: &str| {
        let url = parse(address)?;
        let path = url.path.to_string();
        let path = path.trim_matches('/').trim_end_matches(".git").to_owned();
        Some((url.host().map(str::to_lowercase), path))
    };
    one == other || place(one).is_some_and(|own| Some(own) == place(other))
}

#[test]
fn one_repository_has_several_addresses() {
    for url in ["git@example.com:a/b.git", "https://me:secret@example.com/a/b/"] {
        assert!(is_same_repository(url, "ssh://git@example.com/a/b"), "{url}");
    }
    let lookalike = "https://other.example/x@example.com/a/b";
    assert!(!is_same_repository(lookalike, "https://example.com/a/b"));
}

#[test]
fn an_ssh_address_gives_what_ssh_needs() {
    for (url, destination, port, path) in [
        ("git@example.com:a/b.git", "git@example.com", None, "a/b.git"),
        ("ssh://example.com:2222/a%20b", "example.com", Some(2222), "/a b"),
        ("ssh://me@example.com/~/a", "me@example.com", None, "~/a"),
    ] {
        let expected = Transport::Ssh { destination: destination.into(), port, path: path.into() };
        assert_eq!(transport(url), expected);
    }
    assert_eq!(transport("codecommit::us-east-1://app"), Transport::Other);
}
