//! Random integer programs: one loop, and a few statements that look at what it left.

use fastrand::Rng;

pub struct Generator {
    random: Rng,
    /// Whether all subscripts, bounds and conditions are affine in the indices alone, and nothing jumps.
    is_affine: bool,
    indices: Vec<&'static str>,
    /// Labels further on, which a jump may reach from here.
    ahead: Vec<u32>,
    labels: u32,
}

impl Generator {
    pub fn new(seed: u64, is_affine: bool) -> Generator {
        Generator {
            random: Rng::with_seed(seed),
            is_affine,
            indices: Vec::new(),
            ahead: Vec::new(),
            labels: 0,
        }
    }

    pub fn program(&mut self) -> String {
        let (nest, rest) = (self.nest(3), self.list(1));
        let looks: String = (0..2).map(|_| format!("look = {}\n", self.place())).collect();
        let everything = ["", "do i = -9, 20\nlook = a(i)\nenddo\n"][self.random.usize(..2)];
        let declarations =
            "implicit integer (a-z)\ndimension a(-99:99), b(-99:99,-99:99), data(-99:99)";
        format!("{declarations}\n{nest}{rest}{looks}{everything}end\n")
    }

    pub fn arithmetic(&mut self, depth: u32) -> String {
        if depth == 0 {
            return self.pick(&["i", "j", "2", "(-3)"]).into();
        }
        let (a, b) = (self.arithmetic(depth - 1), self.arithmetic(depth / 2));
        let shape = self.pick(&[
            "(A+B)", "(A-B)", "(A-2*B)", "(A*B)", "(A/(-2))", "mod(A,3)", "min(A,B)", "max(A,B)",
            "abs(A)",
        ]);
        shape.replace('A', &a).replace('B', &b)
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn index(&mut self) -> &'static str {
        let inner = self.indices.last().copied().unwrap_or("2");
        if self.random.bool() {
            inner
        } else {
            self.random.choice(self.indices.clone()).unwrap_or("1")
        }
    }

    fn subscript(&mut self) -> String {
        let affine = ["I", "I", "I", "I+1", "I-1", "2*I", "2*I+1", "4-I", "I+J", "1", "2"];
        let other = ["n", "I+n", "data(I)", "mod(t,3)", "I/2", "mod(k,9)"];
        let shape = if self.is_affine || self.random.u32(..5) > 0 {
            self.pick(&affine)
        } else {
            self.pick(&other)
        };
        shape.replace('I', self.index()).replace('J', self.index())
    }

    fn place(&mut self) -> String {
        match self.random.u32(..6) {
            0..3 => format!("a({})", self.subscript()),
            3 => format!("b({},{})", self.subscript(), self.subscript()),
            _ => self.pick(&["s", "t"]).into(),
        }
    }

    fn condition(&mut self) -> String {
        let comparison = self.pick(&["<", "<=", "==", "/=", ">"]);
        match self.random.u32(..if self.is_affine { 1 } else { 6 }) {
            0..2 => format!("{} {comparison} {}", self.index(), self.subscript()),
            2 => format!("n {comparison} 2"),
            3 => format!("{} {comparison} 2", self.place()),
            4 => format!("data({}) {comparison} 2", self.index()),
            _ => format!(
                "({} {} {})",
                self.condition(),
                self.pick(&[".and.", ".or."]),
                self.condition()
            ),
        }
    }

    fn nest(&mut self, size: u32) -> String {
        let affine = ["1, 4", "1, 4", "0, 5", "4, 1, -1", "1, 6, 2", "7, 0, -3", "1, I", "I, 4"];
        let other = [
            "1, n",
            "n, 1, -1",
            "2, n+1",
            "1, data(I)",
            "1, min(I,3)",
            "1, 5, n+1",
            "1, min(k,6)-1",
        ];
        let range = if self.is_affine || self.random.bool() {
            self.pick(&affine)
        } else {
            self.pick(&other)
        };
        let (range, index) =
            (range.replace('I', self.index()), ["i", "j", "k"][self.indices.len()]);
        self.indices.push(index);
        let body = self.list(size);
        self.indices.pop();
        format!("do {index} = {range}\n{body}enddo\n")
    }

    fn list(&mut self, size: u32) -> String {
        self.labels += 1;
        let label = self.labels;
        self.ahead.push(label);
        let fill = !self.is_affine && size > 1 && self.indices.len() == 1 && self.random.bool();
        let fill = if fill { self.nest(2) } else { String::new() };
        let stmts: String =
            (0..self.random.u32(1..=size.max(1))).map(|_| self.stmt(size)).collect();
        self.ahead.pop();
        format!("{fill}{stmts}{label} continue\n")
    }

    fn stmt(&mut self, size: u32) -> String {
        let (target, free) = (self.place(), format!("data({})", self.index()));
        match self.random.u32(..if self.is_affine { 11 } else { 18 }) {
            0..3 if size > 1 && self.indices.len() < 3 => self.nest(size - 1),
            3 if size > 0 => format!(
                "if ({}) then\n{}else\n{}endif\n",
                self.condition(),
                self.list(size - 1),
                self.list(size - 1)
            ),
            4 => format!("if ({}) {target} = {free}\n", self.condition()),
            5 | 6 => format!("{target} = {} + {free}\n", self.place()),
            7 => format!("{target} = {target} {} {free}\n", self.pick(&["+", "+", "-", "*"])),
            8 => format!("b(9,{}) = {target}\n", self.indices.first().unwrap_or(&"0")),
            11 | 14 | 15 => format!(
                "if ({}) goto {}\n",
                self.condition(),
                self.random.choice(&self.ahead).unwrap_or(&0)
            ),
            12 => format!("if ({free} {} {target}) {target} = {free}\n", self.pick(&[">", "<="])),
            13 if size > 1 => self.cycle(),
            16 | 17 if size > 1 => {
                let steps = [
                    "p = p + 1\n",
                    "a(p) = 1\n",
                    "a(p+1) = 2\np = p + 1\n",
                    "if (n > 2) p = p - 1\n",
                ];
                let (first, second) = (self.pick(&steps), self.pick(&steps));
                let (start, condition) = (self.pick(&["0", "0", "1"]), self.condition());
                format!(
                    "p = {start}\ndo q = 1, 3\nif ({condition}) then\n{first}{second}endif\nenddo\ndo q = 1, p\ns = s + a(q)\nenddo\n"
                )
            }
            _ => format!("{target} = {free}\n"),
        }
    }

    /// A loop made of jumps, which may be entered in the middle.
    fn cycle(&mut self) -> String {
        let [head, middle] = [self.labels + 1, self.labels + 2];
        self.labels += 2;
        let (condition, first, second) = (self.condition(), self.list(1), self.list(1));
        format!(
            "c{head} = 0\nif ({condition}) goto {middle}\n{head} continue\n{first}{middle} continue\n{second}\
             c{head} = c{head} + 1\nif (c{head} < n) goto {head}\n"
        )
    }
}
