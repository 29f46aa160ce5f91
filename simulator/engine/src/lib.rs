//! Executes an ADETRAN4 plan on a simulated PE array.
