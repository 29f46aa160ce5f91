//! Turns ADETRAN4 parallel blocks into loop nests over tiles of segments.
