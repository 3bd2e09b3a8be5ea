//! The crate around a body. `body.rs` is the user's text, and ends by declaring `glue.rs` as its child,
//! which can thus see its private items.

// Bodies written for other engines name these crates. The types here stand in for the parts that they use most.
extern crate self as chrono;
extern crate self as millrace;
extern crate self as rust_decimal;
extern crate self as serde_json;

// On this target the standard macros print to nowhere.
macro_rules! print { ($($arg:tt)*) => { $crate::host::print(format_args!($($arg)*)) } }
macro_rules! println {
    () => { print!("\n") };
    ($($arg:tt)*) => { print!("{}\n", format_args!($($arg)*)) };
}
macro_rules! eprint { ($($arg:tt)*) => { print!($($arg)*) } }
macro_rules! eprintln { ($($arg:tt)*) => { println!($($arg)*) } }
macro_rules! dbg {
    ($value:expr $(,)?) => { match $value { value => { println!("[line {}] {} = {:#?}", line!(), stringify!($value), &value); value } } };
    ($($value:expr),* $(,)?) => { ($(dbg!($value)),*) };
}

/// Gives a type one of the arithmetic operators, by value and by reference, and its assigning form.
macro_rules! operator {
    ($type:ty, $trait:ident, $method:ident, $assign_trait:ident, $assign:ident, $other:ty, |$a:ident, $b:ident| $result:expr) => {
        impl<B: std::borrow::Borrow<$other>> std::ops::$trait<B> for &$type {
            type Output = $type;
            #[track_caller]
            fn $method(self, other: B) -> $type {
                let ($a, $b): (&$type, &$other) = (self, other.borrow());
                $result
            }
        }
        impl<B: std::borrow::Borrow<$other>> std::ops::$trait<B> for $type {
            type Output = $type;
            #[track_caller]
            fn $method(self, other: B) -> $type { std::ops::$trait::$method(&self, other) }
        }
        impl<B: std::borrow::Borrow<$other>> std::ops::$assign_trait<B> for $type {
            #[track_caller]
            fn $assign(&mut self, other: B) { *self = std::ops::$trait::$method(&*self, other) }
        }
    };
}

mod abi;
mod convert;
mod facade;
mod host;
pub use host::{Response, http, http_get, random, read_file, secret};

// A part that neither the body nor its signature mentions is left out, which shortens the build.
#[cfg(any(decimal, json))]
mod decimal;
#[cfg(json)]
mod json;
#[cfg(time)]
mod time;

pub mod prelude {
    #[cfg(any(decimal, json))]
    pub use crate::decimal::Decimal;
    #[cfg(json)]
    pub use crate::{json, json::Value};
    #[cfg(time)]
    pub use crate::time::{Datelike, Interval, NaiveDate, NaiveDateTime, NaiveTime, Timelike};
    pub use std::str::FromStr;
}
#[cfg(json)]
pub use json::{Map, from_str, to_string};
pub use prelude::*;

mod body;
