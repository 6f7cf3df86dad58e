//! Databases. A [`Connection`] opens as a [`Database`], whose sessions speak to one of three drivers. Values travel
//! as text in [`Rows`], and get their types from [`Typing`]. All that talks to a database blocks, within a runtime.

mod address;
mod connection;
mod dialect;
mod holds;
mod load;
mod lookup;
mod mysql;
mod name;
mod number;
mod postgres;
mod read;
mod rows;
mod script;
mod session;
mod sql;
mod sqlite;
mod statement;
mod tls;
mod typing;

pub use connection::{Connection, MySql, Postgres, Sqlite};
pub use load::{Landing, Mode, Staging};
pub use lookup::{Found, Search};
pub use name::{TableName, TableTemplate};
pub use read::{Past, Selection};
pub use rows::{Field, Rows, Value};
pub use session::Database;
pub use sql::{Sql, SqlValues};
pub use statement::{Param, Statement};
pub use typing::{Columns, Typing};
