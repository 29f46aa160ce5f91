//! Turns the text of a VPP Fortran program into free-form Fortran that calls `pes.f90` for each directive.
//! It shares nothing with the printer, and panics at any directive that it does not know.

use std::collections::HashMap;

pub struct Translation {
    pub fortran: String,
    /// The directives and clauses that move data. Running the program with a position here deletes that one.
    pub deletable: Vec<String>,
}

pub fn translate(text: &str) -> Translation {
    let mut translator = Translator::default();
    for line in logical_lines(text) {
        match line.strip_prefix("!XOCL ") {
            Some(directive) => translator.directive(directive),
            None => translator.statement(line.trim()),
        }
    }
    Translation { fortran: translator.lines.join("\n") + "\n", deletable: translator.deletable }
}

/// Without comments, and with continuation lines joined.
fn logical_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for line in
        text.lines().filter(|line| line.starts_with("!XOCL") || !line.starts_with(['c', '!', '*']))
    {
        assert!(line.chars().count() <= 72, "too long for fixed form: {line}");
        match line.strip_prefix("     &").or(line.strip_prefix("!XOCL&")) {
            Some(rest) => lines.last_mut().expect("a line to continue").push_str(rest),
            None => lines.push(line.into()),
        }
    }
    lines
}

#[derive(Default)]
struct Translator {
    lines: Vec<String>,
    deletable: Vec<String>,
    tags: Vec<String>,
    unit: Declarations,
    /// The partition of a SPREAD whose DO is yet to come.
    spread: Option<String>,
    /// The variable of the loop that is shared out.
    index: String,
    /// Within a SPREAD MOVE, the line where it starts.
    move_start: Option<usize>,
}

#[derive(Default)]
struct Declarations {
    /// As arguments for `pes.f90`.
    partitions: HashMap<String, String>,
    /// By name, as arguments for `pes.f90`.
    locals: Vec<(String, String)>,
    /// Each global name, with its local array once the EQUIVALENCE has come.
    globals: Vec<(String, Option<String>)>,
}

/// The text within each outermost pair of parentheses.
fn parenthesized(text: &str) -> Vec<&str> {
    let (mut depth, mut start, mut found) = (0, 0, Vec::new());
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '(') - i32::from(character == ')');
        match (character, depth) {
            ('(', 1) => start = at + 1,
            (')', 0) => found.push(&text[start..at]),
            _ => {}
        }
    }
    found
}

fn cut<'a>(text: &'a str, separator: &str) -> (&'a str, &'a str) {
    text.split_once(separator).unwrap_or_else(|| panic!("no `{separator}` in `{text}`"))
}

impl Translator {
    fn statement(&mut self, line: &str) {
        let is_heading = ["program ", "subroutine "].iter().any(|word| line.starts_with(word))
            && !line.contains('=');
        if is_heading {
            self.unit = Declarations::default();
            self.add(if line.starts_with("program") { "subroutine ade_main" } else { line });
            return self.add("use ade_pes");
        }
        if let Some((name, local @ None)) = self.unit.globals.last_mut() {
            let (global, array) = cut(parenthesized(line)[0], ",");
            assert!(line.starts_with("equivalence") && global == name, "{name} has no storage");
            return *local = Some(array.trim().into());
        }
        if let Some(partition) = self.spread.take() {
            self.index = cut(cut(line, "do ").1, " =").0.into();
            self.add(line);
            return self
                .add(format!("if (.not. ade_owns({partition}, int({}))) cycle", self.index));
        }
        self.add(line);
    }

    fn directive(&mut self, text: &str) {
        let compact = text.replace(' ', "");
        let operands = parenthesized(&compact);
        let after = |keyword: &str| compact.strip_prefix(keyword);
        if after("PROCESSOR").is_some() {
            assert_eq!(operands, ["3"]);
        } else if let Some(definition) = after("INDEXPARTITION") {
            let (name, operands) = cut(definition, "=");
            self.unit.partitions.insert(name.into(), self.partition(operands));
        } else if let Some(array) = after("LOCAL") {
            self.unit.locals.push((cut(array, "(").0.into(), self.split_array(array)));
        } else if let Some(name) = after("GLOBAL") {
            self.unit.globals.push((name.into(), None));
        } else if compact == "PARALLELREGION" {
            for (_, array) in self.unit.locals.clone() {
                self.add(format!("call ade_poison({array})"));
            }
        } else if compact == "ENDPARALLEL" {
            self.meet();
        } else if compact == "BARRIER" {
            self.barrier();
        } else if let Some(partition) = after("SPREADDO/").or(after("SPREADNOBARRIERDO/")) {
            self.spread = Some(self.partition(partition));
        } else if let Some(partitions) = after("SPREADMOVE/") {
            let kept = self.kept(text);
            self.add(format!("if ({kept}) then"));
            self.spread = Some(self.partition(partitions.trim_end_matches(",:")));
            self.move_start = Some(self.lines.len());
        } else if let Some(clauses) = after("ENDSPREAD") {
            self.end_spread(clauses);
        } else if after("MOVEWAIT").is_some() {
            let (kept, tag) = (self.kept(text), self.tag(operands[0]));
            self.add(format!("if ({kept}) call ade_wait({tag})"));
        } else if after("UNIFY").is_some() {
            let (kept, tag) = (self.kept(text), self.tag(operands[1]));
            self.meet();
            self.add(format!(
                "if ({kept}) call ade_unify({}, {tag})",
                self.split_array(operands[0])
            ));
        } else if after("BROADCAST").is_some() {
            let kept = self.kept(text);
            self.meet();
            self.add(format!("if ({kept}) call ade_broadcast({}, {})", operands[0], operands[1]));
        } else {
            panic!("unknown directive {text}");
        }
    }

    fn end_spread(&mut self, clauses: &str) {
        if let Some(start) = self.move_start.take() {
            let tag = self.tag(parenthesized(clauses)[0]);
            let is_copy = |line: &&mut String| {
                !["do ", "end do", "if ("].iter().any(|word| line.starts_with(word))
            };
            for line in self.lines[start..].iter_mut().filter(is_copy) {
                let (to, from) = cut(line, "=");
                *line = format!("call ade_move({to}, {from}, {tag})");
            }
            self.add("end if");
        } else if clauses != "NOBARRIER" {
            self.meet();
            clauses.split(',').for_each(|clause| self.reduce(clause));
        }
        // Each PE leaves the loop at an index of its own.
        self.add(format!("{} = 127", self.index));
    }

    fn reduce(&mut self, clause: &str) {
        let var = parenthesized(clause)[0];
        let [a, b, c] = [1, 2, 3].map(|pe| format!("transfer(ade_bytes(:, {pe}), [{var}])"));
        let combined = match cut(clause, "(").0 {
            "SUM" => format!("{a} + {b} + {c}"),
            function @ ("MAX" | "MIN") => format!("{function}({a}, {b}, {c})"),
            _ => panic!("unknown reduction {clause}"),
        };
        let kept = self.kept(clause);
        self.add(format!("call ade_gather({var})"));
        self.add(format!("if ({kept}) call ade_store({var}, transfer({combined}, [0_1]))"));
    }

    fn barrier(&mut self) {
        self.meet();
        for (global, local) in self.unit.globals.clone() {
            let array = self.unit.locals.iter().find(|(name, _)| Some(name) == local.as_ref());
            self.add(format!("call ade_publish({global}, {})", array.expect("a LOCAL array").1));
        }
    }

    /// From a declared name, or from `(PROC=pe,INDEX=1:9,PART=BAND)`.
    fn partition(&self, text: &str) -> String {
        if !text.starts_with('(') {
            return self.unit.partitions[text].clone();
        }
        let indices = text.split_once("INDEX=").map_or("1:1", |(_, rest)| cut(rest, ",").0);
        format!("[{}, {}]", indices.replace(':', ", "), u8::from(text.ends_with("PART=CYCLIC)")))
    }

    /// From `a(:,/p,:)`.
    fn split_array(&self, text: &str) -> String {
        let name = cut(text, "(").0;
        let mut subscripts = parenthesized(text)[0].split(',').zip(1..);
        let (partition, dimension) =
            subscripts.find(|(subscript, _)| *subscript != ":").expect("a partition");
        format!(
            "{name}, {dimension}, lbound({name}, {dimension}), {}",
            self.partition(&partition[1..])
        )
    }

    fn tag(&mut self, name: &str) -> usize {
        self.tags.iter().position(|known| known == name).unwrap_or_else(|| {
            self.tags.push(name.into());
            self.tags.len() - 1
        })
    }

    /// The condition that a directive has not been deleted.
    fn kept(&mut self, directive: &str) -> String {
        self.deletable.push(directive.into());
        format!("ade_kept({})", self.deletable.len() - 1)
    }

    fn meet(&mut self) {
        self.add(format!("call ade_meet({})", self.lines.len()));
    }

    fn add(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }
}
