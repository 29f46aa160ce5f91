//! A program as a tree of text that prints both as ADETRAN4 and as plain Fortran.
//!
//! `«this»` is printed only in ADETRAN4, and `‹this›` only in Fortran.

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Adetran,
    Fortran,
}

/// Any node can be taken out of its list, and the program stays legal.
#[derive(Clone)]
pub struct Node {
    /// Lines, each followed by the statements inside them.
    parts: Vec<(String, Vec<Node>)>,
}

impl Node {
    pub fn line(text: impl Into<String>) -> Node {
        Node::around(text, Vec::new(), "")
    }

    pub fn around(head: impl Into<String>, body: Vec<Node>, tail: impl Into<String>) -> Node {
        Node { parts: vec![(head.into(), body), (tail.into(), Vec::new())] }
    }

    pub fn then(mut self, next: Node) -> Node {
        self.parts.extend(next.parts);
        self
    }

    pub fn print(&self, language: Language) -> String {
        let (open, close) =
            if language == Language::Adetran { ('‹', '›') } else { ('«', '»') };
        let mut hidden = 0;
        let shown = self
            .marked()
            .chars()
            .filter(|letter| {
                hidden += i32::from(*letter == open) - i32::from(*letter == close);
                hidden == 0 && letter.is_ascii()
            })
            .collect::<String>();
        // In the first column, a `c` could start a comment.
        shown
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| format!(" {}\n", line.trim()))
            .collect()
    }

    fn marked(&self) -> String {
        let part = |(lines, body): &(String, Vec<Node>)| {
            format!("{lines}\n{}", body.iter().map(Node::marked).collect::<String>())
        };
        self.parts.iter().map(part).collect()
    }

    /// Takes out the node that has this number in the order of the text. Returns whether there is one.
    fn remove(&mut self, number: &mut usize) -> bool {
        for (_, body) in &mut self.parts {
            for at in 0..body.len() {
                if *number == 0 {
                    body.remove(at);
                    return true;
                }
                *number -= 1;
                if body[at].remove(number) {
                    return true;
                }
            }
        }
        false
    }

    /// Takes out nodes for as long as the test holds.
    pub fn shrink(mut self, still_fails: impl Fn(&Node) -> bool) -> Node {
        let mut progress = true;
        while std::mem::take(&mut progress) {
            let mut number = 0;
            loop {
                let mut smaller = self.clone();
                if !smaller.remove(&mut { number }) {
                    break;
                }
                if still_fails(&smaller) {
                    (self, progress) = (smaller, true);
                } else {
                    number += 1;
                }
            }
        }
        self
    }
}

#[test]
fn shrinking_keeps_just_what_fails() {
    let inner = Node::around("«p»do", vec![Node::line("a"), Node::line("‹bad›")], "end");
    let program = Node::around("top", vec![Node::line("b"), inner, Node::line("d")], "");
    let smallest = program.shrink(|program| program.print(Language::Fortran).contains("bad"));
    assert_eq!(smallest.print(Language::Fortran), " top\n do\n bad\n end\n");
    assert_eq!(smallest.print(Language::Adetran), " top\n pdo\n end\n");
}
