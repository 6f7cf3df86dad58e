//! The hidden node by which a reader writes back. One stands behind each node of the `miss` branch that may fill the
//! values, since answers have yet to tell which does. Only the one behind the first that does will store a row.

use std::sync::Arc;

use rowcrew_rows::{Column, Schema, Type};

use super::keys::Key;
use super::{Cache, write};
use crate::{BindContext, Bound, Node, Work};

/// Its input is what leaves the node that it stands behind. Its side input, of which it needs only the schema, is
/// what enters that node.
pub struct WriteBack {
    pub reader: String,
    /// The reader's settings.
    pub cache: Cache,
    /// The columns that the branch overwrites before that node, if an earlier one may have filled the values.
    pub replaced_before: Option<Vec<String>>,
    /// Those that it overwrites up to that node's end.
    pub replaced: Vec<String>,
    /// No later node may fill the values.
    pub is_last: bool,
}

/// How each value's column stands before and after a node.
#[derive(Clone)]
pub struct Filling([Vec<Standing>; 2]);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Absent,
    Present,
    Replaced,
}

impl Filling {
    /// `were_there` says, of each column, whether the row already had it when it missed.
    pub fn is_first(&self, were_there: &[u8]) -> bool {
        let [before, after] = self.0.each_ref().map(|standings| {
            let is_filled = |pair| matches!(pair, (&Standing::Replaced, _) | (&Standing::Present, &0));
            standings.iter().zip(were_there).all(is_filled)
        });
        after && !before
    }
}

impl WriteBack {
    /// Names match as columns do.
    pub fn lists(names: &[String], name: &str) -> bool {
        Schema::new(names.iter().map(|name| Column::new(name, Type::Null))).find(name) != Ok(None)
    }

    fn standings(&self, schema: &Schema, replaced: &[String], absent_is_null: bool) -> Vec<Standing> {
        let standing = |name: &String| match schema.find(name) {
            Ok(Some(_)) if Self::lists(replaced, name) => Standing::Replaced,
            Ok(Some(_)) => Standing::Present,
            Ok(None) if absent_is_null && schema.absent.is_some() => Standing::Present,
            _ => Standing::Absent,
        };
        self.cache.value_columns().iter().map(standing).collect()
    }
}

impl Node for WriteBack {
    fn ports(&self) -> Vec<String> {
        Vec::new()
    }

    fn side_input(&self) -> Option<(&'static str, &str)> {
        Some(("value_column", &self.reader))
    }

    fn as_cache(&self) -> Option<&Cache> {
        Some(&self.cache)
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let shared = self.cache.bind_shared(context);
        // The reader has reported them.
        context.problems.clear();
        let before = match &self.replaced_before {
            Some(replaced) => self.standings(context.side?, replaced, false),
            None => vec![Standing::Absent; self.cache.value_columns().len()],
        };
        // Where no answer had records, the values are null, unless a later node has yet to fill them.
        let after = self.standings(context.input, &self.replaced, self.is_last);
        if self.is_last && after.contains(&Standing::Absent) && before.contains(&Standing::Absent) {
            context.warnings.push(self.cache.never_filled());
        }
        let key = Key::carried_from(&self.reader, &self.cache.key, after.len(), Filling([before, after]), context);
        let places = self.cache.value_columns().iter().map(|name| context.input.find(name).ok().flatten()).collect();
        let writing = write::Writing::new(&self.cache, shared?, key, places);
        Some(Bound::new(Vec::new(), Work::Calling(Arc::new(writing))))
    }
}
