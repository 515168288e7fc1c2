//! Where the list, the panes and the last row go in a window of any size.

use std::ops::RangeInclusive;

use janus_protocol::Size;
use ratatui::layout::Rect;

use super::splits::{Border, Splits};

/// A narrower window has a strip of tabs in place of the list.
pub const MIN_WIDE_COLUMNS: u16 = 80;
const LIST_COLUMNS: RangeInclusive<u16> = 24..=50;
const MIN_ROWS_WITH_LIST: u16 = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ListPlace {
    Left,
    /// The list would like this many rows.
    Top(usize),
    Strip,
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PaneArea {
    pub pane: usize,
    /// It is empty if only one pane shows.
    pub title: Rect,
    pub screen: Rect,
}

impl PaneArea {
    /// Returns where a click closes the pane.
    pub fn close_button(&self) -> Rect {
        Rect { x: self.title.right().saturating_sub(3), width: 3, ..self.title }
            .intersection(self.title)
    }
}

#[derive(Debug)]
pub struct Layout {
    pub list_place: ListPlace,
    pub list: Rect,
    /// The panes share this, and a command's result covers it.
    pub stage: Rect,
    pub panes: Vec<PaneArea>,
    pub borders: Vec<Border>,
    pub bar: Rect,
}

impl Layout {
    /// If the splits do not fit, only the pane with the `focus` shows.
    pub fn of(window: Rect, wanted: ListPlace, splits: &Splits, focus: usize) -> Self {
        let (body, bar) = cut_rows(window, window.height.saturating_sub(1));
        let list_place = match wanted {
            _ if window.height < MIN_ROWS_WITH_LIST => ListPlace::Hidden,
            ListPlace::Left | ListPlace::Top(_) if window.width < MIN_WIDE_COLUMNS => {
                ListPlace::Strip
            }
            wanted => wanted,
        };
        let (list, stage) = match list_place {
            ListPlace::Left => {
                let width = (body.width / 4).clamp(*LIST_COLUMNS.start(), *LIST_COLUMNS.end());
                (Rect { width, ..body }, Rect { x: width, width: body.width - width, ..body })
            }
            ListPlace::Top(rows) => cut_rows(body, rows.min((body.height / 2).into()) as u16),
            ListPlace::Strip => cut_rows(body, 1),
            ListPlace::Hidden => cut_rows(body, 0),
        };
        let (panes, borders) = match splits.place(stage).filter(|(areas, _)| areas.len() > 1) {
            Some((areas, borders)) => {
                let panes = areas.into_iter().enumerate().map(|(pane, area)| {
                    let (title, screen) = cut_rows(area, 1);
                    PaneArea { pane, title, screen }
                });
                (panes.collect(), borders)
            }
            None => (vec![PaneArea { pane: focus, title: Rect::ZERO, screen: stage }], Vec::new()),
        };
        Self { list_place, list, stage, panes, borders, bar }
    }

    /// Returns all but the last row.
    pub fn body(&self) -> Rect {
        Rect::new(0, 0, self.bar.width, self.bar.y)
    }

    pub fn screen_of(&self, pane: usize) -> Rect {
        self.panes.iter().find(|area| area.pane == pane).map_or(self.stage, |area| area.screen)
    }
}

pub fn size_of(area: Rect) -> Size {
    Size::new(area.width, area.height)
}

/// Returns up to that many rows from the top, and the rest.
pub fn cut_rows(area: Rect, rows: u16) -> (Rect, Rect) {
    let height = rows.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::splits::{Axis, MAX_PANES};
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 4000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_parts_fill_any_window_and_never_overlap(
            columns in prop_oneof![1..12u16, 1..300u16, 990..=1000u16],
            rows in prop_oneof![1..8u16, 1..80u16],
            list in prop_oneof![
                Just(ListPlace::Left),
                Just(ListPlace::Hidden),
                (0..300usize).prop_map(ListPlace::Top),
            ],
            steps in prop::collection::vec((0..MAX_PANES, any::<bool>(), -60..60), 0..MAX_PANES),
        ) {
            let mut splits = Splits::Pane;
            for (done, &(pane, is_beside, percent)) in steps.iter().enumerate() {
                let pane = pane % (done + 1);
                let axis = if is_beside { Axis::Beside } else { Axis::Below };
                splits.divide(pane, axis);
                splits.grow(pane, axis, percent);
            }
            let window = Rect::new(0, 0, columns, rows);
            let layout = Layout::of(window, list, &splits, steps.len());

            let lines = layout.borders.iter().filter(|border| border.axis == Axis::Beside);
            let parts: Vec<_> = (layout.panes.iter().flat_map(|area| [area.title, area.screen]))
                .chain(lines.map(|border| border.line))
                .chain([layout.list, layout.bar])
                .filter(|part| !part.is_empty())
                .collect();
            for (index, part) in parts.iter().enumerate() {
                prop_assert_eq!(part.intersection(window), *part);
                prop_assert!(parts[..index].iter().all(|other| !other.intersects(*part)));
            }
            prop_assert_eq!(parts.iter().map(|part| part.area()).sum::<u32>(), window.area());
            prop_assert!(layout.panes.iter().any(|area| area.pane == steps.len()));
        }
    }
}
