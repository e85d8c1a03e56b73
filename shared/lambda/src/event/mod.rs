//! Reads EventBridge events. An event only says where to look, so in doubt we look at more.

mod call;
pub(crate) mod cause;
mod lenient;

use std::str::FromStr;

use driftless_catalogue::{Arn, Event, News, kinds, resource_types};
use driftless_reconcile::{Hint, Kind, Scope};
use serde_json::Value;
use strum::VariantArray;

use self::{call::Call, lenient::Lenient};
use crate::{
    message::{Ignored, Message, Origin, Reach, TargetsByKind},
    resource::{Mention, targets, whole_scope},
};

pub(crate) fn read(event: &Value, home: &Scope) -> Result<Message, Ignored> {
    let detail_type =
        event.text("detail-type").ok_or(Ignored::NotAnEvent("it has no `detail-type`"))?;
    let scope = scope(event, home)?;
    let (origin, mut reach) = (Origin::Event, Reach::Scope(scope.clone()));
    let (mut clue, mut news) = (None, News::Change);
    let mut targets = match detail_type.to_ascii_lowercase().as_str() {
        "scheduled event" => {
            let targets = whole_scope(Kind::VARIANTS.iter().copied());
            return Ok(Message {
                hop: 0,
                origin: Origin::Sweep,
                reach: Reach::Everywhere,
                targets,
                clue,
                news,
            });
        }
        "aws api call via cloudtrail" => {
            let call = Call::read(event)?;
            if call.is_global() {
                reach = Reach::Account(scope.account().into());
            }
            (clue, news) = (call.clue(), call.news());
            call.targets()
        }
        "tag change on resource" => tag_change(event),
        _ => {
            let mut known = kinds().flat_map(|(_, profile)| profile.events);
            let known = known.find(|it| it.detail_type.eq_ignore_ascii_case(detail_type));
            news = known.map_or(news, |known| known.news);
            known.map(|known| service_event(event, known)).unwrap_or_default()
        }
    };
    if targets.is_empty() {
        return Err(Ignored::Skipped("it is about nothing that Driftless governs"));
    }
    let cause = cause::read(event);
    for targets in targets.values_mut() {
        targets.hints.values_mut().for_each(|hint| hint.cause = cause.clone());
        if targets.whole_scope {
            targets.cause = cause.clone();
        }
    }
    Ok(Message { hop: 0, origin, reach, targets, clue, news })
}

/// What is missing means home. What is malformed must not, as it may have meant somewhere else.
pub(crate) fn scope(message: &Value, home: &Scope) -> Result<Scope, Ignored> {
    fn part<T: FromStr>(value: &Value, home: &str) -> Option<T> {
        let text = if value.is_null() { "" } else { value.as_str()? };
        if text.is_empty() { home } else { text }.parse().ok()
    }
    let account = part(message.member("account"), home.account());
    let region = part(message.member("region"), home.region());
    Ok(Scope::Aws {
        account: account.ok_or(Ignored::NotAnEvent("its `account` is not an account id"))?,
        region: region.ok_or(Ignored::NotAnEvent("its `region` is not a region"))?,
    })
}

fn arns(event: &Value) -> impl Iterator<Item = Mention> {
    event.texts("resources").into_iter().filter(|it| Arn::parse(it).is_some()).map(str::parse)
}

/// The resource that the detail names or, failing that, those that the envelope lists.
fn service_event(event: &Value, known: &Event) -> TargetsByKind {
    let (detail, possible) = (event.member("detail"), [known.resource_type.kind]);
    let state = detail.text("state").unwrap_or_default();
    let is_new = known.new_states.iter().any(|new| new.eq_ignore_ascii_case(state));
    let hint = if is_new { Hint::created() } else { Hint::changed() };
    match known.id_keys.iter().find_map(|key| detail.text(key)) {
        Some(id) => targets([known.resource_type.read(id)], &hint, possible),
        None => targets(arns(event), &hint, possible),
    }
}

fn tag_change(event: &Value) -> TargetsByKind {
    let detail = event.member("detail");
    let allows = |key, value| detail.text(key).is_none_or(|text| text.eq_ignore_ascii_case(value));
    let possible = resource_types()
        .filter(|it| allows("service", it.service) && allows("resource-type", it.type_name));
    targets(arns(event), &Hint::changed(), possible.map(|it| it.kind))
}
