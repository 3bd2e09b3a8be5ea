//! NUMERIC, with SQL's arithmetic.

use crate::abi::{Done, Sink, Source};
use crate::convert::{Get, Numeric, Put};
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

/// A decimal number of any length, or NaN or an infinity. It keeps its scale, which does not count in comparisons.
#[derive(Clone, Default)]
pub struct Decimal {
    /// The coefficient's digits, lowest first, without zeros at the high end.
    digits: Vec<u8>,
    scale: usize,
    negative: bool,
    /// NaN or an infinity.
    special: Option<f64>,
}

fn trim(mut digits: Vec<u8>) -> Vec<u8> {
    digits.truncate(digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1));
    digits
}

fn compare(a: &[u8], b: &[u8]) -> Ordering { a.len().cmp(&b.len()).then_with(|| a.iter().rev().cmp(b.iter().rev())) }

/// Turns a sum for each place into digits. Their total is not negative, and fits.
fn carry(places: impl Iterator<Item = i32>) -> Vec<u8> {
    let mut carried = 0;
    trim(Vec::from_iter(places.map(|place| {
        let sum = place + carried;
        carried = sum.div_euclid(10);
        sum.rem_euclid(10) as u8
    })))
}

/// Returns `a + sign * b`, where `a` is not the smaller.
fn combine(a: &[u8], sign: i32, b: &[u8]) -> Vec<u8> {
    let at = |digits: &[u8], i: usize| digits.get(i).map_or(0, |&digit| digit as i32);
    carry((0..=a.len()).map(|i| at(a, i) + sign * at(b, i)))
}

/// Returns the quotient and the remainder.
#[track_caller]
fn divide(a: &[u8], b: &[u8]) -> (Vec<u8>, Vec<u8>) {
    assert!(!b.is_empty(), "division by zero");
    let (mut quotient, mut rest) = (vec![0; a.len()], Vec::new());
    for i in (0..a.len()).rev() {
        rest.insert(0, a[i]);
        rest = trim(rest);
        while compare(&rest, b).is_ge() {
            rest = combine(&rest, -1, b);
            quotient[i] += 1;
        }
    }
    (trim(quotient), rest)
}

impl Decimal {
    pub const ZERO: Decimal = Decimal { digits: Vec::new(), scale: 0, negative: false, special: None };

    /// Returns `coefficient / 10^scale`.
    pub fn new(coefficient: i64, scale: u32) -> Self { Decimal { scale: scale as usize, ..coefficient.into() } }
    pub fn from_f64(x: f64) -> Option<Self> { x.to_string().parse().ok() }
    pub fn to_f64(&self) -> Option<f64> { self.to_string().parse().ok() }
    /// Drops the fraction.
    pub fn to_i64(&self) -> Option<i64> { self.trunc().to_string().parse().ok() }
    pub fn scale(&self) -> u32 { self.scale as u32 }
    pub fn is_zero(&self) -> bool { self.is_finite() && self.digits.is_empty() }
    pub fn is_finite(&self) -> bool { self.special.is_none() }
    pub fn is_nan(&self) -> bool { self.special.is_some_and(f64::is_nan) }
    pub fn is_sign_negative(&self) -> bool { self.rough() < 0.0 }
    pub fn abs(&self) -> Self { if self.is_sign_negative() { -self } else { self.clone() } }
    pub fn round(&self) -> Self { self.round_dp(0) }

    pub fn trunc(&self) -> Self {
        if self.is_finite() { Self::finite(self.digits_at(0), 0, self.negative) } else { self.clone() }
    }

    /// Rounds halves away from zero, to exactly this scale.
    pub fn round_dp(&self, scale: u32) -> Self {
        if !self.is_finite() {
            return self.clone();
        }
        let scale = scale as usize;
        let up = self.digits_at(scale + 1).first().is_some_and(|&dropped| dropped >= 5);
        Self::finite(combine(&self.digits_at(scale), 1, &[up as u8]), scale, self.negative)
    }

    /// Drops the zeros that end the fraction.
    pub fn normalize(&self) -> Self {
        let zeros = self.digits.iter().position(|&digit| digit != 0).unwrap_or(self.scale);
        self.round_dp(self.scale.saturating_sub(zeros) as u32)
    }

    fn finite(digits: Vec<u8>, scale: usize, negative: bool) -> Self {
        let digits = trim(digits);
        Decimal { negative: negative && !digits.is_empty(), digits, scale, special: None }
    }

    /// Returns the coefficient at another scale, rounded toward zero.
    fn digits_at(&self, scale: usize) -> Vec<u8> {
        let mut digits = vec![0; scale.saturating_sub(self.scale)];
        digits.extend(self.digits.iter().skip(self.scale.saturating_sub(scale)));
        trim(digits)
    }

    /// Returns the sign, which is all that matters of a finite number beside one that is not.
    fn rough(&self) -> f64 { self.special.unwrap_or(if self.negative { -1.0 } else { self.digits.len().min(1) as f64 }) }

    fn with_special(&self, other: &Self, operation: fn(f64, f64) -> f64) -> Option<Self> {
        let result = operation(self.rough(), other.rough());
        self.special.or(other.special).map(|_| Decimal { special: (!result.is_finite()).then_some(result), ..Self::ZERO })
    }

    fn plus(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        let (a, b) = (self.digits_at(scale), other.digits_at(scale));
        let sign = if self.negative == other.negative { 1 } else { -1 };
        self.with_special(other, |a, b| a + b).unwrap_or_else(|| match compare(&a, &b) {
            Ordering::Less => Self::finite(combine(&b, sign, &a), scale, other.negative),
            _ => Self::finite(combine(&a, sign, &b), scale, self.negative),
        })
    }

    fn times(&self, other: &Self) -> Self {
        let mut places = vec![0; self.digits.len() + other.digits.len()];
        for (i, a) in self.digits.iter().enumerate() {
            places[i..].iter_mut().zip(&other.digits).for_each(|(place, b)| *place += (a * b) as i32);
        }
        self.with_special(other, |a, b| a * b)
            .unwrap_or_else(|| Self::finite(carry(places.into_iter()), self.scale + other.scale, self.negative != other.negative))
    }

    /// Returns the place and the value of the first digit in base 10,000, from which SQL chooses a quotient's scale.
    fn leading(&self) -> (isize, u32) {
        if self.digits.is_empty() {
            return (0, 0);
        }
        let place = self.digits.len() as isize - 1 - self.scale as isize;
        let digits = self.digits.iter().rev().chain(&[0; 3]).take(place.rem_euclid(4) as usize + 1);
        (place.div_euclid(4), digits.fold(0, |value, &digit| value * 10 + digit as u32))
    }

    #[track_caller]
    fn over(&self, other: &Self) -> Self {
        assert!(!other.is_zero() || self.is_nan(), "division by zero");
        self.with_special(other, |a, b| a / b).unwrap_or_else(|| {
            let (a, b) = (self.leading(), other.leading());
            let wanted = (16 - 4 * (a.0 - b.0 - (a.1 <= b.1) as isize)).max(0) as usize;
            let scale = wanted.max(self.scale).max(other.scale).min(1000);
            let (quotient, _) = divide(&self.digits_at(scale + 1 + other.scale), &other.digits);
            Self::finite(quotient, scale + 1, self.negative != other.negative).round_dp(scale as u32)
        })
    }

    #[track_caller]
    fn modulo(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        match self.with_special(other, |a, b| a % b) {
            Some(result) if result.is_nan() => result,
            Some(_) => self.clone(),
            None => Self::finite(divide(&self.digits_at(scale), &other.digits_at(scale)).1, scale, self.negative),
        }
    }
}

operator!(Decimal, Add, add, AddAssign, add_assign, Decimal, |a, b| a.plus(b));
operator!(Decimal, Sub, sub, SubAssign, sub_assign, Decimal, |a, b| a.plus(&-b));
operator!(Decimal, Mul, mul, MulAssign, mul_assign, Decimal, |a, b| a.times(b));
operator!(Decimal, Div, div, DivAssign, div_assign, Decimal, |a, b| a.over(b));
operator!(Decimal, Rem, rem, RemAssign, rem_assign, Decimal, |a, b| a.modulo(b));

impl std::ops::Neg for &Decimal {
    type Output = Decimal;
    fn neg(self) -> Decimal { Decimal { special: self.special.map(|x| -x), ..Decimal::finite(self.digits.clone(), self.scale, !self.negative) } }
}

impl std::ops::Neg for Decimal {
    type Output = Decimal;
    fn neg(self) -> Decimal { -&self }
}

impl<B: std::borrow::Borrow<Decimal>> std::iter::Sum<B> for Decimal {
    fn sum<I: Iterator<Item = B>>(terms: I) -> Self { terms.fold(Self::ZERO, |total, term| total + term) }
}

/// As in SQL, NaN equals itself and is above every other value.
impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.is_nan() || other.is_nan() {
            return self.is_nan().cmp(&other.is_nan());
        }
        if self.special == other.special { (self - other).rough() } else { self.rough() - other.rough() }.partial_cmp(&0.0).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(self.cmp(other)) }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool { self.cmp(other).is_eq() }
}

impl Eq for Decimal {}

impl std::hash::Hash for Decimal {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) { self.normalize().digits.hash(state) }
}

macro_rules! from_integer {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Decimal {
            #[inline]
            fn from(n: $integer) -> Self {
                let text = n.to_string();
                Self::finite(text.bytes().rev().filter(u8::is_ascii_digit).map(|digit| digit - b'0').collect(), 0, text.starts_with('-'))
            }
        }
    )*};
}
from_integer!(i16, i32, i64, i128, u32, u64, usize);

impl FromStr for Decimal {
    type Err = std::io::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let invalid = || Self::Err::other(format!("invalid input syntax for type numeric: {text:?}"));
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let negative = text.starts_with('-');
        for (name, special) in [("nan", f64::NAN), ("infinity", f64::INFINITY), ("inf", f64::INFINITY)] {
            if unsigned.eq_ignore_ascii_case(name) {
                return Ok(Decimal { special: Some(if negative { -special } else { special }), ..Self::ZERO });
            }
        }
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = fraction.len() as isize - exponent.parse::<i16>().map_err(|_| invalid())? as isize;
        let written = Vec::from_iter(whole.bytes().chain(fraction.bytes()).rev().map(|digit| digit.wrapping_sub(b'0')));
        if written.is_empty() || written.iter().any(|&digit| digit > 9) {
            return Err(invalid());
        }
        Ok(Self::finite([vec![0; (-scale).max(0) as usize], written].concat(), scale.max(0) as usize, negative))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.is_finite() {
            return f.pad_integral(!self.is_sign_negative(), "", if self.is_nan() { "NaN" } else { "Infinity" });
        }
        let shown = self.round_dp(f.precision().unwrap_or(self.scale) as u32);
        let places = (0..shown.digits.len().max(shown.scale + 1)).rev();
        let mut text = String::from_iter(places.map(|i| (b'0' + shown.digits.get(i).unwrap_or(&0)) as char));
        if shown.scale > 0 {
            text.insert(text.len() - shown.scale, '.');
        }
        f.pad_integral(!shown.negative, "", &text)
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result { fmt::Display::fmt(self, f) }
}

impl<'a> Get<'a, Numeric> for Decimal {
    fn get(source: &mut Source<'a>) -> Self {
        let text = if source.in_cell {
            let (coefficient, scale, length) = (source.fixed::<i64>(), source.fixed(), source.fixed());
            if length == 0 {
                return Decimal::new(coefficient, scale);
            }
            unsafe { std::slice::from_raw_parts(coefficient as u32 as *const u8, length) }
        } else {
            source.bytes()
        };
        String::from_utf8_lossy(text).parse().expect("the host writes valid numbers")
    }
}

impl Put<Numeric> for Decimal {
    fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self.to_string().as_bytes()) }
}
