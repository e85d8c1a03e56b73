//! Follows an attribute's references through variables and modules. On a first apply no id is
//! known, so nothing else says which group a rule is for.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::{
    Plan, Resource, Type,
    address::{Step, prefix, split, steps},
    code::Expression,
};

/// Keeps the work in step with the plan's size. So many are as unclear as any more would be.
const MOST_CANDIDATES: usize = 50;

/// Where an expression stands.
#[derive(Clone, Copy)]
struct Site<'a, 'p> {
    calls: &'a [Step<'p>],
    /// The key and the `for_each` of the instance that it belongs to.
    each: Option<(&'p str, &'p Expression)>,
}

struct Search<'a, 'p> {
    plan: &'p Plan,
    types: &'a [Type],
    found: BTreeSet<usize>,
    /// Modules can refer to each other, so each variable and output is followed once.
    followed: HashSet<String>,
    /// The value may come from something that was not found.
    is_open: bool,
}

impl Plan {
    /// The resources of `types` that an attribute may take its value from.
    pub(crate) fn referents(
        &self,
        of: &Resource,
        attribute: &str,
        types: &[Type],
    ) -> Vec<&Resource> {
        self.trace(of, attribute, types).0
    }

    /// [`Self::referents`], and whether the value is sure to come from one of them.
    pub(crate) fn trace(
        &self,
        of: &Resource,
        attribute: &str,
        types: &[Type],
    ) -> (Vec<&Resource>, bool) {
        let Some(block) = &of.block else { return Default::default() };
        let (calls, (found, followed, is_open)) = (split(&of.address).0, Default::default());
        let mut search = Search { plan: self, types, found, followed, is_open };
        let site = Site { calls: &calls, each: Some((&of.key, &block.for_each_expression)) };
        search.follow(site, &block.references(attribute));
        let found = search.found.into_iter().filter_map(|number| self.resources.get(number));
        (found.collect(), !search.is_open)
    }

    pub(crate) fn may_have_default_tags(&self, resource: &Resource) -> bool {
        let key = resource.block.as_ref().map(|block| &block.provider_config_key);
        let provider = key.and_then(|key| self.code.provider_config.get(key));
        provider.is_none_or(|it| it.has("default_tags"))
    }

    /// Whether the code gives an attribute a value. Modules often pass on a variable that is null.
    pub(crate) fn sets(&self, resource: &Resource, attribute: &str) -> bool {
        let Some(block) = &resource.block else { return false };
        block.constant(attribute).is_some()
            || self.yields_a_value(&split(&resource.address).0, &block.references(attribute))
    }

    fn yields_a_value(&self, calls: &[Step<'_>], references: &[&str]) -> bool {
        let [only] = references else { return !references.is_empty() };
        let Some(name) = only.strip_prefix("var.") else { return true };
        let Some((call, outer)) = calls.split_last() else {
            return self.variables.get(name).is_none_or(|it| it.is_set());
        };
        let Some(call) = self.code.module(outer).and_then(|it| it.module_calls.get(call.name))
        else {
            return true;
        };
        match call.expressions.get(name) {
            Some(given) => {
                given.constant_value.is_some() || self.yields_a_value(outer, &texts(given))
            }
            None => call.module.variables.get(name).is_some_and(|it| it.default.is_some()),
        }
    }
}

/// Whether the name of a type or an attribute is about groups or ACLs.
fn is_of_rule_lists(name: &str) -> bool {
    ["security_group", "network_acl", "prefix_list"].iter().any(|it| name.contains(it))
}

fn texts(expression: &Expression) -> Vec<&str> {
    expression.references.iter().map(String::as_str).collect()
}

impl<'p> Search<'_, 'p> {
    fn follow(&mut self, site: Site<'_, 'p>, references: &[&'p str]) {
        let is_by_key = |it: &&str| ["count.index", "each.key"].contains(it);
        let own_key = site.each.filter(|_| references.iter().any(is_by_key)).map(|(key, _)| key);
        // Each reference comes with all that it starts with: `a.b[0].id`, `a.b[0]` and `a.b`.
        let is_whole = |(longer, it): &(&str, &&str)| {
            !longer.strip_prefix(**it).is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let pairs = [""].into_iter().chain(references.iter().copied()).zip(references);
        for (_, reference) in pairs.filter(is_whole) {
            match steps(reference)[..] {
                [Step { name: "var", .. }, variable, ..] => {
                    self.variable(site.calls, variable.name)
                }
                [Step { name: "local", .. }, ..] => self.anything_in(site.calls, own_key),
                [Step { name: "each", .. }, Step { name: "value", .. }, ..] => {
                    let Some((_, for_each)) = site.each else { continue };
                    let mut inner = texts(for_each);
                    inner.retain(|it| !it.starts_with("each."));
                    inner.push("each.key");
                    self.follow(site, &inner);
                }
                [Step { name: "module", .. }, call, ref rest @ ..] => {
                    self.outputs(site.calls, call, rest.first().map(|it| it.name), own_key);
                }
                [Step { name: "data", .. }, kind, name, ..] => {
                    self.resource(
                        site.calls,
                        &format!("data.{}.{}", kind.name, name.name),
                        name.key,
                        own_key,
                    );
                }
                [kind, name, ref rest @ ..] => {
                    self.is_open |= !is_of_rule_lists(kind.name)
                        && rest.iter().any(|attribute| is_of_rule_lists(attribute.name));
                    self.resource(
                        site.calls,
                        &format!("{}.{}", kind.name, name.name),
                        name.key,
                        own_key,
                    );
                }
                _ => {}
            }
        }
    }

    /// A plan does not say what a local is, so it may be anything that its module can see.
    fn anything_in(&mut self, calls: &[Step<'p>], own_key: Option<&str>) {
        let Some(module) = self.plan.code.module(calls) else { return };
        // A VPC has a default group and ACL, and other resources make groups of their own.
        let mut types = module.resources.keys().filter_map(|it| it.rsplit('.').nth(1));
        self.is_open |= self.types != [Type::Vpc] && !types.all(is_of_rule_lists);
        let numbers = self.plan.by_module.get(&prefix(calls)).into_iter().flatten();
        let numbers = numbers.filter(|(kind, _)| self.types.contains(kind)).flat_map(|it| it.1);
        self.found.extend(numbers.take(MOST_CANDIDATES));
        module.variables.keys().for_each(|name| self.variable(calls, name));
        for name in module.module_calls.keys() {
            self.outputs(calls, Step { name, key: "" }, None, own_key);
        }
    }

    fn variable(&mut self, calls: &[Step<'p>], name: &str) {
        let Some((own, outer)) = calls.split_last() else { return };
        let call = self.plan.code.module(outer).and_then(|it| it.module_calls.get(own.name));
        if let Some((call, given)) = call.and_then(|it| Some((it, it.expressions.get(name)?)))
            && self.is_first_time(calls, "var", name)
        {
            let site = Site { calls: outer, each: Some((own.key, &call.for_each_expression)) };
            self.follow(site, &texts(given));
        }
    }

    /// A reference with a computed key ends at that key, so it may mean any output.
    fn outputs(
        &mut self,
        calls: &[Step<'p>],
        call: Step<'p>,
        only: Option<&str>,
        own_key: Option<&str>,
    ) {
        let plan = self.plan;
        let instances = plan.module_keys.get(&format!("{}module.{}", prefix(calls), call.name));
        let Some(instances) = instances else { return };
        let keys = match [call.key].into_iter().chain(own_key).find_map(|key| instances.get(key)) {
            Some(key) => vec![key],
            None => instances.iter().take(MOST_CANDIDATES).collect(),
        };
        for key in keys {
            let inner = calls.iter().copied().chain([Step { key, ..call }]).collect_vec();
            let outputs = plan.code.module(&inner).into_iter().flat_map(|it| &it.outputs);
            for (name, output) in outputs.filter(|(name, _)| only.is_none_or(|only| only == *name))
            {
                if self.is_first_time(&inner, "output", name) {
                    self.follow(Site { calls: &inner, each: None }, &texts(&output.expression));
                }
            }
        }
    }

    /// `count.index` or `each.key` in an expression is taken to pick the instance of the same key.
    fn resource(&mut self, calls: &[Step<'p>], block: &str, key: &str, own_key: Option<&str>) {
        let instances = self.plan.by_block.get(&(prefix(calls) + block));
        let Some((_, instances)) = instances.filter(|(kind, _)| self.types.contains(kind)) else {
            return;
        };
        match [key].into_iter().chain(own_key).find_map(|key| instances.get(key)) {
            Some(number) => _ = self.found.insert(*number),
            None => self.found.extend(instances.values().take(MOST_CANDIDATES)),
        }
    }

    fn is_first_time(&mut self, calls: &[Step<'_>], sort: &str, name: &str) -> bool {
        self.found.len() < MOST_CANDIDATES
            && self.followed.insert(format!("{}{sort}.{name}", prefix(calls)))
    }
}
