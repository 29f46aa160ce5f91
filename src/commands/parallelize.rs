//! `adetran parallelize`.

use crate::failure::{Failure, Result};
use crate::{output, source};
use adetran_front::Form;
use adetran_ir::{ProcedureKind, Sources};
use adetran_parallelize::{Options, Verdict, parallelize};
use std::path::{Path, PathBuf};

/// Rewrite sequential Fortran 77 as ADETRAN4, with a verdict for each loop
#[derive(clap::Args)]
#[command(after_help = "Example:\n  adetran parallelize heat.f -o heat.adt")]
pub struct Arguments {
    #[command(flatten)]
    source: source::Arguments,
    /// The converted program: in fixed form if named .adf, and in free layout if named .adt
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Print the verdicts as JSON on standard output
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: Arguments) -> Result {
    let source::Source { program, sources, outline } = arguments.source.compile()?;
    output::refuse_input(&arguments.output, &sources)?;
    let is_fortran = |kind| matches!(kind, ProcedureKind::Main | ProcedureKind::Plain);
    if let Some(unit) = program.procedures.values().find(|procedure| !is_fortran(procedure.kind)) {
        let place = sources.place(unit.span);
        return Err(Failure::Error(format!(
            "{place}: `{}` is ADETRAN4 already; give the sequential Fortran",
            unit.name
        )));
    }
    let name = arguments.output.display().to_string();
    let form = Form::of(&name);
    // An `include` line still finds its file, in the right form, only beside its old place.
    let is_beside = |file: &adetran_ir::SourceFile| {
        !Path::new(&file.name).is_file()
            || folder(Path::new(&file.name)) == folder(&arguments.output)
    };
    let keeps_includes =
        outline.units.iter().all(|unit| unit.form == form) && sources.files.iter().all(is_beside);
    let compile = |text| arguments.source.compile_as(Some(form), vec![(name.clone(), text)]);
    let options = Options {
        form,
        line_length: arguments.source.line_length.into(),
        keeps_includes,
        compile: &compile,
        files: arguments.source.files.iter().map(|path| path.display().to_string()).collect(),
        recompile: &|files| arguments.source.compile_files(files),
    };
    let conversion = parallelize(&program, &sources, &outline, &options).map_err(|error| {
        Failure::Error(format!("the program cannot be written as ADETRAN4: {error}"))
    })?;
    output::write_file(&arguments.output, &conversion.text, &sources)?;
    if arguments.json {
        let verdicts: Vec<_> =
            conversion.verdicts.iter().map(|verdict| json(verdict, &sources)).collect();
        return output::print(format!("{:#}\n", serde_json::Value::from(verdicts)).as_bytes());
    }
    for Verdict { span, parallel, reason, reductions, .. } in &conversion.verdicts {
        let verdict = if *parallel { "parallel" } else { "serial" };
        let reductions = if reductions.is_empty() {
            String::new()
        } else {
            format!(" (reductions: {})", reductions.join(", "))
        };
        eprintln!("{}: {verdict}{reductions}: {reason}", sources.place(*span));
    }
    let converted = conversion.verdicts.iter().filter(|verdict| verdict.converted).count();
    eprintln!(
        "wrote {name}: {converted} of {} loops became ranges of a pdo",
        conversion.verdicts.len()
    );
    Ok(())
}

fn folder(path: &Path) -> Option<PathBuf> {
    std::path::absolute(path).ok()?.parent()?.canonicalize().ok()
}

fn json(verdict: &Verdict, sources: &Sources) -> serde_json::Value {
    let place = sources.place(verdict.span);
    serde_json::json!({
        "file": place.file,
        "line": place.line,
        "parallel": verdict.parallel,
        "converted": verdict.converted,
        "reason": verdict.reason,
        "reductions": verdict.reductions,
    })
}
