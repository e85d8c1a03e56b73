//! An entry of `network_acls`.

use std::collections::BTreeSet;

use driftless_policy::{
    Fields, Presence, Section, Selecting, Selector, VpcNames, is_ec2_id, parsed_from_text,
};
use driftless_reconcile::{Field, Tags, checked_string};

use super::{
    forbid::offenders,
    numbers::Band,
    rule::{Direction, List, Rule},
};
use crate::{
    checks::Checks,
    forbid::{self, Forbidden},
    subject::Subject,
    tags,
};

const CONTENTS: [&str; 7] =
    ["ingress", "egress", forbid::FIELD, "subnets", "tags", "in_use", "tagged"];

checked_string!(
    /// A subnet's id or Name tag.
    SubnetRef,
    "a subnet: write its id or its Name tag",
    |text| !text.is_empty()
);
parsed_from_text!(SubnetRef, "a subnet's id or Name tag", ["string", "number"]);

impl SubnetRef {
    /// A name may start with `subnet-` too, as in `subnet-a` or `subnet-public`.
    pub fn is_surely_an_id(&self) -> bool {
        let digits = self.as_str().trim_start_matches("subnet-");
        is_ec2_id(self.as_str(), "subnet-")
            && matches!(digits.len(), 8 | 17)
            && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

#[derive(Debug, Clone)]
pub struct AclEntry {
    pub(super) subject: Subject,
    ingress: Field<Vec<Rule>>,
    egress: Field<Vec<Rule>>,
    /// The only numbers that its lists are about.
    pub(super) numbers: Option<Band>,
    forbid: Vec<Forbidden>,
    pub(super) subnets: Field<BTreeSet<SubnetRef>>,
    pub(super) tags: Tags,
    pub(super) checks: Checks,
}

impl AclEntry {
    /// The same, about other ACLs.
    #[must_use]
    pub fn selecting(self, selector: Selector) -> Self {
        Self { subject: Subject::Matching(selector.into()), ..self }
    }

    pub(super) fn rules(&self, direction: Direction) -> Option<&Vec<Rule>> {
        match direction {
            Direction::Ingress => self.ingress.managed(),
            Direction::Egress => self.egress.managed(),
        }
    }

    pub(super) fn forbidden(&self, direction: Direction) -> impl Iterator<Item = &Forbidden> {
        self.forbid.iter().filter(move |it| it.direction == direction)
    }

    fn refuse_contradictions(&self, fields: &mut Fields<'_>, direction: Direction) {
        let (key, listed) = (direction.to_string(), self.rules(direction).map_or(&[][..], |it| it));
        for (rule, _) in offenders(listed, &Vec::from_iter(self.forbidden(direction))) {
            let message = format!("this entry lists `{rule}`, but forbids traffic that it admits");
            fields.refuse::<()>(&key, message, "narrow the rule, or put a deny ahead of it");
        }
        let Some(band) = self.numbers else { return };
        for rule in listed.iter().filter(|rule| !band.contains(rule.number)) {
            let message = format!("rule `{rule}` is outside the entry's numbers, {band}");
            fields.refuse::<()>(&key, message, "renumber the rule, or widen `numbers`");
        }
    }

    /// `None` for an entry with `match`.
    pub(super) fn presence(&self) -> Option<Presence> {
        match self.subject {
            Subject::Declared { presence, .. } => Some(presence),
            Subject::Matching(_) => None,
        }
    }

    /// Whether a change to one ACL can put this entry out of step on another.
    pub(super) fn depends_on_vpc(&self) -> bool {
        self.presence().is_some() || self.subnets.is_managed()
    }
}

impl Selecting for AclEntry {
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

impl Section for AclEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let subject = Subject::read(fields, "acl-", &CONTENTS);
        let ingress = fields.field("ingress", "Exactly these inbound rules. `[]` denies all.");
        let egress = fields.field("egress", "Exactly these outbound rules. `[]` denies all.");
        let numbers = fields.optional(
            "numbers",
            "A range such as `1-49`. `ingress` and `egress` leave the other numbers alone.",
        );
        let forbid = Forbidden::read_list(fields);
        let subnets = fields.field::<Vec<SubnetRef>>(
            "subnets",
            "Exactly these subnets, by id or Name tag. Others return to the default ACL.",
        );
        let tags = tags::read(fields);
        let checks = Checks::read(fields, "Only checked: it has a subnet.");

        let entry = Self {
            subject: subject?,
            ingress: ingress?.map(|List(rules)| rules),
            egress: egress?.map(|List(rules)| rules),
            numbers: numbers?,
            forbid: forbid?.managed().cloned().unwrap_or_default(),
            subnets: subnets?.map(BTreeSet::from_iter),
            tags: tags?,
            checks: checks?,
        };
        Direction::BOTH.into_iter().for_each(|way| entry.refuse_contradictions(fields, way));
        if !fields.has("ingress") && !fields.has("egress") {
            fields.forbid(&["numbers"], "needs `ingress` or `egress`");
        }
        if fields.has("within") {
            fields
                .forbid(&["subnets"], "cannot be set under `within`, as it changes other ACLs too");
        }
        match entry.presence() {
            None if !CONTENTS.iter().any(|key| fields.has(key)) => fields.lacks(
                "this entry manages nothing",
                "add `ingress`, `egress`, `forbid`, `subnets` or `tags`",
            ),
            Some(_) if entry.tags.contains_key("Name") => fields.refuse(
                "tags",
                "the Name tag of a declared ACL is the entry's `name`",
                "remove `Name` from `tags`",
            ),
            _ => Some(entry),
        }
    }
}
