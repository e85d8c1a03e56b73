//! Entries for what a workspace's code declares.

use std::collections::BTreeMap;

use driftless_import::{ImportError, Imported, Purpose, Selection};
use driftless_kind::{
    AwsKind,
    import::{Draft, Drafts},
};
use driftless_network::{AclKind, GroupKind};
use driftless_policy::VpcNames;
use driftless_rds::RdsKind;
use driftless_reconcile::{Intent, Kind, Retry, Run, Scope};
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::{
    Plan, Whereabouts,
    estate::{
        DIRECTIONS, Extreme, Guess, Mapped, Moment, Origin, PLANNED, Places, View, with_addresses,
    },
};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NotImported {
    #[error(transparent)]
    Failed(#[from] ImportError),
    #[error(
        "the plan has no ACL, group or database to import{}",
        .0.iter().map(|why| format!(" ({why})")).join("")
    )]
    Nothing(Vec<String>),
}

/// Makes no request. What the plan cannot tell from a hand edit is left unmanaged, with a note.
pub async fn import(
    plan: &Plan,
    given: &Whereabouts,
    selection: &Selection,
    purpose: Purpose<'_>,
) -> Result<Imported, NotImported> {
    let (places, guess) = (Places::new(plan, given, &[]), Guess::new(Extreme::Least));
    let mapped = Mapped::new(View { plan, moment: Moment::Declared, guess: &guess }, &places, None);
    let estate = &mapped.estate;
    let kinds: [Box<dyn AwsKind>; _] = [
        Box::new(AclKind(estate.clone())),
        Box::new(GroupKind(estate.clone())),
        Box::new(RdsKind(estate.clone())),
    ];
    let is_placed = mapped.origins.values().all(|it| !it.unknowns.account && !it.unknowns.region);
    let scopes = mapped.origins.keys().map(|(scope, _)| scope).dedup().cloned().collect_vec();
    let home = scopes.first().ok_or(NotImported::Nothing(Vec::new()))?;
    let mut imported = Imported::empty(home, if is_placed { &scopes } else { &[] }, purpose);
    let retry = Retry::until(None);
    for scope in &scopes {
        let run = Run::new(scope, Intent::Plan, &retry);
        imported
            .read(&kinds, &run, selection, |drafts| declared(plan, &mapped, scope, drafts))
            .await?;
    }
    imported.finish(selection).map_err(|error| match error {
        ImportError::NothingMatches { skipped, .. } => NotImported::Nothing(skipped),
        error => error.into(),
    })
}

/// Cuts the drafts of one scope down to what the code says.
fn declared(plan: &Plan, mapped: &Mapped<'_>, scope: &Scope, drafts: &mut Drafts) {
    let Drafts { entries, notes, names, .. } = drafts;
    names.retain(|id, name| {
        let origin = mapped.origins.get(&(scope.clone(), id.clone()));
        !name.is_empty() && !name.contains(PLANNED) && origin.is_none_or(|it| !it.is_sensitive)
    });
    entries.retain_mut(|draft| {
        let Some(origin) = mapped.origins.get(&(scope.clone(), draft.id.clone())) else {
            return false;
        };
        let address = &origin.resource.address;
        keep_declared_keys(draft, origin, names);
        draft.notes.iter_mut().for_each(|note| *note = with_addresses(note, plan));
        let found = selector(draft, origin, scope, (names, mapped.estate.names_of_vpcs()));
        let refusal = match found {
            _ if origin.is_foreign && origin.rules.is_empty() => return false,
            _ if origin.is_sensitive => "the plan marks a value of it as sensitive".into(),
            _ if origin.is_foreign && origin.kind == Kind::NetworkAcl => {
                "its ACL is declared elsewhere; give the rule's number to an entry with `numbers`"
                    .into()
            }
            _ if draft.fields.is_empty() => {
                let why = ["it sets nothing that an entry can hold".into()];
                Some(&draft.notes[..]).filter(|it| !it.is_empty()).unwrap_or(&why).join("; ")
            }
            None => "it has no id or name yet; import it after the apply".into(),
            Some(criteria) => {
                let rules =
                    origin.rules.iter().map(|(.., rule)| rule).filter(|it| it.after.is_some());
                let own = (!origin.is_foreign).then_some(address);
                draft.sources =
                    own.into_iter().chain(rules.map(|it| &it.address)).unique().cloned().collect();
                draft.criteria = Some(criteria);
                return true;
            }
        };
        notes.push(format!("{address} is left out: {refusal}"));
        false
    });
}

fn keep_declared_keys(draft: &mut Draft, origin: &Origin<'_>, names: &BTreeMap<String, String>) {
    let unknown = origin.gaps.iter().map(|it| (it.field, Some(format!("{} is unknown", it.what))));
    let edited = "it was edited outside Terraform, and the plan keeps that";
    let tags = origin.resource.absorbs_an_edit("tags").then(|| ("tags", Some(edited.into())));
    for (key, why) in origin.undeclared.iter().cloned().chain(unknown).chain(tags) {
        if let (Some(_), Some(why)) = (draft.fields.shift_remove(key), why) {
            draft.notes.push(format!("`{key}` is unmanaged: {why}"));
        }
    }
    draft.notes.extend(origin.remarks.iter().map(|(_, remark)| remark.clone()));
    if !draft.fields.contains_key("monitoring_interval") {
        draft.fields.shift_remove("monitoring_role");
    }
    let Draft { fields, notes, .. } = draft;
    fields.retain(|key, value| {
        let peers = value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut);
        for peer in peers.flat_map(Map::values_mut) {
            let name = peer.as_str().filter(|id| id.contains(PLANNED)).and_then(|id| names.get(id));
            name.into_iter().for_each(|name| *peer = json!(name));
        }
        let is_known = !has_stand_in(value);
        notes.extend(
            (!is_known).then(|| format!("`{key}` is unmanaged: it needs an id that is unknown")),
        );
        is_known
    });
    // Another workspace's exact list keeps required rules beside its own.
    if origin.is_foreign {
        let lists = DIRECTIONS.into_iter().filter_map(|way| fields.shift_remove_entry(way));
        let lists: Map<_, _> = lists.filter(|(_, rules)| *rules != json!([])).collect();
        *fields = Map::from_iter((!lists.is_empty()).then(|| ("require".into(), lists.into())));
    }
}

fn has_stand_in(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(&format!("-{PLANNED}0")),
        Value::Array(items) => items.iter().any(has_stand_in),
        Value::Object(pairs) => pairs.values().any(has_stand_in),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// By id or, for what is yet to be made, by name and VPC.
fn selector(
    draft: &Draft,
    origin: &Origin<'_>,
    scope: &Scope,
    (names, vpc_names): (&BTreeMap<String, String>, &VpcNames),
) -> Option<Value> {
    let is_real = |id: &&String| !id.contains(PLANNED);
    let mut criteria = match (is_real(&&draft.id), origin.kind) {
        (true, Kind::Rds) => json!({"ids": [draft.id]}),
        (true, _) => return Some(json!({"ids": [draft.id]})),
        (false, Kind::Rds) => return None,
        (false, _) => {
            let vpc = draft.place.as_ref()?;
            let name = names.get(&draft.id).filter(|name| !name.contains(['*', '?']))?;
            json!({"name": name, "vpc": Some(vpc).filter(is_real).or_else(|| vpc_names.get(vpc))?})
        }
    };
    // Only an id of EC2 means one resource wherever the policy reaches.
    if !origin.unknowns.account {
        criteria["accounts"] = json!([scope.account()]);
    }
    if !origin.unknowns.region {
        criteria["regions"] = json!([scope.region()]);
    }
    Some(criteria)
}
