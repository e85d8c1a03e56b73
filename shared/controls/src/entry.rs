//! An entry of the policy's `controls` list.

use std::str::FromStr;

use driftless_policy::{AnyNumber, Fields, OneOrMany, Section, Selector, parsed_from_text};
use driftless_rds::RoleArn;
use ipnet::IpNet;

use crate::{CONTROLS, Control, Standard, expansion::Options};

/// As wide as `fc00::/7`. Two halves of the internet would make an open port pass.
const SHORTEST_PREFIX: u8 = 7;

#[derive(Debug, Clone)]
pub struct ControlsEntry {
    /// In the table's order.
    pub(crate) chosen: Vec<(&'static Control, Selector)>,
    pub(crate) options: Options,
}

impl ControlsEntry {
    pub fn controls(&self) -> impl Iterator<Item = &'static Control> {
        self.chosen.iter().map(|(control, _)| *control)
    }
}

impl Section for ControlsEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let selector = Selector::read_for_controls(fields);
        let standards = fields.optional::<OneOrMany<Standard>>("standard", "`fsbp` or `cis-5.0`.");
        let ids = fields.optional::<OneOrMany<&Control>>("ids", "Controls, such as `EC2.13`.");
        let skipped = fields.optional::<AnyNumber<&Control>>("skip", "Controls to leave out.");
        let kept = fields.optional::<AnyNumber<Kept>>(
            "keep_open_to",
            "Ranges that keep their access when a rule from anywhere is closed.",
        );
        let role = fields.optional::<RoleArn>(
            "monitoring_role",
            "For RDS.6: the role to give a database that has none.",
        );
        let immediately = fields.optional::<bool>(
            "apply_immediately",
            "Do not wait for the maintenance window, unless that would release others' changes.",
        );
        let disruption = fields.optional::<bool>(
            "allow_disruption",
            "Also make repairs that restart a database, add a standby or cut off other clients.",
        );

        let (standards, ids) =
            (standards?.map_or(vec![], |it| it.0), ids?.map_or(vec![], |it| it.0));
        let skipped = skipped?.map_or(vec![], |it| it.0);
        let is_chosen = |it: &&'static Control| {
            (ids.contains(it) || standards.iter().any(|&standard| it.is_in(standard)))
                && !skipped.contains(it)
        };
        let (selector, is_cis) = (selector?, standards.contains(&Standard::Cis));
        let with_selector = |control: &'static Control| {
            let only = control.only_in_cis.filter(|_| is_cis).unwrap_or(control.only);
            (control, selector.for_control(fields, control.id, only))
        };
        let chosen: Vec<_> = CONTROLS.iter().filter(is_chosen).map(with_selector).collect();
        if chosen.is_empty() {
            return fields.lacks("this entry has no control", "add `standard` or `ids`");
        }
        let options = Options {
            kept: kept?.into_iter().flat_map(|it| it.0).map(|Kept(it)| it.to_string()).collect(),
            monitoring_role: role?.map(|role| role.to_string()),
            apply_immediately: immediately?.unwrap_or(false),
            allow_disruption: disruption?.unwrap_or(false),
        };
        Some(Self { chosen, options })
    }
}

struct Kept(IpNet);

impl FromStr for Kept {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = text.parse::<driftless_network::rules::Cidr>()?.net();
        match range.prefix_len() < SHORTEST_PREFIX {
            true => Err(format!("`{text}` is too wide: give the ranges of your own networks")),
            false => Ok(Self(range)),
        }
    }
}
parsed_from_text!(Kept, "an address range");
