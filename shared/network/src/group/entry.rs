//! An entry of `security_groups`.

use driftless_policy::{
    Fields, Presence, Section, Selecting, Selector, VpcNames, VpcRef, is_ec2_id,
};
use driftless_reconcile::{AccountId, Tags};

use super::{
    desired::DesiredRules,
    peers::group_name,
    rule::{Description, Peer},
    syntax::Written,
};
use crate::{checks::Checks, direction::Direction, subject::Subject, tags};

/// The keys that say something about a group that exists.
const CONTENTS: [&str; 9] = [
    "ingress",
    "egress",
    "require",
    "forbid",
    "tags",
    "in_use",
    "tagged",
    "description",
    "ignore_descriptions",
];

#[derive(Debug, Clone)]
pub struct GroupEntry {
    pub(super) subject: Subject,
    /// Where a declared group is. `None` is the account that owns its VPC.
    pub(super) account: Option<AccountId>,
    pub(super) description: Option<Description>,
    pub(super) tags: Tags,
    pub(super) desired: DesiredRules,
    pub(super) checks: Checks,
    /// It writes nothing to a group that is in use.
    pub(super) spares_members: bool,
}

impl GroupEntry {
    /// The same, about other groups.
    #[must_use]
    pub fn selecting(self, selector: Selector) -> Self {
        Self { subject: Subject::Matching(selector.ignoring_case_of_names().into()), ..self }
    }

    /// The same, but its repairs are held while a network interface has the group.
    #[must_use]
    pub fn sparing_members(self) -> Self {
        Self { spares_members: true, ..self }
    }

    pub(super) fn asks_about_members(&self) -> bool {
        self.spares_members || self.checks.in_use
    }

    /// Whether a rule gives a group or a prefix list by name, and not by id.
    pub fn names_a_peer(&self) -> bool {
        let mut rules = Direction::BOTH.into_iter().flat_map(|way| self.desired.all_rules(way));
        rules.any(|rule| match &rule.permission.peer {
            Peer::PrefixList(list) => !is_ec2_id(list.as_str(), "pl-"),
            peer => group_name(peer).is_some(),
        })
    }

    pub(super) fn declaration(&self) -> Option<(&VpcRef, Presence)> {
        match &self.subject {
            Subject::Declared { vpc, presence } => Some((vpc, *presence)),
            Subject::Matching(_) => None,
        }
    }
}

impl Selecting for GroupEntry {
    fn selector(&self) -> Option<&Selector> {
        self.subject.selector()
    }

    fn names_a_vpc(&self) -> bool {
        self.subject.names_a_vpc()
    }

    fn resolve_vpcs(&mut self, names: &VpcNames) -> Result<(), String> {
        self.subject.resolve_vpcs(names)
    }
}

impl Section for GroupEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let subject = Subject::read(fields, "sg-", &CONTENTS);
        let account = fields.optional(
            "account",
            "With `vpc`: the account that has the group, if not the one that owns the VPC.",
        );
        let description = fields.optional::<Description>(
            "description",
            "With `vpc`: the group's description, which EC2 cannot change later.",
        );
        let tags = tags::read(fields);
        let desired = DesiredRules::read::<Written>(fields);
        let checks = Checks::read(fields, "Only checked: a network interface has it.");

        let (mut subject, description) = (subject?, description?);
        if let Subject::Matching(selector) = subject {
            subject = Subject::Matching(Box::new(selector.ignoring_case_of_names()));
            fields.forbid(&["account"], "needs `vpc`");
            fields.forbid(&["description"], "can be set only when a group is created, with `vpc`");
            let keys = ["ingress", "egress", "require", "forbid", "tags", "in_use", "tagged"];
            if !keys.iter().any(|key| fields.has(key)) {
                let help = "add `ingress`, `egress`, `require`, `forbid` or `tags`";
                return fields.lacks("this entry manages nothing", help);
            }
        }
        if description.as_ref().is_some_and(|text| text.as_str().is_empty()) {
            let help = "give it some text, or remove `description`";
            return fields.refuse("description", "a group's description cannot be empty", help);
        }
        let entry = Self {
            subject,
            account: account?,
            description,
            tags: tags?,
            desired: desired?,
            checks: checks?,
            spares_members: false,
        };
        entry.desired.refuse_contradictions(fields);
        Some(entry)
    }
}
