//! From a transition to an item of a plan: its writes, its diff and its meaning.

use driftless_reconcile::{Change, Difference, Item, Source, Status, Verdict};
use itertools::Itertools;

use super::{
    order::{Step, Transition},
    quota::Quota,
    rule::{LiveRule, Peer, Permission, Rule},
};
use crate::{direction::Direction, meaning};

/// A cloud's edit, of which a change of rules is one kind.
pub trait RuleEdit {
    /// `steps` are safe only in this order, and only after the direction's earlier edits.
    fn rules(direction: Direction, steps: Vec<Step>) -> Self;
}

pub struct Rewrite {
    pub direction: Direction,
    pub transition: Transition,
    /// Rules that stay, each with its new description.
    pub relabelled: Vec<(LiveRule, Rule)>,
}

impl Rewrite {
    pub fn is_empty(&self) -> bool {
        let Transition { surplus, missing, .. } = &self.transition;
        surplus.is_empty() && missing.is_empty() && self.relabelled.is_empty()
    }

    pub fn item<Edit: RuleEdit>(
        self,
        field: &str,
        source: &Source,
        quota: Quota<'_>,
    ) -> Item<Edit> {
        let (direction, effects) = (self.direction, self.effects());
        let Transition { surplus, missing, .. } = self.transition.clone();
        let unknown_list = missing.iter().find_map(|rule| match &rule.permission.peer {
            Peer::PrefixList(id) if quota.prefix_list(id).is_none() => Some(id.clone()),
            _ => None,
        });
        let order = match unknown_list {
            Some(id) => Err(format!("names the prefix list {id}, which is not in this region")),
            None => self.transition.safe_order(quota).map_err(|obstacle| obstacle.to_string()),
        };
        let (mut steps, obstacle) = match order {
            Ok(steps) => (steps, None),
            Err(why) => (vec![Step::Authorize(missing), Step::Revoke(surplus)], Some(why)),
        };
        // Last, so that a description that EC2 refuses holds up no traffic.
        steps.extend(self.relabelled.into_iter().map(|(old, new)| Step::Modify { old, new }));
        let changes = steps.iter().flat_map(differences).map(|it| Change::of(field, it)).collect();
        let verdict = match obstacle {
            None => Verdict::Repair(Edit::rules(direction, steps)),
            Some(why) => Verdict::Leave(Status::Held, format!("{direction} {why}")),
        };
        Item { effects, ..Item::new(field, source, verdict).changing(changes) }
    }

    fn effects(&self) -> Vec<String> {
        let Transition { staying, surplus, missing } = &self.transition;
        let gone = surplus.iter().map(LiveRule::permission).collect_vec();
        let come = missing.iter().map(|rule| &rule.permission).collect_vec();
        let ranges = |changed: &[&Permission]| {
            let all = staying.iter().chain(changed.iter().copied());
            all.filter_map(Permission::traffic).map(|traffic| (true, traffic)).collect_vec()
        };
        let mut effects = meaning::effects(self.direction, &ranges(&gone), &ranges(&come));
        let towards = match self.direction {
            Direction::Ingress => "from",
            Direction::Egress => "to",
        };
        for (changed, verb, caveat) in
            [(come, "allows", ""), (gone, "blocks", ", unless another rule allows it")]
        {
            let unseen = changed.into_iter().filter(|permission| permission.traffic().is_none());
            effects.extend(unseen.map(|Permission { service, peer }| {
                format!("now {verb} {service} {towards} {peer}{caveat}")
            }));
        }
        effects
    }
}

fn differences(step: &Step) -> Vec<Difference<&Rule>> {
    match step {
        Step::Authorize(new) => new.iter().map(Difference::Added).collect(),
        Step::Modify { old, new } => vec![Difference::Changed { from: &old.rule, to: new }],
        Step::Revoke(old) => old.iter().map(|old| Difference::Removed(&old.rule)).collect(),
    }
}
