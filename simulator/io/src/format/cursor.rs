//! Format control: repeats, groups and reversion.

use super::{Control, Field, Format, Step};
use crate::{Error, Result};
use std::sync::Arc;

pub(crate) struct Cursor {
    format: Arc<Format>,
    next: usize,
    /// How many items the field at `next` has taken.
    taken: usize,
    /// The first step of each group that has been entered, and the passes through it that are left.
    groups: Vec<(usize, usize)>,
}

impl Cursor {
    pub fn new(format: Arc<Format>) -> Cursor {
        Cursor { format, next: 0, taken: 0, groups: Vec::new() }
    }

    /// The field for the next item, once the descriptors before it have been obeyed.
    pub fn next_field(&mut self, mut obey: impl FnMut(&Control) -> Result<()>) -> Result<Field> {
        loop {
            self.obey_controls(&mut obey)?;
            match self.format.steps.get(self.next) {
                Some(&Step::Field { repeat, field }) => {
                    self.taken += 1;
                    if self.taken == repeat {
                        self.taken = 0;
                        self.next += 1;
                    }
                    return Ok(field);
                }
                Some(_) => self.next += 1,
                None => {
                    self.next = self.format.reversion.ok_or_else(|| {
                        Error::Mismatch("the format has no descriptor for this item".into())
                    })?;
                    obey(&Control::NextRecords(1))?;
                }
            }
        }
    }

    /// Goes as far as a field, a colon or the end.
    pub fn obey_controls(&mut self, mut obey: impl FnMut(&Control) -> Result<()>) -> Result<()> {
        loop {
            match self.format.steps.get(self.next) {
                None | Some(Step::Field { .. } | Step::Colon) => return Ok(()),
                Some(Step::Control(control)) => obey(control)?,
                Some(Step::Open { repeat }) => self.groups.push((self.next + 1, *repeat)),
                Some(Step::Close) => {
                    if let Some((start, left @ 2..)) = self.groups.pop() {
                        self.groups.push((start, left - 1));
                        self.next = start;
                        continue;
                    }
                }
            }
            self.next += 1;
        }
    }
}
