//! The one privileged step that would let bubblewrap run on this machine.

use janus_protocol::Environment;

use super::{Remedy, bubblewrap};

const INSTALLERS: [(&str, &str); 5] = [
    ("apt-get", "apt-get install bubblewrap"),
    ("dnf", "dnf install bubblewrap"),
    ("pacman", "pacman -S bubblewrap"),
    ("zypper", "zypper install bubblewrap"),
    ("apk", "apk add bubblewrap"),
];
/// Ubuntu sets this from 23.10 on. A program then needs a profile in order to use a user namespace.
const APPARMOR_RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// This blocks.
pub fn find(environment: &Environment) -> Remedy {
    let Some((program, complaint)) = bubblewrap::complaint(environment) else {
        return install(environment);
    };
    if complaint.contains("setting up uid map") || complaint.contains("RTM_NEWADDR") {
        let program = program.canonicalize().unwrap_or(program);
        let command = allow_in_apparmor(&program.to_string_lossy());
        Remedy::by("AppArmor stops bubblewrap here. To allow it", command)
    } else if complaint.contains("No permissions to creat") {
        let text = "This machine forbids user namespaces. Outside a container, to allow them";
        Remedy::by(text, "sudo sysctl kernel.unprivileged_userns_clone=1")
    } else if complaint.contains("max_user_namespaces") || complaint.contains("ENOSPC") {
        let text = "This machine has no user namespaces to spare. To raise the limit";
        Remedy::by(text, "sudo sysctl user.max_user_namespaces=15000")
    } else {
        Remedy::saying(format!("Bubblewrap would isolate it wholly, but fails here: {complaint}"))
    }
}

fn install(environment: &Environment) -> Remedy {
    let is_here = |program: &str| crate::find_program(program, environment, "/".as_ref()).is_some();
    let Some((_, command)) = INSTALLERS.iter().find(|(program, _)| is_here(program)) else {
        return Remedy::saying("Install bubblewrap to isolate it wholly");
    };
    let is_restricted = std::fs::read(APPARMOR_RESTRICTION).is_ok_and(|value| value == b"1\n");
    let then = is_restricted.then(|| format!(" && {}", allow_in_apparmor("/usr/bin/bwrap")));
    Remedy::by("To isolate it wholly", format!("sudo {command}{}", then.unwrap_or_default()))
}

fn allow_in_apparmor(program: &str) -> String {
    let file = "/etc/apparmor.d/janus-bwrap";
    format!(
        "echo 'abi <abi/4.0>, profile janus-bwrap {program} flags=(unconfined) {{ userns, }}' | \
         sudo tee {file} && sudo apparmor_parser -r {file}"
    )
}
