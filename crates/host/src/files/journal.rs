//! The changes that one navigator can undo and redo.

use anyhow::{Context, Result, bail};

use super::change::Change;
use super::failure::sentence;
use super::trash::Trash;

const MAX_CHANGES: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

#[derive(Default)]
pub struct Journal {
    undoable: Vec<Change>,
    redoable: Vec<Change>,
    /// Set while the last thing that the person heard was a refusal in this direction.
    refused: Option<Direction>,
}

impl Journal {
    pub fn record(&mut self, change: &Change, trash: &Trash) -> Result<()> {
        self.refused = None;
        self.undoable.push(change.make(trash)?);
        self.redoable.clear();
        if self.undoable.len() > MAX_CHANGES {
            self.undoable.remove(0);
        }
        Ok(())
    }

    /// A refused change stays, so that the person can clear its way and ask again. If it is then
    /// refused once more it is skipped, so that it does not block the changes behind it.
    pub fn retrace(&mut self, direction: Direction, trash: &Trash) -> Result<()> {
        let (verb, pending, retraced) = match direction {
            Direction::Undo => ("undo", &mut self.undoable, &mut self.redoable),
            Direction::Redo => ("redo", &mut self.redoable, &mut self.undoable),
        };
        let mut may_skip = self.refused.take() == Some(direction);
        loop {
            let mut change =
                pending.pop().with_context(|| format!("Cannot {verb}: there is nothing left."))?;
            change.leave_out_restored();
            let error = match change.make(trash) {
                Ok(way_back) => {
                    retraced.push(way_back);
                    return Ok(());
                }
                Err(error) => sentence(&error),
            };
            if pending.is_empty() {
                pending.push(change);
                bail!("Cannot {verb}: {error}");
            }
            if !may_skip {
                pending.push(change);
                self.refused = Some(direction);
                bail!(
                    "Cannot {verb}: {error} To skip this step and {verb} the next, {verb} again."
                );
            }
            may_skip = false;
        }
    }
}
