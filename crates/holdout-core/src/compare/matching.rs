//! Pairs up two lists, for comparisons in which order does not matter. This is bipartite matching
//! by augmenting paths.

use std::collections::VecDeque;

/// Tells whether each of `size` left items can have a right item of its own that it `fits`.
pub(crate) fn has_perfect_matching(size: usize, fits: impl Fn(usize, usize) -> bool) -> bool {
    // Items that are in order already are paired at once, and need no search.
    let mut left_of: Vec<Option<usize>> = (0..size)
        .map(|index| fits(index, index).then_some(index))
        .collect();
    let mut right_of = left_of.clone();
    for start in 0..size {
        if right_of[start].is_some() {
            continue;
        }
        let mut reached_from = vec![None; size];
        let mut next = find_free_item(start, &left_of, &mut reached_from, &fits);
        if next.is_none() {
            return false;
        }
        // Every left item on the path moves over by one, which frees a place for `start`.
        while let Some(right) = next
            && let Some(left) = reached_from[right]
        {
            left_of[right] = Some(left);
            next = right_of[left].replace(right);
        }
    }
    true
}

/// Searches from `start` for a right item that is not taken, and notes the path in `reached_from`.
fn find_free_item(
    start: usize,
    left_of: &[Option<usize>],
    reached_from: &mut [Option<usize>],
    fits: impl Fn(usize, usize) -> bool,
) -> Option<usize> {
    let mut queue = VecDeque::from([start]);
    while let Some(left) = queue.pop_front() {
        for (right, from) in reached_from.iter_mut().enumerate() {
            if from.is_none() && fits(left, right) {
                *from = Some(left);
                match left_of[right] {
                    Some(other) => queue.push_back(other),
                    None => return Some(right),
                }
            }
        }
    }
    None
}
