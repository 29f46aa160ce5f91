//! Small sets of views.

use adetran_ir::View;

/// Machine views come first: they are the better sources.
pub const VIEWS: [View; 4] = [View::Along(0), View::Along(1), View::Along(2), View::Host];

/// One bit for each of [`VIEWS`].
pub type Views = u8;
pub const ALL: Views = 0b1111;
pub const HOST: Views = 0b1000;

pub fn bit(view: View) -> Views {
    match view {
        View::Along(axis) => 1 << axis,
        View::Host => HOST,
    }
}
