//! The entry for one live resource.

use driftless_catalogue::ResourceId;
use driftless_policy::{Section, entries_of};
use driftless_reconcile::{Finding, Kind, Mode, Tags};
use itertools::Itertools;
use serde_json::{Map, Value, json};

const LONGEST_NAME: usize = 50;
const STACK_TAG: &str = "aws:cloudformation:stack-name";

#[derive(Debug)]
pub struct Draft {
    pub kind: Kind,
    pub id: String,
    pub name: String,
    /// Tells it from a namesake, such as by its VPC.
    pub place: Option<String>,
    /// What a reader must know. Each is a comment and a warning.
    pub notes: Vec<String>,
    /// What the entry manages.
    pub fields: Map<String, Value>,
    /// Those of the live resource.
    pub tags: Tags,
    /// Its `match`, if that is not just its id.
    pub criteria: Option<Value>,
    /// Where it is declared. Each is a comment.
    pub sources: Vec<String>,
    excluded: Vec<String>,
}

impl Draft {
    /// One that manages nothing yet. It is named after `name`, or else after the id.
    pub fn new(kind: Kind, id: String, name: Option<&str>, tags: &Tags) -> Self {
        let stack = tags.get(STACK_TAG).map(|stack| {
            format!("CloudFormation manages it, in the stack `{stack}`; import it again when the stack changes")
        });
        Self {
            kind,
            name: readable_name(&id, name),
            id,
            place: None,
            notes: Vec::from_iter(stack),
            fields: Map::new(),
            tags: tags.clone(),
            criteria: None,
            sources: Vec::new(),
            excluded: Vec::new(),
        }
    }

    pub fn entry(&self) -> Value {
        let mut entry = Map::new();
        entry.insert("name".into(), json!(self.name));
        entry.insert("match".into(), self.criteria.clone().unwrap_or(json!({"ids": [self.id]})));
        if !self.excluded.is_empty() {
            entry.insert("exclude".into(), json!({"ids": self.excluded}));
        }
        entry.extend(self.fields.clone());
        entry.into()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let label = self.sources.first().unwrap_or(&self.id);
        self.notes.iter().map(move |note| format!("{} {label}: {note}", self.kind))
    }

    /// Keeps the field if the reader of `T` accepts it, and otherwise says why not.
    pub fn take<T: Section>(&mut self, key: &str, value: Value) {
        self.fields.insert(key.into(), value);
        if let Err(why) = entries_of::<T>(&json!([self.entry()]), Mode::Report) {
            self.fields.shift_remove(key);
            self.give_up(key, &why);
        }
    }

    /// Says that the entry leaves `key` alone, and why.
    pub fn give_up(&mut self, key: &str, why: &str) {
        self.notes.push(format!("`{key}` cannot be expressed, and is unmanaged: {why}"));
    }

    /// Takes in what a plan of this entry still finds.
    pub(super) fn account_for(&mut self, finding: &Finding) {
        if finding.resource == self.id {
            let changes = finding.changes.iter().map(ToString::to_string);
            let what = changes.chain(finding.reason.clone()).join(", ");
            self.notes.push(format!("`plan` will report this as {}: {what}", finding.status));
        } else if !self.excluded.contains(&finding.resource) {
            // An entry for a cluster or a member is also asked about the other, unless it says no.
            self.excluded.push(finding.resource.clone());
        }
    }
}

fn readable_name(id: &str, given: Option<&str>) -> String {
    let words = given.unwrap_or_default().split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).join("-");
    match name.chars().take(LONGEST_NAME).collect::<String>().trim_end_matches('-') {
        "" => id.parse().map_or_else(|_| id.into(), |id: ResourceId| id.bare().into()),
        name => name.into(),
    }
}

/// Gives namesakes their place, or else their id, and sorts by name. The order of reading has no say.
pub(super) fn name_apart(drafts: &mut [Draft]) {
    let with_place = |draft: &Draft| Some(format!("{}.{}", draft.name, draft.place.as_ref()?));
    let plain = drafts.iter().map(|draft| draft.name.clone()).counts();
    let in_place = drafts.iter().map(with_place).counts();
    for draft in drafts.iter_mut().filter(|draft| plain.get(&draft.name) > Some(&1)) {
        // No plain name has a dot, so these cannot clash with one.
        let name = Some(with_place(draft)).filter(|name| in_place.get(name) == Some(&1)).flatten();
        let suffix = draft.id.strip_suffix(&format!(":{}", draft.name)).unwrap_or(&draft.id);
        draft.name = name.unwrap_or_else(|| format!("{}.{suffix}", draft.name));
    }
    drafts.sort_by_cached_key(|draft| (draft.name.to_lowercase(), draft.id.clone()));
}
