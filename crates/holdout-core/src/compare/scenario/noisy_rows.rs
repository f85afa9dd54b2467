//! Notes in which rows of its lists a reference has noise that is no ID, time or token. A place names all
//! the rows of a list at once, so by places alone, one noisy row would excuse noise in the others.

use std::collections::BTreeSet;

#[derive(Default)]
pub(crate) struct NoisyRows {
    /// The step and the place of each noisy value, and its position in each list that it lies in.
    noisy: BTreeSet<(usize, String, Vec<usize>)>,
    /// The steps and the places at which some row is steady, but for its IDs, times and tokens.
    steady: BTreeSet<(usize, String)>,
}

impl NoisyRows {
    pub(super) fn add_noisy(&mut self, step: usize, place: &str, positions: &[usize]) {
        self.noisy
            .insert((step, place.to_owned(), positions.to_vec()));
    }

    pub(super) fn count(&self) -> usize {
        self.noisy.len()
    }

    pub(super) fn add_steady(&mut self, step: usize, place: &str) {
        self.steady.insert((step, place.to_owned()));
    }

    /// Tells whether this has noise only in the rows in which `other` has, wherever `other` has steady ones.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        let mut new = self.noisy.difference(&other.noisy);
        new.all(|(step, place, _)| !other.has_steady_row(*step, place))
    }

    /// Tells whether some row is steady at `place`, or in a whole value that holds it.
    fn has_steady_row(&self, step: usize, place: &str) -> bool {
        let outer_places = place.match_indices('/').map(|(end, _)| &place[..end]);
        outer_places
            .chain([place])
            .any(|it| self.steady.contains(&(step, it.to_owned())))
    }
}

#[cfg(test)]
mod tests {
    use holdout_protocol::http::Transcript;
    use holdout_protocol::value::Value;

    use super::super::learner::Learner;
    use super::NoisyRows;

    /// Learns from a list with one row for each name. Between two answers, a `?` is a word that
    /// differs, and a `#` is a token that does.
    fn learned(names: &str) -> NoisyRows {
        let view = |word, token| {
            let row = |name: &str| Value::Object(vec![("name".into(), name.into())].into());
            let names = names.replace('?', word).replace('#', token);
            Value::List(names.split(' ').map(row).collect())
        };
        let transcript = || Transcript {
            trips: Vec::new(),
            is_disturbed: false,
        };
        let mut learner = Learner::new(&[transcript(), transcript()]);
        let views = [
            view("up", "9f86d081884c7d659a2f"),
            view("down", "2c26b46b68ffc68ff99b"),
        ];
        assert!(learner.response(&views).is_ok());
        learner.noisy_rows
    }

    #[test]
    fn one_noisy_row_does_not_excuse_noise_in_another() {
        let base = learned("ann bob ?");
        assert!(learned("ann eve ? cy").is_within(&base));
        assert!(!learned("ann ? ?").is_within(&base));
        assert!(!learned("? bob cy").is_within(&base));
        assert!(learned("# bob ?").is_within(&base));
        assert!(!learned("? ?").is_within(&learned("# ?")));
    }

    #[test]
    fn a_field_that_is_noise_in_every_row_may_be_so_in_a_new_one() {
        assert!(learned("? ? ?").is_within(&learned("? ?")));
    }
}
