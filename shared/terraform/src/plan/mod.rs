//! The part of a plan that Driftless reads.

mod address;
mod attributes;
mod code;
mod file;
mod references;
mod resource;
mod value;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use driftless_reconcile::Region;
use itertools::Itertools;

pub use self::file::PlanError;
use self::{
    address::{prefix, split},
    code::Code,
    file::{Document, Module, Variable},
    resource::Parsed,
};
pub(crate) use self::{attributes::Type, resource::Resource, value::Value};

/// The output of `terraform show -json`, for a saved plan.
#[derive(Debug, Default)]
pub struct Plan {
    /// By address.
    pub(crate) resources: Vec<Resource>,
    /// False if it leaves changes for a later plan.
    pub(crate) is_complete: bool,
    code: Code,
    variables: HashMap<String, Variable>,
    /// The instances of each block that the apply leaves, by key.
    by_block: HashMap<String, (Type, BTreeMap<String, usize>)>,
    /// The resources that the apply makes, by how their module's addresses start.
    by_module: HashMap<String, HashMap<Type, Vec<usize>>>,
    /// The keys of each module call.
    module_keys: HashMap<String, BTreeSet<String>>,
}

impl Plan {
    fn of(document: Document) -> Self {
        let present = |all: Vec<Parsed>| all.into_iter().filter_map(|Parsed(it)| it);
        let mut by_address = BTreeMap::new();
        let mut modules = vec![document.prior_state.values.root_module];
        while let Some(Module { resources, child_modules }) = modules.pop() {
            by_address.extend(present(resources).map(|it| (it.address.clone(), it)));
            modules.extend(child_modules);
        }
        let changes = present(document.resource_changes.unwrap_or_default());
        by_address.extend(changes.map(|it| (it.address.clone(), it)));
        for drift in present(document.resource_drift) {
            by_address.entry(drift.address.clone()).and_modify(|it| it.recorded = drift.before);
        }
        let mut plan = Self {
            is_complete: document.complete != Some(false),
            code: document.configuration,
            variables: document.variables,
            ..Self::default()
        };
        by_address.into_values().for_each(|resource| plan.add(*resource));
        plan
    }

    fn add(&mut self, mut resource: Resource) {
        let (number, kind) = (self.resources.len(), resource.kind);
        let (calls, rest) = split(&resource.address);
        let (module, name) = (prefix(&calls), rest.iter().map(|step| step.name).join("."));
        let block = self.code.module(&calls).and_then(|it| it.resources.get(&name)).cloned();
        if resource.after.is_some() {
            let instances = self.by_block.entry(format!("{module}{name}"));
            instances.or_insert((kind, BTreeMap::new())).1.insert(resource.key.clone(), number);
            for (depth, call) in calls.iter().enumerate() {
                let outer = prefix(calls.get(..depth).unwrap_or_default());
                let keys = self.module_keys.entry(format!("{outer}module.{}", call.name));
                keys.or_default().insert(call.key.into());
            }
        }
        if resource.is_new {
            self.by_module.entry(module).or_default().entry(kind).or_default().push(number);
        }
        (resource.block, resource.number) = (block, number);
        self.resources.push(resource);
    }

    /// The region in the code of a resource's provider, for one that does not say its own.
    pub(crate) fn provider_region(&self, resource: &Resource) -> Option<Region> {
        let providers = &self.code.provider_config;
        let key = resource.block.as_ref().map_or("aws", |block| &block.provider_config_key);
        // Older releases put the module's name before a provider that it inherits.
        let provider = providers.get(key).or_else(|| providers.get(key.rsplit(':').next()?))?;
        match (provider.constant("region"), &provider.references("region")[..]) {
            (Some(region), _) => region.text()?.parse().ok(),
            (None, [only]) => match self.variables.get(only.strip_prefix("var.")?)? {
                Variable::Region(region) => Some(region.clone()),
                Variable::Null | Variable::Other => None,
            },
            _ => None,
        }
    }
}
