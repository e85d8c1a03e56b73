//! Secrets Manager, for the credentials of sites.

use std::rc::Rc;

use async_trait::async_trait;
use aws_config::Region;
use driftless_reconcile::{CloudError, CloudResult, Fault};
use driftless_site::{Secret, SecretArn, Vault};
use tokio::sync::OnceCell;

use crate::{Aws, Options, error::During};

#[async_trait(?Send)]
impl Vault for Aws {
    async fn secret(&self, arn: &SecretArn) -> CloudResult<Secret> {
        let action = format!("GetSecretValue {arn}");
        let client = self.home_client(aws_sdk_secretsmanager::Client::new);
        let region = Region::new(arn.region().to_owned());
        let request = client.get_secret_value().secret_id(arn.as_str()).customize();
        let request =
            request.config_override(aws_sdk_secretsmanager::Config::builder().region(region));
        // A secret that is missing is not one that is about to show.
        let answer = request.send().await.during(&action).map_err(|error| match error.fault {
            Fault::NotFound => CloudError { fault: Fault::Rejected, ..error },
            _ => error,
        });
        let binary = || CloudError::new(Fault::Rejected, &action, "it is binary, and must be text");
        answer?.secret_string.map(Secret::new).ok_or_else(binary)
    }
}

/// Looks for no profile, region or credentials until a secret is asked for.
pub struct AwsOnDemand {
    options: Options,
    aws: OnceCell<Rc<Aws>>,
}

impl AwsOnDemand {
    pub fn new(options: Options) -> Self {
        Self { options, aws: OnceCell::new() }
    }
}

#[async_trait(?Send)]
impl Vault for AwsOnDemand {
    async fn secret(&self, arn: &SecretArn) -> CloudResult<Secret> {
        let mut options = self.options.clone();
        options.region.get_or_insert_with(|| arn.region().into());
        self.aws.get_or_try_init(|| Aws::connect(options)).await?.secret(arn).await
    }
}
