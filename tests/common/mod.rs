//! Runs the `adetran` binary, and the programs that it makes, in a temporary folder.

// Each test binary compiles this module and uses a part of it.
#![allow(dead_code, unused_imports, clippy::unwrap_used)]

mod compare;
mod engine;
mod folder;

pub use compare::{assert_same_output, first_difference};
pub use engine::{Engine, LOCAL_MPI};
pub use folder::{ADETRAN, Folder, Output, latin1, project_file, sources_in};
