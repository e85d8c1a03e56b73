//! Three-state fields, and what several entries make of one.

/// Whether an entry may write.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// Drift is only reported.
    #[default]
    Report,
    /// Drift is repaired.
    Enforce,
}

/// The policy entry that wants something.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    /// Unique within its list.
    pub name: String,
    /// Whether it may write.
    pub mode: Mode,
}

/// The two halves of `baseline/EC2.13`, the name of the entry that one control expands to.
pub fn split_control(entry: &str) -> Option<(&str, &str)> {
    let is_control = |id: &str| matches!(id.split_once('.'), Some(("EC2" | "RDS" | "CIS", _)));
    entry.rsplit_once('/').filter(|(_, id)| is_control(id))
}

/// Whether a person who gives `name` means `entry`: itself, or the list of controls that it is of.
pub fn is_meant_by(entry: &str, name: &str) -> bool {
    entry == name || split_control(entry).is_some_and(|(list, _)| list == name)
}

/// A field of an entry: omitted, or exactly a value.
///
/// The third state is `Exactly` an empty list. It means "none", and must never be read as omitted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Field<T> {
    /// Omitted, and so left alone.
    #[default]
    Unmanaged,
    /// Held to this value.
    Exactly(T),
}

impl<T> Field<T> {
    /// The value, unless the field was omitted.
    pub fn managed(&self) -> Option<&T> {
        match self {
            Self::Unmanaged => None,
            Self::Exactly(value) => Some(value),
        }
    }

    /// False if the field was omitted.
    pub fn is_managed(&self) -> bool {
        self.managed().is_some()
    }

    /// Converts the value, if there is one.
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Field<U> {
        match self {
            Self::Unmanaged => Field::Unmanaged,
            Self::Exactly(value) => Field::Exactly(convert(value)),
        }
    }
}

/// What the entries that match one resource want of one field.
#[derive(Debug, PartialEq, Eq)]
pub enum Agreement<'a, T> {
    /// None of them has the field.
    Unmanaged,
    /// All that have the field want one value.
    Agreed {
        /// The first entry that enforces the value, or else the first that reports it.
        source: &'a Source,
        /// What they want.
        value: T,
    },
    /// Two of them want different values.
    Conflict {
        /// One of the two.
        source: &'a Source,
        /// Names both.
        reason: String,
    },
}

/// Combines what several entries want of the field called `field`.
pub fn agree<'a, T: PartialEq>(
    field: &str,
    desired: impl IntoIterator<Item = (&'a Source, T)>,
) -> Agreement<'a, T> {
    let mut desired = desired.into_iter();
    let Some((mut source, value)) = desired.next() else {
        return Agreement::Unmanaged;
    };
    for (other, other_value) in desired {
        if other_value != value {
            let (first, second) = (&source.name, &other.name);
            let reason = format!("entries `{first}` and `{second}` disagree about {field}");
            return Agreement::Conflict { source, reason };
        }
        if other.mode > source.mode {
            source = other;
        }
    }
    Agreement::Agreed { source, value }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source(name: &str, mode: Mode) -> Source {
        Source { name: name.into(), mode }
    }

    #[test]
    fn an_empty_list_is_managed() {
        assert!(Field::Exactly(Vec::<u8>::new()).is_managed());
        assert!(!Field::<Vec<u8>>::default().is_managed());
    }

    #[test]
    fn among_entries_that_agree_the_enforcing_one_answers() {
        let (audit, prod) = (source("audit", Mode::Report), source("prod", Mode::Enforce));
        assert_eq!(
            agree("ttl", [(&audit, 7), (&prod, 7)]),
            Agreement::Agreed { source: &prod, value: 7 }
        );
    }

    #[test]
    fn a_report_entry_that_disagrees_is_still_a_conflict() {
        let (audit, prod) = (source("audit", Mode::Report), source("prod", Mode::Enforce));
        let reason = "entries `prod` and `audit` disagree about ttl".into();
        assert_eq!(
            agree("ttl", [(&prod, 7), (&audit, 8)]),
            Agreement::Conflict { source: &prod, reason }
        );
    }
}
