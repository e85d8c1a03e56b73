//! Judges an ACL's rules against `forbid`, in rule order, and mends what it can.

use itertools::Itertools;

use super::{
    narrow::Narrowing,
    numbers::Numbers,
    order::Step,
    rule::{Action, Rule},
};
use crate::{
    cells::is_covered,
    forbid::{self, Breach, Forbidden},
    traffic::Traffic,
};

/// A rule that admits what an item forbids.
#[derive(Debug)]
pub struct Offence {
    pub rule: Rule,
    /// The item's position.
    pub item: usize,
    pub fate: Fate,
}

impl Offence {
    fn is_ended(&self) -> bool {
        matches!(self.fate, Fate::Ended(_))
    }
}

#[derive(Debug)]
pub enum Fate {
    /// By writing these numbers.
    Ended(Vec<u16>),
    Held(String),
    /// An enforcing entry lists it. That is a conflict, which neither side wins.
    Listed,
}

/// Says why one list cannot become another.
type Check<'a> = dyn Fn(&[Rule], &[Rule]) -> Result<(), String> + 'a;

pub struct Judge<'a> {
    pub forbidden: &'a [&'a Forbidden],
    /// The rules of enforcing entries that are not being written, and so cannot take over traffic.
    pub unwritten: &'a [Rule],
    pub free: &'a Numbers,
    pub check: &'a Check<'a>,
}

/// The rules that offend, each with the position of the first item that it does.
pub fn offenders(rules: &[Rule], forbidden: &[&Forbidden]) -> Vec<(Rule, usize)> {
    let judge =
        Judge { forbidden, unwritten: &[], free: &Numbers::default(), check: &|_, _| Ok(()) };
    let offences = judge.mend(rules.to_vec()).1.into_iter();
    offences.map(|it| (it.rule, it.item)).dedup_by(|one, other| one.0 == other.0).collect()
}

impl Judge<'_> {
    /// Mending one rule can free the numbers or the room that an earlier one lacked.
    pub fn mend(&self, mut list: Vec<Rule>) -> (Vec<Rule>, Vec<Offence>) {
        let (mut offences, mut mended) = (Vec::new(), Vec::new());
        loop {
            let (new, found) = self.pass(list.clone(), &mut mended);
            offences.extend(found);
            if new == list || offences.iter().all(Offence::is_ended) {
                offences.sort_by_key(|it| it.rule.number);
                return (new, offences);
            }
            offences.retain(Offence::is_ended);
            list = new;
        }
    }

    /// A rule that goes, or shrinks, no longer hides the ones behind it.
    fn pass(&self, mut list: Vec<Rule>, mended: &mut Vec<Rule>) -> (Vec<Rule>, Vec<Offence>) {
        let (mut offences, mut index) = (Vec::<Offence>::new(), 0);
        while let Some((ahead, [rule, behind @ ..])) = list.split_at_checked(index) {
            let (rule, breaches) = (*rule, self.breaches(rule, ahead));
            index += 1;
            if breaches.is_empty() {
                continue;
            }
            let narrowing = breaches.iter().filter(|(_, item, _)| item.narrows());
            let narrowing = Narrowing {
                ahead,
                rule,
                behind,
                breaches: narrowing.map(|(_, item, it)| (*item, it.as_slice())).collect(),
                forbidden: self.forbidden,
                free: self.free,
            };
            let narrowed = match narrowing.breaches.is_empty() || mended.contains(&rule) {
                true => Err("its pieces would offend too".to_owned()),
                false => narrowing.list(|new| (self.check)(&list, new)),
            };
            let is_revoked = breaches.iter().any(|(_, item, _)| item.revokes(&[rule.traffic.cidr]))
                && self.has_only_ports_of(&rule, |item| item.revokes(&[rule.traffic.cidr]));
            let new =
                narrowed.clone().ok().or_else(|| is_revoked.then(|| [ahead, behind].concat()));
            let Some(new) = new.as_ref().filter(|_| self.hindrance(&rule).is_none()) else {
                offences.extend(breaches.iter().map(|(position, item, breaches)| {
                    let held =
                        || Fate::Held(self.excuse(&rule, item, breaches, narrowed.as_ref().err()));
                    let fate =
                        new.as_ref().and_then(|_| self.hindrance(&rule)).unwrap_or_else(held);
                    Offence { rule, item: *position, fate }
                }));
                continue;
            };
            let numbers = Step::between(&list, new).into_iter().map(Step::number).collect_vec();
            let first = numbers.first().copied().unwrap_or(rule.number);
            offences.retain(|it| it.is_ended() || it.rule.number < first);
            let cut = narrowing.breaches.iter().flat_map(|(_, it)| parts(it)).collect_vec();
            let ended = breaches
                .iter()
                .filter(|(.., it)| narrowed.is_err() || are_covered(parts(it), &cut));
            offences.extend(ended.map(|it| Offence {
                rule,
                item: it.0,
                fate: Fate::Ended(numbers.clone()),
            }));
            mended.push(rule);
            (index, list) = (new.partition_point(|it| it.number < first), new.clone());
        }
        (list, offences)
    }

    /// Each item that `rule` offends, with its position and what gets past the rules `ahead`.
    fn breaches(&self, rule: &Rule, ahead: &[Rule]) -> Vec<(usize, &Forbidden, Vec<Breach>)> {
        let items = self.forbidden.iter().enumerate().filter(|_| rule.action == Action::Allow);
        let admitted = items.filter_map(|(position, &item)| {
            let mut breaches = item.breaches(&rule.traffic);
            let is_decided = |part: &Traffic| is_covered(*part, ahead.iter().map(|it| it.traffic));
            breaches.retain(|breach| item.even_if_denied || !breach.parts.iter().all(is_decided));
            (!breaches.is_empty()).then_some((position, item, breaches))
        });
        admitted.collect()
    }

    /// ACLs keep no state, so a rule with other ports may carry the replies of any service.
    fn has_only_ports_of(&self, rule: &Rule, counts: impl Fn(&Forbidden) -> bool) -> bool {
        let items = self.forbidden.iter().filter(|it| it.catches(&rule.traffic) && counts(it));
        let ports =
            items.flat_map(|it| it.services()).map(|&service| Traffic { service, ..rule.traffic });
        is_covered(rule.traffic, ports)
    }

    fn hindrance(&self, rule: &Rule) -> Option<Fate> {
        if self.unwritten.iter().any(|listed| listed.at(rule.number) == *rule) {
            return Some(Fate::Listed);
        }
        let mut allowed = self.unwritten.iter().filter(|listed| listed.action == Action::Allow);
        let kept = allowed.find(|kept| kept.traffic.intersection(&rule.traffic).is_some())?;
        Some(Fate::Held(format!("rule `{rule}` is forbidden, but {}", forbid::would_cut(kept))))
    }

    fn excuse(
        &self,
        rule: &Rule,
        item: &Forbidden,
        breaches: &[Breach],
        why: Option<&String>,
    ) -> String {
        let what = item.words(breaches);
        match why.filter(|_| item.narrows()) {
            Some(why) => format!("rule `{rule}` admits {what}, and cannot be narrowed: {why}"),
            None if !item.revokes(&[rule.traffic.cidr])
                && self.has_only_ports_of(rule, |_| true) =>
            {
                forbid::too_wide(rule, &what)
            }
            None => format!(
                "rule `{rule}` admits {what}, but may also carry return traffic; \
                 narrow it, or put a deny ahead of it"
            ),
        }
    }
}

fn parts(breaches: &[Breach]) -> impl Iterator<Item = Traffic> {
    breaches.iter().flat_map(|breach| &breach.parts).copied()
}

/// Whether every packet of `parts` is in some of `cover`.
fn are_covered(mut parts: impl Iterator<Item = Traffic>, cover: &[Traffic]) -> bool {
    parts.all(|part| is_covered(part, cover.iter().copied()))
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Numbered from 1, each from `allow tcp 22 0.0.0.0/0`.
    pub fn rules(texts: &[&str]) -> Vec<Rule> {
        let rule = |(text, number): (&&str, u16)| {
            let (action, traffic) = text.split_once(' ').unwrap();
            Rule { number, action: action.parse().unwrap(), traffic: Traffic::parse(traffic) }
        };
        texts.iter().zip(1..).map(rule).collect()
    }

    /// The numbers of the rules to remove, and of those that are too wide.
    fn judged(texts: &[&str]) -> (Vec<u16>, Vec<u16>) {
        let forbid = "{protocol: tcp, ports: [22, 23], from: internet, except: [17.0.0.0/8]}";
        let forbidden = driftless_policy::parse("test", forbid.as_bytes()).unwrap();
        let (forbidden, free) = (&[&forbidden], &Numbers::all());
        let judge = Judge { forbidden, unwritten: &[], free, check: &|_, _| Ok(()) };
        judge.mend(rules(texts)).1.iter().partition_map(|it| match it.fate {
            Fate::Ended(_) => itertools::Either::Left(it.rule.number),
            _ => itertools::Either::Right(it.rule.number),
        })
    }

    #[test]
    fn a_deny_counts_only_when_it_comes_first() {
        let (deny, allow) = ("deny tcp 22-23 0.0.0.0/0", "allow all 0.0.0.0/0");
        assert_eq!(judged(&[deny, allow]), (vec![], vec![]));
        assert_eq!(judged(&[allow, deny]), (vec![], vec![1]));
    }

    #[test]
    fn denies_that_leave_a_port_or_a_family_open_are_not_enough() {
        assert_eq!(
            judged(&["deny tcp 22 0.0.0.0/0", "allow tcp all 0.0.0.0/0"]),
            (vec![], vec![2])
        );
        assert_eq!(judged(&["deny all 0.0.0.0/0", "allow tcp 22 ::/0"]), (vec![2], vec![]));
        assert_eq!(
            judged(&["deny all 0.0.0.0/1", "deny all 128.0.0.0/1", "allow all 0.0.0.0/0"]),
            (vec![], vec![])
        );
    }

    #[test]
    fn a_rule_that_goes_uncovers_the_next() {
        let list =
            ["allow tcp 22-23 0.0.0.0/0", "allow tcp 22 0.0.0.0/1", "allow tcp 22-24 0.0.0.0/0"];
        assert_eq!(judged(&list), (vec![1, 2], vec![3]));
    }

    #[test]
    fn narrow_private_and_excepted_sources_stay() {
        let list =
            ["allow tcp 22 203.0.113.0/24", "allow tcp 22 10.0.0.0/8", "allow tcp 22 17.0.0.0/8"];
        assert_eq!(judged(&list), (vec![], vec![]));
    }
}
