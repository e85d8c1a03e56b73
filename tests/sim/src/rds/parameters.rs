//! Parameter groups.
//!
//! It enforces: a default group, an unknown or fixed parameter and a value that is not allowed are
//! refused; a static parameter takes only `pending-reboot`, and then every user waits for a reboot;
//! a call has at most 20. A parameter that nobody has set may have no value.

use std::collections::BTreeMap;

use driftless_rds::{Parameter, ParameterGroup, ParameterUpdate, Which};
use itertools::Itertools;

use super::{Handle, Rds};
use crate::refusal::{Answer, refuse};

/// Each parameter, by name.
pub type Group = BTreeMap<String, Parameter>;

/// Name, RDS's value, allowed values, and whether it is `static` or `fixed`.
const DEFAULTS: [[&str; 4]; 11] = [
    ["rds.force_ssl", "0", "0,1", ""],
    ["require_secure_transport", "", "ON,OFF", ""],
    ["server_audit_logging", "0", "0,1", ""],
    ["server_audit_events", "", "", ""],
    ["general_log", "", "0,1", ""],
    ["slow_query_log", "", "0,1", ""],
    ["log_output", "TABLE", "TABLE,FILE,NONE", ""],
    ["work_mem", "", "", ""],
    ["max_connections", "LEAST({DBInstanceClassMemory/9531392},5000)", "", "static"],
    ["shared_preload_libraries", "pg_stat_statements", "", "static"],
    ["data_directory", "/rdsdbdata/db", "", "fixed"],
];

fn defaults() -> Group {
    let parameter = |[name, value, allowed, sort]: [&str; 4]| {
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let mut it = Parameter::default();
        (it.name, it.value, it.allowed_values) = (name.into(), given(value), given(allowed));
        (it.is_static, it.is_fixed) = (sort == "static", sort == "fixed");
        (name.into(), it)
    };
    DEFAULTS.map(parameter).into()
}

impl Rds {
    /// Sets a parameter behind the engine's back.
    pub fn set_parameter(&self, group: &str, name: &str, value: &str) {
        let mut groups = self.parameter_groups.borrow_mut();
        let parameter = groups.entry(group.into()).or_insert_with(defaults).get_mut(name).unwrap();
        (parameter.value, parameter.is_set_by_user) = (Some(value.into()), true);
    }

    /// Its value, if someone has set one.
    pub fn parameter(&self, group: &str, name: &str) -> Option<String> {
        let parameter = &self.parameter_groups.borrow()[group][name];
        parameter.value.clone().filter(|_| parameter.is_set_by_user)
    }

    pub(super) fn describe_parameters(
        &self,
        group: &ParameterGroup,
        which: Which<'_>,
    ) -> Vec<Parameter> {
        let is_asked = |it: &&Parameter| match which {
            Which::Named(names) => names.contains(&it.name),
            Which::SetByUser => it.is_set_by_user,
            _ => true,
        };
        self.parameter_groups.borrow()[&group.name].values().filter(is_asked).cloned().collect()
    }

    pub(super) fn update_parameters(
        &self,
        group: &str,
        updates: &[&ParameterUpdate],
    ) -> Answer<()> {
        let words = updates
            .iter()
            .map(|it| format!("{}={}", it.name, it.value.as_deref().unwrap_or("reset")));
        self.requests.borrow_mut().push(format!("{group} {}", words.format(" ")));
        if group.starts_with("default.") || updates.len() > 20 {
            return refuse("InvalidParameterValue", "this group cannot take that");
        }
        let mut after = self.parameter_groups.borrow()[group].clone();
        for ParameterUpdate { name, value, is_static, .. } in updates {
            let Some(parameter) = after.get_mut(name).filter(|it| !it.is_fixed) else {
                return refuse("InvalidParameterValue", format!("cannot modify {name}"));
            };
            let mut choices = parameter.allowed_values.iter().zip(value);
            if choices.any(|(allowed, value)| !allowed.split(',').contains(value.as_str())) {
                return refuse("InvalidParameterValue", format!("invalid value for {name}"));
            }
            if parameter.is_static && !is_static {
                return refuse("InvalidParameterCombination", "it cannot be applied immediately");
            }
            parameter.value = value.clone().or_else(|| defaults()[name].value.clone());
            parameter.is_set_by_user = value.is_some();
        }
        self.parameter_groups.borrow_mut().insert(group.into(), after);
        let mut facts = self.facts.borrow_mut();
        let users = facts.values_mut().filter(|it| it.parameter_group.as_deref() == Some(group));
        for user in users.filter(|_| updates.iter().any(|it| it.is_static)) {
            user.parameter_status = Some("pending-reboot".into());
        }
        Ok(())
    }
}

impl Handle<'_> {
    /// Gives it this parameter group, as after a reboot. The group is made if there is none.
    pub fn using(self, group: &str) -> Self {
        self.rds.parameter_groups.borrow_mut().entry(group.into()).or_insert_with(defaults);
        self.facts(|it| it.parameter_group = Some(group.into())).reboot()
    }

    pub fn reboot(self) -> Self {
        self.facts(|it| it.parameter_status = Some("in-sync".into()))
    }
}
