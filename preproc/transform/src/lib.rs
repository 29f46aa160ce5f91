//! Five loop transformations, made on the source text so that names and comments survive, and checked against the
//! compiler's dependence analysis.
//!
//! ```
//! use adetran_transform::{Subject, Transformation, apply};
//!
//! let text = "subroutine add(a)\nreal a(9)\ndo i = 1, 9\n  a(i) = a(i) + a(1)\nenddo\nend\n";
//! let compiled = adetran_front::compile_text("add.adt", text);
//! let (program, files) = (compiled.program.unwrap(), vec!["add.adt".to_owned()]);
//! let subject = Subject::new(&program, &compiled.sources, &compiled.outline, files, 72);
//! let change = subject.transform(0, 3, Transformation::Peel).unwrap();
//! let (_, peeled) = &apply(&subject, &[&change]).files[0];
//! assert!(String::from_utf8_lossy(peeled).contains("do i = 2, 9"));
//! ```

mod change;
mod codes;
mod distribute;
mod formula;
mod interchange;
mod legality;
mod loops;
mod parallelism;
mod peel;
mod remedy;
mod skew;
mod strip_mine;
mod values;
mod writer;

pub use change::{Applied, Change, Files, apply};
pub use codes::CODES;
pub use loops::Subject;
pub use parallelism::Parallelism;
pub use remedy::{Freed, Recompile, Remedy, each_remedy, free_loops};
pub use values::{Trips, Values, as_loop};

/// A change, or why it is refused.
pub type Checked<T = Change> = Result<T, Box<adetran_ir::Diagnostic>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transformation {
    Distribute,
    /// With the loop just inside.
    Interchange,
    /// The loop just inside, followed by the interchange that frees it.
    Skew,
    /// Into strips of this length, or else of the shortest distance of a dependence.
    StripMine(Option<u16>),
    /// The first iteration, or the last if that is what frees the loop.
    Peel,
}

impl Transformation {
    /// As on the command line.
    pub fn verb(self) -> &'static str {
        match self {
            Transformation::Distribute => "distribute",
            Transformation::Interchange => "interchange",
            Transformation::Skew => "skew",
            Transformation::StripMine(_) => "strip-mine",
            Transformation::Peel => "peel",
        }
    }

    fn on(self, target: loops::Loop) -> Checked {
        target.check_rewritable()?;
        match self {
            Transformation::Distribute => distribute::distribute(target),
            Transformation::Interchange => interchange::interchange(target),
            Transformation::Skew => skew::skew(target),
            Transformation::StripMine(length) => strip_mine::strip_mine(target, length),
            Transformation::Peel => peel::peel(target),
        }
    }
}
