//! Character operations. Each text is an address and a length, which compiled code has checked.

use super::Worker;
use std::slice::from_raw_parts;

pub extern "C" fn buffer(worker: &mut Worker, key: i64, length: usize) -> *mut u8 {
    let buffers = worker.buffers.entry(key).or_default();
    // An outgrown buffer is kept, because a procedure that wrongly calls itself may still be using it.
    if buffers.last().is_none_or(|buffer| buffer.len() < length) {
        buffers.push(vec![b' '; length.next_power_of_two()]);
    }
    let last = buffers.len() - 1;
    buffers[last].as_mut_ptr()
}

pub unsafe extern "C" fn assign(
    target: *mut u8,
    room: usize,
    source: *const u8,
    length: usize,
) -> i64 {
    let copied = length.min(room);
    // SAFETY: both stay within their texts, which may overlap.
    unsafe {
        target.copy_from(source, copied);
        target.add(copied).write_bytes(b' ', room - copied);
    }
    0
}

/// The shorter is padded with blanks.
pub unsafe extern "C" fn compare(
    a: *const u8,
    a_length: usize,
    b: *const u8,
    b_length: usize,
) -> i64 {
    // SAFETY: both are texts.
    let texts = unsafe { [from_raw_parts(a, a_length), from_raw_parts(b, b_length)] };
    let [a, b] =
        texts.map(|text| text.iter().chain(std::iter::repeat(&b' ')).take(a_length.max(b_length)));
    a.cmp(b) as i64
}

pub unsafe extern "C" fn position(
    text: *const u8,
    length: usize,
    part: *const u8,
    part_length: usize,
) -> usize {
    // SAFETY: both are texts.
    let (text, part) = unsafe { (from_raw_parts(text, length), from_raw_parts(part, part_length)) };
    (0..=length).find(|start| text[*start..].starts_with(part)).map_or(0, |start| start + 1)
}

pub unsafe extern "C" fn trimmed_length(text: *const u8, length: usize) -> usize {
    // SAFETY: it is a text.
    let text = unsafe { from_raw_parts(text, length) };
    text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)
}

pub unsafe extern "C" fn first_code(text: *const u8, length: usize) -> i64 {
    // SAFETY: it is a text.
    unsafe { from_raw_parts(text, length) }.first().map_or(0, |byte| (*byte).into())
}

pub unsafe extern "C" fn keep_message(worker: &mut Worker, text: *const u8, length: usize) -> i64 {
    // SAFETY: it is a text.
    worker.message = unsafe { from_raw_parts(text, length) }.to_vec();
    0
}
