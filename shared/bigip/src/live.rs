//! What the device reports.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    address::{Address, Mask},
    path::FullPath,
    setting::Setting,
};

/// A part that cannot be read is left out, so that one odd object does not hide the others.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Reported")]
pub struct VirtualAddress {
    pub path: FullPath,
    pub address: Option<Address>,
    pub mask: Option<IpAddr>,
    pub settings: Vec<Setting>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reported {
    full_path: FullPath,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl From<Reported> for VirtualAddress {
    fn from(Reported { full_path, rest }: Reported) -> Self {
        let text = |key: &str| rest.get(key)?.as_str();
        let address = text("address").and_then(|it| it.parse::<Address>().ok());
        let mask = text("mask").and_then(|it| it.parse::<Mask>().ok()?.of(address?.ip));
        Self { path: full_path, address, mask, settings: Setting::from_api(&rest) }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VirtualServer {
    pub full_path: FullPath,
    #[serde(default)]
    destination: String,
}

impl VirtualServer {
    /// Its destination without the port, which follows a `:`, or for IPv6 a `.`.
    pub fn listens_on(&self) -> Option<FullPath> {
        self.destination.rsplit_once([':', '.'])?.0.parse().ok()
    }
}
