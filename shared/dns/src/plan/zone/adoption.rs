//! `adopt`: takes over what is in the way of a wanted record, and does nothing else.

use driftless_reconcile::{Mode, Status};
use itertools::Itertools;

use super::ownership::Arbiter;
use crate::{
    Adoption,
    model::{ClaimId, RecordSet},
    plan::{holder::Want, party::Party},
};

impl<'a> Arbiter<'a, '_> {
    pub(super) fn adopt(&mut self, adoption: &Adoption, parties: &mut [Party<'a>], mode: Mode) {
        let mut takers = Vec::new();
        let is_chosen =
            adoption.zone.as_ref().is_none_or(|it| it.as_str() == self.zone.id.as_str());
        for (index, party) in parties.iter_mut().enumerate() {
            for (key, want) in party.wants.clone() {
                self.draft.tally.wanted.extend(is_chosen.then(|| key.name.clone()));
                self.draft.tally.has_zone |= is_chosen;
                if party.claim.lines.contains_key(&key) {
                    party.won.push(key);
                } else if is_chosen
                    && want.source.mode == mode
                    && self.is_adoptable(adoption, party, &want)
                {
                    takers.push((index, want));
                }
            }
        }
        // Whoever a record already points to goes first, so that adoption moves no traffic.
        let is_pointed_to = |want: &Want<'_>| {
            let mut answers = self.view.at(&want.set.name).iter().flat_map(RecordSet::values);
            answers.any(|value| want.set.values().contains(&want.set.kind.normalise(value)))
        };
        let takers = takers.into_iter().map(|(index, want)| (!is_pointed_to(&want), index, want));
        for (moves_traffic, index, want) in takers.sorted_by_key(|(moves, ..)| *moves) {
            let party = &mut parties[index];
            self.draft.tally.occupied.insert(want.set.name.clone());
            let is_host = matches!(party.id, ClaimId::Instance(_)) && want.set.kind.is_address();
            if moves_traffic && is_host && self.inputs.rules.has_several_scopes {
                let why = format!(
                    "{} points elsewhere, perhaps to another scope; if it is stale, delete it",
                    want.set.key()
                );
                self.note(party, want.source, &want.set.key(), Status::Conflict, why);
            } else {
                party.adopts = true;
                self.acquire(party, &want);
            }
        }
    }

    fn is_adoptable(&self, adoption: &Adoption, party: &Party<'_>, want: &Want<'_>) -> bool {
        let name = &want.set.name;
        let mut in_the_way =
            self.view.at(name).iter().filter(|live| self.blocks(party, live, &want.set));
        match &adoption.names {
            Some(names) => names.contains(name) && in_the_way.next().is_some(),
            None => in_the_way.any(|live| self.view.listing(&live.key()).next().is_none()),
        }
    }
}
