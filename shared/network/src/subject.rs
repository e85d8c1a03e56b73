//! What an entry is about: the resources that it matches, or the one that it declares.

use driftless_kind::look_up::Found;
use driftless_policy::{Fields, Presence, Seen, Selector, VpcNames, VpcRef, is_ec2_id};
use driftless_reconcile::Relation;
use itertools::Itertools;
use jiff::Timestamp;

#[derive(Debug, Clone)]
pub enum Subject {
    Matching(Box<Selector>),
    /// The resource in `vpc` that has the entry's name.
    Declared {
        vpc: VpcRef,
        presence: Presence,
    },
}

impl Subject {
    /// Reads `match` and `exclude`, or `vpc` and `state`.
    ///
    /// `id_prefix` is as in `acl-`. `contents` are the keys that mean nothing with `state: absent`.
    pub fn read(fields: &mut Fields<'_>, id_prefix: &str, contents: &[&str]) -> Option<Self> {
        let selector = Selector::read_optional(fields, id_prefix);
        let vpc = fields.optional(
            "vpc",
            "In place of `match`: the VPC, by id or Name tag, of the one resource with this name.",
        );
        let presence = fields.optional("state", "With `vpc`: `present` (the default) or `absent`.");

        if fields.has("match") {
            let help = "put `vpc` inside `match`, or remove `match` to declare one resource";
            return match ["vpc", "state"].into_iter().find(|key| fields.has(key)) {
                Some(key) => {
                    fields.refuse(key, format!("`{key}` cannot be combined with `match`"), help)
                }
                None => selector?.map(|selector| Self::Matching(Box::new(selector))),
            };
        }
        selector?;
        fields.forbid(&["exclude"], "needs `match`");
        let Some(vpc) = vpc? else {
            return fields.lacks(
                "this entry selects nothing",
                "add `match`, or `vpc` to declare one resource",
            );
        };
        let presence = presence?.unwrap_or_default();
        if presence == Presence::Absent {
            fields.forbid(contents, "has no meaning with `state: absent`");
        }
        Some(Self::Declared { vpc, presence })
    }

    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Matching(selector) => Some(selector),
            Self::Declared { .. } => None,
        }
    }

    /// `is_declared` says whether the entry, if it declares a resource, declares this one.
    pub fn relation(&self, seen: &Seen<'_>, now: Timestamp, is_declared: bool) -> Relation {
        match self {
            Self::Matching(selector) => selector.relation(seen, now),
            Self::Declared { .. } if is_declared => Relation::Applies,
            Self::Declared { .. } => Relation::Elsewhere,
        }
    }

    pub fn names_a_vpc(&self) -> bool {
        match self {
            Self::Matching(selector) => selector.names_a_vpc(),
            Self::Declared { vpc, .. } => !vpc.is_id(),
        }
    }

    /// A declared name that no VPC of the scope has stays, and so is about nothing here.
    pub fn resolve_vpcs(&mut self, names: &VpcNames) -> Result<(), String> {
        match self {
            Self::Matching(selector) => selector.resolve_vpcs(names),
            Self::Declared { vpc, .. } => match vpc.ids_among(names).collect_vec()[..] {
                [] => {}
                [id] => *vpc = id.parse()?,
                ref ids => {
                    let ids = ids.join(" and ");
                    return Err(format!("{ids} have the same Name, `{vpc}`; give `vpc` an id"));
                }
            },
        }
        Ok(())
    }

    /// `name` is the entry's own.
    pub fn covers(&self, name: &str, seen: &Seen<'_>) -> bool {
        match self {
            Self::Matching(selector) => selector.selects(seen),
            Self::Declared { vpc, .. } => {
                let candidate = seen.candidate();
                candidate.name == Some(name) && candidate.vpc == Some(vpc.as_str())
            }
        }
    }
}

/// Reads `VPC/NAME`, which stands for a declared resource while it has no id.
pub fn place(text: &str) -> Option<(&str, &str)> {
    text.split_once('/').filter(|(vpc, name)| is_ec2_id(vpc, "vpc-") && !name.is_empty())
}

/// What a look-up finds at `place`, given the id of what is there.
pub fn found_at(place: &str, id: Option<&str>) -> Found {
    id.map_or(Found::Nothing, |id| Found::Untaggable {
        warning: Some(format!(
            "`{place}` exists as {id}: a snooze of the name only keeps it from being created \
             again, and one of {id} covers its rules"
        )),
    })
}
