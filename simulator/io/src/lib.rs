//! Fortran 77 input and output at run time.
