//! Lists that share their beginnings.

/// A list in a [`Forest`], named by its last item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct List(usize);

impl List {
    pub const EMPTY: List = List(0);
}

#[derive(Debug)]
pub struct Forest<T>(Vec<(List, T)>);

impl<T> Default for Forest<T> {
    fn default() -> Self {
        Forest(Vec::new())
    }
}

impl<T> Forest<T> {
    pub fn push(&mut self, list: List, item: T) -> List {
        self.0.push((list, item));
        List(self.0.len())
    }

    pub fn extend(&mut self, list: List, items: impl IntoIterator<Item = T>) -> List {
        items.into_iter().fold(list, |list, item| self.push(list, item))
    }

    /// The items that `list` has beyond its beginning `prefix`, last first.
    pub fn beyond(&self, prefix: List, mut list: List) -> impl Iterator<Item = &T> {
        std::iter::from_fn(move || {
            (list > prefix).then(|| {
                let (before, item) = &self.0[list.0 - 1];
                list = *before;
                item
            })
        })
    }

    /// Last first.
    pub fn items(&self, list: List) -> impl Iterator<Item = &T> {
        self.beyond(List::EMPTY, list)
    }

    pub fn without_last(&self, list: List) -> List {
        self.0[list.0 - 1].0
    }

    pub fn common_prefix(&self, mut a: List, mut b: List) -> List {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.without_last(*later);
        }
        a
    }
}
