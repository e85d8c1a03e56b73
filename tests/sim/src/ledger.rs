//! The ledger's table: the product's own in-memory one, behind the usual mishaps.

use async_trait::async_trait;
use driftless_ledger::{Condition, Key, LedgerPort, Row};
use driftless_reconcile::CloudResult;
use futures::FutureExt;

use crate::{Cloud, calls::Answer};

/// The table in memory never waits.
fn at_once<T>(call: impl Future<Output = CloudResult<T>>) -> Answer<T> {
    call.now_or_never().unwrap().map_err(|error| (error.fault, error.detail))
}

#[async_trait(?Send)]
impl LedgerPort for Cloud {
    async fn get(&self, key: &Key) -> CloudResult<Option<Row>> {
        self.serve("GetItem", || at_once(self.table.get(key))).await
    }

    async fn list(&self, from: &Key) -> CloudResult<Vec<Row>> {
        self.serve("Query", || at_once(self.table.list(from))).await
    }

    async fn put(&self, row: &Row, condition: Condition<'_>) -> CloudResult<()> {
        self.serve("PutItem", || at_once(self.table.put(row, condition))).await
    }

    async fn delete(&self, key: &Key, condition: Condition<'_>) -> CloudResult<()> {
        self.serve("DeleteItem", || at_once(self.table.delete(key, condition))).await
    }
}
