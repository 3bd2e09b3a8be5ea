//! Dates, times and intervals, as they lie in cells. Their methods take their names from the chrono crate.

use crate::convert;
use std::fmt;

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;
/// Counting from a March puts the leap day at the end of each year.
const MARCH_OF_YEAR_0: i64 = -719_468;
const DAYS_IN_400_YEARS: i64 = 146_097;

/// Days since 1970. The ends of the range are the infinities.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct NaiveDate {
    pub days: i32,
}

/// Microseconds since midnight.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct NaiveTime {
    pub micros: i64,
}

/// Microseconds since 1970. The ends of the range are the infinities.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[repr(C)]
pub struct NaiveDateTime {
    pub micros: i64,
}

#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[repr(C)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

convert::cell!(convert::Date: NaiveDate, convert::Time: NaiveTime, convert::Timestamp: NaiveDateTime, convert::Interval: Interval);

#[track_caller]
fn fit<T: TryFrom<i128>>(n: i128) -> T { T::try_from(n).ok().expect("date or time out of range") }

/// Months count from January of year 0.
fn first_of(month: i64) -> i64 {
    let (year, month) = ((month - 2).div_euclid(12), (month - 2).rem_euclid(12));
    MARCH_OF_YEAR_0 + year * 365 + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400) + (153 * month + 2) / 5
}

fn month_of(days: i64) -> i64 {
    let estimate = ((days - MARCH_OF_YEAR_0) * 4800).div_euclid(DAYS_IN_400_YEARS) + 2;
    estimate + (days >= first_of(estimate + 1)) as i64 - (days < first_of(estimate)) as i64
}

/// The parts of a date. Year 0 is 1 BC. An infinity has no parts, and panics.
pub trait Datelike {
    #[track_caller]
    fn epoch_days(&self) -> i64;
    #[track_caller]
    fn year(&self) -> i32 { month_of(self.epoch_days()).div_euclid(12) as i32 }
    #[track_caller]
    fn month(&self) -> u32 { month_of(self.epoch_days()).rem_euclid(12) as u32 + 1 }
    #[track_caller]
    fn day(&self) -> u32 { (self.epoch_days() - first_of(month_of(self.epoch_days()))) as u32 + 1 }
    #[track_caller]
    fn ordinal(&self) -> u32 { (self.epoch_days() - first_of(self.year() as i64 * 12)) as u32 + 1 }
    /// Monday is 1, and Sunday is 7.
    #[track_caller]
    fn iso_weekday(&self) -> u32 { (self.epoch_days() + 3).rem_euclid(7) as u32 + 1 }
}

/// The parts of a time of day.
pub trait Timelike {
    #[track_caller]
    fn day_micros(&self) -> i64;
    fn hour(&self) -> u32 { (self.day_micros() / HOUR) as u32 }
    fn minute(&self) -> u32 { (self.day_micros() / MINUTE % 60) as u32 }
    fn second(&self) -> u32 { (self.day_micros() / SECOND % 60) as u32 }
    fn nanosecond(&self) -> u32 { (self.day_micros() % SECOND) as u32 * 1000 }
}

impl Datelike for NaiveDate {
    fn epoch_days(&self) -> i64 {
        assert!(self.is_finite(), "the date is infinite");
        self.days.into()
    }
}

impl Datelike for NaiveDateTime {
    fn epoch_days(&self) -> i64 { self.finite_micros().div_euclid(DAY) }
}

impl Timelike for NaiveTime {
    fn day_micros(&self) -> i64 { self.micros }
}

impl Timelike for NaiveDateTime {
    fn day_micros(&self) -> i64 { self.finite_micros().rem_euclid(DAY) }
}

impl NaiveDate {
    pub fn from_ymd_opt(year: i32, month: u32, day: u32) -> Option<Self> {
        let index = year as i64 * 12 + month as i64 - 1;
        let days = first_of(index) + day as i64 - 1;
        ((1..=12).contains(&month) && month_of(days) == index).then_some(Self { days: days.try_into().ok()? })
    }
    pub fn is_finite(&self) -> bool { self.days != i32::MIN && self.days != i32::MAX }
    #[track_caller]
    pub fn and_time(&self, time: NaiveTime) -> NaiveDateTime { NaiveDateTime::new(*self, time) }
    pub fn and_hms_opt(&self, hour: u32, minute: u32, second: u32) -> Option<NaiveDateTime> {
        Some(self.and_time(NaiveTime::from_hms_opt(hour, minute, second)?))
    }
}

impl NaiveTime {
    pub fn from_hms_opt(hour: u32, minute: u32, second: u32) -> Option<Self> { Self::from_hms_micro_opt(hour, minute, second, 0) }
    pub fn from_hms_micro_opt(hour: u32, minute: u32, second: u32, micro: u32) -> Option<Self> {
        let micros = hour as i64 * HOUR + minute as i64 * MINUTE + second as i64 * SECOND + micro as i64;
        (hour < 24 && minute < 60 && second < 60 && micro < SECOND as u32).then_some(Self { micros })
    }
}

impl NaiveDateTime {
    #[track_caller]
    pub fn new(date: NaiveDate, time: NaiveTime) -> Self {
        let micros = match date.days {
            i32::MIN => i64::MIN,
            i32::MAX => i64::MAX,
            days => fit(days as i128 * DAY as i128 + time.micros as i128),
        };
        Self { micros }
    }
    pub fn is_finite(&self) -> bool { self.micros != i64::MIN && self.micros != i64::MAX }
    pub fn date(&self) -> NaiveDate {
        NaiveDate { days: if self.is_finite() { self.epoch_days() } else { self.micros.clamp(i32::MIN.into(), i32::MAX.into()) } as i32 }
    }
    #[track_caller]
    pub fn time(&self) -> NaiveTime { NaiveTime { micros: self.day_micros() } }

    #[track_caller]
    fn finite_micros(&self) -> i64 {
        assert!(self.is_finite(), "the timestamp is infinite");
        self.micros
    }

    /// As in SQL, months come first, and a day past the end of the new month becomes its last.
    #[track_caller]
    fn shifted(&self, sign: i64, by: &Interval) -> Self {
        if !self.is_finite() {
            return *self;
        }
        let month = month_of(self.epoch_days()) + sign * by.months as i64;
        let days = (first_of(month) + self.day() as i64).min(first_of(month + 1)) - 1 + sign * by.days as i64;
        Self { micros: fit(days as i128 * DAY as i128 + self.day_micros() as i128 + sign as i128 * by.micros as i128) }
    }

    #[track_caller]
    pub fn signed_duration_since(self, earlier: Self) -> Interval {
        let micros: i64 = fit(self.finite_micros() as i128 - earlier.finite_micros() as i128);
        Interval { months: 0, days: (micros / DAY) as i32, micros: micros % DAY }
    }
}

operator!(NaiveDateTime, Add, add, AddAssign, add_assign, Interval, |at, by| at.shifted(1, by));
operator!(NaiveDateTime, Sub, sub, SubAssign, sub_assign, Interval, |at, by| at.shifted(-1, by));

impl Interval {
    pub fn months(months: i32) -> Self { Self { months, ..Self::default() } }
    pub fn days(days: i32) -> Self { Self { days, ..Self::default() } }
    #[track_caller]
    pub fn seconds(seconds: i64) -> Self { Self { micros: fit(seconds as i128 * SECOND as i128), ..Self::default() } }
}

impl fmt::Display for NaiveDate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_finite() {
            return f.write_str(if self.days < 0 { "-infinity" } else { "infinity" });
        }
        write!(f, "{:04}-{:02}-{:02}", self.year(), self.month(), self.day())
    }
}

impl fmt::Display for NaiveTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let fraction = format!(".{:06}", self.micros % SECOND);
        write!(f, "{:02}:{:02}:{:02}{}", self.hour(), self.minute(), self.second(), fraction.trim_end_matches(['0', '.']))
    }
}

impl fmt::Display for NaiveDateTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_finite() { write!(f, "{} {}", self.date(), self.time()) } else { write!(f, "{}", self.date()) }
    }
}
