//! What, besides its key, tells a cached call's results apart.

use std::borrow::Cow;

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Result};
use rowcrew_expr::{GIVEN_PARAM, Template};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{FrameKind, Locals, Use};

use crate::{BoundNode, NodeId, Program};

/// The params of a sub-workflow in a Loop that a call reads, which may differ from one iteration to the next.
pub struct GivenParams(Vec<(NodeId, usize)>);

impl GivenParams {
    /// The key, and then their values.
    pub fn qualify<'a>(&self, key: &'a str, locals: &Locals) -> Cow<'a, str> {
        let mut key = Cow::Borrowed(key);
        for &(owner, at) in &self.0 {
            let frame = locals.frames().find(|frame| frame.owner == owner);
            let value = frame.and_then(|frame| TextWriter::new(frame.schema.columns[at].ty, &frame.values[at]).get(0));
            key.to_mut().push_str(&format!("\u{1}{value:?}"));
        }
        key
    }
}

impl Program {
    pub fn given_params(&self, bound: &BoundNode) -> GivenParams {
        let frames = bound.parameters.locals.frames();
        let in_loops =
            frames.filter(|frame| frame.kind == FrameKind::Variables && self.nodes[frame.owner].within.is_some());
        let params = in_loops.flat_map(|frame| {
            let names = frame.schema.names().enumerate();
            names.filter(|(_, name)| name.starts_with(GIVEN_PARAM)).map(|(at, _)| (frame.owner, at))
        });
        GivenParams(params.filter(|(owner, at)| bound.uses.contains(&Use::Local(*owner, *at))).collect())
    }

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
