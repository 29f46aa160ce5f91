//! Prints ADETRAN4 plans as sequential, VPP, OpenMP and MPI Fortran.

pub mod fortran;
pub mod outline;
mod sequential;

pub use sequential::sequential;
