//! `doctor`. It needs no hub, and runs ssh on the person's own terminal, so that it works when
//! nothing else does.

use anyhow::{Result, bail, ensure};
use janus_git::Git;
use janus_home::Home;
use janus_home::login::Login;
use janus_host::doctor::{self, Examination, Finding, Verdict};
use janus_protocol::{Address, Token, VERSION, login};
use janus_secrets::tokens::TokenFiles;
use janus_sys::Confinement;

use super::over_ssh::Role;
use crate::{hub, print};

const ROLE: Role = Role { name: "remote-doctor", mark: "JANUS_EXAMINATION:" };

pub async fn run(address: Option<Address>) -> Result<()> {
    let (home, origin) = (Home::locate()?, hub::origin(None)?);
    let git_in =
        |folder: &std::path::Path| Git::new(folder, &origin.environment, Confinement::Account);
    let project =
        git_in(origin.folder.as_ref()).root().await.ok().flatten().map(|root| git_in(&root));
    let files = TokenFiles { home: &home, project: project.as_ref() };
    let mut findings = match &address {
        Some(address) => examine_remote(address, &files).await?,
        None => {
            let root = project
                .as_ref()
                .map_or(origin.folder.clone(), |git| git.folder().display().to_string());
            doctor::examine(&home, Some(&root), &origin.environment).await.findings
        }
    };
    if address.is_none() {
        findings.insert(2, doctor::ssh(&origin.environment).await);
        findings.extend(examine_store(&home));
    }
    let rows = findings.iter().map(|finding| {
        let verdict = match finding.verdict {
            Verdict::Fine => "ok",
            Verdict::Absent => "-",
            Verdict::Broken => "PROBLEM",
        };
        (
            vec![finding.subject.clone(), verdict.into(), finding.text.clone()],
            finding.advice.iter().cloned().collect(),
        )
    });
    print::text(&janus_command::text::table(
        &[&address.map_or("This machine".into(), |address| address.to_string()), "", ""],
        rows.collect(),
    ))?;
    ensure!(
        findings.iter().all(|finding| finding.verdict != Verdict::Broken),
        "Mend what is marked PROBLEM, then run this again."
    );
    Ok(())
}

fn examine_store(home: &Home) -> Vec<Finding> {
    let problems = janus_hub::examine_store(home)
        .unwrap_or_else(|error| vec![format!("Cannot use it: {error:#}")]);
    problems.into_iter().map(|problem| Finding::new("store", Verdict::Broken, problem)).collect()
}

async fn examine_remote(address: &Address, files: &TokenFiles<'_>) -> Result<Vec<Finding>> {
    let Some(Examination { protocol, mut findings }) = ROLE.ask(address, &address.path()).await?
    else {
        let (host, destination) = (address.host(), address.destination());
        bail!("{host} did not answer. Check that `ssh {destination}` signs you in.");
    };
    if protocol != VERSION {
        let text = format!("{protocol} there, {VERSION} here");
        findings.push(
            Finding::new("protocol", Verdict::Broken, text)
                .advising(login::install_advice(address)),
        );
    }
    for token in Token::ALL {
        let mut own = doctor::token(files, token).await;
        if own.verdict != Verdict::Absent
            && let Some(theirs) = findings.iter_mut().find(|finding| finding.subject == own.subject)
        {
            own.text = format!("forwarded: {}", own.text);
            *theirs = own;
        }
    }
    Ok(findings)
}

/// The far side: `janus remote-doctor`.
pub async fn serve() -> Result<()> {
    let path: Option<String> = serde_json::from_reader(std::io::stdin().lock())?;
    // A remote tab gets the variables of a fresh login, which are more than ssh's command has.
    let environment = Login::new(janus_sys::own_environment()).environment(&mut Vec::new()).await;
    let examination = doctor::examine(&Home::locate()?, path.as_deref(), &environment).await;
    ROLE.answer(&examination)
}
