//! The colour sequences that make up most of coloured output. The emulator's own parser is slower.

use alacritty_terminal::vte::ansi::{Attr, Color, Handler, NamedColor, Rgb};

use crate::canvas::Canvas;

const COLOURS: [NamedColor; 8] = [
    NamedColor::Black,
    NamedColor::Red,
    NamedColor::Green,
    NamedColor::Yellow,
    NamedColor::Blue,
    NamedColor::Magenta,
    NamedColor::Cyan,
    NamedColor::White,
];

/// Returns `None` at the first parameter that it does not know. The emulator can then take the
/// whole sequence, since setting an attribute again changes nothing.
pub fn set_common(canvas: &mut Canvas, parameters: &[u8]) -> Option<()> {
    let mut numbers = parameters.split(|&byte| byte == b';').map(|digits| {
        digits.iter().try_fold(0u8, |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.is_ascii_digit().then(|| digit - b'0')?)
        })
    });
    while let Some(number) = numbers.next() {
        canvas.term.terminal_attribute(match number? {
            0 => Attr::Reset,
            1 => Attr::Bold,
            2 => Attr::Dim,
            22 => Attr::CancelBoldDim,
            code @ 30..=37 => Attr::Foreground(Color::Named(COLOURS[usize::from(code - 30)])),
            code @ 90..=97 => {
                Attr::Foreground(Color::Named(COLOURS[usize::from(code - 90)].to_bright()))
            }
            38 => Attr::Foreground(color(&mut numbers)?),
            39 => Attr::Foreground(Color::Named(NamedColor::Foreground)),
            48 => Attr::Background(color(&mut numbers)?),
            49 => Attr::Background(Color::Named(NamedColor::Background)),
            _ => return None,
        });
    }
    Some(())
}

fn color(numbers: &mut impl Iterator<Item = Option<u8>>) -> Option<Color> {
    let mut next = || numbers.next()?;
    match next()? {
        2 => Some(Color::Spec(Rgb { r: next()?, g: next()?, b: next()? })),
        5 => Some(Color::Indexed(next()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use janus_protocol::Size;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use crate::Screen;

    const PARAMETERS: &[&str] = &[
        "", "0", "1", "2", "3", "4:3", "5", "22", "30", "31", "37", "90", "95", "97", "38", "38;2",
        "38;5", "38:5:9", "39", "48;2", "48;5", "49", "58;5", "007", "255", "256", "70000",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn the_pen_is_what_the_emulator_would_make_it(sequences in vec(vec(select(PARAMETERS), 1..7), 1..4)) {
            let [mut own, mut emulated] = [(); 2].map(|()| Screen::new(Size::new(10, 4), 0));
            for parameters in sequences {
                let sequence = format!("\x1b[{}m", parameters.join(";"));
                own.feed(sequence.as_bytes());
                emulated.terminal.canvas.run(sequence.as_bytes());
                let pen = |screen: &Screen| screen.terminal.canvas.grid().cursor.template.clone();
                prop_assert_eq!(pen(&own), pen(&emulated));
            }
        }
    }
}
