//! Random ids. They are hexadecimal in JSON and in file names, so none can spell a path.

use std::fmt;
use std::num::ParseIntError;

use serde::{Deserialize, Serialize};

pub(crate) fn random() -> u64 {
    getrandom::u64().expect("the system has no source of random numbers")
}

/// Not 0, and small enough for JavaScript.
pub fn unique_number() -> u64 {
    random() >> 12 | 1 << 51
}

/// A name that no other file has.
pub fn unique_name() -> String {
    format!("{:016x}", random())
}

macro_rules! id {
    ($name:ident) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
        )]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(pub(crate) u64);

        impl $name {
            pub fn random() -> Self {
                Self(random())
            }

            /// Enough of the id to tell apart the things that one person sees.
            pub fn short(self) -> String {
                format!("{:08x}", self.0 >> 32)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{:016x}", self.0)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = ParseIntError;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                u64::from_str_radix(&text, 16).map(Self)
            }
        }
    };
}

id!(TabId);
id!(HostId);
id!(HubId);
id!(WorkspaceId);
id!(SendId);
id!(MonitorId);
id!(TrashId);

impl From<u64> for HubId {
    fn from(number: u64) -> Self {
        Self(number)
    }
}

impl HostId {
    /// The one host that serves all of a hub's local tabs.
    pub const LOCAL: Self = Self(0);
}
