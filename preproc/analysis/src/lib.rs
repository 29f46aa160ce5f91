//! Directions, variable kinds, array sections and dependences of ADETRAN4 programs.

pub mod vector;
