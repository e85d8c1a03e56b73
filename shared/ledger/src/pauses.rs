//! Pauses of one kind or entry, and pauses that end by themselves.

use driftless_reconcile::{CloudResult, Kind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Condition, Key, Ledger, Pause, controls::pause_key, format::Item};

/// What a pause holds. With neither, the whole stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    pub kind: Option<Kind>,
    pub entry: Option<String>,
}

impl Reach {
    pub fn is_whole_stack(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it holds a repair that `entries` ask for.
    pub fn holds(&self, kind: Kind, entries: &[String]) -> bool {
        let is_among =
            |name: &String| entries.iter().any(|it| driftless_reconcile::is_meant_by(it, name));
        self.kind.is_none_or(|it| it == kind) && self.entry.iter().all(is_among)
    }

    /// As in "entry `web` of security_group". `quote` makes the entry's name safe.
    pub fn words(&self, quote: impl Fn(&str) -> String) -> String {
        match (self.entry.as_deref().map(quote), self.kind) {
            (Some(entry), Some(kind)) => format!("entry {entry} of {kind}"),
            (Some(entry), None) => format!("entry {entry}"),
            (None, Some(kind)) => format!("kind {kind}"),
            (None, None) => "the stack".into(),
        }
    }

    /// It starts as the whole pause's does. A release that cannot read the item holds everything.
    fn key(&self) -> Key {
        let (Key { partition, sort }, entry) = (pause_key(), self.entry.as_deref());
        let kind = self.kind.map(<&str>::from).unwrap_or_default();
        Key::new(partition, format!("{sort}#{kind}#{}", entry.unwrap_or_default()))
    }
}

/// A pause that is narrow, or has an end, or both.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LimitedPause {
    #[serde(flatten)]
    pub pause: Pause,
    #[serde(flatten)]
    pub reach: Reach,
    pub until: Option<Timestamp>,
}

impl LimitedPause {
    pub fn new(pause: Pause, reach: Reach, until: Option<Timestamp>) -> Self {
        Self { pause, reach, until }
    }

    pub(crate) fn is_at(key: &Key) -> bool {
        key.sort.starts_with(&format!("{}#", pause_key().sort))
    }

    /// The reason of the findings that it holds.
    pub fn reason(&self) -> String {
        let until = self.until.map(|until| format!(" until {until:.0}")).unwrap_or_default();
        let kind = self.reach.kind.map(|kind| format!(" --kind {kind}")).unwrap_or_default();
        // The command is for pasting, so a name that a shell would read otherwise is left out.
        let is_plain =
            |name: &&str| name.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it));
        let entry =
            self.reach.entry.as_deref().map(|name| Some(name).filter(is_plain).unwrap_or("ENTRY"));
        let entry = entry.map(|name| format!(" --entry {name}")).unwrap_or_default();
        let what = self.reach.words(|entry| format!("`{entry}`"));
        format!("{what} is paused{until}; `driftless resume{kind}{entry}` lets it write again")
    }
}

impl Item for LimitedPause {
    const LATEST: u32 = 2;
}

impl Ledger<'_> {
    /// It replaces any other of the same reach.
    pub async fn pause_within(&self, pause: &LimitedPause) -> CloudResult<()> {
        self.put(pause.reach.key(), pause, pause.until).await
    }

    pub async fn resume_within(&self, reach: &Reach) -> CloudResult<()> {
        self.delete(&reach.key(), Condition::Always).await
    }
}
