//! The one place where a run's results become public.
//!
//! Hidden cases pass through here only as sums, and only as far as the plan's `show` allows.
//! Nothing in a [`PublicView`] says which hidden case failed, how long it took, or what its
//! container printed. Only an [`Owner`] is told more.
//!
//! | file | job |
//! |---|---|
//! | `public` | the view, and how it is put together |
//! | `disclosure` | applies `show` to counts, groups, the base and the offer of approval |
//! | `problem` | picks the cause and the advice for a run that is not green |
//! | `owner` | hidden failures in full, for the plan's owner |

mod disclosure;
mod offer;
mod owner;
mod problem;
mod public;

pub(super) use self::disclosure::{CaseView, GroupView};
pub(super) use self::offer::ApprovalOffer;
pub use self::owner::Owner;
pub use self::public::PublicView;

#[cfg(test)]
mod tests;
