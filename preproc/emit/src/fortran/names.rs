//! Makes names unique, changing as few of the user's as it can.

use adetran_analysis::each_call;
use adetran_ir::{Argument, Callee, ProcId, ProcedureKind, Program, Stmt};
use std::collections::{HashMap, HashSet};

/// Starts the names that targets spell out themselves. No variable gets such a name, and no procedure with one is
/// declared external.
pub const RESERVED_PREFIX: &str = "ade_";

/// Leaves room for a suffix within Fortran's 63 characters.
const LONGEST_STEM: usize = 54;

/// The intrinsic procedures that printed code may call.
const INTRINSICS: &str = "abs achar acos aimag aint anint asin atan atan2 char cmplx conjg cos cosh cpu_time \
    dble dim erf erfc exp huge iand ichar ieor index int ior ishft lbound len len_trim log log10 logical max merge min \
    mod nint not real sign sin sinh sqrt system_clock tan tanh transfer ubound";

/// The start of a text, fit to stand in a name.
pub fn name_part(text: &str, longest: usize) -> String {
    text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).take(longest).collect()
}

/// The names taken in one scope.
#[derive(Default)]
pub struct Scope {
    /// With the last suffix tried for each.
    taken: HashMap<String, u32>,
}

impl Scope {
    /// `wanted` if it is free both here and in `outer`, and else something like it.
    pub fn claim(&mut self, wanted: &str, outer: &Scope) -> String {
        let mut stem = name_part(wanted, LONGEST_STEM);
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) || stem.starts_with(RESERVED_PREFIX)
        {
            stem.insert(0, 'v');
        }
        let mut suffix = self.taken.get(&stem).copied().unwrap_or(1);
        let mut name = stem.clone();
        while self.taken.contains_key(&name) || outer.taken.contains_key(&name) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        self.taken.insert(stem, suffix);
        self.reserve(&name);
        name
    }

    fn reserve(&mut self, name: &str) {
        self.taken.entry(name.to_owned()).or_insert(1);
    }
}

/// What every unit of the file sees.
pub struct Globals {
    pub scope: Scope,
    pub procedures: HashMap<ProcId, String>,
    pub user_labels: HashSet<u32>,
    /// Tells this file's modules and blocks from those of another that is linked with it.
    stem: String,
}

impl Globals {
    pub fn new(program: &Program) -> Self {
        let mut scope = Scope::default();
        INTRINSICS.split_whitespace().for_each(|name| scope.reserve(name));
        for procedure in program.procedures.values() {
            each_callee(&procedure.body, &mut |callee| {
                if let Callee::External(name) = callee {
                    scope.reserve(name);
                }
            });
        }
        let mut commons = Scope::default();
        program.areas.values().flat_map(|area| &area.common).for_each(|name| commons.reserve(name));
        // Other files know a library's procedures by name, so only a whole program's may change.
        let is_library = program.main().is_none();
        let mut defined = HashSet::new();
        let mut order: Vec<_> = program.procedures.iter().collect();
        order.sort_by_key(|(_, procedure)| procedure.kind == ProcedureKind::Main);
        let procedures = order.into_iter().map(|(id, procedure)| {
            let name = procedure.name.as_str();
            if (is_library || name.len() > LONGEST_STEM) && defined.insert(name) {
                scope.reserve(name);
                (id, name.to_owned())
            } else {
                (id, scope.claim(if name.is_empty() { "main" } else { name }, &commons))
            }
        });
        let procedures: HashMap<_, _> = procedures.collect();
        let first = program.main().or(program.procedures.keys().next());
        let stem = first.map_or("data", |id| &procedures[&id]).chars().take(32).collect();
        let user_labels = program.labels.values().flatten().copied().collect();
        Globals { scope, procedures, user_labels, stem }
    }

    /// Names a module or a block that the printer adds.
    pub fn file_entity(&self, what: &str) -> String {
        format!("{RESERVED_PREFIX}{}_{what}", self.stem)
    }
}

/// Visits every procedure that the statements call or pass on.
pub fn each_callee<'a>(stmts: &'a [Stmt], visit: &mut dyn FnMut(&'a Callee)) {
    each_call(stmts, &mut |call| {
        visit(&call.callee);
        for argument in &call.arguments {
            if let Argument::Procedure(callee) = argument {
                visit(callee);
            }
        }
    });
}
