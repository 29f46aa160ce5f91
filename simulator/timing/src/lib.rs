//! Machine models and simulated time for ADETRAN4 plans.
