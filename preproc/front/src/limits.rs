//! How much the front end accepts. Later stages rely on these bounds, to recurse safely for one.

/// Bytes in all the files together.
pub const SOURCE_BYTES: usize = 64 << 20;
/// Characters of code, without blanks and comments; an included file counts each time that it is included.
pub const CODE_BYTES: usize = 16 << 20;
/// Statements, counted in the same way.
pub const STATEMENTS: usize = 1_000_000;
/// Files that include one another in a chain.
pub const INCLUDE_DEPTH: usize = 64;
/// Parentheses, signs and powers inside one another.
pub const PARENTHESES: u32 = 256;
/// Operations on the longest path through an expression.
pub const EXPRESSION_DEPTH: u32 = 4096;
/// Operations that statement functions, intrinsics and assigned labels add to one statement.
pub const EXPANSION: usize = 100_000;
/// The same, in the whole program.
pub const TOTAL_EXPANSION: usize = 5_000_000;
/// Constructs inside one another; each `else if` counts as one.
pub const NESTING: usize = 1000;
/// ENTRY statements in one program unit.
pub const ENTRIES: usize = 256;
/// Dimensions of an array, components included, and ranges of a parallel block.
pub const RANK: usize = 15;
/// Bytes of one variable.
pub const VARIABLE_BYTES: u64 = 1 << 40;
/// Characters in one value.
pub const CHARACTERS: u64 = 1 << 20;
/// Characters in all uses of named constants and formats, and in all initial values.
pub const COPIED_CHARACTERS: usize = 256 << 20;
/// Steps of the implied DO loops in the DATA statements of one program unit.
pub const DATA_STEPS: u64 = 1 << 22;
