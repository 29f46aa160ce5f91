//! Syntax to the typed program: names, types and storage, with everything lowered to the few statements of the tree.

mod action;
mod call;
mod constant;
mod construct;
mod data;
mod declare;
mod expression;
mod intrinsic;
mod io;
mod jumps;
mod layers;
mod linkage;
mod procedure;
mod reference;
mod scope;
mod storage;

use crate::codes;
use crate::prescan::Setting;
use crate::structure::Unit;
use adetran_ir::{AreaId, Code, Diagnostic, ProcId, Program, Span, Type};
use scope::Scope;
use std::collections::{HashMap, HashSet};

type Checked<T = ()> = Result<T, Diagnostic>;

/// What the program units share.
#[derive(Default)]
struct Globals {
    program: Program,
    procedures: HashMap<String, ProcId>,
    common_blocks: HashMap<String, AreaId>,
    /// The procedures made for intrinsics that are passed as arguments.
    wrappers: HashMap<String, ProcId>,
    expansion: usize,
    copied_characters: usize,
    settings: Vec<Setting>,
    settings_used: HashSet<String>,
    diagnostics: Vec<Diagnostic>,
}

pub fn lower(units: &[Unit], settings: Vec<Setting>, diagnostics: &mut Vec<Diagnostic>) -> Program {
    let mut globals = Globals { settings, ..Globals::default() };
    let sound = || units.iter().filter(|unit| unit.is_sound);
    let entries: Vec<_> = sound().map(|unit| procedure::register(unit, &mut globals)).collect();
    for (unit, entries) in sound().zip(&entries) {
        Scope::new(unit, &mut globals).lower_unit(entries);
    }
    // What follows would only repeat an earlier error in other words.
    let is_error = |diagnostic: &Diagnostic| diagnostic.severity == adetran_ir::Severity::Error;
    if !diagnostics.iter().chain(&globals.diagnostics).any(is_error) {
        linkage::check(&globals.program, diagnostics);
        for setting in
            globals.settings.iter().filter(|setting| !globals.settings_used.contains(&setting.name))
        {
            let message = format!("the program has no PARAMETER named `{}`", setting.name);
            diagnostics.push(Diagnostic::error(codes::UNKNOWN_SETTING, setting.span, message));
        }
    }
    diagnostics.append(&mut globals.diagnostics);
    globals.program
}

fn fail<T>(code: Code, span: Span, message: impl Into<String>) -> Checked<T> {
    Err(Diagnostic::error(code, span, message))
}

fn duplicate(span: Span, first: Span, message: String) -> Diagnostic {
    Diagnostic::error(codes::DUPLICATE, span, message).label(first, "first here")
}

/// As a declaration would spell it.
fn spell(ty: Type) -> String {
    match ty {
        Type::INTEGER => "integer".to_owned(),
        Type::Real(4) => "real".to_owned(),
        Type::Complex(4) => "complex".to_owned(),
        Type::LOGICAL => "logical".to_owned(),
        Type::Character => "character".to_owned(),
        Type::Integer(_) => format!("integer*{}", ty.bytes()),
        Type::Real(_) => format!("real*{}", ty.bytes()),
        Type::Complex(_) => format!("complex*{}", ty.bytes()),
        Type::Logical(_) => format!("logical*{}", ty.bytes()),
    }
}
