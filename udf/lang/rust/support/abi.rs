//! Frames, sheets, and the loops over their rows.

use crate::convert::{Get, Put};
use crate::host;
use std::cell::RefCell;
use std::ptr::null_mut;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Column {
    nulls: *mut u8,
    cells: *mut u8,
}

#[repr(C)]
pub struct Frame<const N: usize> {
    row: usize,
    rows: usize,
    result: Column,
    args: [Column; N],
}

#[repr(C)]
struct Sheet<const N: usize> {
    step: usize,
    steps: usize,
    column: usize,
    suspended: usize,
    ends: *mut u8,
    padding: usize,
    columns: [Column; N],
}

#[unsafe(no_mangle)]
extern "C" fn millrace_reserve_v1(size: usize) -> *mut u64 {
    static mut FRAME: Vec<u64> = Vec::new();
    host::report_panics();
    let frame = unsafe { &mut FRAME };
    if frame.capacity() < size.div_ceil(8) {
        *frame = Vec::new();
        frame.reserve_exact(size.div_ceil(8));
    }
    frame.as_mut_ptr()
}

/// The row has failed, and the host knows why.
pub struct Failed;
pub type Done = Result<(), Failed>;

trait Kept {}
impl<T> Kept for T {}

/// Owns the slices that one call's arguments borrow.
#[derive(Default)]
pub struct Scope(RefCell<Vec<Box<dyn Kept>>>);

impl Scope {
    pub fn keep<'a, T: 'a>(&'a self, items: Vec<T>) -> &'a [T] {
        // The elements do not move with the vector, which lives until the scope is dropped.
        let slice = unsafe { std::slice::from_raw_parts(items.as_ptr(), items.len()) };
        let owner: Box<dyn Kept + 'a> = Box::new(items);
        self.0.borrow_mut().push(unsafe { std::mem::transmute(owner) });
        slice
    }
}

/// Reads a cell, or the parts of a nested value in turn.
pub struct Source<'a> {
    at: *const u8,
    pub in_cell: bool,
    pub scope: &'a Scope,
}

impl<'a> Source<'a> {
    #[inline(always)]
    pub fn fixed<T: Copy>(&mut self) -> T {
        let value = unsafe { self.at.cast::<T>().read_unaligned() };
        self.at = self.at.wrapping_add(size_of::<T>());
        value
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> &'a [u8] {
        let (start, length): (*const u8, usize);
        if self.in_cell {
            (start, length) = (self.fixed(), self.fixed());
        } else {
            (length, start) = (self.fixed(), self.at);
            self.at = start.wrapping_add(length);
        }
        if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, length) } }
    }

    /// Moves to the start of a nested value.
    #[inline(always)]
    pub fn enter(&mut self) {
        if self.in_cell {
            (self.at, self.in_cell) = (self.fixed(), false);
        }
    }

    pub fn part<S, T: Get<'a, S>>(&mut self) -> T {
        if self.fixed::<u8>() == 0 {
            return T::get(self);
        }
        T::null().unwrap_or_else(|| host::abort(&format!("an argument has a NULL within it, which {} cannot hold: use an Option", std::any::type_name::<T>()), 0))
    }
}

/// The arguments of one call.
pub struct Args<'a> {
    columns: &'a [Column],
    row: usize,
    scope: &'a Scope,
}

impl<'a> Args<'a> {
    /// Gives None for a NULL that `T` cannot hold.
    #[inline(always)]
    pub fn get<S, T: Get<'a, S>>(&self, i: usize, cell_size: usize) -> Option<T> {
        let column = self.columns[i];
        if unsafe { *column.nulls.add(self.row) } != 0 {
            return T::null();
        }
        Some(T::get(&mut Source { at: column.cells.wrapping_add(self.row * cell_size), in_cell: true, scope: self.scope }))
    }
}

/// Takes a row's values: one for each column, or the parts of a nested one in turn.
pub struct Sink<'a> {
    columns: &'a [Column],
    row: usize,
    next: usize,
    /// Where a table function tells the host which column a value is for.
    announced: *mut usize,
    /// Whether the coming struct is a whole row.
    spread: bool,
    nested: Option<Vec<u8>>,
}

impl<'a> Sink<'a> {
    #[inline(always)]
    fn new(columns: &'a [Column], row: usize, announced: *mut usize) -> Self {
        Sink { columns, row, next: 0, announced, spread: columns.len() > 1, nested: None }
    }

    #[inline(always)]
    pub fn put<S, T: Put<S>>(&mut self, value: T) -> Done { value.put(self) }

    #[inline(always)]
    fn column(&mut self) -> Column {
        self.next += 1;
        self.columns[self.next - 1]
    }

    #[inline(always)]
    pub fn null(&mut self) -> Done {
        match &mut self.nested {
            Some(parts) => parts.push(1),
            None if self.spread => self.columns.iter().for_each(|column| unsafe { *column.nulls.add(self.row) = 1 }),
            None => unsafe { *self.column().nulls.add(self.row) = 1 },
        }
        Ok(())
    }

    #[inline(always)]
    pub fn fixed<T: Copy>(&mut self, value: T) -> Done {
        match &mut self.nested {
            Some(parts) => {
                parts.push(0);
                parts.extend_from_slice(unsafe { std::slice::from_raw_parts((&raw const value).cast(), size_of::<T>()) });
            }
            None => unsafe { self.column().cells.cast::<T>().add(self.row).write_unaligned(value) },
        }
        Ok(())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> Done {
        if let Some(parts) = &mut self.nested {
            parts.push(0);
            parts.extend_from_slice(&bytes.len().to_le_bytes());
            parts.extend_from_slice(bytes);
            return Ok(());
        }
        if !self.announced.is_null() {
            unsafe { self.announced.write_volatile(self.next) }
        }
        self.next += 1;
        host::give(bytes)
    }

    /// Takes an array or a map of `count` entries, or a struct, whose parts `fill` puts.
    pub fn nested(&mut self, count: Option<usize>, fill: impl FnOnce(&mut Self) -> Done) -> Done {
        if std::mem::take(&mut self.spread) {
            return fill(self);
        }
        let outermost = self.nested.is_none();
        let parts = self.nested.get_or_insert_default();
        if !outermost {
            parts.push(0);
        }
        if let Some(count) = count {
            parts.extend_from_slice(&count.to_le_bytes());
        }
        fill(self)?;
        match self.nested.take_if(|_| outermost) {
            Some(whole) => self.bytes(&whole),
            None => Ok(()),
        }
    }
}

/// Runs a scalar function. `call` gives None where a NULL argument kept it from calling.
#[inline(always)]
pub unsafe fn scalar<const N: usize>(frame: *mut Frame<N>, call: impl Fn(Args, &mut Sink) -> Option<Done>) {
    let Frame { rows, result, args, .. } = unsafe { frame.read() };
    let progress = unsafe { &raw mut (*frame).row };
    for row in 0..rows {
        unsafe { progress.write_volatile(row) }
        let (scope, columns) = (Scope::default(), [result]);
        let mut sink = Sink::new(&columns, row, null_mut());
        if call(Args { columns: &args, row, scope: &scope }, &mut sink).unwrap_or_else(|| sink.null()).is_err() {
            return;
        }
    }
    unsafe { progress.write_volatile(rows) }
}

/// Puts the next row of a table function's call, or gives None at its end.
pub type Rows<'a> = Box<dyn FnMut(&mut Sink) -> Option<Done> + 'a>;

pub fn rows<'a, S, I: IntoIterator<Item: Put<S>, IntoIter: 'a>>(items: I) -> Rows<'a> {
    let mut items = items.into_iter();
    Box::new(move |sink| Some(items.next()?.put(sink)))
}

/// Runs a table function of `M` columns. `begin` gives None for a call without rows.
pub unsafe fn table<const N: usize, const M: usize>(frame: *mut Frame<N>, begin: for<'a> fn(Args<'a>) -> Option<Result<Rows<'a>, Failed>>) {
    // The rows borrow from the scope, so they come first and are dropped first.
    static mut CALL: Option<(Option<Rows<'static>>, Box<Scope>)> = None;
    unsafe {
        let sheet = (*frame).result.cells.cast::<Sheet<M>>();
        let columns = (*sheet).columns;
        if (*sheet).suspended == 0 {
            CALL = None;
        }
        let mut step = 0;
        while step < (&raw const (*sheet).steps).read_volatile() && (*frame).row < (*frame).rows {
            if CALL.is_none() {
                let scope = Box::new(Scope::default());
                let args = Args { columns: &(*frame).args, row: (*frame).row, scope: &*(&raw const *scope) };
                let Ok(rows) = begin(args).transpose() else { return };
                CALL = Some((rows, scope));
            }
            let mut sink = Sink::new(&columns, step, &raw mut (*sheet).column);
            match CALL.as_mut().and_then(|call| call.0.as_mut()?(&mut sink)) {
                Some(Ok(())) => {}
                Some(Err(Failed)) => return CALL = None,
                None => {
                    CALL = None;
                    let _ = sink.null();
                    *(*sheet).ends.add(step) = 1;
                    (*frame).row += 1;
                }
            }
            step += 1;
            (&raw mut (*sheet).step).write_volatile(step);
        }
    }
}

/// Runs an `async fn`. Every host call blocks, so there is nothing to wait for between polls.
pub fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    loop {
        if let std::task::Poll::Ready(output) = future.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
            return output;
        }
    }
}
