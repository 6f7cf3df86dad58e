//! What, besides its key, tells a cached call's results apart.

use std::borrow::Cow;

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Result};
use rowcrew_expr::{GIVEN_PARAM, Template};
use rowcrew_nodes::variable::Variable;
use rowcrew_nodes::{Effect, NodeType};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{FrameKind, Locals, Use};

use crate::{Binding, BoundNode, NodeId, Program};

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
    pub fn cache_identity(&self, id: NodeId, binding: &Binding) -> Result<Digest> {
        let bound = binding.node(id)?;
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
        for template in target.address.iter().chain(&target.connection_params) {
            parts.push(Template::constant(template, parameters, &self.limits).unwrap_or_else(|_| template.clone()));
        }
        parts.push(self.cache_settings(id).ok_or_else(uncached)?);
        // Calls that keep their writes in different journals must not share a claim either.
        let keeper = self.cache_keeper(id, binding)?;
        if self.alike_calls(id).next() != Some(keeper) {
            parts.push(self.nodes[keeper].name.clone());
        }
        Ok(Digest::of_all(parts))
    }

    /// The first of the Node Calls that share this one's results.
    pub fn cache_keeper(&self, id: NodeId, binding: &Binding) -> Result<NodeId> {
        Ok(self.cache_sharers(id, binding)?.first().copied().unwrap_or(id))
    }

    /// The Node Calls that share this one's results, itself included. The journal knows a cached write by its key
    /// alone, so one that reads run variables is shared only behind the same Variables.
    pub(crate) fn cache_sharers(&self, id: NodeId, binding: &Binding) -> Result<Vec<NodeId>> {
        let bound = binding.node(id)?;
        let sets_for_run =
            |id: &NodeId| self.nodes.get(*id).is_some_and(|node| node.kind == Variable::NAME && node.within.is_none());
        let is_particular = bound.work.profile().is_some_and(|profile| profile.effect != Effect::Read)
            && bound.uses.iter().any(|used| matches!(used, Use::Local(owner, _) if sets_for_run(owner)));
        let variables = |id| binding.standing(self.outermost(id)).rulers.iter().copied().filter(sets_for_run);
        Ok(self.alike_calls(id).filter(|other| !is_particular || variables(*other).eq(variables(id))).collect())
    }

    /// None if it has no cache.
    fn alike_calls(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        let own = self.cache_settings(id);
        (0..self.nodes.len()).filter(move |other| own.is_some() && self.cache_settings(*other) == own)
    }

    fn cache_settings(&self, id: NodeId) -> Option<String> {
        let (target, cache) = (self.nodes[id].target()?, self.nodes[id].cache()?);
        Some(format!("{:?} {} {:?} {}", self.nodes[target.id].name, target.digest, cache.version, cache.merge))
    }
}
