//! Takes exactly the forbidden packets from one rule of an ACL: by splitting it, or by a deny ahead.

use itertools::{Itertools, chain};

use super::{
    meaning::effects,
    numbers::Numbers,
    rule::{Action, Direction, LAST_NUMBER, Rule},
};
use crate::{
    cells::is_covered,
    forbid::{Breach, Forbidden, SPLIT_IT, common_protocols, remainder},
    traffic::Traffic,
};

const NO_NUMBERS: &str =
    "there are too few free numbers beside it that no entry owns; leave gaps between rule numbers";
const OWNED: &str = "another entry owns its number; narrow it in that entry";

/// The rule, among the rules of its list.
pub struct Narrowing<'a> {
    pub ahead: &'a [Rule],
    pub rule: Rule,
    pub behind: &'a [Rule],
    /// What it admits of each item that narrows.
    pub breaches: Vec<(&'a Forbidden, &'a [Breach])>,
    /// Every item, whatever its remedy.
    pub forbidden: &'a [&'a Forbidden],
    pub free: &'a Numbers,
}

impl Narrowing<'_> {
    /// The narrowed list. `check` says why a list cannot be written.
    pub fn list(&self, check: impl Fn(&[Rule]) -> Result<(), String>) -> Result<Vec<Rule>, String> {
        let breaches = self.breaches.iter().flat_map(|(_, breaches)| *breaches);
        let parts = breaches.flat_map(|breach| &breach.parts).copied().collect_vec();
        let mut split = remainder(self.rule.traffic, &parts);
        let mut strict = self.breaches.iter().filter(|(item, _)| item.even_if_denied).peekable();
        let may_deny = strict.peek().is_none();
        if split.is_none() && !may_deny {
            if !strict.any(|(item, _)| item.splits()) {
                return Err(format!("no rules can allow exactly the rest of it; {SPLIT_IT}"));
            }
            split = self.by_protocol(&parts);
        }
        let denied = may_deny.then(|| self.behind_denies(&parts)).flatten();
        let mut ways = [split.map(|it| self.rules(Action::Allow, it)), denied];
        // Cutting a source around a range takes a rule for each bit of difference.
        if self.breaches.iter().any(|(item, _)| item.is_exceeded_by(&[self.rule.traffic.cidr])) {
            ways.reverse();
        }
        let mut obstacle = None;
        for list in ways.iter().flatten().filter_map(|rules| self.placed(rules)) {
            match check(&list) {
                Ok(()) => return Ok(list),
                Err(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        let lack = if self.free.contains(self.rule.number) { NO_NUMBERS } else { OWNED };
        Err(obstacle.unwrap_or_else(|| lack.into()))
    }

    fn by_protocol(&self, parts: &[Traffic]) -> Option<Vec<Traffic>> {
        let cidr = self.rule.traffic.cidr;
        let wholes = common_protocols(cidr.is_ipv6()).map(|service| Traffic { service, cidr });
        Some(wholes.map(|whole| remainder(whole, parts)).collect::<Option<Vec<_>>>()?.concat())
    }

    fn rules(&self, action: Action, traffic: Vec<Traffic>) -> Vec<Rule> {
        traffic.into_iter().map(|traffic| Rule { action, traffic, ..self.rule }).collect()
    }

    /// Allows for what the denies hold and is not forbidden, the denies, and the rule as it is.
    fn behind_denies(&self, parts: &[Traffic]) -> Option<Vec<Rule>> {
        let (whole, mut denials) = (self.rule.traffic, Vec::new());
        for (item, breaches) in &self.breaches {
            for denial in breaches.iter().flat_map(|breach| item.denials(&whole, breach)) {
                if !is_covered(denial, denials.iter().copied()) {
                    denials.push(denial);
                }
            }
        }
        let denied = denials.iter().filter_map(|denial| denial.intersection(&whole));
        let spared: Vec<_> = denied.map(|it| remainder(it, parts)).collect::<Option<_>>()?;
        let spared = self.rules(Action::Allow, spared.into_iter().flatten().unique().collect());
        // A split would leave the forbidden packets to the later rules, so a deny must not hide those.
        let later = self.behind.iter().cartesian_product(&denials);
        let later = later.map(|(rule, denial)| self.share_of(rule, denial));
        let (shares, mut later) = (later.collect::<Option<Vec<_>>>()?.concat(), Vec::<Rule>::new());
        for share in shares {
            if !is_covered(share.traffic, chain!(&spared, &later).map(|rule| rule.traffic)) {
                later.push(share);
            }
        }
        later.truncate(
            later.iter().rposition(|it| it.action == Action::Allow).map_or(0, |it| it + 1),
        );
        Some(chain!(spared, later, self.rules(Action::Deny, denials), [self.rule]).collect())
    }

    /// What a later rule will still decide of `denial`, once it has had its own remedy.
    fn share_of(&self, later: &Rule, denial: &Traffic) -> Option<Vec<Rule>> {
        let Some(shared) = later.traffic.intersection(denial) else { return Some(Vec::new()) };
        let items = self.forbidden.iter().filter(|_| later.action == Action::Allow);
        let items = items.filter(|item| item.catches(&later.traffic)).collect_vec();
        let breaches = items.iter().flat_map(|item| item.breaches(&later.traffic));
        let parts = breaches.flat_map(|breach| breach.parts).collect_vec();
        if !items.iter().all(|item| item.narrows()) || is_covered(shared, parts.iter().copied()) {
            return Some(Vec::new());
        }
        Some(self.rules(later.action, remainder(shared, &parts)?))
    }

    /// The list with `rules` in the rule's place, at the nearest numbers that keep every verdict.
    fn placed(&self, rules: &[Rule]) -> Option<Vec<Rule>> {
        let (number, others) = (self.rule.number, [self.ahead, self.behind].concat());
        if rules.is_empty() {
            return Some(others);
        }
        let ideal = [self.ahead, rules, self.behind].concat();
        let is_free =
            |it: &u16| self.free.contains(*it) && others.iter().all(|rule| rule.number != *it);
        // A run that was cut short may have made some of them.
        let is_new = |new: &&Rule| others.iter().all(|rule| new.at(rule.number) != *rule);
        let new = rules.iter().filter(is_new).copied().collect_vec();
        let lists = [new.as_slice(), rules].into_iter().flat_map(|rules| {
            let (more, others) = (rules.len().saturating_sub(1), &others);
            let ahead = (1..number).rev().filter(is_free).take(more).chain([number]).sorted();
            let behind = (number + 1..=LAST_NUMBER).filter(is_free).take(more);
            let mut sides = [chain([number], behind).collect_vec(), ahead.collect()];
            if rules.last() == Some(&self.rule) {
                sides.reverse();
            }
            sides.into_iter().filter(move |numbers| numbers.len() > more).map(move |numbers| {
                let numbered = rules.iter().zip(numbers).map(|(rule, number)| rule.at(number));
                others.iter().copied().chain(numbered).sorted_by_key(|it| it.number).collect_vec()
            })
        });
        let mut lists = lists.filter(|_| self.free.contains(number));
        lists.find(|list| effects(Direction::Ingress, &ideal, list).is_empty())
    }
}
