//! Prints ADETRAN4 plans as sequential, VPP, OpenMP and MPI Fortran.

mod assumed;
mod codes;
pub mod fortran;
mod mpi;
mod native;
mod needed;
pub mod outline;
mod sequential;
mod threads;
mod vpp;

pub use codes::CODES;
pub use mpi::mpi;
pub use native::Options;
pub use sequential::sequential;
pub use threads::threads;
pub use vpp::vpp;
