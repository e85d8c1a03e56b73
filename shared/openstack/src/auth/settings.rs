//! A cloud's settings by key, wherever they are kept.

use driftless_reconcile::{CloudResult, Retry};
use driftless_site::{Endpoint, Login, Secret, SitePort};

use super::{clouds::Cloud, unusable};
use crate::Origin;

pub enum Settings<'a> {
    File(Cloud),
    Credentials(Login<'a>),
}

impl<'a> Settings<'a> {
    pub async fn load(
        origin: &'a Origin,
        port: &'a dyn SitePort,
        retry: &Retry,
    ) -> CloudResult<Self> {
        match origin {
            Origin::Cloud(name) => Cloud::find(port, name).map(Self::File),
            Origin::Credentials(source) => source.load(port, retry).await.map(Self::Credentials),
        }
    }

    pub fn optional(&self, key: &str) -> Option<Secret> {
        match self {
            Self::File(cloud) => cloud.get(key),
            Self::Credentials(login) => login.optional(key),
        }
    }

    pub fn require(&self, key: &str) -> CloudResult<Secret> {
        match self {
            Self::File(cloud) => cloud.require(key),
            Self::Credentials(login) => login.require(key),
        }
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.optional(key).map(|value| value.expose().to_owned())
    }

    pub fn project_id(&self) -> Option<String> {
        self.text("project_id").or_else(|| self.text("tenant_id"))
    }

    pub fn project_name(&self) -> Option<String> {
        self.text("project_name").or_else(|| self.text("tenant_name"))
    }

    /// In lower case.
    pub fn word(&self, key: &str) -> Option<String> {
        self.text(key).map(|text| text.trim().to_ascii_lowercase())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.word(key).map(|word| !matches!(word.as_str(), "false" | "no" | "off" | "0"))
    }

    pub fn endpoint(&self, key: &str) -> CloudResult<Endpoint> {
        self.require(key)?.expose().parse().map_err(|why| unusable(format!("`{key}`: {why}")))
    }
}
