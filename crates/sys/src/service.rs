//! Starting the hub at login, and what the login manager does to processes at logout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const UNIT: &str = "janus.service";
const BYTE_ORDER_MARK: char = '\u{feff}';
const TASK: &str = "Janus hub";
const LAUNCHD_LABEL: &str = "janus.hub";

/// Returns the file that it wrote.
pub fn install(program: &Path, janus_home: &Path) -> Result<PathBuf> {
    let (program, janus_home) = (program.display().to_string(), janus_home.display().to_string());
    ensure!(
        !format!("{program}{janus_home}").contains(char::is_control),
        "A service cannot name a path with a control character."
    );
    let path = definition_path()?;
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    let started = if cfg!(target_os = "macos") {
        let _ = run("launchctl", &["unload", &path.to_string_lossy()]);
        fs::write(&path, launchd_agent(&program, &janus_home))?;
        run("launchctl", &["load", "-w", &path.to_string_lossy()])
    } else if cfg!(windows) {
        let [domain, user] =
            ["USERDOMAIN", "USERNAME"].map(|name| std::env::var(name).unwrap_or_default());
        let task = login_task(&program, &janus_home, &format!(r"{domain}\{user}"));
        fs::write(&path, task.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;
        run("schtasks", &["/Create", "/F", "/TN", TASK, "/XML", &path.to_string_lossy()])
            .and_then(|()| run("schtasks", &["/Run", "/TN", TASK]))
    } else {
        fs::write(&path, systemd_unit(&program, &janus_home))?;
        run("systemctl", &["--user", "daemon-reload"])
            .and_then(|()| run("systemctl", &["--user", "enable", "--now", UNIT]))
    };
    if started.is_err() {
        fs::remove_file(&path)?;
    }
    started.context(
        "The service was not installed. Without it, the hub still starts with any janus command",
    )?;
    Ok(path)
}

/// Returns the file that it removed, if there was one. Agents keep running.
pub fn uninstall() -> Result<Option<PathBuf>> {
    let path = definition_path()?;
    if !path.exists() {
        return Ok(None);
    } else if cfg!(target_os = "macos") {
        run("launchctl", &["unload", "-w", &path.to_string_lossy()])?;
    } else if cfg!(windows) {
        run("schtasks", &["/Delete", "/F", "/TN", TASK])?;
    } else {
        run("systemctl", &["--user", "disable", "--now", UNIT])?;
    }
    fs::remove_file(&path)?;
    Ok(Some(path))
}

/// Whether systemd ends this user's services, and what they started, at the last logout.
pub fn ends_at_logout() -> bool {
    let user = std::env::var("USER").unwrap_or_default();
    let output =
        Command::new("loginctl").args(["show-user", "--property=Linger", "--", &user]).output();
    output.is_ok_and(|output| output.stdout.trim_ascii() == b"Linger=no")
}

/// Whether systemd-logind will kill this process when its login session ends, as it does with
/// `KillUserProcesses=yes`. Leaving the terminal's session does not leave that cgroup.
pub fn ends_with_login() -> bool {
    let property = |name| {
        let manager = [
            "get-property",
            "org.freedesktop.login1",
            "/org/freedesktop/login1",
            "org.freedesktop.login1.Manager",
            name,
        ];
        Command::new("busctl")
            .args(manager)
            .output()
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let user = format!("\"{}\"", std::env::var("USER").unwrap_or_default());
    std::env::var_os("XDG_SESSION_ID").is_some()
        && property("KillUserProcesses").is_ok_and(|value| value == "b true")
        && !property("KillExcludeUsers").is_ok_and(|users| users.contains(&user))
}

fn definition_path() -> Result<PathBuf> {
    let home = std::env::home_dir().context("HOME is not set.")?;
    if cfg!(target_os = "macos") {
        return Ok(home.join(format!("Library/LaunchAgents/{LAUNCHD_LABEL}.plist")));
    } else if cfg!(windows) {
        return Ok(home.join(r"AppData\Local\Janus\task.xml"));
    }
    let settings = std::env::var_os("XDG_CONFIG_HOME")
        .filter(|path| !path.is_empty())
        .map_or(home.join(".config"), PathBuf::from);
    Ok(settings.join("systemd/user").join(UNIT))
}

fn run(program: &str, args: &[&str]) -> Result<()> {
    let output = Command::new(program)
        .args(args)
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} says: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

/// `KillMode=process` leaves the host, and so every agent, running when the unit stops.
fn systemd_unit(program: &str, janus_home: &str) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!(
        "[Unit]\nDescription=Janus hub\n\n[Service]\nExecStart=\"{}\" service-serve\nEnvironment=\"JANUS_HOME={}\"\n\
         KillMode=process\nRestart=on-failure\n\n[Install]\nWantedBy=default.target\n",
        escape(program),
        escape(janus_home)
    )
}

/// `AbandonProcessGroup` does the same for launchd.
fn launchd_agent(program: &str, janus_home: &str) -> String {
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>{LAUNCHD_LABEL}</string>
  <key>ProgramArguments</key><array><string>{}</string><string>service-serve</string></array>
  <key>EnvironmentVariables</key><dict><key>JANUS_HOME</key><string>{}</string></dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#,
        as_xml(program),
        as_xml(janus_home)
    )
}

/// By default a task is stopped after three days, or on battery, and runs at low priority. It has
/// no variables of its own, so the home is an argument. `conhost --headless` spares it a window.
fn login_task(program: &str, janus_home: &str, user: &str) -> String {
    let [program, janus_home, user] =
        [program, janus_home.trim_end_matches('\\'), user].map(as_xml);
    format!(
        r#"{BYTE_ORDER_MARK}<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="user"><UserId>{user}</UserId><LogonType>InteractiveToken</LogonType></Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="user"><Exec>
    <Command>conhost.exe</Command>
    <Arguments>--headless "{program}" service-serve "{janus_home}"</Arguments>
  </Exec></Actions>
</Task>
"#
    )
}

fn as_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[test]
fn paths_stay_text_in_every_definition() {
    let (program, home) = ("/opt/a b/janus", r#"/home/<100%> & "co""#);
    assert!(
        systemd_unit(program, home).contains(r#"Environment="JANUS_HOME=/home/<100%%> & \"co\"""#)
    );
    assert!(
        launchd_agent(program, home).contains(r#"<string>/home/&lt;100%&gt; &amp; "co"</string>"#)
    );
    assert!(
        login_task(r"C:\a b\janus.exe", r"C:\R&D\", "pc")
            .contains(r#""C:\a b\janus.exe" service-serve "C:\R&amp;D"<"#)
    );
}
