//! What a body knows as `std`: the standard library, with the parts that need a system served by the host.

pub use ::std::*;

pub mod env {
    pub use ::std::env::*;

    pub fn var(name: impl AsRef<::std::ffi::OsStr>) -> Result<String, VarError> {
        crate::secret(&name.as_ref().to_string_lossy()).map_err(|_| VarError::NotPresent)
    }
}

pub mod fs {
    pub use crate::read_file as read;
    pub use ::std::fs::*;
    use ::std::io::{Cursor, Error, ErrorKind, Read, Result, Seek, SeekFrom};
    use ::std::path::Path;

    pub fn read_to_string(path: impl AsRef<Path>) -> Result<String> { crate::host::utf8(read(path)?) }

    #[derive(Debug)]
    pub struct File(Cursor<Vec<u8>>);

    impl File {
        pub fn open(path: impl AsRef<Path>) -> Result<File> { Ok(File(Cursor::new(read(path)?))) }

        pub fn create(_: impl AsRef<Path>) -> Result<::std::fs::File> {
            Err(Error::new(ErrorKind::PermissionDenied, "a function cannot write files: the allow_read option grants only reading"))
        }
    }

    impl Read for File {
        fn read(&mut self, buffer: &mut [u8]) -> Result<usize> { self.0.read(buffer) }
    }

    impl Seek for File {
        fn seek(&mut self, to: SeekFrom) -> Result<u64> { self.0.seek(to) }
    }
}

pub mod io {
    pub use ::std::io::*;

    pub struct Stdout;
    pub use {Stdout as Stderr, stdout as stderr};

    pub fn stdout() -> Stdout { Stdout }

    impl Stdout {
        pub fn lock(&self) -> Stdout { Stdout }
    }

    impl Write for Stdout {
        fn write(&mut self, bytes: &[u8]) -> Result<usize> {
            crate::host::log(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> Result<()> { Ok(()) }
    }
}

pub mod process {
    use ::std::panic::Location;
    pub use ::std::process::*;

    #[track_caller]
    pub fn exit(code: i32) -> ! { crate::host::abort(&format!("the function called exit({code})"), Location::caller().line()) }

    #[track_caller]
    pub fn abort() -> ! { crate::host::abort("the function called abort()", Location::caller().line()) }
}

pub mod thread {
    pub use crate::host::sleep;
    pub use ::std::thread::*;
}

pub mod time {
    use crate::host::{Clock, now};
    use ::std::ops::{Add, Sub};
    pub use ::std::time::*;

    macro_rules! moment {
        ($name:ident, $inner:ty) => {
            #[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
            pub struct $name($inner);

            impl Add<Duration> for $name {
                type Output = Self;
                fn add(self, duration: Duration) -> Self { Self(self.0 + duration) }
            }

            impl Sub<Duration> for $name {
                type Output = Self;
                fn sub(self, duration: Duration) -> Self { Self(self.0 - duration) }
            }
        };
    }
    moment!(Instant, Duration);
    moment!(SystemTime, ::std::time::SystemTime);

    pub const UNIX_EPOCH: SystemTime = SystemTime(::std::time::UNIX_EPOCH);

    impl Instant {
        pub fn now() -> Self { Self(now(Clock::Monotonic)) }
        pub fn duration_since(&self, earlier: Self) -> Duration { self.0.saturating_sub(earlier.0) }
        pub fn elapsed(&self) -> Duration { Self::now() - *self }
    }

    impl Sub for Instant {
        type Output = Duration;
        fn sub(self, earlier: Self) -> Duration { self.duration_since(earlier) }
    }

    impl SystemTime {
        pub const UNIX_EPOCH: Self = UNIX_EPOCH;
        pub fn now() -> Self { UNIX_EPOCH + now(Clock::Wall) }
        pub fn duration_since(&self, earlier: Self) -> Result<Duration, SystemTimeError> { self.0.duration_since(earlier.0) }
        pub fn elapsed(&self) -> Result<Duration, SystemTimeError> { Self::now().duration_since(*self) }
    }
}
