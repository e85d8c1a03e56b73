//! Joins the planner to the port.

use std::{rc::Rc, slice};

use async_trait::async_trait;
use driftless_policy::{Entry, Limits};
use driftless_reconcile::{
    Applicability, CloudResult, Judgement, Kind, Lag, Manager, Plan, Repairer, Run, Tags, Targets,
};

use super::{
    entry::GroupEntry,
    plan::{Edit, plan},
    port::{GroupPort, Lookup},
    reader::Reader,
    slot::Slot,
    snapshot,
    write::Writer,
};

pub struct SecurityGroups {
    port: Rc<dyn GroupPort>,
    entries: Vec<Entry<GroupEntry>>,
    quota: usize,
}

impl SecurityGroups {
    pub fn new(port: Rc<dyn GroupPort>, entries: Vec<Entry<GroupEntry>>, limits: &Limits) -> Self {
        Self { port, entries, quota: limits.group_quota }
    }

    fn reader<'a>(&'a self, run: &'a Run<'a>) -> Reader<'a> {
        Reader { port: self.port.as_ref(), run, entries: &self.entries }
    }
}

#[async_trait(?Send)]
impl Repairer for SecurityGroups {
    const KIND: Kind = Kind::SecurityGroup;
    const LAG: Lag = Lag::Brief;
    type Resource = Slot;
    type Edit = Edit;

    fn name_of(&self, slot: &Slot) -> String {
        slot.label()
    }

    fn tags_of<'r>(&self, slot: &'r Slot) -> Option<&'r Tags> {
        slot.group.as_ref().map(|group| &group.tags)
    }

    fn display_name(&self, slot: &Slot) -> Option<String> {
        Some(slot.name.clone())
    }

    fn manager(&self, slot: &Slot) -> Option<Manager> {
        Manager::of(slot.group.as_ref().and(slot.seen(&self.entries))?.markings())
    }

    fn applicability(&self, slot: &Slot) -> Vec<Applicability> {
        let Some(seen) = slot.seen(&self.entries) else { return Vec::new() };
        let of = |entry: &Entry<GroupEntry>| {
            let (subject, is_declared) = (&entry.body.subject, slot.is_declared_by(entry));
            Applicability::new(&entry.source, subject.relation(&seen, slot.read_at, is_declared))
        };
        self.entries.iter().map(of).collect()
    }

    async fn read_ungoverned(&self, run: &Run<'_>, slot: &mut Slot) -> CloudResult<()> {
        if let Some(id) = slot.id.as_deref().filter(|_| slot.entries(&self.entries).is_empty()) {
            slot.rules = self.reader(run).rules(Lookup::Ids(&[id])).await?;
        }
        Ok(())
    }

    fn snapshot(&self, slot: &Slot) -> serde_json::Value {
        snapshot::of(slot)
    }

    fn name_without_id(&self, snapshot: &serde_json::Value) -> Option<String> {
        crate::undo::place(snapshot)
    }

    fn name_at_creation(&self, slot: &Slot) -> Option<String> {
        Slot::declared_by(&slot.scope, slot.declarer(&self.entries)?).map(|place| place.label())
    }

    fn marks(&self, slot: &Slot) -> Vec<String> {
        slot.seen(&self.entries).map(|seen| seen.marks(&self.entries)).unwrap_or_default()
    }

    async fn observe(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Slot>> {
        let mut slots = self.list(run, targets).await?;
        self.read_details(run, &mut slots).await?;
        Ok(slots)
    }

    async fn list(&self, run: &Run<'_>, targets: &Targets) -> CloudResult<Vec<Slot>> {
        self.reader(run).list(targets).await
    }

    async fn read_details(&self, run: &Run<'_>, slots: &mut [Slot]) -> CloudResult<()> {
        self.reader(run).fill(slots).await
    }

    async fn refresh(&self, run: &Run<'_>, slot: &Slot) -> CloudResult<Option<Slot>> {
        self.reader(run).refresh(slot).await
    }

    fn plan(&self, slot: &Slot) -> Plan<Edit> {
        plan(&self.entries, slot, self.quota)
    }

    fn judge(&self, slot: &Slot, _: &Plan<Edit>) -> Vec<Judgement> {
        let alone = |entry| plan(slice::from_ref(entry), slot, self.quota).items;
        match slot.seen(&self.entries).filter(|_| slot.group.is_some()) {
            Some(seen) => seen.judge(&self.entries, |entry| slot.is_declared_by(entry), alone),
            None => {
                let declarer = slot.declarer(&self.entries);
                Vec::from_iter(declarer.map(|it| Judgement::of(&it.source.name, &alone(it))))
            }
        }
    }

    /// Only once a group exists are its default rules known, and their ids.
    fn creates_first(&self, edits: &[&Edit]) -> bool {
        matches!(edits.first(), Some(Edit::Create(_)))
    }

    async fn write(&self, run: &Run<'_>, slot: &mut Slot, edits: &[&Edit]) -> CloudResult<()> {
        Writer { reader: self.reader(run), slot }.write(edits).await
    }
}
