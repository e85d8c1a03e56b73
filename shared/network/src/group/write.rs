//! Carries out the edits of one group.

use std::cell::OnceCell;

use driftless_reconcile::{CloudError, CloudResult, Fault, Run, send_despite_bad_parts};
use itertools::Itertools;

use super::{
    hindrances::Unmakeable,
    order::Step,
    plan::Edit,
    port::{Deletion, Lookup, NewGroup},
    raw::RawPermission,
    reader::Reader,
    rule::Rule,
    slot::{History, Slot},
};
use crate::direction::Direction;

const OVER_QUOTA: &str = "RulesPerSecurityGroupLimitExceeded";
/// Waits for reads to show that earlier turns have stopped naming a group: 3 to 6 seconds in all.
const UNTYING_WAITS: usize = 4;

pub struct Writer<'a> {
    pub reader: Reader<'a>,
    pub slot: &'a mut Slot,
}

impl Writer<'_> {
    pub async fn write(mut self, edits: &[&Edit]) -> CloudResult<()> {
        match edits.first() {
            Some(Edit::Create(group)) => self.create(group).await,
            Some(Edit::Delete) => self.delete().await,
            _ => self.edit(edits).await,
        }
    }

    async fn create(&mut self, group: &NewGroup) -> CloudResult<()> {
        let Reader { port, run: &Run { scope, retry, .. }, .. } = self.reader;
        self.slot.history = History::Requested;
        self.slot.id = Some(retry.write(&[], || port.create_group(scope, group)).await?);
        self.slot.history = History::Created;
        *self.slot = self.reader.created(self.slot).await?;
        Ok(())
    }

    async fn delete(&mut self) -> CloudResult<()> {
        let Reader { port, run: &Run { scope, retry, .. }, .. } = self.reader;
        // The plan counted on earlier turns, which may have been held.
        if !std::mem::take(&mut self.slot.turn.foreseen).is_empty() {
            let mut delays = retry.delays().take(UNTYING_WAITS);
            loop {
                self.reader.fill(std::slice::from_mut(self.slot)).await?;
                if self.slot.users.is_empty() {
                    break;
                } else if !retry.wait(delays.next()).await {
                    return Ok(());
                }
            }
        }
        let id = self.slot.label();
        self.slot.history = match retry.write(&[], || port.delete_group(scope, &id)).await? {
            Deletion::Done => History::Deleted,
            Deletion::InUse(refusal) => History::InUse(refusal),
        };
        Ok(())
    }

    /// A direction or a tag that fails does not keep the others from being repaired.
    async fn edit(&mut self, edits: &[&Edit]) -> CloudResult<()> {
        let Reader { port, run: &Run { scope, retry, .. }, .. } = self.reader;
        if !self.slot.turn.awaited.is_empty() && !self.slot.turn.is_begun {
            let detail = "it was read before the groups that it names were created";
            return Err(CloudError::new(Fault::Raced, "writing its rules", detail));
        }
        let (id, mut errors) = (self.slot.label(), Vec::new());
        for direction in Direction::BOTH {
            let steps = edits.iter().filter_map(|edit| match edit {
                Edit::Rules(way, steps) if *way == direction => Some(steps),
                _ => None,
            });
            let steps = steps.flatten().collect_vec();
            if !steps.is_empty() {
                errors.extend(self.rewrite(direction, &steps).await.err());
            }
        }
        for edit in edits {
            if let Edit::Tag { key, value } = edit {
                let tag = || port.tag_group(scope, &id, key, value);
                errors.extend(retry.write(self.passing(), tag).await.err());
            }
        }
        CloudError::first_of(errors)
    }

    /// Stops at the first failure: each step is safe only after the ones before it.
    async fn rewrite(&mut self, direction: Direction, steps: &[&Step]) -> CloudResult<()> {
        let Reader { port, run: &Run { scope, retry, .. }, .. } = self.reader;
        let (id, faults) = (&self.slot.label(), self.passing());
        // EC2 has no conditional write, and a sweep's listing can be minutes old by now.
        let fresh = self.reader.rules(Lookup::Ids(&[id])).await?;
        // A new group's default egress can show, and then not show again.
        let lags = self.slot.history == History::Created && fresh.is_empty();
        let fresh = fresh.iter().filter(|rule| rule.group == *id && rule.faces(direction));
        if !lags && fresh.ne(self.slot.rules.iter().filter(|rule| rule.faces(direction))) {
            let detail = "its rules changed after they were read";
            return Err(CloudError::new(Fault::Raced, format!("rewriting {direction}"), detail));
        }
        if !self.slot.turn.ties.is_empty()
            && !retry.call(|| port.interfaces_in_group(scope, id)).await?.is_empty()
        {
            return Err(CloudError::new(Fault::Raced, "untying it", "it has come into use"));
        }
        for step in steps {
            match step {
                Step::Authorize(rules) => self.authorize(direction, rules).await?,
                Step::Modify { old, new } => {
                    let new = RawPermission::of(new, id);
                    retry.write(faults, || port.modify_rule(scope, id, &old.id, &new)).await?;
                }
                Step::Revoke(rules) => {
                    let old = rules.iter().map(|rule| rule.id.as_str()).collect_vec();
                    retry.write(faults, || port.revoke(scope, id, direction, &old)).await?;
                }
            }
        }
        Ok(())
    }

    /// A refusal is noted in the slot and becomes a lost race, so that the next plan goes around it.
    async fn authorize(&mut self, direction: Direction, rules: &[Rule]) -> CloudResult<()> {
        let Reader { port, run: &Run { scope, retry, .. }, .. } = self.reader;
        let (id, faults, full) =
            (&self.slot.label(), self.passing(), OnceCell::<CloudError>::new());
        let send = async |rules: &[Rule]| {
            full.get().cloned().map_or(Ok(()), Err)?;
            let new = rules.iter().map(|rule| RawPermission::of(rule, id)).collect_vec();
            let answer = retry.write(faults, || port.authorize(scope, id, direction, &new)).await;
            // Rules go singly for as long as they fit, so that the direction is then really full.
            let is_full = |error: &CloudError| error.code() == Some(OVER_QUOTA) && rules.len() == 1;
            answer.inspect_err(|error| _ = is_full(error).then(|| full.set(error.clone())))
        };
        let is_refusal = |it: &CloudError| matches!(it.fault, Fault::NotFound | Fault::Rejected);
        let refused = send_despite_bad_parts(rules, is_refusal, send).await?;
        let refusals = self.slot.refusals_mut(direction);
        for (rule, error) in &refused {
            if error.code() != Some(OVER_QUOTA) {
                let unmakeable = Unmakeable::refused(&rule.permission, error);
                refusals.unmakeable.push(unmakeable.ok_or_else(|| error.clone())?);
            }
        }
        if let Some(error) = full.into_inner()
            && refusals.quota_refusal.replace(error.to_string()).is_some()
        {
            return Err(error);
        }
        let raced = |(_, error): (_, CloudError)| Err(CloudError { fault: Fault::Raced, ..error });
        refused.into_iter().next().map_or(Ok(()), raced)
    }

    /// "Not found" passes only for a group that was just created.
    fn passing(&self) -> &'static [Fault] {
        if self.slot.history == History::Created { &[Fault::NotFound] } else { &[] }
    }
}
