//! One mapping of `match`, `exclude` or `within`.

use std::collections::{BTreeMap, BTreeSet};

use driftless_catalogue::{Arn, IdError, ResourceId, ResourceType};
use driftless_reconcile::{AccountId, Manager, Region, Scope};
use itertools::Itertools;
use serde_json::{Value, json};
use wildmatch::WildMatch;

use super::{Seen, Unknowns, VpcNames, VpcRef};
use crate::{Fields, FromYaml, Node, OneOrMany, Problems, Section, Shape, read_as_choice};

read_as_choice!(Manager);

/// All must hold. An empty list was not given.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Criteria {
    /// Each with its text as written.
    ids: Vec<(Id, String)>,
    names: Vec<WildMatch>,
    vpcs: Vec<VpcRef>,
    /// The ids that `vpcs` stand for. `None` while a name among them has not been looked up.
    vpc_ids: Option<BTreeSet<String>>,
    pub tags: BTreeMap<String, OneOrMany<TagValue>>,
    pub accounts: Vec<AccountId>,
    regions: Vec<Region>,
    engines: Vec<WildMatch>,
    is_replica: Option<bool>,
    managers: Vec<Manager>,
}

impl Criteria {
    fn read(
        fields: &mut Fields<'_>,
        engines: Option<Vec<String>>,
        is_replica: Option<Option<bool>>,
    ) -> Option<Self> {
        let ids = list::<String>(fields, "ids", "Resource ids or ARNs.");
        let names = list::<String>(fields, "name", "A glob on the name, or on the Name tag.");
        let vpcs = list::<VpcRef>(fields, "vpc", "The VPC's id, or its Name tag.");
        let tags = fields.optional("tags", "For each key: a value, a list, \"*\" or `{glob: …}`.");
        let accounts = list(fields, "accounts", "Only in these accounts.");
        let regions = list(fields, "regions", "Only in these regions.");
        let managers = list(fields, "managed_by", "The tool whose tags or names it has.");
        let all = fields.optional("all", "`true` selects everything.");

        let globs = |patterns: Vec<String>| patterns.iter().map(|p| WildMatch::new(p)).collect();
        let id = |text: String| (Id::Spelled(text.trim().to_ascii_lowercase()), text);
        let vpcs = vpcs?;
        let criteria = Self {
            ids: ids?.into_iter().map(id).collect(),
            names: globs(names?),
            vpc_ids: vpcs.iter().map(|vpc| vpc.is_id().then(|| vpc.to_string())).collect(),
            vpcs,
            tags: tags?.unwrap_or_default(),
            accounts: accounts?,
            regions: regions?,
            engines: globs(engines?),
            is_replica: is_replica?,
            managers: managers?,
        };
        match all? {
            Some(false) => fields.refuse("all", "`all` can only be `true`", "remove `all`"),
            None if criteria.words().is_empty() => fields.lacks(
                "this selector is empty",
                "give `ids`, `name`, `vpc` or `tags`, or say `all: true` to mean everything",
            ),
            _ => Some(criteria),
        }
    }

    fn read_with_engines(fields: &mut Fields<'_>) -> Option<Self> {
        let engines = list(fields, "engine", "A glob on the engine, such as `aurora-*`.");
        let is_replica = fields.optional("replica", "Whether it is a read replica.");
        let mut criteria = Self::read(fields, engines, is_replica)?;
        ignore_case(&mut criteria.engines);
        Some(criteria)
    }

    /// An id that can never match would make `exclude` protect nothing, so it is refused at `key`.
    pub fn resolve_ids(
        &mut self,
        fields: &mut Fields<'_>,
        key: &str,
        example: &str,
        resolve: impl Fn(&str) -> Result<Id, Option<String>>,
    ) {
        for (id, _) in &mut self.ids {
            let Id::Spelled(text) = id else { continue };
            match resolve(text) {
                Ok(resolved) => *id = resolved,
                Err(why) => {
                    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
                    let message = format!("`{text}` is not an id of this kind of resource{why}");
                    let help = format!(
                        "write an id such as {example}, or use `name` for a name or a glob"
                    );
                    fields.refuse::<()>(key, message, help);
                }
            }
        }
    }

    pub fn ignore_case_of_names(&mut self) {
        ignore_case(&mut self.names);
    }

    pub fn names_a_vpc(&self) -> bool {
        self.vpcs.iter().any(|vpc| !vpc.is_id())
    }

    pub fn resolve_vpcs(&mut self, names: &VpcNames) {
        let given = self.vpcs.iter().map(VpcRef::as_str);
        let named = self.vpcs.iter().flat_map(|vpc| vpc.ids_among(names));
        self.vpc_ids = Some(given.chain(named).map(Into::into).collect());
    }

    /// `None` if that depends on a scope or a VPC's name that is unknown.
    pub fn hold_for(&self, seen: &Seen<'_>) -> Option<bool> {
        let Seen { scope, candidate, is_replica, .. } = seen;
        fn any<T>(choices: &[T], actual: Option<&str>, fits: impl Fn(&T, &str) -> bool) -> bool {
            choices.is_empty() || actual.is_some_and(|text| choices.iter().any(|c| fits(c, text)))
        }
        let may_hold = any(&self.ids, Some(&candidate.id), |(id, _), it| id.names(*scope, it))
            && any(&self.names, candidate.name, WildMatch::matches)
            && any(&self.engines, candidate.engine, WildMatch::matches)
            && self.is_replica.is_none_or(|wanted| wanted == *is_replica)
            && (self.managers.is_empty()
                || self.managers.iter().any(|it| it.has_marked(seen.markings())))
            && self.tags.iter().all(|(key, OneOrMany(values))| {
                any(values, candidate.tags.get(key).map(String::as_str), TagValue::matches)
            });
        if !may_hold {
            return Some(false);
        }
        let vpc_ids = self.vpc_ids.as_ref()?;
        let is_in_vpc =
            self.vpcs.is_empty() || candidate.vpc.is_some_and(|it| vpc_ids.contains(it));
        if self.accounts.is_empty() && self.regions.is_empty() {
            return Some(is_in_vpc);
        }
        let Scope::Aws { account, region } = (*scope)? else { return Some(false) };
        Some(
            is_in_vpc
                && (self.accounts.is_empty() || self.accounts.contains(account))
                && (self.regions.is_empty() || self.regions.contains(region)),
        )
    }

    /// The first key that does not hold. Each is tried alone, by [`Self::hold_for`].
    pub fn mismatch(&self, seen: &Seen<'_>) -> Option<Mismatch> {
        let Self {
            ids,
            names,
            vpcs,
            vpc_ids,
            tags,
            accounts,
            regions,
            engines,
            is_replica,
            managers,
        } = self.clone();
        let blank = || Self { vpc_ids: Some(BTreeSet::new()), ..Self::default() };
        let fails = |it: &Self| it.hold_for(seen) != Some(true);
        if fails(&Self { ids, ..blank() }) {
            return Some(Mismatch::Id);
        }
        let (it, is_one) = (&seen.candidate, seen.is_replica.to_string());
        let manager = Manager::of(seen.markings()).map(|it| it.to_string());
        let keys = [
            (Self { accounts, ..blank() }, seen.scope.map(Scope::account)),
            (Self { regions, ..blank() }, seen.scope.map(Scope::region)),
            (Self { names, ..blank() }, it.name),
            (Self { vpcs, vpc_ids, ..blank() }, it.vpc),
            (Self { engines, ..blank() }, it.engine),
            (Self { is_replica, ..blank() }, Some(&*is_one)),
            (Self { managers, ..blank() }, manager.as_deref()),
        ];
        let keys = keys.map(|(key, live)| (key, live.map(|text| format!("`{text}`"))));
        let tags = tags.into_iter().map(|tag| {
            let mut alike = it.tags.iter().filter(|(key, _)| key.eq_ignore_ascii_case(&tag.0));
            let live = it.tags.get_key_value(&tag.0).or_else(|| alike.next());
            (Self { tags: [tag].into(), ..blank() }, live.map(|(key, it)| format!("`{key}={it}`")))
        });
        let (key, live) = keys.into_iter().chain(tags).find(|(key, _)| fails(key))?;
        let live = live.unwrap_or_else(|| "none".into());
        Some(Mismatch::Key(format!("wants `{}`, and it has {live}", key.words())))
    }

    /// The same less the keys that ask about what is unknown, and the first of those keys.
    pub fn without(&self, unknown: &Unknowns) -> (Self, Option<&'static str>) {
        fn clear<T>(list: &mut Vec<T>, is_unknown: bool) -> bool {
            is_unknown && !std::mem::take(list).is_empty()
        }
        let mut known = self.clone();
        known.tags.retain(|key, _| !unknown.all_tags && !unknown.tags.contains(key));
        let is_vpc_unknown = unknown.vpc || (unknown.vpc_name && self.names_a_vpc());
        if is_vpc_unknown {
            known.vpc_ids = Some(BTreeSet::new());
        }
        let dropped = [
            ("ids", clear(&mut known.ids, unknown.id)),
            ("name", clear(&mut known.names, unknown.name)),
            ("vpc", clear(&mut known.vpcs, is_vpc_unknown)),
            ("tags", known.tags.len() < self.tags.len()),
            ("accounts", clear(&mut known.accounts, unknown.account)),
            ("regions", clear(&mut known.regions, unknown.region)),
            ("engine", clear(&mut known.engines, unknown.engine)),
            ("managed_by", clear(&mut known.managers, unknown.all_tags)),
        ];
        (known, dropped.into_iter().find_map(|(key, is_dropped)| is_dropped.then_some(key)))
    }

    /// One for each id, or else for each name, so that a typo does not hide behind its neighbours.
    pub fn parts(&self) -> Vec<Self> {
        let blank = Self { ids: Vec::new(), names: Vec::new(), ..self.clone() };
        match (&self.ids[..], &self.names[..]) {
            ([_, _, ..], []) => {
                self.ids.iter().map(|id| Self { ids: vec![id.clone()], ..blank.clone() }).collect()
            }
            ([], [_, _, ..]) => {
                let with = |name: &WildMatch| Self { names: vec![name.clone()], ..blank.clone() };
                self.names.iter().map(with).collect()
            }
            _ => vec![self.clone()],
        }
    }

    /// As in `name: bastion, tags: env`. Empty for everything.
    pub fn words(&self) -> String {
        let tag = |(key, OneOrMany(values)): (&String, &OneOrMany<TagValue>)| {
            format!("{key}={}", values.iter().map(TagValue::pattern).join("|"))
        };
        let keys = [
            ("ids", self.ids.iter().map(|(_, text)| text.clone()).collect_vec()),
            ("name", self.names.iter().map(WildMatch::pattern).collect()),
            ("vpc", self.vpcs.iter().map(VpcRef::to_string).collect()),
            ("tags", self.tags.iter().map(tag).collect()),
            ("accounts", self.accounts.iter().map(AccountId::to_string).collect()),
            ("regions", self.regions.iter().map(Region::to_string).collect()),
            ("engine", self.engines.iter().map(WildMatch::pattern).collect()),
            ("replica", self.is_replica.iter().map(bool::to_string).collect()),
            ("managed_by", self.managers.iter().map(Manager::to_string).collect()),
        ];
        let given = keys.iter().filter(|(_, values)| !values.is_empty());
        given.map(|(key, values)| format!("{key}: {}", values.join(" "))).join(", ")
    }
}

pub enum Mismatch {
    Id,
    /// With both values.
    Key(String),
}

/// One item of `ids`.
#[derive(Debug, Clone, PartialEq)]
pub enum Id {
    /// Any of these. A bare database identifier may be an instance's or a cluster's.
    Known(Vec<ResourceId>),
    /// As it was written, or of a type that the catalogue lacks.
    Spelled(String),
}

impl Id {
    /// The error says what is wrong with an ARN of the right type.
    pub fn known(text: &str, fits: impl Fn(&ResourceType) -> bool) -> Result<Self, Option<String>> {
        let mut meanings = ResourceId::meanings(text).map_err(|error| match error {
            IdError::Malformed { why, .. } if Arn::parse(text).is_some() => Some(why),
            _ => None,
        })?;
        meanings.retain(|id| fits(id.resource_type()));
        if meanings.is_empty() { Err(None) } else { Ok(Self::Known(meanings)) }
    }

    fn names(&self, scope: Option<&Scope>, resource: &str) -> bool {
        match self {
            Self::Known(ids) => ids
                .iter()
                .any(|id| id.is_spelled(resource) && scope.is_none_or(|scope| id.may_be_in(scope))),
            Self::Spelled(text) => text == resource,
        }
    }
}

fn list<T: FromYaml>(
    fields: &mut Fields<'_>,
    key: &'static str,
    about: &'static str,
) -> Option<Vec<T>> {
    Some(fields.optional(key, about)?.map_or_else(Vec::new, |OneOrMany(values)| values))
}

pub struct Plain(pub Criteria);

impl Section for Plain {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        Criteria::read(fields, Some(Vec::new()), Some(None)).map(Self)
    }
}

pub struct ForDatabases(pub Criteria);

impl Section for ForDatabases {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let mut criteria = Criteria::read_with_engines(fields)?;
        criteria.ignore_case_of_names();
        Some(Self(criteria))
    }
}

/// For `within` and `exceptions`, which are laid over entries of several kinds.
pub struct AnyKind(pub Criteria);

impl Section for AnyKind {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let mut criteria = Criteria::read_with_engines(fields)?;
        let example = "`sg-0abc1234` or `db:orders`";
        criteria.resolve_ids(fields, "ids", example, |text| Id::known(text, |_| true));
        Some(Self(criteria))
    }
}

fn ignore_case(globs: &mut [WildMatch]) {
    globs.iter_mut().for_each(|glob| *glob = WildMatch::new_case_insensitive(&glob.pattern()));
}

#[derive(Debug, Clone, PartialEq)]
pub enum TagValue {
    Exact(String),
    Glob(WildMatch),
}

impl TagValue {
    fn pattern(&self) -> String {
        match self {
            Self::Exact(value) => value.clone(),
            Self::Glob(glob) => glob.pattern(),
        }
    }

    fn matches(&self, actual: &str) -> bool {
        match self {
            Self::Exact(value) => value == "*" || value == actual,
            Self::Glob(glob) => glob.matches(actual),
        }
    }
}

impl FromYaml for TagValue {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        match node.shape {
            Shape::Map(_) => TagGlob::read(node, problems).map(|TagGlob(glob)| Self::Glob(glob)),
            _ => String::read(node, problems).map(Self::Exact),
        }
    }

    fn schema() -> Value {
        json!({"anyOf": [String::schema(), TagGlob::schema()]})
    }
}

struct TagGlob(WildMatch);

impl Section for TagGlob {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let pattern: String =
            fields.required("glob", "A pattern with `*` and `?`, in any case.")?;
        Some(Self(WildMatch::new_case_insensitive(&pattern)))
    }
}
