//! What a caller may see.

/// The vehicles that a query is confined to. Every query takes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// The whole fleet, and what belongs to no vehicle.
    Everything,
    /// The vehicles whose profile names one of these groups.
    Groups(Vec<String>),
}
