//! The part of the day in which the daemon may train unasked.

use anyhow::{Context, Result};

const DAY: u64 = 24 * 60;

/// In minutes.
#[derive(Clone, Copy)]
pub struct Hours {
    start: u64,
    pub length: u64,
}

impl Hours {
    /// `None` for no hours at all. They may cross midnight.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let minute = |time: &str| {
            let (hour, minute) = time.trim().split_once([':', '.']).unwrap_or((time.trim(), "0"));
            let (hour, minute): (u8, u8) = (hour.parse().ok()?, minute.parse().ok().filter(|&minute| minute < 60)?);
            Some(60 * u64::from(hour) + u64::from(minute)).filter(|&minute| minute <= DAY)
        };
        let hours = || {
            let (start, end) = text.split_once(['-', '–'])?;
            let (start, end) = (minute(start)? % DAY, minute(end)?);
            Some(Self { start, length: (end + DAY - 1 - start) % DAY + 1 })
        };
        let wrong = || format!("`serve.improve_hours` is `{text}`; write it like \"22:00-06:30\", or \"\" for never");
        (!text.trim().is_empty()).then(|| hours().with_context(wrong)).transpose()
    }

    /// Whether a run that starts in this minute of the day ends within them.
    pub fn hold(self, now: u64, minutes: u64) -> bool {
        self.length == DAY || (now + DAY - self.start) % DAY + minutes <= self.length
    }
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
