//! What every generated or shrunk input of a group must keep to.

use holdout_protocol::question::{Input, ValueRole, check_value};
use holdout_protocol::runtime::Runtime;

use super::parts;
use super::parts::Place;
use super::shape::Shape;

/// The runtime that a group's inputs must fit, and the schemas that they must be valid under.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub runtime: Runtime,
    /// The schema of each part that has one.
    pub shapes: &'a [(Place, Shape)],
}

impl<'a> Rules<'a> {
    pub(super) fn shape(self, place: &Place) -> Option<&'a Shape> {
        let (_, shape) = self.shapes.iter().find(|(own, _)| own == place)?;
        Some(shape)
    }

    /// Tells whether the part in this place may be changed. In a group that has schemas, only the
    /// parts with a schema and the arguments of steps may be.
    pub(super) fn lets_vary(self, place: &Place) -> bool {
        self.shapes.is_empty() || place.step.is_some() || self.shape(place).is_some()
    }

    /// Tells whether every part of an input fits the runtime, and is valid under its schema.
    pub(super) fn allow(self, input: &Input) -> bool {
        if matches!(input, Input::Scenario(scenario) if !scenario.is_complete()) {
            return false;
        }
        parts::of(input).iter().all(|(place, value)| {
            check_value(value, self.runtime, ValueRole::Drawn).is_ok()
                && self.shape(place).is_none_or(|shape| shape.admits(value))
        })
    }
}
