//! Failure, the log, the clock, and what a function has been granted.

use crate::abi::{Done, Failed};
use std::fmt::Display;
use std::io::{Error, ErrorKind, Result};
use std::time::Duration;

mod import {
    #[link(wasm_import_module = "millrace")]
    unsafe extern "C" {
        pub fn result(bytes: *const u8, length: usize) -> i32;
        pub fn fail(message: *const u8, length: usize, line: u32);
        pub fn secret(name: *const u8, length: usize) -> i32;
        pub fn read_file(path: *const u8, length: usize) -> i32;
        pub fn http(request: *const u8, length: usize, follow_redirects: i32) -> i32;
        pub fn reply(bytes: *mut u8);
    }
    #[link(wasm_import_module = "millrace_native")]
    unsafe extern "C" {
        pub fn abort_v1(message: *const u8, length: usize, line: u32) -> !;
    }
    #[link(wasm_import_module = "wasi_snapshot_preview1")]
    unsafe extern "C" {
        pub fn fd_write(file: i32, pieces: *const [usize; 2], count: usize, written: *mut usize) -> i32;
        pub fn clock_time_get(clock: i32, precision: u64, nanoseconds: *mut u64) -> i32;
        pub fn random_get(bytes: *mut u64, length: usize) -> i32;
        pub fn poll_oneoff(subscriptions: *const [u64; 6], events: *mut [u64; 4], count: usize, ready: *mut usize) -> i32;
    }
}

pub fn give(bytes: &[u8]) -> Done {
    if unsafe { import::result(bytes.as_ptr(), bytes.len()) } == 0 { Ok(()) } else { Err(Failed) }
}

/// Says what there is in place of the parts of the standard library that this target lacks.
fn explained(message: &str) -> String {
    let advice = " (a function has no threads, processes or sockets: millrace::http needs the allow_http option, and std::fs::read needs allow_read)";
    [message, if message.contains("not supported on this platform") { advice } else { "" }].concat()
}

#[cold]
pub fn fail(error: impl Display) -> Failed {
    let message = explained(&error.to_string());
    unsafe { import::fail(message.as_ptr(), message.len(), 0) };
    Failed
}

pub fn abort(message: &str, line: u32) -> ! { unsafe { import::abort_v1(message.as_ptr(), message.len(), line) } }

pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let payload = panic.payload();
        let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
        let line = panic.location().filter(|place| place.file() == "body.rs").map_or(0, |place| place.line());
        abort(&explained(&["panic: ", message.unwrap_or("no message")].concat()), line)
    }));
}

pub fn log(bytes: &[u8]) { unsafe { import::fd_write(1, &[bytes.as_ptr() as usize, bytes.len()], 1, &mut 0) }; }

pub fn print(text: std::fmt::Arguments) { log(std::fmt::format(text).as_bytes()) }

pub enum Clock {
    Wall = 0,
    Monotonic = 1,
}

pub fn now(clock: Clock) -> Duration {
    let mut nanoseconds = 0;
    unsafe { import::clock_time_get(clock as i32, 1, &mut nanoseconds) };
    Duration::from_nanos(nanoseconds)
}

pub fn sleep(duration: Duration) {
    let subscription = [0, 0, Clock::Monotonic as u64, duration.as_nanos().min(i64::MAX as u128) as u64, 0, 0];
    unsafe { import::poll_oneoff(&subscription, &mut [0; 4], 1, &mut 0) };
}

/// Returns 64 bits from the system's secure source.
pub fn random() -> u64 {
    let mut bits = 0;
    unsafe { import::random_get(&mut bits, 8) };
    bits
}

/// Fetches the answer that an import has announced.
fn reply(announced: i32) -> Result<Vec<u8>> {
    let mut bytes = vec![0; announced.unsigned_abs() as usize];
    unsafe { import::reply(bytes.as_mut_ptr()) };
    if announced < 0 { Err(Error::other(String::from_utf8_lossy(&bytes))) } else { Ok(bytes) }
}

pub fn utf8(bytes: Vec<u8>) -> Result<String> { String::from_utf8(bytes).map_err(|error| Error::new(ErrorKind::InvalidData, error)) }

/// Returns one of the function's `secrets`.
pub fn secret(name: &str) -> Result<String> { utf8(reply(unsafe { import::secret(name.as_ptr(), name.len()) })?) }

/// Returns a file within the function's `allow_read`.
pub fn read_file(path: impl AsRef<std::path::Path>) -> Result<Vec<u8>> {
    let path = path.as_ref().as_os_str().as_encoded_bytes();
    reply(unsafe { import::read_file(path.as_ptr(), path.len()) })
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    pub fn text(&self) -> String { String::from_utf8_lossy(&self.body).into() }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.0.eq_ignore_ascii_case(name)).map(|header| header.1.as_str())
    }

    fn parse(mut whole: Vec<u8>) -> Option<Response> {
        let body = whole.split_off(whole.windows(4).position(|bytes| bytes == b"\r\n\r\n")? + 4);
        let head = String::from_utf8_lossy(&whole);
        let mut lines = head.lines();
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let headers = lines.filter_map(|line| line.split_once(':')).map(|(name, value)| (name.into(), value.trim().into())).collect();
        Some(Response { status, headers, body })
    }
}

/// Keeps a row's data from adding to a request's structure.
fn checked<'a>(what: &str, text: &'a str, forbidden: &str) -> Result<&'a str> {
    match text.contains(|c| forbidden.contains(c)) {
        true => Err(Error::new(ErrorKind::InvalidInput, format!("invalid {what} in an HTTP request"))),
        false => Ok(text),
    }
}

/// Sends a request to a host in the function's `allow_http`, and follows redirects.
pub fn http(method: &str, url: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Result<Response> {
    let (url, body) = (url.split_once('#').map_or(url, |parts| parts.0), body.as_ref());
    let mut head = format!("{} {} HTTP/1.1\r\n", checked("method", method, " \r\n")?, checked("URL", url, " \r\n")?);
    for (name, value) in headers {
        head += &format!("{}: {}\r\n", checked("header name", name, ": \r\n")?, checked("header value", value, "\r\n")?);
    }
    head += &format!("Content-Length: {}\r\n\r\n", body.len());
    let request = [head.as_bytes(), body].concat();
    Response::parse(reply(unsafe { import::http(request.as_ptr(), request.len(), 1) })?).ok_or(ErrorKind::InvalidData.into())
}

pub fn http_get(url: &str) -> Result<Response> { http("GET", url, &[], "") }
