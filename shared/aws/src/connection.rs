//! Credentials, and SDK clients made on first use.

use std::{
    any::{Any, TypeId},
    cell::RefCell,
    collections::HashMap,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use aws_config::{
    AppName, BehaviorVersion, Region, SdkConfig,
    environment::EnvironmentVariableCredentialsProvider, profile::ProfileFileCredentialsProvider,
    provider_config::ProviderConfig, stalled_stream_protection::StalledStreamProtectionConfig,
    timeout::TimeoutConfig,
};
use aws_sdk_sts::config::{IdentityCache, ProvideCredentials, SharedCredentialsProvider};
use driftless_reconcile::{AccountId, CloudError, CloudResult, Fault, Scope};

use crate::{
    credentials::{RoleName, Spoke},
    error::During,
    http::http_client,
};

/// Appears in CloudTrail as `app/driftless`, which is how we know our own calls.
const APP_NAME: &str = "driftless";
/// The SDK has none by default, so a stalled connection would hold a function to its deadline.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long an answer may stop arriving. It is the SDK's own default.
const STALL_GRACE: Duration = Duration::from_secs(5);

/// Overrides of what the environment and the shared AWS files say.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub profile: Option<String>,
    pub region: Option<String>,
}

/// A service's client type, and the scope that it serves.
type ClientKey = (TypeId, Option<Scope>);

/// Implements every port.
pub struct Aws {
    config: SdkConfig,
    /// The account that the credentials belong to, once it is known.
    account: RefCell<Option<AccountId>>,
    spoke_role: RoleName,
    spokes: RefCell<HashMap<AccountId, Arc<Spoke>>>,
    clients: RefCell<HashMap<ClientKey, Box<dyn Any>>>,
}

impl Aws {
    /// Loads the configuration. It calls no AWS service.
    pub async fn connect(Options { profile, region }: Options) -> CloudResult<Rc<Self>> {
        let http = http_client()?;
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT).build();
        // Watching uploads wakes the process ten times a second, and we stream no request body.
        let stalls = StalledStreamProtectionConfig::enabled()
            .upload_enabled(false)
            .grace_period(STALL_GRACE)
            .build();
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .http_client(http.clone())
            .timeout_config(timeouts)
            .stalled_stream_protection(stalls);
        if let Ok(name) = AppName::new(APP_NAME) {
            loader = loader.app_name(name);
        }
        if let Some(region) = region {
            loader = loader.region(Region::new(region));
        }
        if let Some(profile) = &profile {
            loader = loader.profile_name(profile);
        }
        // The default chain would take these keys too, but only after it had built an STS client.
        let keys = EnvironmentVariableCredentialsProvider::new();
        if keys.provide_credentials().await.is_ok() {
            loader = loader.credentials_provider(keys);
        }
        let mut config = loader.load().await;
        if let Some(profile) = profile {
            // As in the AWS CLI, a profile given by flag beats keys in the environment.
            let region = config.region().cloned();
            let provider =
                ProviderConfig::without_region().with_http_client(http).with_region(region);
            let only_profile = ProfileFileCredentialsProvider::builder().configure(&provider);
            let credentials =
                SharedCredentialsProvider::new(only_profile.profile_name(profile).build());
            config = config.into_builder().credentials_provider(credentials).build();
        }
        Self::of(config)
    }

    /// One with no credentials, region or HTTP client, so that it can call nothing.
    #[cfg(test)]
    pub(crate) fn unconfigured() -> Rc<Self> {
        Self::of(SdkConfig::builder().build()).unwrap()
    }

    fn of(config: SdkConfig) -> CloudResult<Rc<Self>> {
        Ok(Rc::new(Self {
            config,
            account: RefCell::default(),
            spoke_role: RoleName::from_env()?,
            spokes: RefCell::default(),
            clients: RefCell::default(),
        }))
    }

    /// The account and region that we run in. Given the `account`, it need not ask STS.
    pub async fn home(&self, account: Option<AccountId>) -> CloudResult<Scope> {
        let wrong = |detail: String| CloudError::new(Fault::Rejected, "finding the region", detail);
        let region = self.config.region().ok_or_else(|| {
            wrong("none is set; pass --region, set AWS_REGION, or give the profile a region".into())
        })?;
        let region = region.as_ref().parse().map_err(wrong)?;
        let known = account.or_else(|| self.account.borrow().clone());
        let account = match known {
            Some(account) => account,
            None => self.caller().await?,
        };
        self.account.replace(Some(account.clone()));
        Ok(Scope::Aws { account, region })
    }

    async fn caller(&self) -> CloudResult<AccountId> {
        let action = "GetCallerIdentity";
        let sts = self.home_client(aws_sdk_sts::Client::new);
        let identity = sts.get_caller_identity().send().await.during(action)?;
        let account = identity.account().unwrap_or_default().parse();
        account.map_err(|error: String| CloudError::new(Fault::Rejected, action, error))
    }

    /// A client for a governed scope, as in `self.client(scope, aws_sdk_ec2::Client::new)`.
    pub(crate) fn client<C: Clone + 'static>(
        &self,
        scope: &Scope,
        new: fn(&SdkConfig) -> C,
    ) -> CloudResult<C> {
        let Scope::Aws { account, .. } = scope else {
            let detail = format!("{scope} is not on AWS");
            return Err(CloudError::new(Fault::Rejected, "connecting", detail));
        };
        let spoke = self.spoke(account)?;
        // A remembered failure ends the call before a request is built.
        spoke.as_ref().and_then(|spoke| spoke.remembered()).transpose()?;
        Ok(self.cached(Some(scope), || {
            let mut config =
                self.config.to_builder().region(Region::new(scope.region().to_string()));
            if let Some(spoke) = spoke {
                let provider: Arc<dyn ProvideCredentials> = spoke;
                // The SDK's cache forgets failures, and holds only 64 providers.
                config = config
                    .credentials_provider(SharedCredentialsProvider::from(provider))
                    .identity_cache(IdentityCache::no_cache());
            }
            new(&config.build())
        }))
    }

    /// The way into `account`, or `None` if it is the caller's own.
    fn spoke(&self, account: &AccountId) -> CloudResult<Option<Arc<Spoke>>> {
        let own = self.account.borrow();
        let (own, region) = own.as_ref().zip(self.config.region()).ok_or_else(|| {
            CloudError::new(Fault::Rejected, "connecting", "the caller's account is not known yet")
        })?;
        Ok((own != account).then(|| {
            let mut spokes = self.spokes.borrow_mut();
            Arc::clone(spokes.entry(account.clone()).or_insert_with(|| {
                let role = self.spoke_role.in_account(account, region.as_ref());
                Spoke::new(role, self.home_client(aws_sdk_sts::Client::new))
            }))
        }))
    }

    /// The role that we assume to work in `scope`.
    pub(crate) fn spoke_role_arn(&self, scope: &Scope) -> Option<String> {
        let Scope::Aws { account, region } = scope else { return None };
        Some(self.spoke_role.in_account(account, region.as_str()).arn)
    }

    /// A client for the stack's own resources.
    pub(crate) fn home_client<C: Clone + 'static>(&self, new: fn(&SdkConfig) -> C) -> C {
        self.cached(None, || new(&self.config))
    }

    fn cached<C: Clone + 'static>(&self, scope: Option<&Scope>, build: impl FnOnce() -> C) -> C {
        let key = (TypeId::of::<C>(), scope.cloned());
        let mut clients = self.clients.borrow_mut();
        if let Some(client) = clients.get(&key).and_then(|client| client.downcast_ref::<C>()) {
            return client.clone();
        }
        let client = build();
        clients.insert(key, Box::new(client.clone()));
        client
    }
}
