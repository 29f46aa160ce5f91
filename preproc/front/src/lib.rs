//! ADETRAN4 and Fortran 77 source text to a typed program.
