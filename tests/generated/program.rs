//! Random host and G code.

use crate::block::{Block, Heading, INDICES, nest, range};
use crate::data::{Array, Data, Home, pick};
use crate::text::Node;
use fastrand::Rng;

const REPORT: &str = "\
n = 0
do i = -3, 40
  n = mod(31*n + nint(c(i) + 3*y(i) + 5*p(i)), 1000003)
  do j = -3, 40
    n = mod(7*n + nint(d(i«)(»‹,›j)), 1000003)
  enddo
enddo
write (*, '(a, 20(1x, i0))') 'data', n, nint(s1), nint(s2), nint(total), nint(top), nint(best), where, nint(last), bits, h, (nint(g(i)), i = 0, 4)
write (*, '(l1)') ok";

struct Generator {
    data: Data,
    rng: Rng,
    heading: Heading,
    /// The G units so far that can be called.
    units: usize,
    labels: u32,
}

/// The subroutine `case<seed>`, and its G units.
pub fn generate(seed: u64) -> Node {
    let mut rng = Rng::with_seed(seed);
    let data = Data::new(seed, &mut rng);
    let heading = Heading::new(&data, &mut rng);
    let mut generator = Generator { data, rng, heading, units: 0, labels: 0 };
    let units: Vec<Node> = (0..generator.rng.usize(1..=3)).map(|_| generator.g_unit()).collect();
    units.into_iter().fold(generator.host(), Node::then)
}

impl Generator {
    fn g_unit(&mut self) -> Node {
        let dummies: String =
            self.data.named(Home::Argument).iter().map(|name| format!("{name}, ")).collect();
        let (seed, number, declarations) =
            (self.data.seed, self.units, self.data.declarations(true));
        let head = format!(
            "«g»subroutine g{seed}x{number}({dummies}mode)\n{declarations}\nip = 0\njp = 0\nkp = 0"
        );
        let body = (0..self.rng.usize(2..=4)).map(|_| self.g_statement(2)).collect();
        self.units += 1;
        Node::around(head, body, "end")
    }

    fn call(&mut self, unit: usize) -> String {
        let mode = pick(&mut self.rng, &["0", "1", "2", "k1+0", "2-k2"]);
        format!("call g{}x{unit}({}{mode})", self.data.seed, self.data.actuals(&mut self.rng))
    }

    fn condition(&mut self) -> &'static str {
        pick(
            &mut self.rng,
            &[
                "k1 == 0",
                "k2 > 0",
                "s1 > s2",
                "ok",
                "mod(total, 2d0) == 0",
                "mode == 1",
                "mode > 0",
            ],
        )
    }

    fn g_statements(&mut self, depth: u32) -> Vec<Node> {
        (0..self.rng.usize(1..=2)).map(|_| self.g_statement(depth - 1)).collect()
    }

    fn g_statement(&mut self, depth: u32) -> Node {
        self.labels += 1;
        let label = self.labels;
        match self.rng.u8(..32) {
            0..4 if depth > 0 => {
                let trips = pick(&mut self.rng, &["2", "3", "k1", "k2+1", "mode"]);
                let mut body = self.g_statements(depth);
                body.push(self.g_statement(0));
                if self.rng.u8(..4) == 0 {
                    let jump = pick(&mut self.rng, &["exit", "cycle"]);
                    body.insert(1, Node::line(format!("if ({}) {jump}", self.condition())));
                }
                Node::around(format!("«g»do it{depth} = 1, {trips}"), body, "enddo")
            }
            4 | 5 if depth > 0 => {
                let head = format!("«g»if ({}) then", self.condition());
                self.branches(head, depth)
            }
            6 if depth > 0 => {
                let head = self.test();
                self.branches(head, depth)
            }
            7 if depth > 0 => {
                // A loop with two ways in.
                let head = format!(
                    "left{depth} = 2\nif ({}) «g»goto {label}1\n{label}0 continue",
                    self.condition()
                );
                let tail =
                    format!("left{depth} = left{depth} - 1\nif (left{depth} > 0) «g»goto {label}0");
                let first = Node::around(head, self.g_statements(depth), "");
                first.then(Node::around(
                    format!("{label}1 continue"),
                    self.g_statements(depth),
                    tail,
                ))
            }
            8..11 if self.units > 0 => {
                let unit = self.rng.usize(..self.units);
                Node::line(format!("«g»{}", self.call(unit)))
            }
            11 if depth < 2 => Node::line(format!("if ({}) return", self.condition())),
            12 | 13 => self.pcast(),
            14..17 => Node::line(pick(
                &mut self.rng,
                &[
                    "k1 = mod(k1 + 1, 3)",
                    "k2 = mod(abs(nint(total + s1)), 3)",
                    "s1 = mod(s1 + total + top + last, 41d0)",
                    "s2 = mod(s2 + ip + 2*jp + 3*kp, 43d0)",
                    "total = 0\nok = .true.",
                    "write (*, '(a, 2(1x, i0))') 'step', nint(total), nint(s1)",
                    "«pdo»‹do› ip = 1, 9+k1\ny(ip) = mod(c(ip+1) + ip, 17d0)\ntotal = total + c(ip)\n«pend»‹enddo›",
                ],
            )),
            _ => {
                // Blocks of one direction, and above all with the same ranges, can be fused.
                let (before, keep) = (self.heading.axis, self.rng.u8(..10));
                while keep >= 4 && {
                    self.heading = Heading::new(&self.data, &mut self.rng);
                    keep == 4 && self.heading.axis != before
                } {}
                Block::new(&self.data, &mut self.rng, &self.heading, INDICES).pdo()
            }
        }
    }

    fn branches(&mut self, head: String, depth: u32) -> Node {
        let otherwise = if self.rng.bool() { self.g_statements(depth) } else { Vec::new() };
        Node::around(head, self.g_statements(depth), "")
            .then(Node::around("else", otherwise, "endif"))
    }

    fn test(&mut self) -> String {
        let (heading, indices) = (Heading::new(&self.data, &mut self.rng), ["ia", "ja", "ka"]);
        let mut ranges = heading.ranges(indices);
        let is_along = self.rng.bool();
        if is_along {
            ranges.push(format!("i = {}", range(&mut self.rng, self.data.region[heading.axis], 0)));
        }
        let condition = Block::new(&self.data, &mut self.rng, &heading, indices).test(is_along);
        let (word, start, operator) =
            pick(&mut self.rng, &[("ifall", "true", "and"), ("ifany", "false", "or")]);
        let (open, close) = nest("", &ranges);
        let plain = format!(
            "holds = .{start}.\n{open}holds = holds .{operator}. {condition}\n{close}if (holds) then"
        );
        format!("«{word} ({}) ({condition}) then»‹{plain}›", ranges.join(", "))
    }

    fn point(&mut self) -> Vec<String> {
        let subscript = |(first, last): &(i32, i32)| match self.rng.u8(..4) {
            0 => format!("{first}+k2"),
            _ => self.rng.i32(*first..=*last).to_string(),
        };
        self.data.region.iter().map(subscript).collect()
    }

    fn pcast(&mut self) -> Node {
        let (array, mut subscripts) = (pick(&mut self.rng, &self.data.arrays), self.point());
        let mut axes: Vec<usize> = (0..subscripts.len()).collect();
        self.rng.shuffle(&mut axes);
        axes.truncate(self.rng.usize(0..=2));
        let mut ranges = Vec::new();
        for (axis, index) in axes.into_iter().zip(["ip", "jp"]) {
            ranges.push(format!("{index} = {}", range(&mut self.rng, self.data.region[axis], 0)));
            subscripts[axis] = index.into();
        }
        let targets: [&[&str]; 3] =
            [&["s1", "s2"], &["c(ip)", "y(ip)", "s2"], &["d(jp«)(»‹,›ip)", "c(jp)"]];
        let element = array.reference(&subscripts, &array.any_component(&mut self.rng));
        let value = if self.rng.u8(..6) == 0 {
            format!("blend({}, 3d0)", array.as_double(element))
        } else {
            element
        };
        let (head, tail) = nest("pcast", &ranges);
        Node::line(format!(
            "{head}{} = {value}\n{tail}",
            pick(&mut self.rng, targets[ranges.len()])
        ))
    }

    fn host(&mut self) -> Node {
        let (seed, declarations) = (self.data.seed, self.data.declarations(false));
        let head = format!(
            "subroutine case{seed}\n{declarations}\nk1 = {}\nk2 = {}\ns1 = 3\ns2 = 5\nok = .true.\n\
             do i = -3, 40\nc(i) = mod(i*i, 11)\np(i) = mod(i, 7)\nenddo",
            self.rng.u8(..3),
            self.rng.u8(..3),
        );
        let arrays: Vec<Array> =
            self.data.arrays.iter().filter(|array| array.home != Home::Machine).cloned().collect();
        let mut body = Vec::new();
        for (number, array) in arrays.iter().enumerate().filter(|_| self.rng.u8(..8) > 0) {
            let fill = format!("# = mod({}*i + j*j + 5*k + 7*m + i*j + 40, 23)", number + 2);
            body.push(Node::line(everywhere(&self.data, array, &fill)));
        }
        let mut steps = vec![Node::line(self.call(self.units - 1))];
        for _ in 0..self.rng.usize(..3) {
            let (array, unit) = (pick(&mut self.rng, &arrays), self.rng.usize(..self.units));
            let element = array.reference(&self.point(), "1");
            let step = match self.rng.u8(..5) {
                0 => format!("{element} = k1 + 11"),
                1 => format!("if ({element} > 9) k2 = 2 - k2"),
                2 => format!("if (k1 == 1) then\n{}\nendif", checksum(&self.data, &array)),
                _ => self.call(unit),
            };
            steps.push(Node::line(step));
        }
        self.rng.shuffle(&mut steps);
        match self.rng.u8(..4) {
            0 => body.push(Node::around(
                format!("do it = 1, {}", pick(&mut self.rng, &["2", "k2+1"])),
                steps,
                "enddo",
            )),
            _ => body.extend(steps),
        }
        let shown = arrays.iter().filter(|_| self.rng.u8(..8) > 0);
        body.extend(shown.map(|array| Node::line(checksum(&self.data, array))));
        body.push(Node::line(REPORT));
        Node::around(head, body, "end")
    }
}

/// A DO nest that runs the statement with each element in place of `#`.
fn everywhere(data: &Data, array: &Array, statement: &str) -> String {
    let indices: Vec<String> =
        ["i", "j", "k"][..data.region.len()].iter().map(|index| index.to_string()).collect();
    let bounds = data.bounds(array.padding);
    let ranges = indices
        .iter()
        .zip(bounds)
        .map(|(index, bounds)| format!("{index} = {}", bounds.replace(':', ", ")));
    let ranges = ranges.chain([format!("m = 1, {}", array.components.max(1))]);
    let inner = statement.replace('#', &array.reference(&indices, "m"));
    "k = 0\n".to_owned() + &ranges.fold(inner, |inner, range| format!("do {range}\n{inner}\nenddo"))
}

fn checksum(data: &Data, array: &Array) -> String {
    let sum = everywhere(data, array, "n = mod(31*n + int(#), 1000003)");
    format!("n = 0\n{sum}\nwrite (*, '(a, 1x, i0)') '{}', n", array.name)
}
