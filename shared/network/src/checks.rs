//! `in_use` and `tagged`, which are only checked: Driftless deletes nothing that it was not told
//! to, and cannot make up a tag.

use driftless_policy::{Always, Fields};
use driftless_reconcile::{Item, Source, Status, Tags};

use crate::tags::manageable;

#[derive(Debug, Clone, Copy, Default)]
pub struct Checks {
    pub in_use: bool,
    tagged: bool,
}

impl Checks {
    /// `about_use` says what being in use means.
    pub fn read(fields: &mut Fields<'_>, about_use: &'static str) -> Option<Self> {
        let in_use = fields.optional::<Always<true>>("in_use", about_use);
        let tagged =
            fields.optional::<Always<true>>("tagged", "Only checked: it has a tag of your own.");
        Some(Self { in_use: in_use?.is_some(), tagged: tagged?.is_some() })
    }

    /// `disuse` is the reason, if the resource is not in use.
    pub fn items<Edit>(
        self,
        source: &Source,
        tags: &Tags,
        disuse: Option<&str>,
    ) -> Vec<Item<Edit>> {
        let is_bare = self.tagged && manageable(tags).is_empty();
        let faults = [
            ("in_use", disuse.filter(|_| self.in_use)),
            ("tagged", is_bare.then_some("it has no tag of your own; add one")),
        ];
        let item = |(key, why): (&str, Option<&str>)| {
            Some(Item::left(format!("{key} of {}", source.name), source, Status::Held, why?.into()))
        };
        faults.into_iter().filter_map(item).collect()
    }
}
