//! Parameter groups, of instances and of clusters.

use aws_sdk_rds::{
    Client,
    types::{self, ApplyMethod, Filter},
};
use driftless_rds::{Class, Parameter, ParameterGroup, ParameterUpdate, Which};
use driftless_reconcile::CloudResult;

use super::reading::given;
use crate::{error::During, listing::list};

const USER: &str = "user";

pub(super) async fn describe(
    rds: &Client,
    group: &ParameterGroup,
    which: Which<'_>,
) -> CloudResult<Vec<Parameter>> {
    let (mut filters, mut source) = (None, None);
    match which {
        Which::Named(names) => {
            let names = Some(names.iter().cloned().collect());
            filters =
                Some(vec![Filter::builder().name("parameter-name").set_values(names).build()]);
        }
        Which::SetByUser => source = Some(USER.to_owned()),
        _ => {}
    }
    match group.class {
        Class::Cluster => {
            let request = rds.describe_db_cluster_parameters().set_filters(filters);
            let request = request.db_cluster_parameter_group_name(&group.name).set_source(source);
            list!("DescribeDBClusterParameters", request, set_marker(marker), |page| {
                page.parameters.into_iter().flatten().filter_map(read).map(Ok)
            })
        }
        Class::Instance => {
            let request = rds.describe_db_parameters().set_filters(filters);
            let request = request.db_parameter_group_name(&group.name).set_source(source);
            list!("DescribeDBParameters", request, set_marker(marker), |page| {
                page.parameters.into_iter().flatten().filter_map(read).map(Ok)
            })
        }
    }
}

/// `ApplyMethod` is not read: RDS says `pending-reboot` of parameters that nobody has touched.
fn read(live: types::Parameter) -> Option<Parameter> {
    let mut parameter = Parameter::default();
    parameter.name = live.parameter_name?;
    parameter.value = given(live.parameter_value);
    parameter.is_set_by_user = live.source.as_deref() == Some(USER);
    parameter.is_static = live.apply_type.is_some_and(|it| it.eq_ignore_ascii_case("static"));
    parameter.is_fixed = live.is_modifiable == Some(false);
    parameter.allowed_values = given(live.allowed_values);
    Some(parameter)
}

pub(super) async fn modify(
    rds: &Client,
    ParameterGroup { class, name, .. }: &ParameterGroup,
    updates: &[&ParameterUpdate],
) -> CloudResult<()> {
    let parameter = |it: &&ParameterUpdate| {
        let method = if it.is_static { ApplyMethod::PendingReboot } else { ApplyMethod::Immediate };
        let parameter = types::Parameter::builder().parameter_name(&it.name).apply_method(method);
        parameter.set_parameter_value(it.value.clone()).build()
    };
    let all = Some(updates.iter().map(parameter).collect());
    match (class, updates.iter().any(|it| it.value.is_some())) {
        (Class::Cluster, true) => {
            let call =
                rds.modify_db_cluster_parameter_group().db_cluster_parameter_group_name(name);
            call.set_parameters(all).send().await.during("ModifyDBClusterParameterGroup").map(drop)
        }
        (Class::Instance, true) => {
            let call = rds.modify_db_parameter_group().db_parameter_group_name(name);
            call.set_parameters(all).send().await.during("ModifyDBParameterGroup").map(drop)
        }
        (Class::Cluster, false) => {
            let call = rds.reset_db_cluster_parameter_group().db_cluster_parameter_group_name(name);
            let call = call.reset_all_parameters(false).set_parameters(all);
            call.send().await.during("ResetDBClusterParameterGroup").map(drop)
        }
        (Class::Instance, false) => {
            let call = rds.reset_db_parameter_group().db_parameter_group_name(name);
            let call = call.reset_all_parameters(false).set_parameters(all);
            call.send().await.during("ResetDBParameterGroup").map(drop)
        }
    }
}
