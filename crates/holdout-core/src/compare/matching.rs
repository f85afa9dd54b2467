//! Pairs up two lists, for comparisons in which order does not matter.

use std::collections::VecDeque;

/// Whether each of `size` left items can have a right item of its own that it `fits`.
pub fn has_perfect_matching(size: usize, fits: impl Fn(usize, usize) -> bool) -> bool {
    let mut owner: Vec<Option<usize>> = (0..size)
        .map(|index| fits(index, index).then_some(index))
        .collect();
    let mut partner = owner.clone();
    for start in 0..size {
        if partner[start].is_some() {
            continue;
        }
        let mut reached_from = vec![None; size];
        let mut right = free_item_reached(start, &owner, &mut reached_from, &fits);
        if right.is_none() {
            return false;
        }
        // Every left item on the path moves over by one, which frees a place for `start`.
        while let Some((taken, left)) = right.and_then(|right| Some((right, reached_from[right]?)))
        {
            owner[taken] = Some(left);
            right = partner[left].replace(taken);
        }
    }
    true
}

fn free_item_reached(
    start: usize,
    owner: &[Option<usize>],
    reached_from: &mut [Option<usize>],
    fits: impl Fn(usize, usize) -> bool,
) -> Option<usize> {
    let mut queue = VecDeque::from([start]);
    while let Some(left) = queue.pop_front() {
        for (right, from) in reached_from.iter_mut().enumerate() {
            if from.is_none() && fits(left, right) {
                *from = Some(left);
                match owner[right] {
                    Some(other) => queue.push_back(other),
                    None => return Some(right),
                }
            }
        }
    }
    None
}
