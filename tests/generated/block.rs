//! Random `pdo` blocks.

use crate::data::{Array, DOUBLE, Data, pick};
use crate::text::Node;
use fastrand::Rng;

/// A block's direction and ranges.
#[derive(Clone)]
pub struct Heading {
    pub axis: usize,
    ranges: Vec<(usize, String)>,
}

pub const INDICES: [&str; 3] = ["ip", "jp", "kp"];

/// Part of an axis that keeps `margin` points from each end. It may be empty, and known only at run time.
pub fn range(rng: &mut Rng, (first, last): (i32, i32), margin: i32) -> String {
    let (first, last) = (first + margin, last - margin);
    match rng.u8(..20) {
        0..10 => format!("{first}, {last}"),
        10..12 => format!("{}, {}", first + 1, last - 1),
        12 => format!("{}, {}", rng.i32(first..=last), rng.i32(first..=last)),
        13 | 14 => format!("{last}, {first}, {}", pick(rng, &[-1, -1, -2])),
        15 | 16 => format!("{}, {last}, {}", first + rng.i32(0..2), pick(rng, &["2", "3", "k1+1"])),
        17 => format!("{first}+k1, {last}"),
        18 => format!("{first}+k2, {last}-k1"),
        _ => format!("{first}, min({last}, {first}+9*k2-1)"),
    }
}

/// The opening and closing lines of a block, or of its DO nest.
pub fn nest(word: &str, ranges: &[String]) -> (String, String) {
    let loops: String = ranges.iter().rev().map(|range| format!("do {range}\n")).collect();
    (
        format!("«{word} {}»\n‹{loops}›", ranges.join(", ")),
        format!("«pend»\n‹{}›", "enddo\n".repeat(ranges.len())),
    )
}

impl Heading {
    pub fn new(data: &Data, rng: &mut Rng) -> Heading {
        let axis = rng.usize(..data.region.len());
        let others = (0..data.region.len()).filter(|other| *other != axis);
        let mut ranges: Vec<_> =
            others.map(|other| (other, range(rng, data.region[other], 0))).collect();
        rng.shuffle(&mut ranges);
        Heading { axis, ranges }
    }

    pub fn ranges(&self, indices: [&str; 3]) -> Vec<String> {
        self.ranges.iter().map(|(axis, range)| format!("{} = {range}", indices[*axis])).collect()
    }
}

/// What a block may reduce or collect, and how blocks that do not may read it.
const RESULTS: [(&str, &str); 9] = [
    ("total", "mod(total,13d0)"),
    ("top", "mod(top,7d0)"),
    ("best", "mod(best+where,11d0)"),
    ("bits", "dble(iand(bits,7))"),
    ("h", "dble(mod(h(k1),5))"),
    ("g", "mod(g(2),9d0)"),
    ("ok", "2d0"),
    ("y", "y(#)"),
    ("last", "last"),
];

pub struct Block<'a> {
    data: &'a Data,
    rng: &'a mut Rng,
    heading: &'a Heading,
    indices: [&'a str; 3],
    results: Vec<&'static str>,
    /// Private values that are set here.
    known: Vec<String>,
    /// Inside a loop along the segment: how far `i` keeps from the ends.
    margin: Option<i32>,
    in_component_loop: bool,
}

impl<'a> Block<'a> {
    pub fn new(
        data: &'a Data,
        rng: &'a mut Rng,
        heading: &'a Heading,
        indices: [&'a str; 3],
    ) -> Self {
        let (results, known) = (Vec::new(), Vec::new());
        Block {
            data,
            rng,
            heading,
            indices,
            results,
            known,
            margin: None,
            in_component_loop: false,
        }
    }

    pub fn pdo(mut self) -> Node {
        self.results =
            RESULTS.iter().map(|result| result.0).filter(|_| self.rng.u8(..9) == 0).collect();
        let (mut head, mut tail) = nest("pdo", &self.heading.ranges(self.indices));
        let mut body = Vec::new();
        if self.rng.u8(..12) == 0 {
            head = format!("‹saved = p›\n{head}«private p»\n‹p = saved›");
            tail += "‹p = saved›";
            body.push(Node::line(format!("p(k1+1) = {}", self.bounded())));
            self.known.extend(["p(2)".into(), "p(k2)".into()]);
        }
        if self.results.contains(&"last") {
            body.push(Node::line(format!("last = {}", self.bounded())));
        }
        if self.rng.u8(..12) == 0 {
            body.push(Node::line(format!("if ({}) cycle", self.condition())));
        }
        body.extend(self.groups(2));
        for result in self.results.clone() {
            let update = |block: &mut Self| vec![block.update(result)];
            body.push(if result != "y" && self.rng.bool() {
                self.along("", update)
            } else {
                self.update(result)
            });
        }
        Node::around(head, body, tail)
    }

    pub fn test(mut self, is_along: bool) -> String {
        self.margin = is_along.then_some(0);
        let array = self.array();
        format!(
            "{} {} {}",
            self.element(&array),
            pick(self.rng, &["<", ">", "/="]),
            self.rng.i32(-20..90)
        )
    }

    fn index(&mut self) -> &'a str {
        self.indices[pick(self.rng, &self.heading.ranges).0]
    }

    fn array(&mut self) -> Array {
        pick(self.rng, &self.data.arrays)
    }

    fn reference(&self, array: &Array, along: &str, component: &str) -> String {
        let subscript = |axis: usize| match axis {
            _ if axis == self.heading.axis => along.to_owned(),
            _ if self.data.seed.is_multiple_of(2) && self.data.region.len() == 2 => {
                format!("«/»{}«/»", self.indices[axis])
            }
            _ => self.indices[axis].to_owned(),
        };
        array.reference(&(0..self.data.region.len()).map(subscript).collect::<Vec<_>>(), component)
    }

    fn position(&mut self) -> String {
        let (first, last) = self.data.region[self.heading.axis];
        match (self.margin, self.rng.u8(..20)) {
            (Some(_), 0..11) | (Some(0), 11..16) => "i".into(),
            (Some(_), 11..16) => pick(self.rng, &["i-1", "i+1"]).into(),
            (Some(_), 16) => format!("{}-i", first + last),
            (_, 17) => format!("{first}+k2"),
            (_, 18) => format!("{first}+mod({}+3,{})", self.index(), last - first + 1),
            _ => pick(self.rng, &[first, first + 1, last - 1, last]).to_string(),
        }
    }

    fn element(&mut self, array: &Array) -> String {
        let is_looped = self.in_component_loop && array.components > 0;
        let component = if is_looped { "m".into() } else { array.any_component(self.rng) };
        let position = self.position();
        self.reference(array, &position, &component)
    }

    fn leaf(&mut self) -> String {
        match self.rng.u8(..16) {
            0..3 if !self.known.is_empty() => pick(self.rng, &self.known),
            3 => format!("{}d0", self.rng.i32(1..9)),
            4 => pick(self.rng, &["s1", "s2", "dble(mode)"]).into(),
            5 => format!(
                "dble({})",
                if self.margin.is_some() && self.rng.bool() { "i" } else { self.index() }
            ),
            6 => format!(
                "c({})",
                if self.rng.bool() { self.position() } else { self.index().into() }
            ),
            7 => match pick(self.rng, &RESULTS) {
                (name, _) if self.results.contains(&name) => "s1".into(),
                ("y", _) if self.rng.bool() => {
                    format!("d({}«)(»‹,›{})", self.position(), self.index())
                }
                (_, read) => read.replace('#', &self.position()),
            },
            _ => {
                let array = self.array();
                array.as_double(self.element(&array))
            }
        }
    }

    /// Leaves are below 100, so two levels stay below 10^8.
    fn value(&mut self, depth: u32) -> String {
        if depth == 0 || self.rng.u8(..6) == 0 {
            return self.leaf();
        }
        let (a, b) = (self.value(depth - 1), self.value(depth - 1));
        match self.rng.u8(..14) {
            0..6 => format!("({a} + {b})"),
            6..8 => format!("({a} - {b})"),
            8..11 => format!("{a}*{b}"),
            11 => format!("{}({a}, {b})", pick(self.rng, &["min", "max"])),
            12 => format!("blend({a}, {b})"),
            _ => format!("abs({a} - {b})"),
        }
    }

    fn bounded(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => self.leaf(),
            1..4 => format!("max(-90d0, min(90d0, {} - {}))", self.value(1), self.leaf()),
            4 => format!("aint(({} + {})/2)", self.leaf(), self.leaf()),
            _ => format!("mod({}, 97d0)", self.value(2)),
        }
    }

    fn condition(&mut self) -> String {
        match self.rng.u8(..8) {
            0 => format!("mod({},2) == 0", self.index()),
            1 => "k1 > 0".into(),
            2 if self.margin.is_some() => {
                format!("i > {}", pick(self.rng, &["2", self.indices[self.heading.ranges[0].0]]))
            }
            3 => format!(
                "{} {} {}",
                self.condition(),
                pick(self.rng, &[".and.", ".or."]),
                self.condition()
            ),
            _ => format!("{} {} {}", self.value(1), pick(self.rng, &["<", ">=", ">"]), self.leaf()),
        }
    }

    fn store(&mut self) -> Node {
        let array = self.array();
        let target = self.element(&array);
        if array.ty == "integer" && self.rng.bool() {
            return Node::line(format!(
                "{target} = mod(3*{} + {}, 61)",
                self.element(&array),
                self.index()
            ));
        }
        Node::line(format!("{target} = {}", self.bounded()))
    }

    fn with<T>(&mut self, known: &[&str], make: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.known.len();
        self.known.extend(known.iter().map(|name| name.to_string()));
        let made = make(self);
        self.known.truncate(before);
        made
    }

    fn along(&mut self, before: &str, body: impl FnOnce(&mut Self) -> Vec<Node>) -> Node {
        let margin = self.rng.i32(0..2);
        let range = range(self.rng, self.data.region[self.heading.axis], margin);
        self.margin = Some(margin);
        let body = body(self);
        self.margin = None;
        Node::around(format!("{before}\ndo i = {range}"), body, "enddo")
    }

    fn groups(&mut self, depth: u32) -> Vec<Node> {
        (0..self.rng.usize(1..=2)).map(|_| self.group(depth)).collect()
    }

    fn group(&mut self, depth: u32) -> Node {
        let (first, last) = self.data.region[self.heading.axis];
        let (is_outside, below) =
            (self.margin.is_none() && !self.in_component_loop, depth.saturating_sub(1));
        match self.rng.u8(..24) {
            _ if depth == 0 => self.store(),
            0..9 if is_outside => self.along("", |block| block.groups(below)),
            9 | 10 if is_outside => {
                let start = format!("t = {}", self.bounded());
                self.with(&["t"], |block| {
                    block.along(&start, |block| {
                        vec![Node::line(format!("t = {}", block.bounded())), block.store()]
                    })
                })
            }
            11 | 12 if is_outside => {
                self.margin = Some(0);
                let fill = format!("do i = {first}, {last}\nw(i) = {}\nenddo", self.bounded());
                self.margin = None;
                let mirrored = format!("w({}-i)", first + last);
                self.with(&["w(i)", &mirrored], |block| {
                    block.along(&fill, |block| block.groups(below))
                })
            }
            13..16 if is_outside => self.call(),
            0..3 | 16 | 17 => {
                let head = format!("if ({}) then", self.condition());
                let otherwise = if self.rng.bool() { self.groups(below) } else { Vec::new() };
                Node::around(head, self.groups(below), "")
                    .then(Node::around("else", otherwise, "endif"))
            }
            3..5 | 18 if !self.in_component_loop => {
                self.in_component_loop = true;
                let fill = format!("do m = 1, 2\ne(m) = {}\nenddo\ndo m = 1, 2", self.bounded());
                let body = self.with(&["e(m)", "e(3-m)"], |block| block.groups(0));
                self.in_component_loop = false;
                Node::around(fill, body, "enddo")
            }
            5 | 6 | 19 => {
                let head = format!("q = {}", self.bounded());
                Node::around(head, self.with(&["q"], |block| block.groups(0)), "")
            }
            20 => {
                let head = format!("n = nint(abs({}))\ndo while (n > 20)\nn = n/2", self.leaf());
                Node::around(head, self.with(&["dble(n)"], |block| block.groups(0)), "enddo")
            }
            21 if self.margin.is_some() => Node::line(format!(
                "if ({}) {}",
                self.condition(),
                pick(self.rng, &["exit", "cycle"])
            )),
            _ => self.store(),
        }
    }

    fn call(&mut self) -> Node {
        let mut arrays: Vec<&Array> =
            self.data.arrays.iter().filter(|array| array.ty == DOUBLE).collect();
        self.rng.shuffle(&mut arrays);
        let Some(array) = arrays.pop() else { return self.store() };
        let (first, last) = self.data.region[self.heading.axis];
        let (first, last) = (first + self.rng.i32(0..2), last - self.rng.i32(0..2));
        let (along, count) = match self.rng.u8(..4) {
            0 => (format!("{first}:{last}-k1/2"), format!("{}-k1/2", last - first + 1)),
            _ => (format!("{first}:{last}"), (last - first + 1).to_string()),
        };
        let component = array.any_component(self.rng);
        let segment = self.reference(array, &along, &component);
        Node::line(match self.rng.u8(..6) {
            0 | 1 if array.components > 0 => {
                format!(
                    "call pair({}, {count}, {})",
                    self.reference(array, &along, ":"),
                    pick(self.rng, &["k2", "1"])
                )
            }
            2 if array.components > 0 => {
                format!("call flat({}, 2*({count}))", self.reference(array, &along, ":"))
            }
            2 => format!("call flat({segment}, {count})"),
            3 => format!("call bump({}, {}+1)", self.element(array), self.index()),
            _ => {
                let other =
                    arrays.pop().map_or("c(k1)".into(), |other| self.reference(other, &along, "1"));
                format!("call sweep({segment}, {other}, {count}, 1 + {})", self.leaf())
            }
        })
    }

    fn update(&mut self, result: &str) -> Node {
        let (value, index) = (self.bounded(), self.index());
        let bin = format!("q = {value}\nn = mod(abs(nint(q)), 5)");
        let update = match result {
            "total" => format!("total = total {} {value}", pick(self.rng, &["+", "-"])),
            "top" if self.rng.bool() => format!("top = max(top, {value})"),
            "top" => format!("q = {value}\nif (q < top) top = q"),
            "best" => {
                let comparison = pick(self.rng, &[">", ">=", "<", "<="]);
                format!(
                    "q = {value}\nif (q {comparison} best) then\nbest = q\nwhere = {index}\nendif"
                )
            }
            "bits" => format!("bits = ieor(bits, nint({value}))"),
            "h" => format!("{bin}\nh(n) = h(n) + 1"),
            "g" => format!("{bin}\ng(n) = g(n) + q"),
            "ok" => format!("ok = ok .and. ({})", self.condition()),
            "y" => match &self.heading.ranges[..] {
                [(a, _), (b, _)] => {
                    format!("d({}«)(»‹,›{}) = {value}", self.indices[*a], self.indices[*b])
                }
                _ => format!("y({index}{}) = {value}", pick(self.rng, &["", "+1"])),
            },
            _ => return self.store(),
        };
        if self.rng.u8(..4) == 0 {
            return Node::around(
                format!("if ({}) then", self.condition()),
                vec![Node::line(update)],
                "endif",
            );
        }
        Node::line(update)
    }
}
