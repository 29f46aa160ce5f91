//! Prints ADETRAN4 plans as sequential, VPP, OpenMP and MPI Fortran.
