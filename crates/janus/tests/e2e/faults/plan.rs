//! What the round with a given seed does.

use std::fmt;

use janus_testkit::Random;

/// One in this many freezes, cuts and throttles is long.
const LONG_ODDS: u64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Laptop,
    Devbox,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sides {
    Laptop,
    Devbox,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Launch,
    Close,
    Sleep,
    Wake,
    Fetch,
    Send,
    /// The tab goes to the other machine.
    Move,
}

/// A fault that the agent's process must outlive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outage {
    KillSsh,
    KillRelay,
    KillHub,
    RestartHub,
    FreezeSsh,
    FreezeRelay,
    FreezeHub,
    CutNetwork,
    Throttle,
    KillHost,
    /// Both machines go to a build of another protocol, and back.
    Upgrade,
    /// Another hub adopts the tab, and the first takes it back.
    Adoption,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Length {
    Brief,
    /// Longer than either end waits on a silent link.
    Long,
}

/// A fault that strikes at a seeded point inside an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Crash {
    Hub,
    Host,
    /// These two strike only a move.
    TargetHost,
    Link,
    Everything(Sides),
    Power(Sides),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Outage(Outage, Length),
    Crash(Crash, Operation),
    FullDisk(Side, Operation),
}

/// How the point of a crash is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Aim {
    /// The point is a share of the time that the operation takes.
    Time,
    /// Deleting the workspace is the shortest and the most dangerous part of a close.
    Deletion,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub seed: u64,
    pub fault: Fault,
    /// Where the tab runs.
    pub side: Side,
    pub aim: Aim,
}

impl Operation {
    pub const ALL: [Self; 7] =
        [Self::Launch, Self::Close, Self::Sleep, Self::Wake, Self::Fetch, Self::Send, Self::Move];
}

impl Side {
    pub fn other(self) -> Self {
        if self == Self::Laptop { Self::Devbox } else { Self::Laptop }
    }
}

impl Sides {
    pub fn each(self) -> &'static [Side] {
        match self {
            Self::Laptop => &[Side::Laptop],
            Self::Devbox => &[Side::Devbox],
            Self::Both => &[Side::Laptop, Side::Devbox],
        }
    }
}

impl Outage {
    const ALL: [Self; 12] = [
        Self::KillSsh,
        Self::KillRelay,
        Self::KillHub,
        Self::RestartHub,
        Self::FreezeSsh,
        Self::FreezeRelay,
        Self::FreezeHub,
        Self::CutNetwork,
        Self::Throttle,
        Self::KillHost,
        Self::Upgrade,
        Self::Adoption,
    ];

    fn lasts(self) -> bool {
        matches!(
            self,
            Self::FreezeSsh
                | Self::FreezeRelay
                | Self::FreezeHub
                | Self::CutNetwork
                | Self::Throttle
        )
    }

    /// Returns whether a message may end as unconfirmed, and the recording lack something.
    pub fn may_leave_doubt(self) -> bool {
        matches!(self, Self::KillHost | Self::Adoption)
    }
}

impl Fault {
    fn choose(random: &mut Random) -> Self {
        let operation = random.pick(&Operation::ALL);
        let sides = random.pick(&[Sides::Laptop, Sides::Devbox, Sides::Both]);
        match random.within(0..100) {
            0..20 => {
                let outage = random.pick(&Outage::ALL);
                let is_long = outage.lasts() && random.one_in(LONG_ODDS);
                Self::Outage(outage, if is_long { Length::Long } else { Length::Brief })
            }
            20..42 if operation == Operation::Move => {
                let crashes = [Crash::Hub, Crash::Host, Crash::TargetHost, Crash::Link];
                Self::Crash(random.pick(&crashes), operation)
            }
            20..27 => Self::Crash(Crash::Hub, operation),
            27..42 => Self::Crash(Crash::Host, operation),
            42..72 => Self::Crash(Crash::Everything(sides), operation),
            72..85 => Self::Crash(Crash::Power(sides), operation),
            _ => Self::FullDisk(random.pick(&[Side::Laptop, Side::Devbox]), operation),
        }
    }

    fn can_touch_a_local_tab(self) -> bool {
        match self {
            Self::Outage(outage, _) => {
                matches!(
                    outage,
                    Outage::KillHub
                        | Outage::RestartHub
                        | Outage::FreezeHub
                        | Outage::KillHost
                        | Outage::Upgrade
                )
            }
            Self::Crash(_, Operation::Move) | Self::FullDisk(_, Operation::Move) => true,
            Self::Crash(Crash::Hub | Crash::Host | Crash::TargetHost | Crash::Link, _) => true,
            Self::Crash(Crash::Everything(sides) | Crash::Power(sides), _) => {
                sides == Sides::Laptop
            }
            Self::FullDisk(side, _) => side == Side::Laptop,
        }
    }

    pub fn operation(self) -> Option<Operation> {
        match self {
            Self::Outage(..) => None,
            Self::Crash(_, operation) | Self::FullDisk(_, operation) => Some(operation),
        }
    }

    pub fn crashes_a_close(self) -> bool {
        matches!(self, Self::Crash(_, Operation::Close))
    }

    pub fn cuts_power(self) -> bool {
        matches!(self, Self::Crash(Crash::Power(_), _))
    }

    pub fn needs_root(self) -> bool {
        self.cuts_power()
            || matches!(self, Self::FullDisk(..) | Self::Outage(Outage::CutNetwork, _))
    }
}

impl Plan {
    pub fn of(seed: u64) -> Self {
        let mut random = Random::new(seed);
        let fault = Fault::choose(&mut random);
        let is_local = fault.can_touch_a_local_tab() && random.one_in(2);
        let side = if is_local { Side::Laptop } else { Side::Devbox };
        let aim =
            if fault.crashes_a_close() && random.one_in(3) { Aim::Deletion } else { Aim::Time };
        Self { seed, fault, side, aim }
    }

    /// The source of the round's further choices, which is apart from the one that made the plan.
    pub fn random(&self) -> Random {
        Random::new(!self.seed)
    }

    /// The row that this round is counted in.
    pub fn kind(&self) -> String {
        match self.fault {
            Fault::Outage(outage, Length::Brief) => outage.to_string(),
            Fault::Outage(outage, Length::Long) => format!("{outage}, for 18 s"),
            Fault::Crash(Crash::Hub, _) => "Kill the hub in an operation".into(),
            Fault::Crash(Crash::Host, _) => format!("Kill the host on {}", self.side),
            Fault::Crash(Crash::TargetHost, _) => "Kill the host that a tab moves to".into(),
            Fault::Crash(Crash::Link, _) => "Kill ssh in a move".into(),
            Fault::Crash(Crash::Everything(sides), _) => format!("Kill everything on {sides}"),
            Fault::Crash(Crash::Power(sides), _) => format!("Cut the power of {sides}"),
            Fault::FullDisk(side, _) => format!("Fill the disk of {side}"),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "seed {}: {}", self.seed, self.kind())?;
        if let Some(operation) = self.fault.operation() {
            write!(f, ", during {operation:?}")?;
        }
        write!(f, ", with a tab on {}", self.side)
    }
}

impl fmt::Display for Outage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::KillSsh => "Kill ssh",
            Self::KillRelay => "Kill `remote-serve`",
            Self::KillHub => "Kill the hub",
            Self::RestartHub => "Restart the hub",
            Self::FreezeSsh => "Freeze ssh",
            Self::FreezeRelay => "Freeze `remote-serve`",
            Self::FreezeHub => "Freeze the hub",
            Self::CutNetwork => "Cut the network",
            Self::Throttle => "Throttle the link",
            Self::KillHost => "Kill a host in the middle of output",
            Self::Upgrade => "Upgrade and go back",
            Self::Adoption => "Adopt and take back",
        })
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Laptop => "the laptop",
            Self::Devbox => "the devbox",
        })
    }
}

impl fmt::Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.each() {
            [only] => only.fmt(f),
            _ => f.write_str("both"),
        }
    }
}
