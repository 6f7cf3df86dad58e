//! Every node type. A new one is a module and a line here.

use rowcrew_contract::{Code, Error, Result};
use rowcrew_pipeline::{Gaps, Section, Settings};
use schemars::{Schema, SchemaGenerator};

use crate::common::Common;
use crate::{Group, Node, NodeType};

pub const CATALOGUE: &[Entry] = &[
    entry::<crate::source::Source>(),
    entry::<crate::start::Start>(),
    entry::<crate::rest_read::RestRead>(),
    entry::<crate::api_lookup::ApiLookup>(),
    entry::<crate::api_batch_lookup::ApiBatchLookup>(),
    entry::<crate::xml::Xml>(),
    entry::<crate::db_script::DbScript>(),
    entry::<crate::transform::Transform>(),
    entry::<crate::filter::Filter>(),
    entry::<crate::router::Router>(),
    entry::<crate::fork::Fork>(),
    entry::<crate::compute::Compute>(),
    entry::<crate::reshape::Reshape>(),
    entry::<crate::lookup::Lookup>(),
    entry::<crate::code::Code>(),
    entry::<crate::message::Message>(),
    entry::<crate::log::Log>(),
    entry::<crate::cache::Cache>(),
    entry::<crate::variable::Variable>(),
    entry::<crate::decision::Decision>(),
    entry::<crate::looping::Loop>(),
    entry::<crate::node_call::NodeCall>(),
    entry::<crate::sub_workflow::SubWorkflow>(),
    entry::<crate::load::Load>(),
    entry::<crate::rest_write::RestWrite>(),
    entry::<crate::notification::Notification>(),
];

pub struct Entry {
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub group: Group,
    pub ports: &'static str,
    pub first_ports: &'static [&'static str],
    pub may_take_input: bool,
    pub is_callable: bool,
    /// Reads the type's own settings, and reports every problem in them.
    pub read: fn(&Section) -> Configured,
    /// For a node that `read` withholds.
    pub salvage: fn(&Section) -> Option<Salvaged>,
    /// Of the type's own settings, without the common ones.
    pub settings: fn(&mut SchemaGenerator) -> Schema,
}

pub type Configured = (Option<Box<dyn Node>>, Vec<Error>);

/// A node without its faulty settings. Preflight binds it to find its other problems, and it never runs.
pub struct Salvaged {
    pub node: Box<dyn Node>,
    pub gaps: Gaps,
}

pub fn find(name: &str) -> Result<&'static Entry> {
    let unknown = || Error::unknown(Code::UnknownNodeType, "node type", name, CATALOGUE.iter().map(|entry| entry.name));
    CATALOGUE.iter().find(|entry| entry.name == name).ok_or_else(unknown)
}

const fn entry<T: NodeType>() -> Entry {
    Entry {
        name: T::NAME,
        title: T::TITLE,
        summary: T::SUMMARY,
        group: T::GROUP,
        ports: T::PORTS,
        first_ports: T::FIRST_PORTS,
        may_take_input: T::MAY_TAKE_INPUT,
        is_callable: T::IS_CALLABLE,
        read: read::<T>,
        salvage: salvage::<T>,
        settings: T::Settings::json_schema,
    }
}

fn read<T: NodeType>(section: &Section) -> Configured {
    let (settings, problems) = section.read::<T::Settings>(Common::KEYS);
    (settings.map(|settings| Box::new(T::new(settings)) as Box<dyn Node>), problems)
}

fn salvage<T: NodeType>(section: &Section) -> Option<Salvaged> {
    section.salvage::<T::Settings>().map(|(settings, gaps)| Salvaged { node: Box::new(T::new(settings)), gaps })
}
