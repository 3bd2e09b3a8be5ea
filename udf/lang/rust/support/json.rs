//! JSONB, as a tree whose names are those of the serde_json crate. Its numbers are exact.

use crate::abi::{Done, Sink, Source};
use crate::convert::{Get, Jsonb, Put};
use crate::decimal::Decimal;
use std::fmt::{self, Write};
use std::io::Error;
use std::str::FromStr;

pub type Map<K = String, V = Value> = std::collections::BTreeMap<K, V>;

#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Decimal),
    String(String),
    Array(Vec<Value>),
    Object(Map),
}

/// A key of an object, or a position in an array.
pub trait Index {
    fn find<'v>(&self, value: &'v Value) -> Option<&'v Value>;
    #[track_caller]
    fn place<'v>(&self, value: &'v mut Value) -> &'v mut Value;
}

impl Index for usize {
    fn find<'v>(&self, value: &'v Value) -> Option<&'v Value> { value.as_array()?.get(*self) }
    fn place<'v>(&self, value: &'v mut Value) -> &'v mut Value { &mut value.as_array_mut().expect("the JSON value is not an array")[*self] }
}

macro_rules! key {
    ($($type:ty),*) => {$(
        impl Index for $type {
            fn find<'v>(&self, value: &'v Value) -> Option<&'v Value> { value.as_object()?.get::<str>(self) }
            fn place<'v>(&self, value: &'v mut Value) -> &'v mut Value {
                if value.is_null() {
                    *value = Value::Object(Map::new());
                }
                value.as_object_mut().expect("the JSON value is not an object").entry(self.to_string()).or_default()
            }
        }
    )*};
}
key!(&str, String, &String);

impl<I: Index> std::ops::Index<I> for Value {
    type Output = Value;
    fn index(&self, index: I) -> &Value { self.get(index).unwrap_or(&Value::Null) }
}

impl<I: Index> std::ops::IndexMut<I> for Value {
    fn index_mut(&mut self, index: I) -> &mut Value { index.place(self) }
}

impl Value {
    pub fn get(&self, index: impl Index) -> Option<&Value> { index.find(self) }
    pub fn as_bool(&self) -> Option<bool> { if let Value::Bool(b) = self { Some(*b) } else { None } }
    pub fn as_number(&self) -> Option<&Decimal> { if let Value::Number(n) = self { Some(n) } else { None } }
    pub fn as_i64(&self) -> Option<i64> { self.as_number()?.to_string().parse().ok() }
    pub fn as_u64(&self) -> Option<u64> { self.as_number()?.to_string().parse().ok() }
    pub fn as_f64(&self) -> Option<f64> { self.as_number()?.to_f64() }
    pub fn as_str(&self) -> Option<&str> { if let Value::String(s) = self { Some(s) } else { None } }
    pub fn as_array(&self) -> Option<&Vec<Value>> { if let Value::Array(items) = self { Some(items) } else { None } }
    pub fn as_array_mut(&mut self) -> Option<&mut Vec<Value>> { if let Value::Array(items) = self { Some(items) } else { None } }
    pub fn as_object(&self) -> Option<&Map> { if let Value::Object(map) = self { Some(map) } else { None } }
    pub fn as_object_mut(&mut self) -> Option<&mut Map> { if let Value::Object(map) = self { Some(map) } else { None } }
    pub fn is_null(&self) -> bool { matches!(self, Value::Null) }
    pub fn is_boolean(&self) -> bool { self.as_bool().is_some() }
    pub fn is_number(&self) -> bool { self.as_number().is_some() }
    pub fn is_string(&self) -> bool { self.as_str().is_some() }
    pub fn is_array(&self) -> bool { self.as_array().is_some() }
    pub fn is_object(&self) -> bool { self.as_object().is_some() }
}

macro_rules! from {
    ($($($type:ty),* => |$x:ident| $value:expr;)*) => {$($(
        impl From<$type> for Value {
            #[inline]
            fn from($x: $type) -> Value { $value }
        }
    )*)*};
}
from! {
    bool => |b| Value::Bool(b);
    &str, String => |s| Value::String(s.into());
    i16, i32, i64, u32, u64, usize => |n| Value::Number(n.into());
    Decimal => |n| if n.is_finite() { Value::Number(n) } else { Value::Null };
    f32, f64 => |x| x.to_string().parse::<Decimal>().ok().into();
    Map => |map| Value::Object(map);
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Value { value.map_or(Value::Null, T::into) }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Value { Value::Array(items.into_iter().map(T::into).collect()) }
}

/// Builds a value from JSON in which Rust expressions may stand.
#[macro_export]
macro_rules! json {
    (@items [$($done:tt)*] [] []) => { vec![$($done)*] };
    (@items [$($done:tt)*] [$($item:tt)+] [$(, $($rest:tt)*)?]) => { $crate::json!(@items [$($done)* $crate::json!($($item)+),] [] [$($($rest)*)?]) };
    (@items $done:tt [$($item:tt)*] [$next:tt $($rest:tt)*]) => { $crate::json!(@items $done [$($item)* $next] [$($rest)*]) };
    (@entries [$($done:tt)*] [] []) => { $crate::Map::from([$($done)*]) };
    (@entries [$($done:tt)*] [$key:tt : $($item:tt)+] [$(, $($rest:tt)*)?]) => {
        $crate::json!(@entries [$($done)* ($key.to_string(), $crate::json!($($item)+)),] [] [$($($rest)*)?])
    };
    (@entries $done:tt [$($item:tt)*] [$next:tt $($rest:tt)*]) => { $crate::json!(@entries $done [$($item)* $next] [$($rest)*]) };
    (null) => { $crate::Value::Null };
    ([$($items:tt)*]) => { $crate::Value::Array($crate::json!(@items [] [] [$($items)*])) };
    ({$($entries:tt)*}) => { $crate::Value::Object($crate::json!(@entries [] [] [$($entries)*])) };
    ($value:expr) => { $crate::Value::from($value.clone()) };
}

pub fn from_str<T: From<Value>>(text: &str) -> Result<T, Error> { text.parse::<Value>().map(T::from) }

pub fn to_string(value: &Value) -> Result<String, Error> { Ok(value.to_string()) }

/// Holds the text that is left. Its methods give None at a fault.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(close) {
            (items.is_empty() || self.take(",")).then_some(())?;
            items.push(item(self)?);
        }
        Some(items)
    }

    fn value(&mut self) -> Option<Value> {
        Some(match () {
            _ if self.take("null") => Value::Null,
            _ if self.take("true") => Value::Bool(true),
            _ if self.take("false") => Value::Bool(false),
            _ if self.take("\"") => Value::String(self.string()?),
            _ if self.take("[") => Value::Array(self.list("]", Self::value)?),
            _ if self.take("{") => {
                let mut map = Map::new();
                map.extend(self.list("}", Self::entry)?);
                Value::Object(map)
            }
            _ => Value::Number(self.number()?),
        })
    }

    fn entry(&mut self) -> Option<(String, Value)> {
        let key = self.take("\"").then(|| self.string())??;
        Some((key, self.take(":").then(|| self.value())??))
    }

    fn number(&mut self) -> Option<Decimal> {
        let (number, rest) = self.0.split_at(self.0.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count());
        self.0 = rest;
        number.parse().ok()
    }

    /// Reads what follows an opening quote.
    fn string(&mut self) -> Option<String> {
        let (mut units, mut chars) = (Vec::new(), self.0.chars());
        loop {
            match chars.next()? {
                '"' => break,
                '\\' => units.push(match chars.next()? {
                    'u' => (0..4).try_fold(0, |unit, _| Some(unit * 16 + chars.next()?.to_digit(16)? as u16))?,
                    c => b"\"\\/\x08\x0c\n\r\t"["\"\\/bfnrt".find(c)?].into(),
                }),
                c => units.extend_from_slice(c.encode_utf16(&mut [0; 2])),
            }
        }
        self.0 = chars.as_str();
        String::from_utf16(&units).ok()
    }
}

impl FromStr for Value {
    type Err = Error;

    fn from_str(text: &str) -> Result<Value, Error> {
        let mut parser = Parser(text);
        let value = parser.value().filter(|_| parser.0.trim_ascii().is_empty());
        value.ok_or_else(|| Error::other(format!("invalid JSON at byte {}", text.len() - parser.0.len())))
    }
}

fn quote(text: &str, f: &mut fmt::Formatter) -> fmt::Result {
    f.write_char('"')?;
    text.chars().try_for_each(|c| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default()),
        ..' ' => write!(f, "\\u{:04x}", c as u32),
        _ => f.write_char(c),
    })?;
    f.write_char('"')
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let comma = |i| if i > 0 { "," } else { "" };
        match self {
            Value::Null => f.write_str("null"),
            Value::Bool(b) => write!(f, "{b}"),
            Value::Number(n) => write!(f, "{n}"),
            Value::String(s) => quote(s, f),
            Value::Array(items) => {
                f.write_char('[')?;
                items.iter().enumerate().try_for_each(|(i, item)| write!(f, "{}{item}", comma(i)))?;
                f.write_char(']')
            }
            Value::Object(map) => {
                f.write_char('{')?;
                for (i, (key, item)) in map.iter().enumerate() {
                    f.write_str(comma(i))?;
                    quote(key, f)?;
                    write!(f, ":{item}")?;
                }
                f.write_char('}')
            }
        }
    }
}

impl<'a> Get<'a, Jsonb> for Value {
    fn get(source: &mut Source<'a>) -> Self { <&str as Get<Jsonb>>::get(source).parse().expect("the host writes valid JSON") }
}

impl Put<Jsonb> for Value {
    fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self.to_string().as_bytes()) }
}
