//! The limits on a plan that several files need. A limit that only one reader applies is beside it.

use holdout_protocol::question::VALUE_DEPTH;

/// The most bytes that any plan may have.
pub const PLAN_BYTES: usize = 64 << 20;

/// The most problems that are listed for one plan.
pub const MAX_PROBLEMS: usize = 200;

/// The deepest nesting that the parsers accept. It leaves room for the deepest value below the
/// plan's own structure, so that a reader refuses a value that is too deep and can name its place.
pub const MAX_DEPTH: usize = VALUE_DEPTH + 32;

/// The most bytes of a judged case's input, and of each output that a judge reads.
pub const JUDGED_BYTES: usize = 16 << 10;

/// The most revisions that one reference may have. The number is small because each revision is
/// asked every case twice.
pub const MAX_REVISIONS: usize = 8;

/// The longest budget, timeout or delay in a `holdout-v1` plan.
pub(super) const MAX_SECONDS: u32 = 6 * 60 * 60;

/// The most cases in a `holdout-v1` plan, generated ones included.
pub(super) const MAX_CASES: usize = 200_000;
