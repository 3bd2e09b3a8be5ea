//! Which Rust types hold which SQL types. A SQL type is a marker, so a mismatch does not compile.

use crate::abi::{Done, Failed, Sink, Source};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

pub struct Boolean;
pub struct SmallInt;
pub struct Integer;
pub struct BigInt;
pub struct Real;
pub struct Double;
pub struct Numeric;
pub struct Text;
pub struct Bytea;
pub struct Date;
pub struct Time;
pub struct Timestamp;
pub struct Interval;
pub struct Jsonb;
pub struct Array<S>(S);
pub struct Map<K, V>(K, V);
/// `ID` tells apart the structs of one signature, and `Fields` is a tuple.
pub struct Struct<const ID: usize, Fields>(Fields);

#[diagnostic::on_unimplemented(message = "cannot be `{Self}`", label = "")]
pub trait Get<'a, S>: Sized {
    fn get(source: &mut Source<'a>) -> Self;
    #[inline(always)]
    fn null() -> Option<Self> { None }
}

#[diagnostic::on_unimplemented(message = "cannot be `{Self}`", label = "")]
pub trait Put<S> {
    fn put(&self, sink: &mut Sink) -> Done;
}

/// Pairs a SQL type with a Rust type that has the layout of its cell.
macro_rules! cell {
    ($($sql:ty: $rust:ty),*) => {$(
        impl<'a> $crate::convert::Get<'a, $sql> for $rust {
            #[inline(always)]
            fn get(source: &mut $crate::abi::Source<'a>) -> Self { source.fixed() }
        }
        impl $crate::convert::Put<$sql> for $rust {
            #[inline(always)]
            fn put(&self, sink: &mut $crate::abi::Sink) -> $crate::abi::Done { sink.fixed(*self) }
        }
    )*};
}
pub(crate) use cell;
cell!(Boolean: bool, SmallInt: i16, Integer: i32, BigInt: i64, Real: f32, Double: f64);

/// Lets a result be any integer, and a parameter be one of at least the cell's size. A value that does not fit fails its row.
macro_rules! integers {
    (for $sql:ty, $cell:ty, $name:literal; $($narrow:ty),*; $($wide:ty),*) => {
        $(integers!(put $sql, $cell, $name, $narrow);)*
        $(
            integers!(put $sql, $cell, $name, $wide);
            impl<'a> Get<'a, $sql> for $wide {
                #[inline(always)]
                fn get(source: &mut Source<'a>) -> Self { source.fixed::<$cell>().try_into().unwrap_or_else(|_| negative()) }
            }
        )*
    };
    (put $sql:ty, $cell:ty, $name:literal, $rust:ty) => {
        impl Put<$sql> for $rust {
            #[inline(always)]
            fn put(&self, sink: &mut Sink) -> Done { sink.fixed(<$cell>::try_from(*self).map_err(|_| out_of_range($name))?) }
        }
    };
}
integers!(for SmallInt, i16, "smallint"; i8, u8; u16, i32, u32, isize, usize, i64, u64, i128, u128);
integers!(for Integer, i32, "integer"; i8, u8, i16, u16; u32, isize, usize, i64, u64, i128, u128);
integers!(for BigInt, i64, "bigint"; i8, u8, i16, u16, i32, u32, isize, usize; u64, i128, u128);

#[cold]
fn negative() -> ! { crate::host::abort("an argument is negative, but its parameter is unsigned", 0) }

#[cold]
fn out_of_range(name: &str) -> Failed { crate::host::fail(format_args!("the result is out of range for {name}")) }

impl<'a> Get<'a, Real> for f64 {
    #[inline(always)]
    fn get(source: &mut Source<'a>) -> Self { source.fixed::<f32>().into() }
}
impl Put<Double> for f32 {
    #[inline(always)]
    fn put(&self, sink: &mut Sink) -> Done { sink.fixed(f64::from(*self)) }
}

macro_rules! text {
    ($($sql:ty),*) => {$(
        impl<'a> Get<'a, $sql> for &'a str {
            fn get(source: &mut Source<'a>) -> Self { unsafe { std::str::from_utf8_unchecked(source.bytes()) } }
        }
        impl<'a> Get<'a, $sql> for String {
            fn get(source: &mut Source<'a>) -> Self { <&str as Get<$sql>>::get(source).into() }
        }
        impl Put<$sql> for str {
            fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self.as_bytes()) }
        }
        impl Put<$sql> for String {
            fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self.as_bytes()) }
        }
    )*};
}
text!(Text, Jsonb);

impl Put<Text> for char {
    fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self.encode_utf8(&mut [0; 4]).as_bytes()) }
}

impl<'a> Get<'a, Bytea> for &'a [u8] {
    fn get(source: &mut Source<'a>) -> Self { source.bytes() }
}
impl<'a> Get<'a, Bytea> for Vec<u8> {
    fn get(source: &mut Source<'a>) -> Self { source.bytes().into() }
}
impl Put<Bytea> for [u8] {
    fn put(&self, sink: &mut Sink) -> Done { sink.bytes(self) }
}

impl<'a, S, T: Get<'a, S>> Get<'a, S> for &'a T {
    fn get(source: &mut Source<'a>) -> Self { &source.scope.keep(vec![T::get(source)])[0] }
}

impl<'a, S, T: Get<'a, S>> Get<'a, S> for Option<T> {
    #[inline(always)]
    fn get(source: &mut Source<'a>) -> Self { Some(T::get(source)) }
    #[inline(always)]
    fn null() -> Option<Self> { Some(None) }
}
impl<S, T: Put<S>> Put<S> for Option<T> {
    #[inline(always)]
    fn put(&self, sink: &mut Sink) -> Done {
        match self {
            Some(value) => value.put(sink),
            None => sink.null(),
        }
    }
}
impl<S, T: Put<S>, E: std::fmt::Display> Put<S> for Result<T, E> {
    #[inline(always)]
    fn put(&self, sink: &mut Sink) -> Done { self.as_ref().map_err(crate::host::fail)?.put(sink) }
}

/// Puts a pointer or a container as what it holds.
macro_rules! through {
    ($([$($generics:tt)*] $outer:ty => $inner:ty),*) => {$(
        impl<S, $($generics)*> Put<S> for $outer where $inner: Put<S> {
            fn put(&self, sink: &mut Sink) -> Done { <$inner>::put(self, sink) }
        }
    )*};
}
through!([T: ?Sized] &T => T, [T: ?Sized] Box<T> => T, [T: ?Sized + ToOwned] Cow<'_, T> => T, [T] Vec<T> => [T], [T, const N: usize] [T; N] => [T]);

fn entries<'a, T, C: FromIterator<T>>(source: &mut Source<'a>, entry: impl Fn(&mut Source<'a>) -> T) -> C {
    source.enter();
    (0..source.fixed::<u32>()).map(|_| entry(source)).collect()
}

impl<'a, S, T: Get<'a, S>> Get<'a, Array<S>> for Vec<T> {
    fn get(source: &mut Source<'a>) -> Self { entries(source, Source::part::<S, T>) }
}
impl<'a, S, T: Get<'a, S>> Get<'a, Array<S>> for &'a [T] {
    fn get(source: &mut Source<'a>) -> Self { source.scope.keep(entries(source, Source::part::<S, T>)) }
}
impl<S, T: Put<S>> Put<Array<S>> for [T] {
    fn put(&self, sink: &mut Sink) -> Done { sink.nested(Some(self.len()), |sink| self.iter().try_for_each(|item| item.put(sink))) }
}

macro_rules! map {
    ($([$($generics:tt)*] $get:ty, $put:ty;)*) => {$(
        impl<'a, SK, SV, K: Get<'a, SK>, V: Get<'a, SV>, $($generics)*> Get<'a, Map<SK, SV>> for $get where Self: FromIterator<(K, V)> {
            fn get(source: &mut Source<'a>) -> Self { entries(source, |source| (source.part::<SK, K>(), source.part::<SV, V>())) }
        }
        impl<SK, SV, K: Put<SK>, V: Put<SV>, $($generics)*> Put<Map<SK, SV>> for $put {
            fn put(&self, sink: &mut Sink) -> Done {
                sink.nested(Some(self.len()), |sink| self.iter().try_for_each(|(key, value)| K::put(key, sink).and_then(|()| V::put(value, sink))))
            }
        }
    )*};
}
map! {
    [H] HashMap<K, V, H>, HashMap<K, V, H>;
    [] BTreeMap<K, V>, BTreeMap<K, V>;
    [] Vec<(K, V)>, [(K, V)];
}
