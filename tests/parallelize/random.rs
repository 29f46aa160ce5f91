//! Random sequential programs over integer grids, whose output is a hash of all their data.

use fastrand::Rng;

const INDICES: [&str; 3] = ["i", "j", "k"];

struct Generator {
    random: Rng,
    rank: usize,
    lines: Vec<(Option<u32>, String)>,
    labels: u32,
    /// The indices of the loops around the next statement.
    open: Vec<&'static str>,
    /// The range of each index in the current nest.
    ranges: [&'static str; 3],
    /// The axis along which the current nest mostly reads.
    axis: usize,
}

pub fn program(seed: u64) -> String {
    let rank = 2 + seed as usize % 2;
    let (lines, open, ranges) = Default::default();
    let mut generator =
        Generator { random: Rng::with_seed(seed), rank, lines, labels: 0, open, ranges, axis: 0 };
    (0..6).for_each(|_| generator.nest());
    let (dims, all) = (vec!["n"; rank].join(","), INDICES[..rank].join(","));
    let sweep = |body: &str| {
        let loops: String =
            INDICES[..rank].iter().rev().map(|index| format!("do {index} = 1, n\n")).collect();
        format!("{loops}{body}\n{}", "enddo\n".repeat(rank))
    };
    let fill = sweep(&format!("a({all}) = mod(i*j+k, 7)\nb({all}) = i-j\nc({all}) = j+k"));
    let hash = sweep(&format!("h = mod(31*h + a({all}) + 3*b({all}) + 7*c({all}), 99991)"));
    let fixed =
        |text: &str| -> String { text.lines().map(|line| format!("      {line}\n")).collect() };
    let head = format!(
        "implicit integer (a-z)\nparameter (n={})\ndimension a({dims}), b({dims}), c({dims}), w(n), y(n)\n\
         data w, y, k, s, t, top, at, h /n*1, n*2, 6*1/\n{fill}do step = 1, 2",
        if rank == 2 { 24 } else { 8 }
    );
    let nests = generator.lines.iter().map(|(label, code)| {
        let label = label.map_or(String::new(), |label| label.to_string());
        let pieces: Vec<_> = code.as_bytes().chunks(60).map(String::from_utf8_lossy).collect();
        format!("{label:>5} {}\n", pieces.join("\n     &"))
    });
    let tail = format!(
        "enddo\n{hash}print '(8i9)', h, s, top, at, y\nend\n\
         subroutine smooth(x, m)\ninteger x(m)\ndo l = 2, m\nx(l) = mod(x(l) + x(l-1), 97)\nenddo\nend"
    );
    fixed(&head) + &nests.collect::<String>() + &fixed(&tail)
}

impl Generator {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn line(&mut self, code: String) {
        self.lines.push((None, code));
    }

    fn nest(&mut self) {
        self.ranges = [0; 3].map(|_| self.pick(&["2, n-1", "2, n-1", "n-1, 2, -1", "2, n-1, 2"]));
        self.axis = self.random.usize(..self.rank);
        self.descend();
    }

    fn descend(&mut self) {
        let free: Vec<_> =
            (0..self.rank).filter(|axis| !self.open.contains(&INDICES[*axis])).collect();
        let Some(axis) = self.random.choice(free) else {
            return (0..self.random.u32(1..3)).for_each(|_| self.statement());
        };
        self.labels += 1;
        let label = self.random.bool().then_some(self.labels);
        let number = label.map_or(String::new(), |label| format!("{label} "));
        self.line(format!("do {number}{} = {}", INDICES[axis], self.ranges[axis]));
        self.open.push(INDICES[axis]);
        match self.random.u32(..12) {
            0 => self.line(format!("t = {}", self.open.join("+"))),
            1 => self.descend(),
            2 if self.open.len() == self.rank - 1 && !self.open.contains(&"i") => {
                self.line(format!("call smooth(a(1,{}), n)", INDICES[1..self.rank].join(",")));
            }
            3 if self.random.bool() => {
                let jump = label.map_or("cycle".into(), |label| format!("goto {label}"));
                self.line(format!("if ({} .eq. 4) {jump}", INDICES[axis]));
            }
            _ => {}
        }
        self.descend();
        self.open.pop();
        self.lines.push((label, if label.is_some() { "continue" } else { "enddo" }.into()));
    }

    fn element(&mut self, array: &str, is_shifted: bool) -> String {
        let axis =
            if self.random.u32(..6) == 0 { self.random.usize(..self.rank) } else { self.axis };
        let mut subscripts: Vec<String> =
            INDICES[..self.rank].iter().map(|index| index.to_string()).collect();
        if is_shifted {
            subscripts[axis] =
                self.pick(&["I-1", "I+1", "I-1", "I", "2"]).replace('I', INDICES[axis]);
        }
        format!("{array}({})", subscripts.join(","))
    }

    fn statement(&mut self) {
        let [target, first, second] = [false, true, true].map(|is_shifted| {
            let array = self.pick(&["a", "b", "c"]);
            self.element(array, is_shifted)
        });
        let (along, any) = (INDICES[self.axis], self.pick(&INDICES[..self.rank]));
        let codes = match self.random.u32(..12) {
            0 => vec![format!("s = s + {first} - {second}")],
            1 => vec![
                format!("if ({first} .gt. top) then"),
                format!("top = {first}"),
                format!("at = {}", self.open.join("+30*")),
                "endif".into(),
            ],
            2 => vec![format!("y({any}) = y({any}) + {first}")],
            3 => vec![
                format!("w({along}) = mod({first} + w({along}-1), 89)"),
                format!("{target} = w({along})"),
            ],
            4 => vec![format!("t = {first}"), format!("{target} = mod(t + {second}, 83)")],
            5 => vec![format!("{target} = mod({first} + t, 79)")],
            6 => vec![format!("if ({first} .gt. 3) {target} = {second} - 1")],
            _ => vec![format!("{target} = mod(2*({first} - {second}) + {any}, 101)")],
        };
        codes.into_iter().for_each(|code| self.line(code));
    }
}
