//! Makes new inputs for a group of cases: it draws them from schemas, varies the group's written
//! cases, and shrinks an input once it has failed.
//!
//! Nothing here sees an expectation or does any I/O. Every choice follows from a seed, so one tree
//! always meets the same inputs. That makes the number and the order of the calls to `SeededRng`
//! part of the behaviour: one call more or less changes all that is drawn after it.
//!
//! From the bottom up:
//!
//! | file | its job |
//! |---|---|
//! | `seeded_rng.rs` | makes random choices that are the same on every machine |
//! | `parts.rs` | takes an input apart into values, and puts it together again |
//! | `site.rs` | addresses the values inside one of those parts |
//! | `pieces.rs` | collects what new inputs can borrow from the written cases |
//! | `numbers.rs`, `text.rs` | draw and vary numbers and strings |
//! | `snippets.rs` | lists the awkward bits of text that go into strings |
//! | `pattern.rs`, `formats.rs` | draw strings for a regular expression or a named format |
//! | `keywords.rs` | checks that the generator can honour every keyword of a schema |
//! | `sample.rs` | draws one value that is likely to be valid under a schema |
//! | `shape.rs` | defines a [`Shape`], which draws until a value is valid |
//! | `rules.rs` | holds the [`Rules`] that every input of a group must keep |
//! | `mutate.rs` | varies a written case |
//! | `openapi/` | draws scenarios from a service's description |
//! | `generator.rs` | defines the [`Generator`], which chooses between varying and drawing |
//! | `shrink.rs` | defines the [`Shrinker`], which offers smaller forms of a failing input |

mod formats;
mod generator;
mod keywords;
mod mutate;
mod numbers;
mod openapi;
mod parts;
mod pattern;
mod pieces;
mod rules;
mod sample;
mod seeded_rng;
mod shape;
mod shrink;
mod site;
mod snippets;
mod text;

pub use self::generator::{Draft, Generator, SeedCase};
pub use self::mutate::can_vary;
pub use self::openapi::Api;
pub use self::parts::{Place, Slot, digest, size};
pub use self::rules::Rules;
pub use self::shape::Shape;
pub use self::shrink::Shrinker;

#[cfg(test)]
mod tests;
