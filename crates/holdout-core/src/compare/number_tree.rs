//! Finds the first of many points that is within a tolerance of another, without trying them all.
//!
//! This is a k-d tree in which every node knows the first point below it that is still present. The
//! tree only narrows the search: the caller decides whether a point fits.

use crate::plan::Comparison;

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    /// A tolerance never applies between two integers.
    pub is_integer: bool,
}

/// Points are named by their positions in the list that the tree was made from.
pub(super) struct NumberTree {
    /// The first node is the root.
    nodes: Vec<Node>,
    /// The node of each point.
    leaves: Vec<usize>,
}

struct Node {
    parent: Option<usize>,
    children: Option<[usize; 2]>,
    /// For each coordinate, the range of the points below this node.
    ranges: Vec<Range>,
    first_present: Option<usize>,
}

#[derive(Clone, Copy)]
struct Range {
    low: f64,
    high: f64,
    has_only_integers: bool,
}

/// What one search looks for.
pub(super) struct Search<'a> {
    pub near: &'a [Number],
    pub comparison: &'a Comparison,
    pub fits: &'a dyn Fn(usize) -> bool,
}

impl NumberTree {
    /// Builds a tree of one or more points, which all have as many coordinates, possibly none.
    pub(super) fn new(points: &[Vec<Number>]) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            leaves: vec![0; points.len()],
        };
        let mut members: Vec<_> = (0..points.len()).collect();
        tree.add_node(points, &mut members, None);
        tree
    }

    pub(super) fn first(&self, search: &Search<'_>) -> Option<usize> {
        let mut best = None;
        self.visit(0, search, &mut best);
        best
    }

    pub(super) fn set_present(&mut self, point: usize, is_present: bool) {
        let mut node = self.leaves[point];
        self.nodes[node].first_present = is_present.then_some(point);
        while let Some(parent) = self.nodes[node].parent {
            let children = self.nodes[parent].children.into_iter().flatten();
            self.nodes[parent].first_present = children
                .filter_map(|child| self.nodes[child].first_present)
                .min();
            node = parent;
        }
    }

    /// Adds the subtree for `members`, split at the median of their widest axis. Gives its root.
    fn add_node(
        &mut self,
        points: &[Vec<Number>],
        members: &mut [usize],
        parent: Option<usize>,
    ) -> usize {
        let range_of = |axis: usize| Range::of(members.iter().map(|&member| points[member][axis]));
        let ranges: Vec<_> = (0..points[0].len()).map(range_of).collect();
        let widest = (0..ranges.len())
            .max_by(|&left, &right| ranges[left].width().total_cmp(&ranges[right].width()));
        let node = self.nodes.len();
        self.nodes.push(Node {
            parent,
            children: None,
            ranges,
            first_present: members.iter().min().copied(),
        });
        if let [only] = *members {
            self.leaves[only] = node;
            return node;
        }
        let middle = members.len() / 2;
        if let Some(axis) = widest {
            let value = |point: usize| points[point][axis].value;
            members.select_nth_unstable_by(middle, |&left, &right| {
                value(left).total_cmp(&value(right)).then(left.cmp(&right))
            });
        }
        let (lower, upper) = members.split_at_mut(middle);
        let children = [
            self.add_node(points, lower, Some(node)),
            self.add_node(points, upper, Some(node)),
        ];
        self.nodes[node].children = Some(children);
        node
    }

    /// Lowers `best` to the first point below `node` that fits, if there is an earlier one.
    fn visit(&self, node: usize, search: &Search<'_>, best: &mut Option<usize>) {
        let node = &self.nodes[node];
        let Some(first) = node.first_present else {
            return;
        };
        if best.is_some_and(|best| best < first) {
            return;
        }
        let mut axes = node.ranges.iter().zip(search.near);
        if axes.any(|(range, number)| range.is_far_from(*number, search.comparison)) {
            return;
        }
        if let Some(mut children) = node.children {
            children.sort_by_key(|&child| self.nodes[child].first_present);
            for child in children {
                self.visit(child, search, best);
            }
        } else if (search.fits)(first) {
            *best = Some(first);
        }
    }
}

impl Range {
    fn of(numbers: impl Iterator<Item = Number>) -> Self {
        let mut range = Self {
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,
            has_only_integers: true,
        };
        for number in numbers {
            range.low = range.low.min(number.value);
            range.high = range.high.max(number.value);
            range.has_only_integers &= number.is_integer;
        }
        range
    }

    fn width(self) -> f64 {
        (self.high - self.low).max(0.0)
    }

    /// Tells whether no expected number in the range can equal `actual`.
    fn is_far_from(self, actual: Number, comparison: &Comparison) -> bool {
        let distance = (self.low - actual.value).max(actual.value - self.high);
        if self.has_only_integers && actual.is_integer {
            return distance > 0.0;
        }
        let largest = self.low.abs().max(self.high.abs());
        distance > comparison.absolute.max(comparison.relative * largest)
    }
}
