//! A plan at one moment, with something in place of each unknown.

use std::{cell::Cell, rc::Rc};

use itertools::Itertools;

use crate::plan::{Plan, Resource, Type, Value};

/// Starts the number in an id or a name that AWS has yet to give. No person would write it.
pub const PLANNED: &str = "p1anned0x7f";
pub const PLANNED_DIGITS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// As the plan's refresh found it.
    Before,
    After,
    /// As the code has it, without what people have added, and under today's ids.
    Declared,
}

/// The planners need whole values. What they say under both extremes does not hang on an unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extreme {
    /// It admits nothing, or is off.
    Least,
    /// It admits everyone, or is on.
    Most,
}

/// Gives one extreme, and remembers that it was needed.
#[derive(Debug, Clone)]
pub struct Guess {
    extreme: Extreme,
    was_needed: Rc<Cell<bool>>,
}

impl Guess {
    pub fn new(extreme: Extreme) -> Self {
        Self { extreme, was_needed: Rc::default() }
    }

    pub fn pick<T>(&self, least: T, most: T) -> T {
        self.was_needed.set(true);
        if self.extreme == Extreme::Least { least } else { most }
    }

    pub fn was_needed(&self) -> bool {
        self.was_needed.get()
    }
}

/// What an attribute that holds another resource's id leads to.
pub enum Link<'p> {
    Id(String),
    /// It is unknown, and may be any of these or none.
    Unclear(Vec<&'p Resource>),
}

impl Link<'_> {
    pub fn id(self) -> Option<String> {
        if let Self::Id(id) = self { Some(id) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct View<'p> {
    pub plan: &'p Plan,
    pub moment: Moment,
    pub guess: &'p Guess,
}

impl<'p> View<'p> {
    /// The resources of `types` that exist at this moment, each with its attributes.
    pub fn each(self, types: &'p [Type]) -> impl Iterator<Item = (&'p Resource, &'p Value)> {
        self.ever(types).filter_map(move |it| Some((it, self.value(it)?)))
    }

    /// The resources of `types` that exist before the apply, or after it.
    pub fn ever(self, types: &'p [Type]) -> impl Iterator<Item = &'p Resource> {
        self.plan.resources.iter().filter(|it| types.contains(&it.kind))
    }

    pub fn value(self, resource: &'p Resource) -> Option<&'p Value> {
        if self.moment == Moment::Before { &resource.before } else { &resource.after }.as_deref()
    }

    /// An attribute that AWS gives, and that today's resource keeps if the code is only being read.
    pub fn given(self, resource: &'p Resource, attribute: &str) -> Option<&'p str> {
        let now = resource.before.as_deref().filter(|_| self.moment == Moment::Declared);
        now.into_iter().chain(self.value(resource)).find_map(|it| it.get(attribute).text())
    }

    /// Its id, or else one that stands for it.
    pub fn id(self, resource: &'p Resource) -> String {
        let (attribute, prefix) = match resource.kind {
            Type::Database | Type::Member => ("identifier", ""),
            Type::Cluster => ("cluster_identifier", ""),
            Type::SubnetGroup => ("name", ""),
            Type::DefaultAcl => ("default_network_acl_id", "acl-"),
            Type::Zone => ("zone_id", "Z"),
            Type::Vpc => ("id", "vpc-"),
            Type::Subnet => ("id", "subnet-"),
            Type::PrefixList => ("id", "pl-"),
            Type::Instance => ("id", "i-"),
            Type::Acl | Type::AclRule | Type::AclAssociation => ("id", "acl-"),
            _ => ("id", "sg-"),
        };
        let prefix = self.given(resource, &format!("{attribute}_prefix")).unwrap_or(prefix);
        self.given(resource, attribute).map_or_else(|| planned(prefix, resource), Into::into)
    }

    /// The resource of `types` whose id `attribute` holds.
    pub fn link(self, resource: &'p Resource, attribute: &str, types: &[Type]) -> Link<'p> {
        let value = self.value(resource).map_or(&Value::Null, |it| it.get(attribute));
        if let Some(id) = value.text() {
            return Link::Id(id.into());
        }
        let (mut candidates, is_sure) = match value.is_unknown() {
            true => self.plan.trace(resource, attribute, types),
            false => Default::default(),
        };
        // One that exists has a known id, so an unknown one is not its.
        candidates.retain(|it| it.after.as_ref().is_some_and(|it| it.get("id").is_unknown()));
        match candidates.iter().exactly_one() {
            Ok(only) if is_sure => Link::Id(self.id(only)),
            _ => Link::Unclear(candidates),
        }
    }
}

/// Stands for an id or a name of `resource` that is not known yet.
pub fn planned(prefix: &str, resource: &Resource) -> String {
    format!("{prefix}{PLANNED}{:0PLANNED_DIGITS$}", resource.number)
}

/// `text` with the address of each resource that an id in it stands for.
pub fn with_addresses(text: &str, plan: &Plan) -> String {
    let mut parts = text.split(PLANNED);
    let mut whole = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (digits, rest) = part.split_at_checked(PLANNED_DIGITS).unwrap_or_default();
        match digits.parse().ok().and_then(|number: usize| plan.resources.get(number)) {
            Some(resource) => {
                let is_of_id = |it: char| it.is_ascii_alphanumeric() || it == '-';
                whole.truncate(whole.trim_end_matches(is_of_id).len());
                whole.extend([&resource.address, rest]);
            }
            None => whole.extend([PLANNED, part]),
        }
    }
    whole
}
