//! The front end's diagnostics: E01xx for text and syntax, E02xx for Fortran's rules, E03xx for ADETRAN4's.

adetran_ir::codes! {
    /// The file is not text in an encoding that keeps ASCII as it is. Save it as UTF-8; Shift-JIS and EUC-JP also
    /// work.
    ENCODING = "E0101";
    /// A line does not fit the file's source form: there is text in the label field of fixed form, a continuation
    /// with nothing to continue, or a sequence number in free layout. The extension chooses the form, and `--form`
    /// overrides it.
    LAYOUT = "E0102";
    /// A warning: fixed form ignores text past column 72, and this text looks like code and not like a sequence
    /// number. Continue the line, or pass `--line-length`.
    CUT_LINE = "E0103";
    /// In free layout, a line after a continued one could be either a comment or the continuation. Indent it, or
    /// start the comment with `!`.
    AMBIGUOUS_COMMENT = "E0104";
    /// An included file cannot be read, or includes itself. It is looked for beside the file that includes it, and
    /// then in each `-I` folder.
    INCLUDE = "E0105";
    /// The statement is not well formed.
    SYNTAX = "E0106";
    /// The feature is not part of the language that adetran accepts, which is FORTRAN 77 with common extensions.
    UNSUPPORTED = "E0107";
    /// The source exceeds one of the limits listed in the language reference.
    LIMIT = "E0108";
    /// A construct or a program unit is not closed, or a closing statement has nothing to close.
    UNBALANCED = "E0109";
    /// The statement cannot stand here: a declaration after an executable statement, say, or `exit` outside a loop.
    MISPLACED = "E0110";
    /// `--set` names no PARAMETER of the program.
    UNKNOWN_SETTING = "E0111";
    /// A FORMAT statement, or a constant that is used as a format, is not well formed.
    FORMAT = "E0112";

    /// A name or a label is defined twice, or is given the same attribute twice.
    DUPLICATE = "E0201";
    /// Under `implicit none`, a name has no declared type.
    UNTYPED = "E0202";
    /// A name is used as something that it is not, such as a constant that is assigned or a variable that is called.
    MISUSED_NAME = "E0203";
    /// A value has a type that its place does not allow.
    TYPE = "E0204";
    /// An expression must be a constant here, and either is not or has no value of its type.
    NOT_CONSTANT = "E0205";
    /// A reference does not have the subscripts that the array was declared with.
    SUBSCRIPTS = "E0206";
    /// A call does not fit the procedure: the number of arguments or the type of the result differs, or a function
    /// is called as a subroutine. As a warning: a scalar argument has another type than the procedure expects, or
    /// an intrinsic function hides one of the program's own.
    CALL = "E0207";
    /// A label is not defined, or is on the wrong kind of statement.
    LABEL = "E0208";
    /// COMMON and EQUIVALENCE statements ask for a layout that cannot exist.
    STORAGE = "E0209";
    /// A DATA statement has too many or too few values, or names something that cannot be initialised.
    DATA = "E0210";
    /// An input or output statement has a specifier that is unknown, repeated or missing.
    SPECIFIER = "E0211";
    /// A loop has a step of zero, or assigns its own index.
    LOOP = "E0212";

    /// A G statement or a parallel block stands outside a G unit, or inside another parallel block.
    LAYER = "E0301";
    /// A parallel block or an L procedure does input or output, or reads a clock.
    LOCAL_IO = "E0302";
    /// A jump enters or leaves a parallel block. Only `cycle`, or a jump from inside to the label on `pend`, ends a
    /// segment early.
    BLOCK_JUMP = "E0303";
    /// Code outside the parallel blocks uses the elements of a segment array. Copy them to replicated data with
    /// `pcast`.
    SEGMENT_AT_G_LEVEL = "E0304";
    /// A `region` is outside a G unit, is repeated, or does not have two or three axes with constant bounds.
    REGION = "E0305";
    /// A segment array is in an EQUIVALENCE, or has bounds that are not constants.
    SEGMENT_DECLARATION = "E0306";
    /// A `pcast` holds something other than assignments to replicated data, or reads what it assigns.
    PCAST = "E0307";
    /// A section or a slash is used where it has no meaning. Both belong to segment arrays, and a section is only
    /// ever an argument in a `pdo`.
    SECTION = "E0308";
    /// The ranges of a parallel block repeat an index, depend on one another, or have an index that is not an integer.
    RANGES = "E0309";
}
