//! Draws what one seed plays: a kind, its scopes and their policy.

use std::{collections::BTreeMap, rc::Rc};

use driftless_reconcile::Scope;
use fastrand::Rng;
use itertools::Itertools;

use super::{
    Stage,
    acls::Acls,
    dns::Fleet,
    fleets::ScalingGroup,
    groups::Groups,
    rds::Databases,
    teams::{SharedAcl, SharedGroup, Teams},
};
use crate::{Cloud, home, soak::world::World};

const OTHER_REGIONS: [&str; 2] = ["123456789012/us-east-2", "123456789012/us-west-2"];
/// The regions of one account would share their zones.
const OTHER_ACCOUNTS: [&str; 2] = ["222222222222/us-east-1", "333333333333/us-east-1"];

pub struct Cast {
    pub world: Rc<World>,
    pub stages: BTreeMap<Scope, Box<dyn Stage>>,
    pub policy: String,
    pub max_removals: usize,
}

impl Cast {
    /// The estates start alike, ids included, so that whatever confuses two scopes shows.
    pub fn random(random: &mut Rng) -> Self {
        let (kind, seed) = (random.u8(..10), random.u64(..));
        let others = if kind < 4 { OTHER_ACCOUNTS } else { OTHER_REGIONS };
        let others = others.into_iter().take(random.choice([0, 0, 0, 1, 1, 2]).unwrap());
        let scopes = [home()].into_iter().chain(others.map(|scope| scope.parse().unwrap()));
        let clouds: BTreeMap<_, _> = scopes.map(|scope| (scope, Cloud::new())).collect();
        let stage = |scope: &Scope, cloud: &Cloud| -> Box<dyn Stage> {
            let random = &mut Rng::with_seed(seed);
            match kind {
                3 => Box::new(ScalingGroup::new(scope, cloud, random)),
                0..3 => Box::new(Fleet::new(scope, cloud, random)),
                6 if seed % 2 == 0 => Box::new(Teams::<SharedAcl>::new(cloud, random)),
                8 if seed % 2 == 0 => Box::new(Teams::<SharedGroup>::new(cloud, random)),
                4..7 => Box::new(Acls::new(cloud, random)),
                7..9 => Box::new(Groups::new(cloud, random)),
                _ => Box::new(Databases::new(cloud, random)),
            }
        };
        let stages: BTreeMap<_, _> =
            clouds.iter().map(|(scope, cloud)| (scope.clone(), stage(scope, cloud))).collect();

        let (first, max_removals) = (&stages[&home()], random.choice([2, 4, 1000, 1000]).unwrap());
        // DNS is safe without leases, so it is also tried without a ledger.
        if first.needs_leases() || random.u8(..3) > 0 {
            clouds[&home()].share_ledger();
        }
        let scopes = clouds.keys().into_group_map_by(|scope| scope.account().to_owned());
        let scopes = scopes.into_iter().sorted().map(|(account, scopes)| {
            let regions = scopes.iter().map(|scope| scope.region()).join(", ");
            format!("{{account: '{account}', regions: [{regions}]}}")
        });
        let policy = format!(
            "scopes: [{}]\nlimits: {{max_removals: {max_removals}, absent_grace: 2m{}}}\n{}",
            scopes.format(", "),
            first.limits(),
            first.entries()
        );
        Self { world: Rc::new(World { clouds }), stages, policy, max_removals }
    }
}
