//! Sends the edits of one database, so that a setting that RDS refuses blocks no other.

use driftless_catalogue::NOTHING_TO_MODIFY;
use driftless_reconcile::{CloudError, CloudResult, Fault, Run};

use crate::{RdsPort, Request, Setting, Subject, maintenance, request::SettingEdit};

/// Waits for a status to catch up with a refusal: 3 to 6 seconds in all.
const STATUS_WAITS: usize = 4;

pub(crate) struct Writer<'a> {
    port: &'a dyn RdsPort,
    run: &'a Run<'a>,
    subject: &'a mut Subject,
    /// Those of both requests.
    settings: Vec<Setting>,
    sent: Vec<Request>,
}

impl<'a> Writer<'a> {
    pub fn new(port: &'a dyn RdsPort, run: &'a Run<'a>, subject: &'a mut Subject) -> Self {
        Self { port, run, subject, settings: Vec::new(), sent: Vec::new() }
    }

    /// The immediate request goes first: it would release whatever the other one had queued.
    pub async fn write(mut self, edits: &[&SettingEdit]) -> CloudResult<()> {
        self.settings = edits.iter().map(|edit| edit.setting).collect();
        let (immediate, ordinary): (Vec<_>, Vec<_>) =
            edits.iter().copied().partition(|edit| edit.request.apply_immediately);
        self.write_batch(&immediate).await?;
        self.write_batch(&ordinary).await
    }

    /// A refused setting is noted in the subject, so that the next plan fails that one alone.
    async fn write_batch(&mut self, edits: &[&SettingEdit]) -> CloudResult<()> {
        if edits.len() > 1 {
            match self.send(edits).await {
                // RDS refuses a request whole, and does not reliably say for which setting.
                Err(error) if !error.fault.is_temporary() => {}
                settled => return settled,
            }
        }
        for &edit in edits {
            match self.send(&[edit]).await {
                Err(error) if !error.fault.is_temporary() => {
                    self.subject.refusals.insert(edit.setting, error);
                }
                sent => sent?,
            }
        }
        Ok(())
    }

    async fn send(&mut self, edits: &[&SettingEdit]) -> CloudResult<()> {
        let request = Request::joining(edits);
        if self.sent.contains(&request) {
            return Ok(());
        }
        let releases_queue = edits.iter().any(|edit| edit.releases_queue);
        let mut delays = self.run.retry.delays().take(STATUS_WAITS);
        loop {
            let error =
                match self.run.retry.write(&[], || self.attempt(&request, releases_queue)).await {
                    Ok(()) => break,
                    // The SDK may have sent it twice. Reading back tells.
                    Err(error) if error.code() == Some(NOTHING_TO_MODIFY) => break,
                    // After a write of our own, "busy" is believable whatever the status says.
                    Err(error) if error.fault == Fault::Busy && self.sent.is_empty() => error,
                    Err(error) => return Err(error),
                };
            if !self.all_are_available().await? {
                return Err(error);
            }
            let Some(delay) = delays.next() else {
                let detail = format!("{} (although it stays `available`)", error.detail);
                return Err(CloudError::new(Fault::Rejected, error.operation, detail));
            };
            self.run.retry.pause(delay).await?;
        }
        self.sent.push(request);
        Ok(())
    }

    /// The listing may be minutes old, so the queue is read again before it is released.
    async fn attempt(&self, request: &Request, releases_queue: bool) -> CloudResult<()> {
        for seen in self.subject.family().filter(|_| releases_queue) {
            let fresh = self.port.database(self.run.scope, &seen.id).await?;
            let raced =
                |detail| CloudError::new(Fault::Raced, format!("checking {}", seen.id), detail);
            if (&fresh.pending, &fresh.other_pending) != (&seen.pending, &seen.other_pending) {
                return Err(raced("its queued changes moved"));
            }
            // Whether a change disrupts depends on the value that it starts from.
            if self.settings.iter().any(|it| fresh.current.get(it) != seen.current.get(it)) {
                return Err(raced("its settings changed after they were read"));
            }
        }
        if request.apply_immediately
            && !maintenance::read(self.port, self.run.scope, self.subject).await?.is_empty()
        {
            return Err(CloudError::new(Fault::Raced, "checking its queue", "maintenance is due"));
        }
        self.port.modify_database(self.run.scope, &self.subject.database.id, request).await
    }

    /// A cluster is also refused while a member is busy, and the reverse.
    async fn all_are_available(&self) -> CloudResult<bool> {
        for seen in self.subject.family() {
            let fresh =
                self.run.retry.call(|| self.port.database(self.run.scope, &seen.id)).await?;
            if fresh.status != "available" {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
