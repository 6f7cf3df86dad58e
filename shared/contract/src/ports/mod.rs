//! The ports: all that the coordinator and the workers know of the world between them.

mod blobs;
mod folder;
mod queue;
mod shelves;
mod state;

use std::sync::Arc;

pub use blobs::{Blobs, damaged};
pub use folder::{DatabaseFile, Folder, Folders, NewFile, ReadFile, Secrets};
pub use queue::{Delivery, Queue, Receipt};
pub use shelves::{Listing, Replaces, Shelf, Shelved, Shelves, Stock};
pub use state::*;

#[derive(Clone)]
pub struct Ports {
    pub queue: Arc<dyn Queue>,
    pub state: Arc<dyn State>,
    pub blobs: Arc<dyn Blobs>,
    pub shelves: Arc<dyn Shelves>,
    /// For the tokens that connections obtain: always in the state store, and as durable as its journal.
    pub tokens: Arc<dyn Shelves>,
}
