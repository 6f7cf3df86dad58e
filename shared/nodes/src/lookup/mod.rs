//! `lookup`: joins each row to the rows that share its key.

mod keys;
mod matching;
mod partners;
mod stream;
#[cfg(test)]
mod tests;

use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::Deserialize;

use self::matching::Matching;
use crate::{BindContext, Bound, Group, Node, NodeType, Placing};

pub struct Lookup {
    other: Other,
    matching: Matching,
}

/// Where the other rows are.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Other {
    /// The second stream: `node` or `node.port`.
    with: Option<String>,
}

impl NodeType for Lookup {
    const NAME: &'static str = "lookup";
    const SUMMARY: &'static str = "Adds to each row the columns of the rows that share its key. Rows keep their \
        order, and a null key matches nothing.";
    const GROUP: Group = Group::Processing;

    type Settings = (Other, Matching);

    fn new((other, matching): Self::Settings) -> Self {
        Self { other, matching }
    }
}

impl Node for Lookup {
    fn side_input(&self) -> Option<(&'static str, &str)> {
        Some(("with", self.other.with.as_deref()?))
    }

    fn placing(&self) -> Placing {
        if self.matching.expands() { Placing::Derived } else { Placing::Kept }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let Some(side) = context.side else {
            let error = Error::new(Code::MissingSetting, "a lookup has nothing to look in");
            context.problems.push(error.mend("add `with:` and the node whose rows it matches").under("with"));
            return None;
        };
        stream::bind(self.matching.bind(side, context)?, context)
    }
}
