//! Carries out the edits of one ACL: creation, rules, subnets, tags, deletion.

use std::time::Duration;

use driftless_reconcile::{
    CloudError, CloudResult, Fault, Run, SECOND_LOOK_AFTER, Tags, send_despite_bad_parts,
};
use itertools::Itertools;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{
    lists::{self, Rewrite},
    order::{Step, reuses_a_number},
    plan::Edit,
    raw::{RawEntry, live_list},
    repairer::{Life, NetworkAcls, Slot},
    rule::Direction,
    subnets::{Destination, Move},
    vpc::{Governed, is_enforced},
};

/// Runs that create one ACL in the same period share a client token, and so make it once. The
/// token cannot last for ever: EC2 would go on answering with an ACL that has been deleted.
const TOKEN_PERIOD_SECONDS: i64 = 120;
/// The run before us may have just finished the list that we still read as it was.
const TIME_FOR_READS_TO_CATCH_UP: Duration = Duration::from_secs(5);

pub struct Writer<'a> {
    pub acls: &'a NetworkAcls,
    pub run: &'a Run<'a>,
    pub slot: &'a mut Slot,
}

impl Writer<'_> {
    /// An edit that fails stops only those that depend on it.
    pub async fn write(mut self, edits: &[&Edit]) -> CloudResult<()> {
        let (mut tags, mut rewrites, mut moves) = (Tags::new(), Vec::new(), Vec::new());
        for edit in edits {
            match edit {
                Edit::Tag { key, value } => _ = tags.insert(key.clone(), value.clone()),
                Edit::Rules(rewrite) => rewrites.push(rewrite),
                Edit::Move(each) => moves.push(each),
                Edit::Create | Edit::Delete => {}
            }
        }
        if edits.contains(&&Edit::Create) {
            self.create(std::mem::take(&mut tags)).await?;
        }
        let mut errors = Vec::new();
        for direction in Direction::BOTH {
            let chain = rewrites.iter().copied().filter(|each| each.direction == direction);
            errors.extend(self.rewrite(&chain.collect_vec()).await.err());
        }
        if !errors.is_empty() {
            moves.retain(|each| each.to != Destination::Here);
        }
        for each in moves {
            errors.extend(self.move_subnet(each).await.err());
        }
        // Last, since a tag can end the match that the other edits come of.
        if !tags.is_empty() {
            errors.extend(self.tag(&tags.into_iter().collect_vec()).await.err());
        }
        if errors.is_empty() && edits.contains(&&Edit::Delete) {
            return self.delete().await;
        }
        CloudError::first_of(errors)
    }

    async fn tag(&self, tags: &[(String, String)]) -> CloudResult<()> {
        let (Run { scope, retry, .. }, id) = (*self.run, &self.slot.acl.id);
        let send = async |tags: &[(String, String)]| {
            let tags = tags.iter().cloned().collect();
            retry
                .write(self.slot.passing_faults(), || self.acls.port.tag_acl(scope, id, &tags))
                .await
        };
        // IAM can deny a single key.
        let refused =
            send_despite_bad_parts(tags, |error| !error.fault.is_temporary(), send).await?;
        CloudError::first_of(refused.into_iter().map(|(_, error)| error))
    }

    async fn create(&mut self, mut tags: Tags) -> CloudResult<()> {
        let Run { scope, retry, clock, .. } = *self.run;
        let name = self.slot.acl.name().unwrap_or_default().to_owned();
        retry.pause(SECOND_LOOK_AFTER).await?;
        if self.acls.read(self.run, self.slot).await?.named(&name).next().is_some() {
            return Err(raced("creating it", "it appeared after the ACLs were read"));
        }
        // Even if an entry disputes the Name: an ACL without it would never be found again.
        tags.insert("Name".into(), name);
        let vpc = self.slot.vpc.id.as_deref().unwrap_or_default();
        let time = *self.slot.requested_at.get_or_insert(clock.now().as_second());
        let digest = Sha256::digest(json!([vpc, tags, time / TOKEN_PERIOD_SECONDS]).to_string());
        let token = hex::encode(digest);
        self.slot.acl.id =
            retry.write(&[], || self.acls.port.create_acl(scope, vpc, &tags, &token)).await?;
        self.slot.life = Life::New;
        Ok(())
    }

    /// Stops at the first failure: each step is safe only after the ones before it.
    async fn rewrite(&self, chain: &[&Rewrite]) -> CloudResult<()> {
        let Some(&&Rewrite { direction, ref from, .. }) = chain.first() else {
            return Ok(());
        };
        let (Run { scope, retry, .. }, port, id) = (*self.run, &self.acls.port, &self.slot.acl.id);
        let steps = chain.iter().flat_map(|rewrite| &rewrite.steps).copied().collect_vec();
        if reuses_a_number(&steps) {
            retry.pause(TIME_FOR_READS_TO_CATCH_UP).await?;
        }
        // EC2 has no conditional write, and a sweep's listing can be minutes old by now.
        let fresh = self.acls.read(self.run, self.slot).await?;
        let rules = fresh.acl(id).map(|acl| live_list(&acl.entries, direction));
        if rules.as_ref() != Some(from) {
            return Err(raced(
                &format!("rewriting {direction}"),
                "its rules changed after they were read",
            ));
        }
        for step in &steps {
            let write = || async {
                match step {
                    Step::Create(rule) => {
                        port.create_entry(scope, id, &RawEntry::of(direction, rule)).await
                    }
                    Step::Replace(rule) => {
                        port.replace_entry(scope, id, &RawEntry::of(direction, rule)).await
                    }
                    Step::Delete(number) => port.delete_entry(scope, id, direction, *number).await,
                }
            };
            retry.write(self.slot.passing_faults(), write).await?;
        }
        Ok(())
    }

    /// Moves a subnet only to an ACL whose rules are seen to be in step.
    async fn move_subnet(&self, Move { association, to }: &Move) -> CloudResult<()> {
        let (NetworkAcls { port, entries, quota }, Run { scope, retry, .. }) =
            (self.acls, *self.run);
        let (id, faults) = match to {
            Destination::Here => (&self.slot.acl.id, self.slot.passing_faults()),
            Destination::Default(id) => (id, &[][..]),
        };
        let fresh = self.acls.read(self.run, self.slot).await?;
        let is_ready = fresh.acl(id).is_some_and(|acl| {
            let lists = lists::plan(&Governed::new(entries, &fresh, acl.clone(), true), *quota);
            !lists.is_stuck && !lists.items.iter().any(|item| is_enforced(&item.source))
        });
        if !is_ready {
            return Err(raced("moving a subnet", &format!("the rules of {id} are not in step")));
        }
        retry.write(faults, || port.associate(scope, association, id)).await
    }

    async fn delete(&mut self) -> CloudResult<()> {
        let (Run { scope, retry, .. }, acl) = (*self.run, &self.slot.acl);
        let fresh = self.acls.read(self.run, self.slot).await?;
        let Some(fresh) = fresh.acl(&acl.id).filter(|fresh| fresh.tags == acl.tags) else {
            return Err(raced("deleting it", "it changed after it was read"));
        };
        if !fresh.subnets.is_empty() {
            let detail = format!("it still has {}", fresh.subnets.keys().format(", "));
            return Err(raced("deleting it", &detail));
        }
        retry.write(&[], || self.acls.port.delete_acl(scope, &acl.id)).await?;
        self.slot.life = Life::Deleted;
        Ok(())
    }
}

fn raced(operation: &str, detail: &str) -> CloudError {
    CloudError::new(Fault::Raced, operation, detail)
}
