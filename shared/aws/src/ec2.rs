//! What the EC2 ports have in common.

use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_ec2::{
    Client,
    types::{Filter, Tag, Vpc},
};
use driftless_policy::VpcNames;
use driftless_reconcile::{CloudResult, Scope, Tags};

use crate::{Aws, listing::list};

/// EC2 refuses a call with more filter values than this.
pub(crate) const MAX_FILTER_VALUES: usize = 200;

/// A filter on exact values. Unlike a lookup by id, it does not fail when one is missing.
pub(crate) fn filter<S: AsRef<str>>(name: &str, values: &[S]) -> Filter {
    let escape = |text: &str| text.replace('\\', r"\\").replace('*', r"\*").replace('?', r"\?");
    let values = values.iter().map(|value| escape(value.as_ref())).collect();
    Filter::builder().name(name).set_values(Some(values)).build()
}

pub(crate) fn tags(list: Option<Vec<Tag>>) -> Tags {
    let pair = |tag: Tag| Some((tag.key?, tag.value.unwrap_or_default()));
    list.into_iter().flatten().filter_map(pair).collect()
}

/// Clients are kept by type, so this one has its own.
#[derive(Clone)]
struct Writer(Client);

impl Aws {
    /// A client that sends each call once. Sent again after a lost reply, a write would be refused
    /// as if someone else had made it, and would be missing from history.
    pub(crate) fn ec2_writer(&self, scope: &Scope) -> CloudResult<Client> {
        let new = |config: &SdkConfig| {
            Writer(Client::new(&config.to_builder().retry_config(RetryConfig::disabled()).build()))
        };
        self.client(scope, new).map(|Writer(client)| client)
    }

    pub(crate) async fn names_of_vpcs(&self, scope: &Scope) -> CloudResult<VpcNames> {
        let request = self.client(scope, Client::new)?.describe_vpcs();
        let names = list!("DescribeVpcs", request, set_next_token(next_token), |page| {
            let named = |vpc: Vpc| Some((vpc.vpc_id?, tags(vpc.tags).remove("Name")?));
            page.vpcs.into_iter().flatten().filter_map(named).map(Ok)
        })?;
        Ok(names.into_iter().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_in_a_filter_value_stay_text() {
        assert_eq!(filter("tag:Name", &[r"a*b?\"]).values(), [r"a\*b\?\\"]);
    }
}
