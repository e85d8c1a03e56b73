//! What the entries imply about a zone that cannot be read.

use driftless_policy::Entry;
use driftless_reconcile::Source;
use jiff::Timestamp;

use super::Entries;
use crate::model::{Claim, ClaimId, DnsName, Line, RecordSet, Registry, Zone, ZoneRef};

impl Entries {
    /// The zone of each entry.
    pub fn zones(&self) -> impl Iterator<Item = &ZoneRef> {
        let hosts = self.hosts().iter().map(|entry| &entry.body.zone);
        hosts.chain(self.fixed().iter().map(|entry| &entry.body.zone))
    }

    /// Each fixed record of `zone` and its claim, as a repair leaves them.
    pub fn as_written(
        &self,
        zone: &Zone,
        registry: &Registry,
    ) -> Vec<(RecordSet, Option<RecordSet>)> {
        let own = self.fixed().iter().filter(|entry| entry.body.zone.may_name(zone));
        let written = own.filter_map(|Entry { source, body }| {
            let record = body.record(&body.name_in(&zone.name).ok()?, zone)?;
            let (entry, data) = (source.name.clone(), record.fingerprint());
            let line = Line { written: Timestamp::UNIX_EPOCH, entry, data };
            let claim = Claim { lines: [(record.key(), line)].into_iter().collect() };
            let place = registry.name_of(&ClaimId::fixed(&record.name, &record.kind), &zone.name);
            Some((record, claim.to_record(&place)))
        });
        written.collect()
    }

    /// An entry that gives its instances this very name, or `by_template` one that might.
    pub fn may_give(&self, zone: &Zone, name: &DnsName, by_template: bool) -> Option<&Source> {
        let mut own = self.hosts().iter().filter(|entry| entry.body.zone.may_name(zone));
        let found = own.find(|Entry { body, .. }| match body.record.has_placeholders() {
            true => by_template,
            false => body.record.check(&zone.name).is_ok_and(|it| it == *name),
        });
        found.map(|entry| &entry.source)
    }
}
