//! A throw-away system account, for the sign-ins that only a real password can test.

use std::process::Command;

use crate::Ran;

pub struct Account {
    pub name: String,
    pub password: String,
}

impl Account {
    /// `None`, after saying so, without root.
    pub fn create(test: &str) -> Option<Self> {
        if !crate::has_root(test) {
            return None;
        }
        let mut random = [0; 16];
        std::io::Read::read_exact(&mut std::fs::File::open("/dev/urandom").unwrap(), &mut random)
            .unwrap();
        let hex: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
        let account = Self { name: format!("janus-test-{}", &hex[..8]), password: hex[8..].into() };
        Ran::of(
            Command::new("/usr/sbin/useradd").args([
                "-M",
                "-N",
                "-d",
                "/",
                "-s",
                "/bin/sh",
                &account.name,
            ]),
            b"",
        )
        .ok();
        Ran::of(
            &mut Command::new("/usr/sbin/chpasswd"),
            format!("{}:{}\n", account.name, account.password).as_bytes(),
        )
        .ok();
        Some(account)
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        Ran::of(Command::new("/usr/sbin/userdel").args(["-f", &self.name]), b"");
    }
}
