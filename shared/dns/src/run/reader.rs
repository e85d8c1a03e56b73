//! Feeds the planner until it has all that it needs.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use driftless_reconcile::{CloudResult, Fault, Hint, Scope};
use tokio::time::Instant;

use super::route53::{FULL_PAGE, Route53, SHORT_PAGE};
use crate::{
    model::{Catalog, DnsName, InstanceId, Registry, Zone},
    plan::{Draft, Inputs, Needs, Rules, Survey, ZoneNeeds, ZoneView, plan},
};

/// How long events trust a list of zones. A sweep, or a zone that is missing, renews it.
pub const CATALOG_LIFETIME: Duration = Duration::from_mins(10);
/// Up to this many names are always sought, since a zone may have grown since it was counted.
const FEW_NAMES: usize = 2;

pub type Catalogs = BTreeMap<Scope, (Instant, Catalog)>;

pub struct Reader<'a> {
    pub route53: Route53<'a>,
    pub rules: &'a Rules,
    pub registry: &'a Registry,
    pub catalogs: &'a RefCell<Catalogs>,
}

impl Reader<'_> {
    /// A plan with no needs left. Each pass adds to `survey`, so the loop ends.
    pub async fn draft(&self, survey: &mut Survey) -> CloudResult<Draft> {
        let run = self.route53.run;
        let cached = self.cached_catalog().filter(|_| !survey.is_sweep);
        let mut is_cached = cached.is_some();
        survey.catalog = match cached {
            Some(catalog) => catalog,
            None => self.read_catalog().await?,
        };
        self.read_subjects(survey).await?;
        loop {
            let (rules, registry, now) = (self.rules, self.registry, run.clock.now());
            let draft = plan(Inputs { rules, survey, scope: run.scope, registry, now });
            let is_gone =
                |view: &CloudResult<_>| view.as_ref().is_err_and(|e| e.fault == Fault::NotFound);
            if is_cached && (draft.missed_a_zone || survey.zones.values().any(is_gone)) {
                (survey.catalog, is_cached) = (self.read_catalog().await?, false);
            } else if draft.needs.is_empty() {
                return Ok(draft);
            } else {
                self.meet(draft.needs, survey).await?;
            }
        }
    }

    fn cached_catalog(&self) -> Option<Catalog> {
        let catalogs = self.catalogs.borrow();
        let (read_at, catalog) = catalogs.get(self.route53.run.scope)?;
        (read_at.elapsed() < CATALOG_LIFETIME).then(|| catalog.clone())
    }

    async fn read_catalog(&self) -> CloudResult<Catalog> {
        let entries = &self.rules.entries;
        let others = entries.zone_accounts(self.route53.run.is_first_scope);
        let mut catalog = Catalog::default();
        match self.route53.zones(None).await {
            Ok(zones) => catalog.zones = zones,
            // Fixed records in another account's zones need nothing from this one.
            Err(error) if !entries.hosts.is_managed() && !others.is_empty() => {
                catalog.unread.insert(None, error);
            }
            Err(error) => return Err(error),
        }
        for account in others {
            catalog.add(account, self.route53.zones(Some(account)).await);
        }
        let scope = self.route53.run.scope.clone();
        self.catalogs.borrow_mut().insert(scope, (Instant::now(), catalog.clone()));
        Ok(catalog)
    }

    async fn read_subjects(&self, survey: &mut Survey) -> CloudResult<()> {
        if survey.is_sweep && self.rules.entries.hosts.is_managed() {
            self.read_instances(survey, None).await?;
        }
        let unread = survey.subjects.keys().filter(|id| !survey.instances.contains_key(id));
        self.read_instances(survey, Some(&unread.cloned().collect::<Vec<_>>())).await?;
        let unhinted = survey.instances.keys().filter(|id| !survey.subjects.contains_key(id));
        let mut unhinted = unhinted.map(|id| (id.clone(), Hint::default())).collect();
        survey.subjects.append(&mut unhinted);
        Ok(())
    }

    async fn read_instances(
        &self,
        survey: &mut Survey,
        ids: Option<&[InstanceId]>,
    ) -> CloudResult<()> {
        let instances = self.route53.instances(ids).await?;
        let instances = instances.into_iter().map(|instance| (instance.id.clone(), instance));
        // Inserted one by one, they would leave the tree's nodes half empty.
        survey.instances.append(&mut instances.collect());
        survey.has_whole_fleet |= ids.is_none();
        Ok(())
    }

    async fn meet(&self, needs: Needs, survey: &mut Survey) -> CloudResult<()> {
        for vpc in needs.attachments {
            let zones = self.route53.zones_attached_to(&vpc).await?;
            if let Some((_, cached)) = self.catalogs.borrow_mut().get_mut(self.route53.run.scope) {
                cached.attachments.insert(vpc.clone(), zones.clone());
            }
            survey.catalog.attachments.insert(vpc, zones);
        }
        for zone in needs.vpcs {
            let vpcs = match self.route53.vpcs_of(&zone).await {
                Err(error) if error.fault.is_temporary() && error.fault != Fault::NotFound => {
                    return Err(error);
                }
                answer => answer,
            };
            survey.vpcs.insert(zone, vpcs);
        }
        if needs.whole_fleet {
            self.read_instances(survey, None).await?;
        }
        let unread = needs.subjects.iter().filter(|id| !survey.instances.contains_key(id));
        self.read_instances(survey, Some(&unread.cloned().collect::<Vec<_>>())).await?;
        survey.subjects.extend(needs.subjects.into_iter().map(|id| (id, Hint::changed())));
        if !needs.members.is_empty() {
            survey.members.extend(self.route53.members(Vec::from_iter(needs.members)).await);
            if survey.interruptions.is_none() {
                survey.interruptions = Some(self.route53.run.guard.interruptions().await);
            }
        }

        for (id, needs) in needs.zones {
            let Some(zone) = survey.catalog.get(&id) else { continue };
            let known = survey.zones.remove(&id).and_then(Result::ok).unwrap_or_default();
            survey.zones.insert(id, self.read_zone(zone, known, needs).await);
        }
        Ok(())
    }

    async fn read_zone(
        &self,
        zone: &Zone,
        known: ZoneView,
        needs: ZoneNeeds,
    ) -> CloudResult<ZoneView> {
        let pages = zone.record_count / usize::from(FULL_PAGE) + 1;
        match needs {
            ZoneNeeds::Names(names) if names.len() <= pages.max(FEW_NAMES) => {
                self.seek(zone, known, names).await
            }
            ZoneNeeds::OwnClaims => {
                let root = self.registry.scope_root(&zone.name);
                Ok(ZoneView::of_own_claims(
                    &zone.name,
                    self.route53.all_beneath(&zone.id, &root).await?,
                ))
            }
            ZoneNeeds::AllClaims if pages > 1 => {
                let root = self.registry.root(&zone.name);
                let claims = self.route53.all_beneath(&zone.id, &root).await?;
                Ok(ZoneView::of_all_claims(&zone.name, root, claims))
            }
            ZoneNeeds::WholeIfClaimed if !self.is_claimed(zone).await? => Ok(known),
            _ => Ok(ZoneView::whole(&zone.name, self.route53.whole_zone(&zone.id).await?)),
        }
    }

    async fn is_claimed(&self, zone: &Zone) -> CloudResult<bool> {
        self.route53.has_anything_beneath(&zone.id, &self.registry.root(&zone.name)).await
    }

    async fn seek(
        &self,
        zone: &Zone,
        mut view: ZoneView,
        names: BTreeSet<DnsName>,
    ) -> CloudResult<ZoneView> {
        let any_shared = self.rules.entries.hosts().iter().any(|entry| entry.body.shared);
        for name in names {
            let may_be_shared = any_shared && Registry::labels_of(&name, &zone.name).is_none();
            let page = if may_be_shared { FULL_PAGE } else { SHORT_PAGE };
            let sets = self.route53.seek(&zone.id, &name, page).await?;
            view.learn(&zone.name, name, sets);
        }
        Ok(view)
    }
}
