//! What, besides its key, tells a cached call's results apart.

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Result};
use rowcrew_expr::Template;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{FrameKind, Use};

use crate::{BoundNode, NodeId, Program};

impl Program {
    /// Covers the call's settings and its target's, the params and run variables that they read, and the address.
    pub fn cache_identity(&self, id: NodeId, bound: &BoundNode) -> Result<Digest> {
        let uncached = || Error::internal("a node has no cache");
        let (target, parameters) = (self.nodes[id].target().ok_or_else(uncached)?, &bound.parameters);
        let value = |used: &Use| match used {
            Use::Param(name) => {
                parameters.params.get_key_value(name).map(|(name, scalar)| (name, scalar.ty, &scalar.value))
            }
            Use::Local(owner, at) if self.nodes[*owner].within.is_none() => {
                let mut frames = parameters.locals.frames();
                let frame = frames.find(|frame| frame.owner == *owner && frame.kind == FrameKind::Variables)?;
                frame.schema.columns.get(*at).map(|column| (&column.name, column.ty, &frame.values[*at]))
            }
            _ => None,
        };
        let values = bound.uses.iter().filter_map(value);
        let mut parts: Vec<_> =
            values.map(|(name, ty, value)| format!("{name:?} {:?}", TextWriter::new(ty, value).get(0))).collect();
        for template in &target.address {
            parts.push(Template::constant(template, parameters, &self.limits).unwrap_or_else(|_| template.clone()));
        }
        parts.push(self.cache_settings(id).ok_or_else(uncached)?);
        Ok(Digest::of_all(parts))
    }

    /// The first of the Node Calls that share this one's results.
    pub fn cache_keeper(&self, id: NodeId) -> NodeId {
        let own = self.cache_settings(id);
        (0..id).find(|earlier| self.cache_settings(*earlier) == own).unwrap_or(id)
    }

    fn cache_settings(&self, id: NodeId) -> Option<String> {
        let (target, cache) = (self.nodes[id].target()?, self.nodes[id].cache()?);
        Some(format!("{:?} {} {:?} {}", self.nodes[target.id].name, target.digest, cache.version, cache.merge))
    }
}
