//! Connections.

#[derive(Default)]
pub struct Connections;
