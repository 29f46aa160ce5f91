//! Inlines the calls that lead to or lie within ADETRAN4 parallel blocks.
