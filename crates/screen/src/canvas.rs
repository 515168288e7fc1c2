//! The cells and the cursor: `alacritty_terminal`, with the scrollback and the second screen kept
//! outside it. Inside, they would be private and cost 24 bytes a cell even while unused.

use std::cell::RefCell;
use std::mem;
use std::ops::Range;
use std::time::Duration;

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::{Column, Line, Point};
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{Handler, Processor, Timeout};
use janus_protocol::Size;
use unicode_width::UnicodeWidthChar;

use crate::emoji;
use crate::row::Row;
use crate::scrollback::Scrollback;

pub type Grid = alacritty_terminal::Grid<Cell>;

const MAX_COMBINING_MARKS: usize = 16;
const TAB_WIDTH: usize = 8;
const HALF_OF_WIDE: Flags = Flags::WIDE_CHAR.union(Flags::WIDE_CHAR_SPACER);

/// Synchronised updates are the viewer's business; the model is always current.
#[derive(Default)]
struct NeverHold;

impl Timeout for NeverHold {
    fn set_timeout(&mut self, _: Duration) {}
    fn clear_timeout(&mut self) {}
    fn pending_timeout(&self) -> bool {
        false
    }
}

thread_local! {
    /// It is only given whole sequences, so one serves every terminal. Each reserves 2 MiB.
    static PARSER: RefCell<Processor<NeverHold>> = RefCell::new(Processor::new());
}

pub struct Canvas {
    pub term: Term<VoidListener>,
    pub scrollback: Scrollback,
    /// The primary screen, while the alternate one covers it.
    pub covered: Option<Grid>,
    /// Mirrors the emulator's private scrolling region.
    pub region: Range<usize>,
    pub tab_stops: Vec<bool>,
    has_wide_characters: bool,
    /// Rows may lack their blank ends, so nothing may be written before `expand`.
    is_shrunk: bool,
}

impl Canvas {
    pub fn new(size: Size, scrollback_lines: usize) -> Self {
        let config = Config { scrolling_history: 0, ..Config::default() };
        let mut canvas = Self {
            term: Term::new(config, &TermSize::new(1, 1), VoidListener),
            scrollback: Scrollback::new(scrollback_lines),
            covered: None,
            region: 0..0,
            tab_stops: Vec::new(),
            has_wide_characters: false,
            is_shrunk: false,
        };
        canvas.install(Grid::new(size.rows().into(), size.columns().into(), 0));
        canvas
    }

    /// Fits the emulator to `grid`, leaving its own spare screen at one cell.
    fn install(&mut self, grid: Grid) {
        let (rows, columns) = (grid.screen_lines(), grid.columns());
        *self.term.grid_mut() = Grid::new(1, 1, 0);
        self.term.resize(TermSize::new(columns, rows));
        self.term.swap_alt();
        *self.term.grid_mut() = Grid::new(1, 1, 0);
        self.term.swap_alt();
        *self.term.grid_mut() = grid;
        self.region = 0..rows;
        self.tab_stops.truncate(columns);
        self.tab_stops.extend((self.tab_stops.len()..columns).map(is_default_tab_stop));
    }

    fn grids(&mut self) -> impl Iterator<Item = &mut Grid> {
        [self.term.grid_mut()].into_iter().chain(&mut self.covered)
    }

    pub fn shrink(&mut self) {
        self.is_shrunk = true;
        for grid in self.grids() {
            let cursors = [grid.cursor.point.line, grid.saved_cursor.point.line];
            for line in (0..grid.screen_lines()).map(Line::from).filter(|it| !cursors.contains(it))
            {
                let cells = &grid[line][..];
                let used = cells.iter().rposition(|cell| *cell != Cell::default());
                // One blank stays, since the last cell says whether a row is wrapped.
                if let Some(kept) = cells.get(..used.map_or(1, |last| last + 2)) {
                    grid[line] = alacritty_terminal::grid::Row::from_vec(kept.into(), kept.len());
                }
            }
        }
    }

    pub fn expand(&mut self) {
        if mem::take(&mut self.is_shrunk) {
            for grid in self.grids() {
                let columns = grid.columns();
                (0..grid.screen_lines()).for_each(|line| grid[Line::from(line)].grow(columns));
            }
        }
    }

    pub fn grid(&self) -> &Grid {
        self.term.grid()
    }

    pub fn size(&self) -> Size {
        Size::new(self.columns() as u16, self.rows() as u16)
    }

    pub fn columns(&self) -> usize {
        self.term.columns()
    }

    pub fn rows(&self) -> usize {
        self.term.screen_lines()
    }

    pub fn cursor_row(&self) -> usize {
        self.grid().cursor.point.line.0 as usize
    }

    pub fn cursor_column(&self) -> usize {
        self.grid().cursor.point.column.0
    }

    pub fn has_mode(&self, mode: TermMode) -> bool {
        self.term.mode().contains(mode)
    }

    /// The rows that absolute positions can reach.
    pub fn addressable_rows(&self) -> Range<usize> {
        if self.has_mode(TermMode::ORIGIN) { self.region.clone() } else { 0..self.rows() }
    }

    /// Hands the emulator one whole sequence.
    pub fn run(&mut self, sequence: &[u8]) {
        PARSER.with_borrow_mut(|parser| parser.advance(&mut self.term, sequence));
    }

    pub fn place_cursor(&mut self, row: usize, column: usize) {
        let column = column.min(self.columns() - 1);
        let cursor = &mut self.term.grid_mut().cursor;
        cursor.point.line = Line(row as i32);
        cursor.point.column = Column(column);
        cursor.input_needs_wrap = false;
    }

    /// Writes a row's worth at a time, which is several times faster than the emulator's own way.
    pub fn print_ascii(&mut self, mut text: &[u8]) {
        while let Some(&first) = text.first() {
            let (row, start) = (self.cursor_row(), self.cursor_column());
            let columns = self.columns();
            if self.grid().cursor.input_needs_wrap || self.has_mode(TermMode::INSERT) {
                self.print(char::from(first));
                text = &text[1..];
                continue;
            }
            let end = columns.min(start + text.len());
            let grid = self.term.grid_mut();
            let pen = grid.cursor.template.clone();
            let mut overwritten = Flags::empty();
            let cells = &mut grid[Line(row as i32)][Column(start)..Column(end)];
            for (cell, &byte) in cells.iter_mut().zip(text) {
                overwritten |= cell.flags;
                (cell.c, cell.fg, cell.bg, cell.flags) =
                    (char::from(byte), pen.fg, pen.bg, pen.flags);
                if cell.extra.is_some() | pen.extra.is_some() {
                    cell.extra.clone_from(&pen.extra);
                }
            }
            grid.cursor.point.column = Column(end.min(columns - 1));
            grid.cursor.input_needs_wrap = end == columns;
            if overwritten.intersects(HALF_OF_WIDE) {
                self.mend_wide_characters();
            }
            text = &text[end - start..];
        }
    }

    /// Returns whether the character was taken.
    pub fn print(&mut self, character: char) -> bool {
        let Some(width) = character.width().filter(|&width| width <= 2) else { return false };
        let wrap_is_due = self.grid().cursor.input_needs_wrap;
        let earlier = &self.grid()[self.point_before_cursor()];
        let marks = earlier.zerowidth().unwrap_or_default();
        let is_joined =
            (wrap_is_due || self.cursor_column() > 0) && emoji::goes_on(earlier, character);
        if (width == 0 || is_joined) && marks.len() >= MAX_COMBINING_MARKS {
            return false;
        } else if is_joined {
            return self.join(character);
        } else if width == 0 {
            self.term.input(character);
            return true;
        } else if wrap_is_due || self.cursor_column() + width > self.columns() {
            if self.has_mode(TermMode::LINE_WRAP) {
                self.wrap();
            } else if width == 2 {
                return false;
            }
        }
        self.has_wide_characters |= width == 2;
        self.term.input(character);
        if self.has_mode(TermMode::INSERT) {
            self.mend_wide_characters();
        }
        true
    }

    /// Adds to the emoji before the cursor, which then takes two columns. Returns whether it could.
    fn join(&mut self, character: char) -> bool {
        let point = self.point_before_cursor();
        if !self.grid()[point].flags.contains(Flags::WIDE_CHAR) {
            if self.grid().cursor.input_needs_wrap {
                return false;
            }
            self.print(' ');
            let grid = self.term.grid_mut();
            grid[point].flags.insert(Flags::WIDE_CHAR);
            grid[point.line][point.column + 1].flags.insert(Flags::WIDE_CHAR_SPACER);
            self.has_wide_characters = true;
        }
        self.term.grid_mut()[point].push_zerowidth(character);
        true
    }

    fn point_before_cursor(&self) -> Point {
        let cursor = &self.grid().cursor;
        let row = &self.grid()[cursor.point.line];
        let mut column = cursor.point.column.saturating_sub(usize::from(!cursor.input_needs_wrap));
        if row[Column(column)].flags.contains(Flags::WIDE_CHAR_SPACER) {
            column = column.saturating_sub(1);
        }
        Point::new(cursor.point.line, Column(column))
    }

    fn wrap(&mut self) {
        if !self.grid().cursor.input_needs_wrap {
            // A wide character leaves the last column empty.
            self.term.input(' ');
            *self.term.grid_mut().cursor_cell() =
                Cell { flags: Flags::LEADING_WIDE_CHAR_SPACER, ..Cell::default() };
        }
        self.term.grid_mut().cursor_cell().flags.insert(Flags::WRAPLINE);
        self.line_feed();
        self.term.carriage_return();
    }

    /// Blanks each half of a wide character that lost its other half, in the cursor's row.
    pub fn mend_wide_characters(&mut self) {
        if !self.has_wide_characters {
            return;
        }
        let line = self.grid().cursor.point.line;
        mend_row(self.term.grid_mut(), line);
    }

    pub fn line_feed(&mut self) {
        if self.cursor_row() + 1 == self.region.end {
            self.scroll_up(1);
        } else {
            self.term.linefeed();
        }
        self.term.grid_mut().cursor.input_needs_wrap = false;
    }

    pub fn scroll_up(&mut self, count: usize) {
        if self.region.start == 0 {
            self.keep_top_rows(count.min(self.region.end));
        }
        self.term.scroll_up(count);
    }

    /// Keeps what is on screen in the scrollback, as most terminals do when they are cleared.
    pub fn clear(&mut self) {
        let last_used = (0..self.rows()).rposition(|index| !Row::of(self.grid(), index).is_blank());
        self.keep_top_rows(last_used.map_or(0, |index| index + 1));
        self.term.grid_mut().reset_region(..);
    }

    /// Moves the rows above the bottom one into the scrollback, and starts afresh at the top.
    pub fn scroll_all_off(&mut self) {
        self.keep_top_rows(self.rows() - 1);
        let grid = self.term.grid_mut();
        (0..grid.screen_lines()).for_each(|line| grid[Line::from(line)].reset(&Cell::default()));
        self.place_cursor(0, 0);
    }

    fn keep_top_rows(&mut self, count: usize) {
        if self.covered.is_none() {
            (0..count).for_each(|index| self.scrollback.push(Row::of(self.term.grid(), index)));
        }
    }

    pub fn set_region(&mut self, region: Range<usize>) {
        self.term.set_scrolling_region(region.start + 1, Some(region.end));
        self.region = region;
    }

    pub fn has_own_tab_stops(&self) -> bool {
        self.tab_stops
            .iter()
            .enumerate()
            .any(|(column, &is_stop)| is_stop != is_default_tab_stop(column))
    }

    pub fn tab_forward(&mut self, count: usize) {
        let mut stops = (self.cursor_column() + 1..self.columns()).filter(|&at| self.tab_stops[at]);
        let column = stops.nth(count - 1).unwrap_or(self.columns() - 1);
        self.term.grid_mut().cursor.point.column = Column(column);
    }

    pub fn tab_backward(&mut self, count: usize) {
        let mut stops = (0..self.cursor_column()).rev().filter(|&at| self.tab_stops[at]);
        let column = stops.nth(count - 1).unwrap_or(0);
        self.place_cursor(self.cursor_row(), column);
    }

    /// Brings a restored cursor back to where a snapshot can put it.
    pub fn confine_cursor(&mut self) {
        let (rows, row) = (self.addressable_rows(), self.cursor_row());
        if !rows.contains(&row) {
            self.place_cursor(row.clamp(rows.start, rows.end - 1), self.cursor_column());
        }
    }

    pub fn enter_alternate_screen(&mut self) {
        self.term.save_cursor_position();
        let mut alternate = Grid::new(self.rows(), self.columns(), 0);
        alternate.cursor = self.grid().cursor.clone();
        alternate.reset_region(..);
        self.covered = Some(mem::replace(self.term.grid_mut(), alternate));
    }

    pub fn leave_alternate_screen(&mut self) {
        if let Some(primary) = self.covered.take() {
            *self.term.grid_mut() = primary;
            self.term.save_cursor_position();
            self.confine_cursor();
        }
    }

    pub fn reset(&mut self) {
        self.leave_alternate_screen();
        self.term.reset_state();
        self.scrollback.clear();
        self.region = 0..self.rows();
        self.tab_stops = (0..self.columns()).map(is_default_tab_stop).collect();
    }

    pub fn resize(&mut self, size: Size) {
        if size == self.size() {
            return;
        }
        self.expand();
        let mut active = mem::replace(self.term.grid_mut(), Grid::new(1, 1, 0));
        match &mut self.covered {
            Some(primary) => {
                resize_grid(primary, size, Some(&mut self.scrollback));
                resize_grid(&mut active, size, None);
            }
            None => resize_grid(&mut active, size, Some(&mut self.scrollback)),
        }
        self.install(active);
    }
}

pub fn is_default_tab_stop(column: usize) -> bool {
    column.is_multiple_of(TAB_WIDTH)
}

/// With a scrollback, lines are wrapped anew and those that no longer fit move there.
fn resize_grid(grid: &mut Grid, size: Size, scrollback: Option<&mut Scrollback>) {
    let (rows, columns) = (usize::from(size.rows()), usize::from(size.columns()));
    if scrollback.is_some() {
        grid.update_history(grid.screen_lines() * grid.columns());
    }
    grid.resize(scrollback.is_some(), rows, columns);
    let overflow = grid.history_size() as i32;
    (-overflow..rows as i32).for_each(|line| mend_row(grid, Line(line)));
    if let Some(scrollback) = scrollback {
        (-overflow..0).for_each(|line| scrollback.push(Row::new(&grid[Line(line)][..])));
    }
    grid.update_history(0);
    grid.truncate();
    for cursor in [&mut grid.cursor, &mut grid.saved_cursor] {
        cursor.point.line = Line(cursor.point.line.0.clamp(0, rows as i32 - 1));
        cursor.point.column = cursor.point.column.min(Column(columns - 1));
        cursor.input_needs_wrap &= cursor.point.column == columns - 1;
    }
}

fn mend_row(grid: &mut Grid, line: Line) {
    let cells = &mut grid[line][..];
    for index in 0..cells.len() {
        let has = |at: usize, flag| cells.get(at).is_some_and(|cell| cell.flags.contains(flag));
        let lost_right = has(index, Flags::WIDE_CHAR) && !has(index + 1, Flags::WIDE_CHAR_SPACER);
        let lost_left =
            has(index, Flags::WIDE_CHAR_SPACER) && !has(index.wrapping_sub(1), Flags::WIDE_CHAR);
        if lost_right || lost_left {
            cells[index].clear_wide();
            cells[index].flags.remove(HALF_OF_WIDE);
        }
    }
}
