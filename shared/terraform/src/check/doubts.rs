//! The entries that may or may not apply to a resource, for all that the plan says.

use driftless_engine::Policy;
use driftless_policy::{Entry, Selecting, Selector, Unknowns, VpcNames};
use driftless_reconcile::Kind;

use crate::estate::Mapped;

/// An entry's name, and its selector unless it declares a resource of that name.
type Subject<'a> = (&'a str, Option<Selector>);

/// Notes them on each resource that the apply changes.
pub fn raise(mapped: &mut Mapped<'_>, policy: &Policy) {
    let names = mapped.estate.names_of_vpcs();
    let subjects = [
        (Kind::SecurityGroup, subjects(&policy.security_groups, names)),
        (Kind::NetworkAcl, subjects(&policy.network_acls, names)),
        (Kind::Rds, subjects(&policy.rds, names)),
    ];
    for (scope, candidate, seen) in mapped.estate.candidates() {
        let origin = mapped.origins.get_mut(&(scope.clone(), candidate.id.into_owned()));
        let Some(origin) = origin.filter(|it| it.is_changed && it.unknowns != Unknowns::default())
        else {
            continue;
        };
        let unknowns = &origin.unknowns;
        let own = subjects.iter().filter(|(kind, _)| *kind == origin.kind).flat_map(|it| &it.1);
        for (entry, selector) in own {
            let key = match selector {
                Some(selector) => selector.doubt(&seen, unknowns),
                None if unknowns.name => Some("name"),
                None => (candidate.name == Some(entry) && unknowns.vpc).then_some("vpc"),
            };
            let doubt =
                key.map(|key| format!("whether the entry selects it, which hangs on `{key}`"));
            origin.doubts.extend(doubt.map(|doubt| ((*entry).into(), doubt)));
        }
    }
}

fn subjects<'a, T: Selecting>(entries: &'a [Entry<T>], names: &VpcNames) -> Vec<Subject<'a>> {
    let subject = |Entry { source, body }: &'a Entry<T>| {
        let mut selector = body.selector().cloned();
        selector.iter_mut().for_each(|it| it.resolve_vpcs(names));
        (source.name.as_str(), selector)
    };
    entries.iter().map(subject).collect()
}
