//! A body's nodes as bound to the shapes that iterations have had, so that each shape is bound once.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use rowcrew_contract::{Error, Result};
use rowcrew_expr::Scope;
use rowcrew_nodes::looping::Over;
use rowcrew_nodes::{Caller, Knowledge};
use rowcrew_plan::{Arguments, BoundNode, Given, NodeId, Program};
use rowcrew_rows::{Locals, Parameters, Schema, Survey, union};
use tokio::sync::OnceCell;

const MOST_SHAPES_A_NODE: usize = 256;

/// By node.
pub(crate) struct Forms(Vec<OfNode>);

#[derive(Default)]
struct OfNode {
    forms: Recent<Form>,
    arguments: Recent<Arguments>,
    over: Recent<Option<Over>>,
    unions: Mutex<Option<(Vec<Schema>, Schema)>>,
}

pub(super) struct Form {
    pub bound: BoundNode,
    pub warnings: Vec<Error>,
    pub caller: OnceCell<Arc<dyn Caller>>,
}

/// All that binding looks at.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub input: &'a Schema,
    pub side: Option<&'a Schema>,
    pub locals: &'a Locals,
    pub settings: &'a [String],
    pub survey: Option<&'a Survey>,
}

struct KeptShape {
    input: Schema,
    side: Option<Schema>,
    frames: Vec<(usize, Schema)>,
    settings: Vec<String>,
    survey: Option<Survey>,
}

/// The latest first.
struct Recent<T>(Mutex<VecDeque<(KeptShape, Arc<T>)>>);

impl Forms {
    pub fn new(program: &Program) -> Self {
        Self(program.nodes.iter().map(|_| OfNode::default()).collect())
    }

    pub(super) fn form(&self, program: &Program, id: NodeId, shape: Shape) -> Result<Arc<Form>> {
        self.0[id].forms.get(shape, || {
            let Shape { input, side, locals, settings, survey } = shape;
            let given = Given { input, side, locals, knowledge: survey.map_or(Knowledge::Nothing, Knowledge::Whole) };
            let (bound, warnings) = program.bind_in_iteration(id, given, settings)?;
            Ok(Form { bound, warnings, caller: OnceCell::new() })
        })
    }

    pub(super) fn arguments(
        &self,
        program: &Program,
        id: NodeId,
        input: &Schema,
        locals: &Locals,
    ) -> Result<Arc<Arguments>> {
        self.0[id].arguments.get(Shape::of(input, locals), || program.bind_arguments(id, input, locals))
    }

    pub(super) fn over(
        &self,
        program: &Program,
        id: NodeId,
        input: &Schema,
        parameters: &Parameters,
    ) -> Result<Arc<Option<Over>>> {
        self.0[id].over.get(Shape::of(input, &parameters.locals), || {
            let scope = Scope { schema: input, parameters, limits: &program.limits };
            program.nodes[id].as_loop().map_or(Ok(None), |settings| settings.bind_over(&scope))
        })
    }

    /// Of a node's inputs. Warnings come only with a union that is new.
    pub(super) fn union(&self, id: NodeId, schemas: Vec<Schema>) -> Result<(Schema, Vec<Error>)> {
        let mut last = self.0[id].unions.lock();
        if let Some((_, united)) = last.as_ref().filter(|(known, _)| *known == schemas) {
            return Ok((united.clone(), Vec::new()));
        }
        union::unite(&schemas).inspect(|(united, _)| *last = Some((schemas, united.clone())))
    }
}

impl<'a> Shape<'a> {
    pub fn of(input: &'a Schema, locals: &'a Locals) -> Self {
        Self { input, side: None, locals, settings: &[], survey: None }
    }

    fn frames(self) -> impl Iterator<Item = (usize, &'a Schema)> {
        self.locals.frames().map(|frame| (frame.owner, &frame.schema))
    }

    fn is(self, kept: &KeptShape) -> bool {
        let is_taught_alike = match (self.survey, &kept.survey) {
            (Some(one), Some(other)) => one.teaches_as(other),
            (one, other) => one.is_none() && other.is_none(),
        };
        is_taught_alike
            && (self.input, self.side, self.settings) == (&kept.input, kept.side.as_ref(), &kept.settings)
            && self.frames().eq(kept.frames.iter().map(|(owner, schema)| (*owner, schema)))
    }

    fn kept(self) -> KeptShape {
        KeptShape {
            input: self.input.clone(),
            side: self.side.cloned(),
            frames: self.frames().map(|(owner, schema)| (owner, schema.clone())).collect(),
            settings: self.settings.to_vec(),
            survey: self.survey.cloned(),
        }
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    fn get(&self, shape: Shape, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut recent = self.0.lock();
        match recent.iter().position(|(kept, _)| shape.is(kept)) {
            // A step at a time, so that two shapes in turn do not keep changing places with all the others.
            Some(at) => {
                recent.swap(at, at / 2);
                Ok(recent[at / 2].1.clone())
            }
            None => {
                let made = Arc::new(make()?);
                recent.truncate(MOST_SHAPES_A_NODE - 1);
                recent.push_front((shape.kept(), made.clone()));
                Ok(made)
            }
        }
    }
}
