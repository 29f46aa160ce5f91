//! Fortran 77 input and output at run time, with gfortran's spellings, file layouts and IOSTAT values.
//!
//! [`Units`] holds the connections. A READ or WRITE is a [`Transfer`]: begin it, hand it the items, and end it.
//!
//! ```
//! use adetran_io::{Direction, Editing, Target, Type, Units};
//!
//! let mut units = Units::standard();
//! let target = Target::Internal { text: vec![0; 8], record_length: 8 };
//! let mut transfer = units.begin(Direction::Write, target, Editing::Format(b"('x=',F5.2)"))?;
//! transfer.write(Type::Real(8), &1.5_f64.to_ne_bytes());
//! assert_eq!(units.end(transfer)?, b"x= 1.50 ");
//! units.finish()?;
//! # Ok::<(), adetran_io::Error>(())
//! ```

mod connection;
mod device;
mod edit;
mod error;
mod format;
mod inquire;
mod list;
mod open;
mod records;
mod transfer;
mod units;
mod value;

pub use error::{Error, Result};
pub use format::{FormatError, check_format};
pub use inquire::{Answer, Subject};
pub use open::Specifiers;
pub use transfer::{Direction, Editing, Target, Transfer};
pub use units::{STANDARD_INPUT, STANDARD_OUTPUT, Units};
pub use value::Type;
