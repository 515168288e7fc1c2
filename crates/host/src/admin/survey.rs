//! What `doctor` says of a workspace that would be made now: its isolation, each CLI's sign-in, and
//! what it would leave out.

use std::path::Path;

use janus_harness::{Account, Cli, Needs};
use janus_home::{Grants, Home};
use janus_protocol::{Environment, Grant, PushRule};
use janus_sys::isolation::{Method, Policy, Reach};
use janus_sys::network;

use super::finding::{Finding, Verdict};
use crate::isolation::network::shared_network_notice;
use crate::isolation::{self, Omission};
use crate::workspace::{Heritage, Source, Surroundings};

pub struct Survey {
    pub isolation: Finding,
    pub network: Option<Finding>,
    pub granted: Option<Finding>,
    /// Each has its CLI's name.
    pub sign_ins: Vec<(&'static str, Finding)>,
    pub left_out: Vec<Finding>,
}

pub async fn take(
    home: &Home,
    source: Option<Source>,
    installed: &[&'static dyn Cli],
    environment: &Environment,
) -> Survey {
    let user = Path::new(environment.text("HOME").unwrap_or("/"));
    let inherited = match &source {
        Some(source) => Heritage::of(&source.git, &source.config, user, None)
            .await
            .ok()
            .map(|heritage| heritage.inherited),
        None => None,
    };
    let root = source.as_ref().map_or(home.path(), |source| source.git.folder());
    let clone = home.path().join("workspaces/next");
    let surroundings = Surroundings::new(environment, root, &clone, inherited.unwrap_or_default());
    let settings = home.settings().unwrap_or_default();
    let method = settings.workspace.isolation.then(|| isolation::find_method(home));
    let sandbox = surroundings.sandbox(home, "", settings.project(root).allow);
    let omitted = |needs: &mut Needs| match method {
        Some(Some(_)) => sandbox.survey(needs).unwrap_or_default(),
        _ => Vec::new(),
    };

    // Each omission has the names of the CLIs that get the thing all the same.
    let mut omissions: Vec<(Omission, Vec<&str>)> =
        omitted(&mut Needs::default()).into_iter().map(|omission| (omission, Vec::new())).collect();
    let mut sign_ins = Vec::new();
    for cli in installed {
        let mut needs = cli.needs(&surroundings.places());
        sign_ins.push((cli.name(), sign_in(*cli, &needs.account)));
        let own = omitted(&mut needs);
        for (_, spared) in omissions.iter_mut().filter(|(each, _)| needs.keeps(&each.what)) {
            spared.push(cli.name());
        }
        for omission in own {
            if omissions.iter().all(|(known, _)| known.what != omission.what) {
                omissions.push((omission, Vec::new()));
            }
        }
    }
    let mut left_out: Vec<_> = omissions.into_iter().map(left_out).collect();
    if matches!(method, Some(Some(_))) {
        let rest =
            Finding::new("left out", Verdict::Absent, "your other files, which no setting names");
        left_out.push(rest.advising("janus grant <tab> read <path>"));
    }
    let network = match method.as_ref().and_then(Option::as_ref) {
        Some(method) => Some(network(method, &sandbox.grants).await),
        None => None,
    };
    let is_own = network.as_ref().is_some_and(|finding| finding.verdict == Verdict::Fine);
    Survey {
        isolation: isolation(method, is_own),
        network,
        granted: granted(&sandbox.grants),
        sign_ins,
        left_out,
    }
}

fn granted(grants: &Grants) -> Option<Finding> {
    let Grants { read, write, variables, sockets, key_agent, ports, push, .. } = grants.clone();
    let all = (read.into_iter().map(Grant::Read))
        .chain(write.into_iter().map(Grant::Write))
        .chain(variables.into_iter().map(Grant::Variable))
        .chain(sockets.into_iter().map(Grant::Socket))
        .chain(ports.into_iter().map(Grant::Port))
        .chain((push != PushRule::default()).then_some(Grant::Push(push)));
    let words: Vec<_> =
        all.map(|grant| grant.to_string()).chain(key_agent.then(|| "key_agent".into())).collect();
    (!words.is_empty()).then(|| Finding::new("granted", Verdict::Fine, words.join(", ")))
}

/// The outer option is empty if the settings turn isolation off.
fn isolation(method: Option<Option<Method>>, has_own_network: bool) -> Finding {
    let policy = |method: &Method| {
        let mut policy = Policy::new(method.clone());
        policy.network = if has_own_network { Reach::NONE } else { Reach::Machine };
        policy
    };
    let finding = |verdict, text: String| Finding::new("isolation", verdict, text);
    match method {
        None => finding(Verdict::Absent, "off, as workspace.isolation says".into()),
        Some(None) => finding(
            Verdict::Absent,
            "none, so a workspace can reach all that its account can".into(),
        )
        .advising(Method::advice().to_string()),
        Some(Some(method)) => match policy(&method).shortfall() {
            None => finding(Verdict::Fine, method.name()),
            Some(shortfall) => finding(Verdict::Absent, format!("partial, with {}", method.name()))
                .advising(shortfall),
        },
    }
}

/// Containers and security modules stop it in many ways, so only starting one tells.
async fn network(method: &Method, grants: &Grants) -> Finding {
    let obstacle = match network::obstacle(method, false) {
        _ if grants.machine_network => "To close that, remove allow.machine_network".into(),
        Some(obstacle) => obstacle.to_string(),
        None => match network::start(method, false).await {
            Ok(_) => return Finding::new("network", Verdict::Fine, "one for each workspace"),
            Err(error) => format!("One of its own failed to start: {error:#}"),
        },
    };
    Finding::new("network", Verdict::Absent, "none for a workspace alone")
        .advising(shared_network_notice(&obstacle))
}

fn sign_in(cli: &dyn Cli, account: &Account) -> Finding {
    let (name, subject) = (cli.name(), format!("{} sign-in", cli.name()));
    match account {
        Account::Subscription => Finding::new(&subject, Verdict::Fine, "a subscription"),
        Account::Other(way) => Finding::new(&subject, Verdict::Fine, way),
        Account::None => Finding::new(&subject, Verdict::Absent, "none found").advising(format!(
            "Sign in there or in any {name} tab, or use `janus token set {name}`."
        )),
    }
}

fn left_out((Omission { what, reason, grant }, spared): (Omission, Vec<&str>)) -> Finding {
    let but = if spared.is_empty() {
        String::new()
    } else {
        format!(", which goes only to {}", spared.join(", "))
    };
    let finding = Finding::new("left out", Verdict::Absent, format!("{what}: {reason}{but}"));
    Finding { advice: grant.map(|grant| format!("janus grant <tab> {grant}")), ..finding }
}
