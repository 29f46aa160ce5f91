//! The typed program that every stage of adetran reads and writes.
//!
//! There is one tree. The front end builds it, and each later stage fills in or replaces a few kinds of
//! statement; [`StmtKind`] says which stage makes which.

mod block;
mod diagnostic;
mod expr;
mod fold;
mod io;
mod kernel;
mod program;
mod stmt;
mod transfer;
mod types;
mod visit;

pub use block::*;
pub use diagnostic::*;
pub use expr::*;
pub use io::*;
pub use kernel::*;
pub use program::*;
pub use stmt::*;
pub use transfer::*;
pub use types::*;
pub use visit::*;
