//! How the room for terminals is divided. Panes are numbered in the order of this tree's leaves.

use ratatui::layout::{Position, Rect};

pub const MAX_PANES: usize = 4;
const MIN_PANE_COLUMNS: u16 = 24;
/// This includes the pane's title.
const MIN_PANE_ROWS: u16 = 5;
const WHOLE: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Axis {
    Beside,
    Below,
}

impl Axis {
    fn length(self, area: Rect) -> u16 {
        match self {
            Self::Beside => area.width,
            Self::Below => area.height,
        }
    }

    /// A line stands between neighbours. Above a pane, its title serves as that line.
    fn gap(self) -> u16 {
        u16::from(self == Self::Beside)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Splits {
    #[default]
    Pane,
    /// The first part has `share` thousandths of the room.
    Two { axis: Axis, share: u32, parts: Box<[Splits; 2]> },
}

/// A line that can be dragged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Border {
    pub axis: Axis,
    pub line: Rect,
    /// This is the number of the first pane after the line, which no other border shares.
    pane: usize,
    divided: Rect,
}

impl Splits {
    fn count(&self) -> usize {
        match self {
            Self::Pane => 1,
            Self::Two { parts, .. } => parts[0].count() + parts[1].count(),
        }
    }

    /// Returns the part that holds the pane, and the pane's number within that part.
    fn part_with(parts: &[Self; 2], pane: usize) -> (usize, usize) {
        pane.checked_sub(parts[0].count()).map_or((0, pane), |rest| (1, rest))
    }

    /// The new pane's number follows that of the divided one.
    pub fn divide(&mut self, pane: usize, axis: Axis) {
        match self {
            Self::Pane => *self = Self::Two { axis, share: WHOLE / 2, parts: Box::default() },
            Self::Two { parts, .. } => {
                let (part, pane) = Self::part_with(parts, pane);
                parts[part].divide(pane, axis);
            }
        }
    }

    pub fn remove(&mut self, pane: usize) {
        let Self::Two { parts, .. } = self else { return };
        match Self::part_with(parts, pane) {
            (part, _) if parts[part].count() == 1 => *self = std::mem::take(&mut parts[1 - part]),
            (part, pane) => parts[part].remove(pane),
        }
    }

    /// Moves the nearest border along that axis, so that the pane gains that many percent.
    /// Returns whether there is such a border.
    pub fn grow(&mut self, pane: usize, along: Axis, percent: i32) -> bool {
        let Self::Two { parts, share, axis } = self else { return false };
        let (part, pane) = Self::part_with(parts, pane);
        if parts[part].grow(pane, along, percent) {
            return true;
        }
        if *axis == along {
            let step = percent * if part == 0 { 10 } else { -10 };
            *share = share.saturating_add_signed(step).min(WHOLE);
        }
        *axis == along
    }

    pub fn drag(&mut self, mut border: Border, to: Position) {
        let Self::Two { parts, share, axis } = self else { return };
        match Self::part_with(parts, border.pane) {
            (1, 0) => {
                let offset = match axis {
                    Axis::Beside => to.x.saturating_sub(border.divided.x),
                    Axis::Below => to.y.saturating_sub(border.divided.y),
                };
                let length = axis.length(border.divided).max(1);
                *share = (u32::from(offset) * WHOLE).div_ceil(length.into()).min(WHOLE);
            }
            (part, pane) => {
                border.pane = pane;
                parts[part].drag(border, to);
            }
        }
    }

    fn least(&self, along: Axis) -> u16 {
        match self {
            Self::Pane if along == Axis::Beside => MIN_PANE_COLUMNS,
            Self::Pane => MIN_PANE_ROWS,
            Self::Two { axis, parts, .. } if *axis == along => {
                parts[0].least(along) + along.gap() + parts[1].least(along)
            }
            Self::Two { parts, .. } => parts[0].least(along).max(parts[1].least(along)),
        }
    }

    /// Returns each pane's area and the borders, if every pane can have a useful size.
    pub fn place(&self, area: Rect) -> Option<(Vec<Rect>, Vec<Border>)> {
        let fits = |axis: Axis| self.least(axis) <= axis.length(area);
        (fits(Axis::Beside) && fits(Axis::Below)).then(|| {
            let (mut panes, mut borders) = (Vec::new(), Vec::new());
            self.fill(area, &mut panes, &mut borders);
            (panes, borders)
        })
    }

    fn fill(&self, area: Rect, panes: &mut Vec<Rect>, borders: &mut Vec<Border>) {
        let &Self::Two { axis, share, ref parts } = self else { return panes.push(area) };
        let length = axis.length(area);
        let most = length - axis.gap() - parts[1].least(axis);
        let own = ((u32::from(length) * share / WHOLE) as u16).clamp(parts[0].least(axis), most);
        let rest = length - own - axis.gap();
        let (first, line, second) = match axis {
            Axis::Beside => (
                Rect { width: own, ..area },
                Rect { x: area.x + own, width: 1, ..area },
                Rect { x: area.x + own + 1, width: rest, ..area },
            ),
            Axis::Below => (
                Rect { height: own, ..area },
                Rect { y: area.y + own, height: 1, ..area },
                Rect { y: area.y + own, height: rest, ..area },
            ),
        };
        parts[0].fill(first, panes, borders);
        borders.push(Border { axis, line, pane: panes.len(), divided: area });
        parts[1].fill(second, panes, borders);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AREA: Rect = Rect::new(30, 0, 171, 40);

    fn grid() -> Splits {
        let mut splits = Splits::Pane;
        splits.divide(0, Axis::Beside);
        splits.divide(1, Axis::Below);
        splits.divide(0, Axis::Below);
        splits
    }

    #[test]
    fn a_border_follows_the_mouse_and_moves_no_other() {
        let (_, before) = grid().place(AREA).unwrap();
        for dragged in 0..before.len() {
            let (mut splits, mut expected) = (grid(), before.clone());
            splits.drag(before[dragged], Position::new(77, 13));
            match before[dragged].axis {
                Axis::Beside => expected[dragged].line.x = 77,
                Axis::Below => expected[dragged].line.y = 13,
            }
            let place = |border: &Border| match border.axis {
                Axis::Beside => border.line.x,
                Axis::Below => border.line.y,
            };
            let (_, after) = splits.place(AREA).unwrap();
            assert!(after.iter().map(place).eq(expected.iter().map(place)), "{after:?}");
        }
    }

    #[test]
    fn the_neighbour_of_a_removed_pane_takes_its_room() {
        let mut splits = grid();
        let (before, _) = splits.place(AREA).unwrap();
        splits.remove(2);
        let (after, _) = splits.place(AREA).unwrap();
        assert_eq!(after, [before[0], before[1], before[2].union(before[3])]);
    }
}
