//! The part of the day in which the daemon may train unasked.

use anyhow::{Context, Result};

const DAY: u64 = 24 * 60;

/// A stretch of the day, which may cross midnight.
#[derive(Clone, Copy)]
pub struct Hours {
    /// The minute of the day at which it starts.
    start: u64,
    /// Its length in minutes.
    pub length: u64,
}

impl Hours {
    /// An empty text is no hours at all.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        if text.trim().is_empty() {
            return Ok(None);
        }
        let hours = Self::from_range(text).with_context(|| {
            format!("`serve.improve_hours` is `{text}`; write it like \"22:00-06:30\", or \"\" for never")
        })?;
        Ok(Some(hours))
    }

    /// Whether a run that starts in this minute of the day ends within the hours.
    pub fn hold(self, now: u64, minutes: u64) -> bool {
        self.length == DAY || (now + DAY - self.start) % DAY + minutes <= self.length
    }

    fn from_range(text: &str) -> Option<Self> {
        let (start, end) = text.split_once(['-', '–'])?;
        let start = minute_of_day(start)? % DAY;
        let end = minute_of_day(end)?;
        Some(Self { start, length: (end + DAY - 1 - start) % DAY + 1 })
    }
}

fn minute_of_day(time: &str) -> Option<u64> {
    let time = time.trim();
    let (hour, minute) = time.split_once([':', '.']).unwrap_or((time, "0"));
    let hour: u8 = hour.parse().ok()?;
    let minute: u8 = minute.parse().ok()?;
    let total = 60 * u64::from(hour) + u64::from(minute);
    if minute < 60 && total <= DAY { Some(total) } else { None }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_must_end_within_the_hours_however_they_are_written() {
        for text in ["22:00-06:00", " 22 – 6 ", "22.00-6.00"] {
            let hours = Hours::parse(text).unwrap().unwrap();
            assert_eq!(
                [1319, 1320, 0, 330, 331, 720].map(|now| hours.hold(now, 30)),
                [false, true, true, true, false, false]
            );
        }
        assert!(Hours::parse("00:00-24:00").unwrap().unwrap().hold(1439, 30) && Hours::parse("").unwrap().is_none());
        assert!(["night", "22:00", "25-6", "1:60-2"].iter().all(|text| Hours::parse(text).is_err()));
    }
}
