//! What the policy says of one virtual address.

use driftless_policy::{Fields, Presence, Section};

use crate::{
    address::{Address, Mask},
    path::FullPath,
    setting::{Setting, Switch},
};

#[derive(Debug, Clone)]
pub struct AddressEntry {
    pub(crate) path: FullPath,
    pub(crate) presence: Presence,
    /// `None` if neither `address` nor the name gives one: it can then be managed, but not created.
    pub(crate) address: Option<Address>,
    pub(crate) mask: Option<Mask>,
    /// Only those that are managed.
    pub(crate) settings: Vec<Setting>,
}

impl Section for AddressEntry {
    fn read_fields(fields: &mut Fields<'_>) -> Option<Self> {
        let path = fields.reread::<FullPath>("name");
        let presence = fields.optional("state", "`present` (default) or `absent`.");
        let address = fields.optional("address", "`IP[%DOMAIN]`. Default: the name's last part.");
        let mask = fields.optional::<Mask>("mask", "The netmask, or its length.");
        let settings = Setting::read_all(fields);

        let (path, presence, settings) = (path?, presence?.unwrap_or_default(), settings?);
        let entry =
            Self { address: address?.or(path.address()), mask: mask?, path, presence, settings };
        if entry.is_present() {
            return entry.checked(fields);
        }
        let keys = entry.settings.iter().map(Setting::key).chain(["address", "mask"]);
        fields.forbid(&keys.collect::<Vec<_>>(), "means nothing with `state: absent`");
        Some(entry)
    }
}

impl AddressEntry {
    pub(crate) fn is_present(&self) -> bool {
        self.presence == Presence::Present
    }

    pub(crate) fn wants(&self, setting: &Setting) -> bool {
        self.settings.contains(setting)
    }

    fn checked(self, fields: &mut Fields<'_>) -> Option<Self> {
        if let (Some(address), Some(mask)) = (self.address, self.mask)
            && mask.of(address.ip).is_none()
        {
            let help = "use a mask of the same IP version";
            return fields.refuse("mask", format!("this mask does not fit {address}"), help);
        }
        if self.wants(&Setting::Spanning(Switch::Enabled))
            && self.wants(&Setting::Arp(Switch::Enabled))
        {
            return fields.refuse("spanning", "`spanning` needs ARP off", "write `arp: disabled`");
        }
        Some(self)
    }
}
