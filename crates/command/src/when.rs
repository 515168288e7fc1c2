//! When a schedule fires: its words, and its next moment.

use janus_protocol::team::When;
use jiff::civil::{Date, Time};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::words::Words;

const USAGE: &str = "Say when as: at 3:35pm, on aug 12 [at 9:00], every 30s|5m|2h|1d|1w, or every day|monday at 9:00.";
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const USUAL_TIME: Time = Time::constant(9, 0, 0, 0);
const LEAP_YEAR: i16 = 2000;
/// From one 29 February to the next.
const LONGEST_WAIT_DAYS: usize = 8 * 366;
const MAX_COUNT: i64 = 100_000;

pub fn parse(words: &mut Words) -> Result<When, String> {
    let mut next = || words.next().unwrap_or_default().to_ascii_lowercase();
    let (keyword, first) = (next(), next());
    let when = match keyword.as_str() {
        "at" => time(&first).map(When::At),
        "on" => place(&MONTHS, &first).zip(next().parse().ok()).and_then(|(month, day)| {
            Date::new(LEAP_YEAR, month, day).ok()?;
            Some(When::On {
                month,
                day,
                time: if words.next_is("at") { time(words.next()?)? } else { USUAL_TIME },
            })
        }),
        "every" if first == "day" || place(&WEEKDAYS, &first).is_some() => {
            time(&next().eq("at").then(&mut next).unwrap_or_default())
                .map(|time| When::EveryAt { weekday: place(&WEEKDAYS, &first), time })
        }
        "every" => interval(&first),
        _ => None,
    };
    when.ok_or(USAGE.into())
}

/// Three letters are enough.
fn place(names: &[&str], word: &str) -> Option<i8> {
    names
        .iter()
        .position(|name| word.len() >= 3 && name.starts_with(word))
        .map(|index| index as i8 + 1)
}

fn time(word: &str) -> Option<Time> {
    let word = word.to_ascii_lowercase();
    let (clock, half) = [("am", 0), ("pm", 12)]
        .iter()
        .find_map(|(end, half)| Some((word.strip_suffix(end)?, Some(*half))))
        .unwrap_or((&word, None));
    let (hour, minute) = clock
        .split_once(':')
        .or(half.map(|_| (clock, "00")))
        .filter(|(_, minute)| minute.len() == 2)?;
    let hour: i8 = hour.parse().ok().filter(|hour| half.is_none() || (1..=12).contains(hour))?;
    Time::new(half.map_or(hour, |half| hour % 12 + half), minute.parse().ok()?, 0, 0).ok()
}

fn interval(word: &str) -> Option<When> {
    let (count, unit) = word.split_at_checked(word.len().checked_sub(1)?)?;
    let count = count.parse().ok().filter(|count| (1..=MAX_COUNT).contains(count))?;
    Some(match unit {
        "s" => When::EverySeconds(count),
        "m" => When::EverySeconds(count * 60),
        "h" => When::EverySeconds(count * 3600),
        "d" => When::EveryDays(count),
        "w" => When::EveryDays(count * 7),
        _ => return None,
    })
}

/// In the words that `parse` takes.
pub fn spell(when: When) -> String {
    let clock = |time: Time| time.strftime("%H:%M").to_string();
    let name = |names: &[&'static str], number: i8| {
        names.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default()
    };
    match when {
        When::At(time) => format!("at {}", clock(time)),
        When::On { month, day, time } => {
            format!("on {} {day} at {}", name(&MONTHS, month), clock(time))
        }
        When::EverySeconds(seconds) if seconds % 3600 == 0 => format!("every {}h", seconds / 3600),
        When::EverySeconds(seconds) if seconds % 60 == 0 => format!("every {}m", seconds / 60),
        When::EverySeconds(seconds) => format!("every {seconds}s"),
        When::EveryDays(days) if days % 7 == 0 => format!("every {}w", days / 7),
        When::EveryDays(days) => format!("every {days}d"),
        When::EveryAt { weekday, time } => format!(
            "every {} at {}",
            weekday.map_or("day", |day| name(&WEEKDAYS, day)),
            clock(time)
        ),
    }
}

pub fn repeats(when: When) -> bool {
    !matches!(when, When::At(_) | When::On { .. })
}

/// The first moment after `now`. Intervals count from `start`. A time that the clocks skip comes
/// that much later, and one that they repeat comes only the first time.
pub fn next(when: When, start: Timestamp, now: &ZonedDateTime) -> Option<Timestamp> {
    let (time, days, fits): (_, _, &dyn Fn(Date) -> bool) = match when {
        When::EverySeconds(seconds) => {
            let passed =
                now.timestamp().duration_since(start).as_secs().max(0).checked_div(seconds)?;
            return start
                .checked_add(Span::new().try_seconds((passed + 1).checked_mul(seconds)?).ok()?)
                .ok();
        }
        When::EveryDays(days) => {
            let start = start.to_zoned_datetime(now.time_zone().clone());
            let dates = start.date().series(Span::new().try_days(days.max(1)).ok()?).skip(1);
            let mut moments = dates.filter_map(|date| {
                date.to_datetime(start.time()).to_zoned_datetime(now.time_zone().clone()).ok()
            });
            return moments.find(|moment| moment > now).map(|moment| moment.timestamp());
        }
        When::At(time) => (time, 2, &|_| true),
        When::On { month, day, time } => {
            (time, LONGEST_WAIT_DAYS, &move |date| (date.month(), date.day()) == (month, day))
        }
        When::EveryAt { weekday, time } => (time, 8, &move |date| {
            weekday.is_none_or(|day| date.weekday().to_monday_one_offset() == day)
        }),
    };
    let dates = now.date().series(Span::new().days(1)).take(days).filter(|&date| fits(date));
    let mut moments = dates
        .filter_map(|date| date.to_datetime(time).to_zoned_datetime(now.time_zone().clone()).ok());
    moments.find(|moment| moment > now).map(|moment| moment.timestamp())
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    fn read(text: &str) -> Result<When, String> {
        parse(&mut Words::new("schedule", &text.split(' ').map(String::from).collect::<Vec<_>>()))
    }

    /// The next two firings in New York, for a schedule that was made, and last fired, at `start`.
    fn firings(text: &str, start: &str, now: &str) -> String {
        let zone = TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap();
        let at = |text: &str| {
            text.parse::<jiff::civil::DateTime>().unwrap().to_zoned_datetime(zone.clone()).unwrap()
        };
        let after = |now: &ZonedDateTime| {
            Some(
                next(read(text).unwrap(), at(start).timestamp(), now)?
                    .to_zoned_datetime(zone.clone()),
            )
        };
        let moments = std::iter::successors(after(&at(now)), after).take(2);
        moments
            .map(|moment| moment.strftime("%y-%m-%d %H:%M %Z").to_string())
            .collect::<Vec<_>>()
            .join(", ")
    }

    #[test]
    fn every_form_is_read_and_spelt_back() {
        for (typed, spelt) in [
            ("at 3:35pm", "at 15:35"),
            ("AT 12AM", "at 00:00"),
            ("on aug 12", "on august 12 at 09:00"),
            ("on Feb 29 at 12:05pm", "on february 29 at 12:05"),
            ("every 90s", "every 90s"),
            ("every 120m", "every 2h"),
            ("every 14d", "every 2w"),
            ("every day at 9:00", "every day at 09:00"),
            ("every mon at 9:00", "every monday at 09:00"),
        ] {
            assert_eq!((spell(read(typed).unwrap()), read(spelt)), (spelt.into(), read(typed)));
        }
        for wrong in
            ["at 9", "at 13pm", "at 9:5", "on feb 30", "every 0s", "every day", "every é", "soon"]
        {
            assert_eq!(read(wrong), Err(USAGE.into()), "{wrong}");
        }
    }

    #[test]
    fn daylight_saving_neither_skips_nor_doubles_a_firing() {
        let (spring, autumn) = ("2027-03-13 12:00", "2027-11-06 12:00");
        assert_eq!(
            firings("every day at 2:30", spring, spring),
            "27-03-14 03:30 EDT, 27-03-15 02:30 EDT"
        );
        assert_eq!(
            firings("every day at 1:30", autumn, autumn),
            "27-11-07 01:30 EDT, 27-11-08 01:30 EST"
        );
        assert_eq!(firings("every 1d", spring, spring), "27-03-14 12:00 EDT, 27-03-15 12:00 EDT");
        assert_eq!(firings("every 24h", spring, spring), "27-03-14 13:00 EDT, 27-03-15 13:00 EDT");
    }

    #[test]
    fn after_a_long_absence_only_the_future_counts() {
        let (start, now) = ("2027-01-01 10:00", "2027-03-02 10:20");
        assert_eq!(firings("every 2h", start, now), "27-03-02 12:00 EST, 27-03-02 14:00 EST");
        assert_eq!(
            firings("every monday at 9:00", start, now),
            "27-03-08 09:00 EST, 27-03-15 09:00 EDT"
        );
        assert!(firings("on feb 29", start, now).starts_with("28-02-29 09:00"));
        assert!(firings("at 9:00", start, now).starts_with("27-03-03 09:00"));
    }
}
