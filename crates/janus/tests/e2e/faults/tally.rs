//! The counts of a run, by kind of fault.

use std::collections::BTreeMap;
use std::fmt;

use super::plan::{Operation, Plan};

/// Where a round's faults fell, relative to the operation that they were aimed at.
#[derive(Clone, Copy, Default)]
pub struct Strikes {
    pub inside: usize,
    /// These came when the operation had already answered.
    pub after: usize,
}

#[derive(Default)]
struct Row {
    rounds: usize,
    by_operation: BTreeMap<Operation, usize>,
    strikes: Strikes,
    failed: usize,
}

#[derive(Default)]
pub struct Tally {
    rows: BTreeMap<String, Row>,
    total: Row,
    failures: BTreeMap<u64, String>,
    /// Rounds that need root, in a run without it.
    not_run: usize,
}

impl Tally {
    pub fn count(&mut self, plan: &Plan, result: Result<Strikes, String>) {
        for row in [self.rows.entry(plan.kind()).or_default(), &mut self.total] {
            row.rounds += 1;
            if let Some(operation) = plan.fault.operation() {
                *row.by_operation.entry(operation).or_default() += 1;
            }
            match &result {
                Ok(strikes) => {
                    row.strikes.inside += strikes.inside;
                    row.strikes.after += strikes.after;
                }
                Err(_) => row.failed += 1,
            }
        }
        if let Err(complaint) = result {
            self.failures.insert(plan.seed, format!("{plan}\n    {complaint}"));
        }
    }

    pub fn count_not_run(&mut self) {
        self.not_run += 1;
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(
            self.failures.is_empty(),
            "These rounds failed. `scripts/faults 1 SEED` runs one alone.\n{}",
            self.failures.values().cloned().collect::<Vec<_>>().join("\n")
        );
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "\n| Fault | Rounds |")?;
        for operation in Operation::ALL {
            write!(f, " {operation:?} |")?;
        }
        writeln!(f, " Struck inside | Struck just after | Failed |")?;
        writeln!(f, "|{}", "---|".repeat(Operation::ALL.len() + 5))?;
        let rows = self.rows.iter().map(|(kind, row)| (kind.as_str(), row));
        for (kind, row) in rows.chain([("All", &self.total)]) {
            write!(f, "| {kind} | {} |", row.rounds)?;
            for operation in Operation::ALL {
                write!(f, " {} |", row.by_operation.get(&operation).unwrap_or(&0))?;
            }
            writeln!(f, " {} | {} | {} |", row.strikes.inside, row.strikes.after, row.failed)?;
        }
        if self.not_run > 0 {
            writeln!(f, "NOT TESTED: {} more rounds need root", self.not_run)?;
        }
        Ok(())
    }
}
