//! Places and verifies the PASS and SYNC transfers of an ADETRAN4 program.
