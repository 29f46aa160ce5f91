//! Disjoint sets of small numbers.

pub struct Groups(Vec<usize>);

impl Groups {
    pub fn new(members: usize) -> Groups {
        Groups((0..members).collect())
    }

    /// The member that stands for this one's group.
    pub fn leader(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.0[b] = a;
    }
}
