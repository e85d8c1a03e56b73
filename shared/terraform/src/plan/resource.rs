//! One instance of a resource, as it is now and as the apply would leave it.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Type, Value, attributes::Attributes, code::Block};

#[derive(Debug)]
pub struct Resource {
    pub address: String,
    pub kind: Type,
    /// It is only read, so the workspace does not manage it.
    pub is_data: bool,
    /// Its `count` or `for_each` key as an address spells it, such as `[0]`. Empty if it has none.
    pub key: String,
    pub before: Option<Rc<Value>>,
    pub after: Option<Rc<Value>>,
    /// The apply makes it, be it for the first time or in place of the one before.
    pub is_new: bool,
    /// The plan marks one of the attributes that are read as sensitive.
    pub is_sensitive: bool,
    /// What the state held before the refresh, if someone has changed it since.
    pub recorded: Option<Rc<Value>>,
    /// `None` once it has been removed from the code.
    pub block: Option<Rc<Block>>,
    /// Its place in the plan.
    pub number: usize,
}

impl Resource {
    pub fn is_changed(&self) -> bool {
        self.is_new || self.before != self.after
    }

    /// Whether the apply gives `attribute` another value, or its first.
    pub fn changes(&self, attribute: &str) -> bool {
        let [before, after] =
            [&self.before, &self.after].map(|it| Some(it.as_ref()?.get(attribute)));
        self.is_new || before != after
    }

    /// Whether someone changed `attribute` since the last apply, and this one lets that stand.
    pub fn absorbs_an_edit(&self, attribute: &str) -> bool {
        let mut states = self.recorded.iter().zip(&self.before);
        !self.changes(attribute)
            && states.any(|(old, new)| !old.get(attribute).means_the_same_as(new.get(attribute)))
    }

    /// What the code sets `attribute` to, if that is a constant.
    pub fn constant(&self, attribute: &str) -> Option<&Value> {
        self.block.as_ref()?.constant(attribute)
    }
}

/// An element of a state's `resources`, of `resource_changes` or of `resource_drift`. `None` for
/// what is not read, which is dropped at once.
#[derive(Deserialize)]
#[serde(from = "Element")]
pub struct Parsed(pub Option<Box<Resource>>);

#[derive(Deserialize)]
struct Element {
    address: String,
    mode: String,
    #[serde(rename = "type")]
    type_name: String,
    #[serde(default)]
    index: Json,
    /// An old object that waits to be destroyed, beside the one that has the address now.
    #[serde(alias = "deposed_key")]
    deposed: Option<String>,
    #[serde(default)]
    values: Attributes,
    #[serde(default)]
    sensitive_values: Attributes,
    change: Option<Change>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Attributes,
    after: Attributes,
    after_unknown: Attributes,
    before_sensitive: Attributes,
    after_sensitive: Attributes,
}

impl From<Element> for Parsed {
    fn from(element: Element) -> Self {
        let kind = element.type_name.parse().ok().filter(|_| element.deposed.is_none());
        Self(kind.map(|kind| element.into_resource(kind).into()))
    }
}

impl Element {
    fn into_resource(self, kind: Type) -> Resource {
        let value = |Attributes(known), Attributes(unknown): &Attributes| {
            Some(Value::merged(known, unknown)).filter(|it| *it != Value::Null).map(Rc::new)
        };
        let is_in_state = self.change.is_none();
        let change = self.change.unwrap_or(Change { before: self.values, ..Change::default() });
        let marks = [&self.sensitive_values, &change.before_sensitive, &change.after_sensitive];
        let is_sensitive = marks.into_iter().any(Attributes::has_mark);
        let does = |action: &str| change.actions.iter().any(|it| it == action);
        // These are adopted and let go of, and never made or destroyed.
        let is_built_in = matches!(kind, Type::DefaultGroup | Type::DefaultAcl);
        let stays = is_in_state || does("no-op") || does("forget") || is_built_in;
        let before = value(change.before, &Attributes::default());
        let after = match value(change.after, &change.after_unknown) {
            after if after == before || (after.is_none() && stays) => before.clone(),
            after => after,
        };
        Resource {
            address: self.address,
            kind,
            is_data: self.mode == "data",
            key: if self.index.is_null() { String::new() } else { format!("[{}]", self.index) },
            before,
            after,
            is_new: does("create"),
            is_sensitive,
            recorded: None,
            block: None,
            number: 0,
        }
    }
}
