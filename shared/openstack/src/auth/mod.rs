//! From a cloud's settings to Neutron's address, and a token for it.

mod clouds;
mod keystone;
mod settings;

use driftless_reconcile::{CloudError, CloudResult, Fault, Retry};
use driftless_site::{Endpoint, Secret, SitePort, Trust};
use jiff::Timestamp;

use self::settings::Settings;
use crate::OpenStack;

const OVERRIDE: &str = "network_endpoint_override";

pub struct Session {
    pub neutron: Endpoint,
    pub trust: Trust,
    /// `None` only without Keystone.
    pub project: Option<String>,
    pub token: Option<Token>,
}

pub struct Token {
    pub secret: Secret,
    pub expires_at: Timestamp,
}

/// Reads the settings afresh, so that a rotated secret is picked up.
pub async fn sign_in(site: &OpenStack, port: &dyn SitePort, retry: &Retry) -> CloudResult<Session> {
    let settings = Settings::load(&site.origin, port, retry).await?;
    let trust = trust(&site.trust, &settings)?;
    if matches!(settings.word("auth_type").as_deref(), Some("none" | "noauth")) {
        let (neutron, project) = (settings.endpoint(OVERRIDE)?, settings.project_id());
        if project.is_none() && settings.project_name().is_some() {
            return Err(unusable(
                "`project_name` and `tenant_name` cannot be looked up with `auth_type: none`; give \
                 `project_id`",
            ));
        }
        return Ok(Session { neutron, trust, project, token: None });
    }
    keystone::sign_in(&settings, trust, port, retry).await
}

/// What the policy says comes first.
fn trust(of_policy: &Trust, settings: &Settings<'_>) -> CloudResult<Trust> {
    if *of_policy != Trust::System {
        return Ok(of_policy.clone());
    }
    if settings.flag("verify") == Some(false) || settings.flag("insecure") == Some(true) {
        return Err(unusable(
            "`verify: false` and `insecure` are refused, as certificates are always verified; give \
             the authority as `cacert`, or give the policy `ca`, `ca_file` or `fingerprint`",
        ));
    }
    Ok(settings.text("cacert").map_or(Trust::System, |path| Trust::CaFile(path.into())))
}

/// `why` must quote no value of the settings.
fn unusable(why: impl std::fmt::Display) -> CloudError {
    CloudError::new(Fault::Rejected, "reading the cloud's settings", why)
}
