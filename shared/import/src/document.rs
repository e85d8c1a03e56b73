//! The whole policy, as YAML or JSON. Neither leaves here without having been read back.

use std::collections::{BTreeMap, HashSet};

use driftless_catalogue::kinds;
use driftless_engine::Policy;
use driftless_kind::import::{Draft, Drafts};
use driftless_policy::{MAX_FILE_BYTES, Owner, PolicyError, write as yaml};
use driftless_reconcile::{Scope, count};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::{ImportError, TagFilter, sets};

const INTRODUCTION: &str =
    "Made by `driftless import`. Nothing is written until an entry has `mode: enforce`.";

const ABOUT_PART: &str =
    "Made by `driftless import`, for `include`. Its entries take the `mode` of the main file.";

const ABOUT_SETS: &str = "Ranges that several rules have. Name them for what they are.";

/// What the result is to be.
#[derive(Debug, Clone, Copy)]
pub enum Purpose<'a> {
    /// A whole policy, perhaps with this `owner`.
    Policy(Option<&'a Owner>),
    /// A file for `include`. Its entries' names start with this, so that several such files combine.
    Part(&'a Owner),
}

#[derive(Debug)]
pub struct Imported {
    pub(crate) home: Scope,
    /// Empty if they are unknown.
    scopes: Vec<Scope>,
    owner: String,
    /// Set for a file that is to be included.
    part: Option<String>,
    limits: Map<String, Value>,
    names: BTreeMap<String, String>,
    pub(crate) drafts: Vec<Draft>,
    /// About no one entry.
    pub(crate) notes: Vec<String>,
}

impl Imported {
    /// `scopes` are those that the policy will list, if any.
    pub fn empty(home: &Scope, scopes: &[Scope], purpose: Purpose<'_>) -> Self {
        let (owner, part) = match purpose {
            Purpose::Policy(owner) => (owner, None),
            Purpose::Part(name) => (None, Some(name.as_str().into())),
        };
        let by_account = format!("aws-{}", scopes.first().map_or("account", Scope::account));
        Self {
            home: home.clone(),
            scopes: scopes.into(),
            owner: owner.map_or(by_account, |it| it.as_str().into()),
            part,
            limits: Map::new(),
            names: BTreeMap::new(),
            drafts: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn add(
        &mut self,
        scope: &Scope,
        Drafts { mut entries, notes, quotas, names }: Drafts,
    ) {
        let taken: HashSet<_> = self.drafts.iter().map(|it| (it.kind, &it.name)).collect();
        for draft in &mut entries {
            self.part.iter().for_each(|part| draft.name.insert_str(0, &format!("{part}.")));
            if taken.contains(&(draft.kind, &draft.name)) {
                draft.name += &format!(".{}.{}", scope.account(), scope.region());
            }
        }
        self.names.extend(names);
        self.drafts.extend(entries);
        self.notes.extend(notes);
        for (limit, needed) in quotas {
            let needed =
                self.limits.get(limit).and_then(Value::as_u64).unwrap_or(0).max(needed as u64);
            self.limits.insert(limit.into(), needed.into());
            let raised = if self.part.is_some() { "must be raised" } else { "is raised" };
            self.notes.push(format!(
                "`limits.{limit}` {raised} to {needed}, which the live rules need; set it to the \
                 account's real quota"
            ));
        }
    }

    /// Without the resources that have any of `tags`, as those that another tool manages do.
    pub fn without(mut self, tags: &[TagFilter]) -> Result<Self, ImportError> {
        let before = self.drafts.len();
        self.drafts.retain(|draft| !tags.iter().any(|tag| tag.holds_for(&draft.tags)));
        let left_out = before - self.drafts.len();
        let note = format!("{} left out by tag", count(left_out, "resource"));
        self.notes.extend((!tags.is_empty()).then_some(note));
        match self.drafts.is_empty() {
            true => Err(ImportError::NothingMatches { scope: self.home, skipped: self.notes }),
            false => Ok(self),
        }
    }

    /// All that the YAML says in comments.
    pub fn warnings(&self) -> Vec<String> {
        self.notes.iter().cloned().chain(self.drafts.iter().flat_map(Draft::warnings)).collect()
    }

    pub fn yaml(&self) -> Result<String, ImportError> {
        let is_whole = self.part.is_none();
        let mut lines = vec![yaml::comment(if is_whole { INTRODUCTION } else { ABOUT_PART })];
        lines.extend(self.notes.iter().map(|note| yaml::comment(note)));
        let settings = yaml::block(&self.settings());
        lines.extend(settings.iter().filter(|_| is_whole).cloned());
        let drafts = self.sections().flat_map(|(_, drafts)| drafts);
        let mut entries = drafts.map(Draft::entry).collect_vec();
        // The sets of two included files would have the same names.
        let sets = if is_whole { sets::extract(&mut entries) } else { Map::new() };
        if !sets.is_empty() {
            lines.extend([format!("\n{}", yaml::comment(ABOUT_SETS)), "sets:".into()]);
            lines.extend(yaml::block(&sets.into()).iter().map(|line| format!("  {line}")));
        }
        let mut entries = entries.iter();
        for (key, drafts) in self.sections() {
            lines.push(format!("\n{key}:"));
            let items = drafts.iter().zip(entries.by_ref()).map(|(it, entry)| self.item(it, entry));
            lines.push(items.format("\n\n").to_string());
        }
        let text = lines.join("\n");
        read_back(&if is_whole {
            text.clone()
        } else {
            format!("{}\n{text}", settings.join("\n"))
        })?;
        Ok(text)
    }

    /// Each line that has ids ends with their names, unless the entry's own name says as much.
    fn item(&self, draft: &Draft, entry: &Value) -> String {
        let with_names = |line: &str| {
            let words = line.split([' ', ',', '[', ']', '{', '}']);
            let names = words.filter_map(|id| Some((id, self.names.get(id)?)));
            let names = names.filter(|(id, name)| *id != draft.id || **name != draft.name);
            match names.map(|(_, name)| name).join(", ") {
                names if names.is_empty() || line.trim_start().starts_with('#') => line.to_owned(),
                names => format!("{line} {}", yaml::comment(&names)),
            }
        };
        yaml::item(&[&draft.sources[..], &draft.notes].concat(), entry)
            .lines()
            .map(with_names)
            .join("\n")
    }

    pub fn json(&self) -> Result<String, ImportError> {
        let entries = |(key, drafts): (&str, Vec<&Draft>)| {
            (key.into(), drafts.into_iter().map(Draft::entry).collect())
        };
        let (lists, mut policy): (Map<_, _>, _) =
            (self.sections().map(entries).collect(), self.settings());
        policy.as_object_mut().into_iter().for_each(|keys| keys.extend(lists.clone()));
        read_back(&policy.to_string())?;
        let shown = if self.part.is_some() { lists.into() } else { policy };
        // Indentation is most of a large document, and must not be what passes the limit.
        let indented = Some(format!("{shown:#}")).filter(|text| text.len() < MAX_FILE_BYTES);
        Ok(indented.unwrap_or_else(|| shown.to_string()))
    }

    /// The scope is spelled out because a database's id could match in another one too.
    fn settings(&self) -> Value {
        let mut all = json!({"version": 1, "owner": self.owner, "mode": "report"});
        if !self.scopes.is_empty() {
            let accounts = self.scopes.chunk_by(|one, other| one.account() == other.account());
            let listed = |own: &[Scope]| {
                let regions = own.iter().map(Scope::region).collect_vec();
                json!({"account": own.first().map(Scope::account), "regions": regions})
            };
            all["scopes"] = accounts.map(listed).collect();
        }
        if !self.limits.is_empty() {
            all["limits"] = self.limits.clone().into();
        }
        all
    }

    fn sections(&self) -> impl Iterator<Item = (&'static str, Vec<&Draft>)> {
        let of = |kind| self.drafts.iter().filter(|draft| draft.kind == kind).collect_vec();
        let all = kinds().map(move |(kind, profile)| (profile.policy_key, of(kind)));
        all.filter(|(_, drafts)| !drafts.is_empty())
    }
}

fn read_back(text: &str) -> Result<(), ImportError> {
    // As it will be printed.
    Policy::parse(&format!("{text}\n")).map(drop).map_err(invalid)
}

fn invalid(error: PolicyError) -> ImportError {
    let first = error.problems().first().map(|problem| problem.message.clone());
    ImportError::Invalid(first.unwrap_or_else(|| error.to_string()))
}
