//! An entry of the policy's `rds` list.

use std::collections::BTreeMap;

use driftless_policy::{Fields, Section, Selecting, Selector, VpcNames};
use driftless_reconcile::Field;
use itertools::Itertools;
use strum::VariantArray;

use crate::{
    Setting, Value,
    desired::Desired,
    facts::Check,
    parameters::{self, DesiredValue},
    snapshots::SnapshotRules,
};

#[derive(Debug, Clone)]
pub struct RdsEntry {
    pub(crate) selector: Selector,
    /// A setting that is not here is unmanaged.
    pub(crate) settings: BTreeMap<Setting, Desired>,
    pub(crate) parameters: BTreeMap<String, DesiredValue>,
    pub(crate) checks: BTreeMap<Check, bool>,
    pub(crate) snapshots: SnapshotRules,
    pub(crate) consent: Consent,
    /// The harm that its repairs would do, if it holds them back for that.
    pub(crate) withheld_for: Option<&'static str>,
}

impl RdsEntry {
    /// The same, about other databases.
    #[must_use]
    pub fn selecting(self, selector: Selector) -> Self {
        Self { selector: selector.ignoring_case_of_names(), ..self }
    }

    /// The same, but its repairs are held, as they would do `harm`.
    #[must_use]
    pub fn withheld_for(self, harm: &'static str) -> Self {
        Self { withheld_for: Some(harm), ..self }
    }

    pub(crate) fn is_about_databases(&self) -> bool {
        !(self.settings.is_empty() && self.parameters.is_empty() && self.checks.is_empty())
    }
}

/// What an entry allows, for its own settings only.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Consent {
    pub apply_immediately: bool,
    pub allow_disruption: bool,
}

impl Selecting for RdsEntry {
    fn selector(&self) -> Option<&Selector> {
        Some(&self.selector)
    }

    fn resolve_vpcs(&mut self, names: &VpcNames) -> Result<(), String> {
        self.selector.resolve_vpcs(names);
        Ok(())
    }
}

impl Section for RdsEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let selector = Selector::read_for_databases(fields);
        let read = Setting::VARIANTS.iter().map(|&each| (each, each.read(fields))).collect_vec();
        let (parameters, checks) = (parameters::read(fields), Check::read_all(fields));
        let snapshots = SnapshotRules::read(fields);
        let immediately = fields.optional::<bool>(
            "apply_immediately",
            "Do not wait for the maintenance window, unless that would release others' changes.",
        );
        let disruption =
            fields.optional::<bool>("allow_disruption", "Also make changes that cause an outage.");

        let mut settings = BTreeMap::new();
        for (setting, field) in read {
            if let Field::Exactly(desired) = field? {
                settings.insert(setting, desired);
            }
        }
        let (parameters, checks, snapshots) = (parameters?, checks?, snapshots?);
        if settings.is_empty() && parameters.is_empty() && checks.is_empty() && snapshots.is_empty()
        {
            let keys = Setting::VARIANTS.iter().map(|setting| setting.row().key).join(", ");
            return fields.lacks(
                "this entry sets nothing",
                format!("add one of: {keys}, parameters, public_snapshots"),
            );
        }
        let sound = [check_windows(&settings, fields), check_monitoring(&settings, fields)];
        sound.into_iter().collect::<Option<()>>()?;
        let consent = Consent {
            apply_immediately: immediately?.unwrap_or(false),
            allow_disruption: disruption?.unwrap_or(false),
        };
        Some(Self {
            selector: selector?,
            settings,
            parameters,
            checks,
            snapshots,
            consent,
            withheld_for: None,
        })
    }
}

fn check_windows(settings: &BTreeMap<Setting, Desired>, fields: &mut Fields<'_>) -> Option<()> {
    match (settings.get(&Setting::BackupWindow), settings.get(&Setting::MaintenanceWindow)) {
        (
            Some(Desired::Exactly(Value::Window(daily))),
            Some(Desired::Exactly(Value::Window(weekly))),
        ) if daily.overlaps(*weekly) => {
            let message = format!("backups at {daily} overlap maintenance at {weekly}");
            fields.refuse("backup_window", message, "move one of them")
        }
        _ => Some(()),
    }
}

fn check_monitoring(settings: &BTreeMap<Setting, Desired>, fields: &mut Fields<'_>) -> Option<()> {
    let interval = settings.get(&Setting::MonitoringInterval);
    if settings.contains_key(&Setting::MonitoringRole)
        && interval.is_none_or(|desired| desired.accepts(&Value::Number(0)))
    {
        let help = "set `monitoring_interval` above 0, or remove the role";
        return fields.refuse("monitoring_role", "this role would not be used", help);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(settings: &str) -> Result<Vec<Desired>, String> {
        let yaml = format!("match: {{all: true}}\n{settings}");
        match driftless_policy::parse::<RdsEntry>("test", yaml.as_bytes()) {
            Ok(entry) => Ok(entry.settings.into_values().collect()),
            Err(error) => Err(error.lines().join("\n")),
        }
    }

    #[test]
    fn log_types_are_a_set_in_any_letter_case() {
        let desired = Desired::Exactly(Value::names(["diag.log", "error"]));
        assert_eq!(parse("log_exports: [Error, diag.log, error]"), Ok(vec![desired]));
    }

    #[test]
    fn a_quoted_number_is_a_range_of_one() {
        assert_eq!(
            parse("backup_retention_days: '7'"),
            Ok(vec![Desired::Between { min: 7, max: 7 }])
        );
    }

    #[test]
    fn each_mistake_is_named_with_a_way_out() {
        for (settings, expected) in [
            ("", "add one of: log_exports, deletion_protection"),
            ("log_exports:", "write `log_exports: []` to mean none"),
            ("log_exports: error", "expected a list"),
            ("log_exports: ['error, audit']", "one type per item"),
            ("log_export: []", "did you mean `log_exports`?"),
            ("backup_retention_days: 36", "from 0 to 35"),
            ("backup_retention_days: {}", "give `min`, `max` or both"),
            ("backup_retention_days: {min: 9, max: 8}", "swap them"),
            ("backup_retention_days: {minimum: 9}", "did you mean `min`?"),
            ("log_exports: [all]", "without a list"),
            ("apply_immediately: true", "sets nothing"),
            ("monitoring_interval: 20", "choose 0, 1, 5"),
            ("monitoring_role: arn:aws:iam::123456789012:role/m", "above 0"),
            ("monitoring_role: monitor", "role/NAME"),
            ("security_groups: [web]", "sg-0abc"),
            ("security_groups:", "has no value"),
            ("backup_window: 24:00-01:00", "03:00-03:30"),
            ("backup_window: 23:50-00:19", "at least 30 minutes"),
            ("maintenance_window: 01:00-02:00", "sun:05:00"),
            ("maintenance_window: mon:02:00-mon:01:00", "within 24 hours"),
            ("backup_window: 01:00-02:00\nmaintenance_window: Fri:01:59-Fri:03:00", "overlap"),
            ("log_exports: {at_least: []}", "cannot be empty"),
            ("public_snapshots: true", "can only be `false`"),
            ("parameters: {'a=b': 1}", "not a parameter's name"),
            ("parameters: {a: 1, A: 2}", "is given twice"),
            ("parameters: {a: {contains: x, reset: true}}", "exactly one"),
            ("parameters: {a: ''}", "`{reset: true}`"),
            ("publicly_accessible: never", "`true` or `false`"),
        ] {
            let problems = parse(settings).unwrap_err();
            assert!(problems.contains(expected) && !problems.contains('\n'), "{problems}");
        }
    }
}
