//! PE arrays: who owns each segment, and the routes between PEs.
