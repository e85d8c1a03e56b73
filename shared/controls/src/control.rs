//! What the table says of one control.

use std::fmt;

use driftless_policy::{FromYaml, Node, Only, Problem, Problems, read_as_choice};
use driftless_reconcile::Kind;
use serde_json::json;

use crate::CONTROLS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[non_exhaustive]
pub enum Standard {
    /// AWS Foundational Security Best Practices.
    #[strum(to_string = "fsbp")]
    Fsbp,
    /// CIS AWS Foundations Benchmark 5.0.
    #[strum(to_string = "cis-5.0")]
    Cis,
}
read_as_choice!(Standard);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Repair {
    /// Driftless cannot tell whether it passes, as that needs this.
    Unjudged(&'static str),
    /// It is only checked.
    Never,
    Freely,
    /// The planner asks for `allow_disruption` in this case.
    WithConsentIf(&'static str),
    /// Every repair needs `allow_disruption`, as it does this harm.
    WithConsent(&'static str),
}

impl fmt::Display for Repair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unjudged(need) => write!(f, "not judged, as that needs {need}"),
            Self::Never => f.write_str("only checked"),
            Self::Freely => f.write_str("yes"),
            Self::WithConsentIf(case) => write!(f, "yes; with consent {case}"),
            Self::WithConsent(harm) => write!(f, "with consent: {harm}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Control {
    pub id: &'static str,
    /// When it passes.
    pub title: &'static str,
    pub kind: Kind,
    /// The keys of the entry that it expands to, in the policy's syntax.
    pub keys: &'static str,
    pub repair: Repair,
    pub is_in_fsbp: bool,
    /// Its number in version 5.0 of the benchmark.
    pub cis: Option<&'static str>,
    pub(crate) only: Only,
    /// What the benchmark holds to it, where that is more.
    pub(crate) only_in_cis: Option<Only>,
}

impl Control {
    /// In any letter case.
    pub fn find(id: &str) -> Option<&'static Self> {
        CONTROLS.iter().find(|control| control.id.eq_ignore_ascii_case(id))
    }

    pub fn is_in(&self, standard: Standard) -> bool {
        match standard {
            Standard::Fsbp => self.is_in_fsbp,
            Standard::Cis => self.cis.is_some(),
        }
    }

    pub fn is_judged(&self) -> bool {
        !matches!(self.repair, Repair::Unjudged(_))
    }

    pub fn is_repaired(&self) -> bool {
        self.is_judged() && self.repair != Repair::Never
    }

    pub(crate) const fn fsbp(self) -> Self {
        Self { is_in_fsbp: true, ..self }
    }

    pub(crate) const fn cis(self, number: &'static str) -> Self {
        Self { cis: Some(number), ..self }
    }

    pub(crate) const fn in_cis_for(self, only: Only) -> Self {
        Self { only_in_cis: Some(only), ..self }
    }

    pub(crate) const fn repaired(self, repair: Repair) -> Self {
        Self { repair, ..self }
    }
}

impl FromYaml for &'static Control {
    fn read(node: &Node, problems: &mut Problems) -> Option<Self> {
        let id = String::read(node, problems)?;
        Control::find(id.trim()).or_else(|| {
            let message = format!("`{id}` is not a control on groups, ACLs or RDS");
            let help = "write an id such as `EC2.13`; docs/control-list.md lists them";
            problems.refuse(Problem::new(node.span, message).help(help))
        })
    }

    fn schema() -> serde_json::Value {
        let ids: Vec<_> = CONTROLS.iter().map(|control| control.id).collect();
        json!({"anyOf": [{"enum": ids}, {"type": "string", "pattern": "^[A-Za-z0-9]+[.][0-9.]+$"}]})
    }
}
