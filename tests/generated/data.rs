//! A random program's data.
//!
//! Every value is a small whole number, so all arithmetic is exact in any order and outputs compare as text.

use fastrand::Rng;

pub const DOUBLE: &str = "real*8";

#[derive(Clone)]
pub struct Array {
    pub name: String,
    pub ty: &'static str,
    /// Zero if it has no second list.
    pub components: i32,
    /// How far its bounds reach beyond the region's.
    pub padding: i32,
    pub home: Home,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Common,
    Argument,
    /// In a COMMON block that the host does not declare.
    Machine,
}

pub struct Data {
    pub seed: u64,
    /// Each axis has at least 4 points, within -1..=37.
    pub region: Vec<(i32, i32)>,
    pub arrays: Vec<Array>,
}

/// `k1` and `k2` are 0, 1 or 2. Blocks only read the first line; they reduce or collect into the second.
const REPLICATED: &str = "\
real*8 s1, s2, c(-3:40), p(-3:40), total, top, best, last, y(-3:40), d(-3:40«)(»‹,›-3:40), g(0:4)
integer k1, k2, bits, where, h(0:4)
logical ok";

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

impl Data {
    pub fn new(seed: u64, rng: &mut Rng) -> Data {
        let rank = rng.usize(2..=3);
        let long = rng.usize(..rank + 1);
        let axis = |axis: usize| {
            let is_long = axis == long || rank == 2 && rng.bool();
            let points =
                pick(rng, if is_long { &[8, 13, 16, 19, 33, 37] } else { &[4, 5, 6, 7, 9, 10] });
            let first = pick(rng, &[1, 1, 1, 0, -1]);
            (first, first + points - 1)
        };
        let region = (0..rank).map(axis).collect();
        let mut arrays: Vec<Array> = Vec::new();
        for name in ["u", "v", "a", "b"].into_iter().take(rng.usize(2..=4)) {
            let fresh = Array {
                name: name.into(),
                ty: pick(rng, &[DOUBLE, DOUBLE, DOUBLE, DOUBLE, "real", "integer"]),
                components: pick(rng, &[0, 0, 2, 3]),
                padding: pick(rng, &[0, 0, 0, 0, 1]),
                home: pick(rng, &[Home::Common, Home::Common, Home::Argument, Home::Machine]),
            };
            let twin = arrays.last().filter(|_| rng.u8(..4) == 0).cloned();
            arrays.push(Array { name: name.into(), ..twin.unwrap_or(fresh) });
        }
        arrays[0].home =
            if arrays[0].home == Home::Machine { Home::Common } else { arrays[0].home };
        Data { seed, region, arrays }
    }

    pub fn named(&self, home: Home) -> Vec<&str> {
        self.arrays.iter().filter(|array| array.home == home).map(|array| &*array.name).collect()
    }

    /// The arguments of a call, in which two arrays that are alike may change places.
    pub fn actuals(&self, rng: &mut Rng) -> String {
        let mut arrays: Vec<&Array> =
            self.arrays.iter().filter(|array| array.home == Home::Argument).collect();
        let form = |array: &Array| (array.ty, array.components, array.padding);
        if arrays.len() > 1 && form(arrays[0]) == form(arrays[1]) && rng.bool() {
            arrays.swap(0, 1);
        }
        arrays.iter().map(|array| format!("{}, ", array.name)).collect()
    }

    pub fn bounds(&self, padding: i32) -> Vec<String> {
        self.region
            .iter()
            .map(|(first, last)| format!("{}:{}", first - padding, last + padding))
            .collect()
    }

    pub fn declarations(&self, on_machine: bool) -> String {
        let seed = self.seed;
        let mut lines = vec![REPLICATED.to_owned(), "real*8 t, q, w(-3:40), e(3), blend".into()];
        lines.push(format!("common /r{seed}/ s1, s2, c, p, total, top, best, last, y, d, g, k1, k2, bits, where, h, ok"));
        if on_machine {
            lines.push(format!(
                "«region ({})»\n‹real*8 saved(-3:40)\nlogical holds›",
                self.bounds(0).join(",")
            ));
        }
        for array in self.arrays.iter().filter(|array| on_machine || array.home != Home::Machine) {
            let Array { name, ty, .. } = array;
            lines.push(format!(
                "{ty} {}",
                array.reference(&self.bounds(array.padding), &array.components.to_string())
            ));
            lines.push(match array.home {
                Home::Common => format!("common /f{seed}{}/ {name}", array.ty.len()),
                Home::Machine => format!("common /m{seed}{name}/ {name}"),
                Home::Argument if on_machine => String::new(),
                Home::Argument => format!("save {name}"),
            });
        }
        lines.join("\n")
    }
}

impl Array {
    pub fn reference(&self, subscripts: &[String], component: &str) -> String {
        let second =
            if self.components > 0 { format!("«)(»‹,›{component}") } else { String::new() };
        format!("{}({}{second})", self.name, subscripts.join(","))
    }

    pub fn any_component(&self, rng: &mut Rng) -> String {
        let count = self.components.max(1);
        if rng.u8(..8) == 0 { format!("mod(k1,{count})+1") } else { rng.i32(1..=count).to_string() }
    }

    pub fn as_double(&self, reference: String) -> String {
        if self.ty == DOUBLE { reference } else { format!("dble({reference})") }
    }
}

/// Procedures for blocks to call.
pub const LIBRARY: &str = "\
«l»subroutine sweep(a, b, n, s)
real*8 a(n), b(0:n-1), s, z(40)
z(1) = s
do i = 2, n
  z(i) = mod(z(i-1) + b(i-1), 31d0)
enddo
do i = n, 1, -1
  a(i) = mod(a(i) + z(i)*b(n-i), 89d0)
enddo
end
«l»subroutine pair(a, n, m)
real*8 a(n,*), t
if (m .eq. 0) return
do i = 1, n
  t = a(i,1)
  a(i,1) = a(i,2)
  call bump(t, m + i)
  a(i,2) = t
enddo
end
«l»subroutine flat(a, n)
real*8 a(*)
do i = 2, n, 2
  call bump(a(i), nint(a(i-1)))
enddo
end
subroutine bump(x, k)
real*8 x
x = mod(x + k, 53d0)
end
real*8 «l»function blend(x, y)
real*8 x, y
blend = x
if (x .gt. y) return
blend = y - 1
end";
