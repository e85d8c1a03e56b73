//! DynamoDB's conditional writes and ordered reads.

use driftless_ledger::{Condition, Key, Row};
use driftless_reconcile::Fault;

use super::assert_refused;
use crate::subject::Subject;

clauses![
    a_row_reads_back_as_it_was_written,
    an_expired_row_is_still_read,
    only_the_first_of_two_creations_wins,
    a_write_needs_the_current_revision,
    a_missing_row_has_no_revision,
    a_deletion_needs_the_current_revision,
    an_unconditional_write_replaces_the_whole_row,
    deleting_a_missing_row_is_no_error,
    a_listing_is_one_partition_in_byte_order_from_its_key,
    a_listing_of_over_a_megabyte_is_whole,
];

impl Subject<'_> {
    fn row(&self, sort: &str, revision: &str) -> Row {
        let key = Key::new(&self.label, sort);
        Row { key, revision: revision.into(), expires: None, body: r#"{"v":1,"by":"é"}"#.into() }
    }

    async fn store(&self, row: Row) -> Row {
        self.ports.ledger.put(&row, Condition::Always).await.unwrap();
        row
    }

    async fn stored(&self, sort: &str) -> Option<Row> {
        self.ports.ledger.get(&Key::new(&self.label, sort)).await.unwrap()
    }

    async fn sort_keys_from(&self, sort: &str) -> Vec<String> {
        let rows = self.ports.ledger.list(&Key::new(&self.label, sort)).await.unwrap();
        rows.into_iter().map(|row| row.key.sort).collect()
    }
}

async fn a_row_reads_back_as_it_was_written(s: &Subject<'_>) {
    assert_eq!(s.stored("a").await, None);
    let row =
        s.store(Row { expires: "2200-01-01T00:00:00Z".parse().ok(), ..s.row("a", "1") }).await;
    assert_eq!(s.stored("a").await, Some(row));
}

async fn an_expired_row_is_still_read(s: &Subject<'_>) {
    let row =
        s.store(Row { expires: "2020-01-01T00:00:00Z".parse().ok(), ..s.row("a", "1") }).await;
    assert_eq!(s.stored("a").await, Some(row));
}

async fn only_the_first_of_two_creations_wins(s: &Subject<'_>) {
    s.ports.ledger.put(&s.row("a", "1"), Condition::Absent).await.unwrap();
    assert_refused(s.ports.ledger.put(&s.row("a", "2"), Condition::Absent).await, Fault::Raced);
    assert_eq!(s.stored("a").await, Some(s.row("a", "1")));
}

async fn a_write_needs_the_current_revision(s: &Subject<'_>) {
    let on_first = Condition::Revision("1");
    s.store(s.row("a", "1")).await;
    s.ports.ledger.put(&s.row("a", "2"), on_first).await.unwrap();
    assert_refused(s.ports.ledger.put(&s.row("a", "3"), on_first).await, Fault::Raced);
    assert_eq!(s.stored("a").await, Some(s.row("a", "2")));
}

async fn a_missing_row_has_no_revision(s: &Subject<'_>) {
    let (row, on_first) = (s.row("a", "2"), Condition::Revision("1"));
    assert_refused(s.ports.ledger.put(&row, on_first).await, Fault::Raced);
    assert_refused(s.ports.ledger.delete(&row.key, on_first).await, Fault::Raced);
    assert_eq!(s.stored("a").await, None);
}

async fn a_deletion_needs_the_current_revision(s: &Subject<'_>) {
    let row = s.store(s.row("a", "2")).await;
    assert_refused(s.ports.ledger.delete(&row.key, Condition::Revision("1")).await, Fault::Raced);
    s.ports.ledger.delete(&row.key, Condition::Revision("2")).await.unwrap();
    assert_eq!(s.stored("a").await, None);
}

async fn an_unconditional_write_replaces_the_whole_row(s: &Subject<'_>) {
    s.store(Row { expires: "2200-01-01T00:00:00Z".parse().ok(), ..s.row("a", "1") }).await;
    let second = s.store(s.row("a", "2")).await;
    assert_eq!(s.stored("a").await, Some(second));
}

async fn deleting_a_missing_row_is_no_error(s: &Subject<'_>) {
    assert_eq!(s.ports.ledger.delete(&s.row("a", "1").key, Condition::Always).await, Ok(()));
}

async fn a_listing_is_one_partition_in_byte_order_from_its_key(s: &Subject<'_>) {
    for sort in ["b", "a#9", "é", "Z", "a#10"] {
        s.store(s.row(sort, "1")).await;
    }
    s.store(Row { key: Key::new(format!("{}x", s.label), "a"), ..s.row("a", "1") }).await;
    assert_eq!(s.sort_keys_from("").await, ["Z", "a#10", "a#9", "b", "é"]);
    assert_eq!(s.sort_keys_from("a#9").await, ["a#9", "b", "é"]);
    assert_eq!(s.sort_keys_from("c").await, ["é"]);
}

async fn a_listing_of_over_a_megabyte_is_whole(s: &Subject<'_>) {
    let keys = ["a", "b", "c", "d", "e"];
    for sort in keys {
        s.store(Row { body: "x".repeat(300_000), ..s.row(sort, "1") }).await;
    }
    assert_eq!(s.sort_keys_from("").await, keys);
}
