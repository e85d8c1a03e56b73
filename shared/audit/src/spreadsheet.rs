//! CSV that a spreadsheet opens with every cell as text.

use std::io;

use driftless_reconcile::printable;

use crate::{Evidence, Row};

/// Without it, Excel reads the file in the system's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const HEADER: [&str; 15] = [
    "control",
    "title",
    "cis",
    "entry",
    "kind",
    "account",
    "region",
    "resource",
    "name",
    "result",
    "reason",
    "remedy",
    "time",
    "driftless_version",
    "policy_digest",
];

impl Evidence {
    /// Every row has the time, version and digest, so that a part of the sheet is still evidence.
    pub fn csv(&self) -> io::Result<Vec<u8>> {
        let mut builder = csv::WriterBuilder::new();
        let mut sheet =
            builder.terminator(csv::Terminator::CRLF).from_writer(Vec::from(BYTE_ORDER_MARK));
        sheet.write_record(HEADER)?;
        let time = self.time.to_string();
        for row @ Row { control, entry, scope, .. } in &self.results {
            let (kind, result) = (row.kind.to_string(), row.result.to_string());
            let [resource, name, reason, remedy] =
                [&row.resource, &row.name, &row.reason, &row.remedy]
                    .map(|it| it.as_deref().unwrap_or_default());
            let [title, cis] = [row.title, row.cis].map(Option::unwrap_or_default);
            let (account, region) = (scope.account(), scope.region());
            let cells = [
                control, title, cis, entry, &kind, account, region, resource, name, &result,
                reason, remedy,
            ];
            let (version, digest) = (self.driftless_version, &self.policy_digest);
            let stamp = [time.clone(), version.into(), digest.clone()];
            sheet.write_record(cells.into_iter().map(as_text).chain(stamp))?;
        }
        sheet.into_inner().map_err(|error| error.into_error())
    }
}

/// An apostrophe keeps a cell from becoming a formula, a number, a date or a truth value.
fn as_text(cell: &str) -> String {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let word = cell.trim().to_ascii_lowercase();
    let rest = word.trim_start_matches(|it: char| it.is_ascii_alphabetic());
    let is_date = MONTHS.iter().any(|it| word.starts_with(it))
        && rest.contains(|it: char| it.is_ascii_digit())
        && !rest.contains(char::is_alphabetic);
    let is_plain = cell.chars().next().is_none_or(|it| it.is_alphabetic() || it == '`')
        && !is_date
        && !["true", "false"].contains(&word.as_str());
    format!("{}{}", if is_plain { "" } else { "'" }, printable(cell))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_compute_or_convert_gets_an_apostrophe() {
        for cell in ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "012345678901", "1e5", "Sep-2", "TRUE"]
        {
            assert_eq!(as_text(cell), format!("'{cell}"));
        }
        assert_eq!(as_text("\t=1"), r"'\t=1");
        for cell in ["", "web", "sg-0abc", "marketing-db2", "été"] {
            assert_eq!(as_text(cell), cell);
        }
    }
}
