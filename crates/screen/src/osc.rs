//! Operating system commands: titles, links, colours, the clipboard and status reports.

use std::io::Write;
use std::mem;

use alacritty_terminal::vte::ansi::{Handler, Hyperlink};

use crate::Effects;
use crate::report::Report;
use crate::terminal::Terminal;

const MAX_TITLE_BYTES: usize = 1024;
const MAX_LINK_BYTES: usize = 2083;
const MAX_COLOR_BYTES: usize = 64;
const MAX_REPORT_BYTES: usize = 8 << 10;
const FOREGROUND: [u8; 3] = [0xe5; 3];
const BACKGROUND: [u8; 3] = [0; 3];

impl Terminal {
    pub fn osc(&mut self, body: &[u8], terminator: &str, effects: &mut Effects) {
        // C1 controls would end the string early in a viewer's terminal.
        let body = String::from_utf8_lossy(body).replace(char::is_control, "");
        let (code, rest) = body.split_once(';').unwrap_or((&body, ""));
        match code {
            "0" | "2" => {
                self.set_title(rest[..rest.floor_char_boundary(MAX_TITLE_BYTES)].into(), effects);
            }
            "4" => {
                let mut fields = rest.split(';');
                while let (Some(index), Some(value)) = (fields.next(), fields.next()) {
                    if let Ok(index) = index.parse() {
                        let name = format!("4;{index}");
                        self.color(name, xterm_color(index), value, terminator, effects);
                    }
                }
            }
            "10" | "12" => self.color(code.into(), FOREGROUND, rest, terminator, effects),
            "11" => self.color(code.into(), BACKGROUND, rest, terminator, effects),
            "104" | "110" | "111" | "112" => {
                let name = &code[1..].trim_start_matches('0');
                let indices: Vec<_> = rest.split_terminator(';').take(256).collect();
                self.reset_colors(effects, |color| match color.split_once(';') {
                    Some((_, index)) => {
                        *name == "4" && (rest.is_empty() || indices.contains(&index))
                    }
                    None => color == *name,
                });
            }
            "8" => {
                let uri = rest.split_once(';').map_or("", |(_, uri)| uri);
                let uri = if uri.len() <= MAX_LINK_BYTES { uri } else { "" };
                let link = Hyperlink { id: Some(String::new()), uri: uri.into() };
                self.canvas.term.set_hyperlink((!uri.is_empty()).then_some(link));
                let _ = write!(effects.display, "\x1b]8;;{uri}\x1b\\");
            }
            // A program may set the clipboard, but never read or empty it.
            "52" => {
                if let Some((_, data)) = rest.split_once(';')
                    && !data.is_empty()
                    && data
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
                {
                    effects.clipboard = Some(format!("\x1b]52;c;{data}\x07").into_bytes());
                }
            }
            "7501" if rest == "?" => effects.replies.extend_from_slice(b"\x1b]7501;?\x1b\\"),
            "7501" if rest.len() <= MAX_REPORT_BYTES => effects.reports.extend(Report::parse(rest)),
            _ => {}
        }
    }

    pub fn set_title(&mut self, title: String, effects: &mut Effects) {
        let _ = write!(effects.display, "\x1b]2;{title}\x07");
        self.title = title;
    }

    fn color(&mut self, name: String, default: [u8; 3], value: &str, end: &str, out: &mut Effects) {
        if value == "?" {
            let [red, green, blue] = default.map(|level| u16::from(level) * 0x101);
            let default = format!("rgb:{red:04x}/{green:04x}/{blue:04x}");
            let value = self.palette.get(&name).unwrap_or(&default);
            let _ = write!(out.replies, "\x1b]{name};{value}{end}");
        } else if value.len() <= MAX_COLOR_BYTES
            && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"#:/".contains(&byte))
        {
            let _ = write!(out.display, "\x1b]{name};{value}\x07");
            self.palette.insert(name, value.into());
        }
    }

    pub fn reset_palette(&mut self, effects: &mut Effects) {
        self.reset_colors(effects, |_| true);
    }

    fn reset_colors(&mut self, effects: &mut Effects, is_named: impl Fn(&str) -> bool) {
        for (name, value) in mem::take(&mut self.palette) {
            if is_named(&name) {
                let prefix = if name.starts_with("4;") { "10" } else { "1" };
                let _ = write!(effects.display, "\x1b]{prefix}{name}\x07");
            } else {
                self.palette.insert(name, value);
            }
        }
    }
}

fn xterm_color(index: u8) -> [u8; 3] {
    match index {
        0..16 => {
            let (off, on) = if index < 8 { (0, 0xcd) } else { (0x55, 0xff) };
            [1, 2, 4].map(|bit| if index & bit == 0 { off } else { on })
        }
        16..232 => [36, 6, 1].map(|place| match (index - 16) / place % 6 {
            0 => 0,
            level => 55 + 40 * level,
        }),
        _ => [8 + 10 * (index - 232); 3],
    }
}
