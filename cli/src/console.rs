//! What goes to which stream: results to stdout, everything else to stderr.

use std::{
    fmt::Display,
    io::{self, ErrorKind, IsTerminal, Write},
};

use anstream::AutoStream;
use anyhow::{Context, Result};
use driftless_policy::PolicyError;
use driftless_reconcile::{printable, printable_json};
use driftless_report::{Detail, Document, Exit, Report, markdown_error, text_error, text_warning};

use crate::arguments::Format;

pub struct Console {
    pub format: Format,
}

impl Console {
    pub fn new(format: Format) -> Self {
        Self { format }
    }

    /// Prints a result. A reader that has left, as `head` does, changes no exit status.
    pub fn print(&self, result: impl Display) -> Result<()> {
        let text = format!("{result}\n");
        match self.format {
            Format::Text => self.print_file(&styled_for_stdout(&text)?),
            Format::Json => self.print_file(printable_json(&text).as_bytes()),
            Format::Markdown => self.print_file(text.as_bytes()),
        }
    }

    /// Prints these very bytes.
    pub fn print_file(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout();
        unless_unread(stdout.write_all(bytes).and_then(|()| stdout.flush()))
    }

    /// If stderr fails, there is nowhere left to say so.
    pub fn note(&self, text: impl Display) {
        let _ = anstream::stderr().write_all(format!("{text}\n").as_bytes());
    }

    pub fn warn<'a>(&self, warnings: impl IntoIterator<Item = &'a String>) {
        warnings.into_iter().for_each(|warning| self.note(text_warning(warning)));
    }

    /// Prints the report, and gives the exit status that it calls for.
    pub fn report(&self, report: &Report, detail: Detail) -> Result<Exit> {
        match self.format {
            Format::Text => self.print(report.text(detail)),
            Format::Json => self.print(report.json()),
            Format::Markdown => self.print(report.markdown()),
        }?;
        Ok(report.exit())
    }

    /// Shows a plan that is about to be asked about. Nobody can approve what they did not see, so
    /// here a closed pipe is an error.
    pub fn show_for_review(&self, plan: &Report) -> Result<()> {
        let diff = plan.text(Detail::Full) + "\n";
        match self.format {
            Format::Text => io::stdout().write_all(&styled_for_stdout(&diff)?),
            Format::Json | Format::Markdown => anstream::stderr().write_all(diff.as_bytes()),
        }
        .context("cannot show the plan")
    }

    /// The answer, or `None` if stdin has ended.
    pub fn ask(&self, question: &str) -> Result<Option<String>> {
        write!(anstream::stderr(), "\n{question} ").context("cannot ask")?;
        let answer = io::stdin().lines().next().transpose().context("cannot read the answer")?;
        if answer.is_none() || !io::stdin().is_terminal() {
            // No terminal echoed the end of the line.
            self.note("");
        }
        self.note("");
        Ok(answer)
    }

    pub fn failure(&self, error: &anyhow::Error) {
        if let Some(refusal) = error.downcast_ref::<PolicyError>() {
            self.note(refusal.render());
            self.print_failure(&Document::refusal(refusal), &refusal.lines());
        } else {
            // The SDK's errors can span lines, which would be shown escaped.
            let message = format!("{error:#}").lines().map(str::trim).collect::<Vec<_>>().join(" ");
            self.note(text_error(&message));
            self.print_failure(&Document::error(&message), &[message]);
        }
    }

    /// Help, the version or a usage error. Clap would exit with 2, which here means drift.
    pub fn usage(&self, error: &clap::Error) -> Exit {
        let printed = error.print();
        if !error.use_stderr() {
            let is_lost = printed.is_err_and(|error| error.kind() != ErrorKind::BrokenPipe);
            return if is_lost { Exit::Error } else { Exit::Done };
        }
        let rendered = error.to_string();
        let cause = rendered.lines().take_while(|line| !line.is_empty()).map(str::trim);
        let message = printable(cause.collect::<Vec<_>>().join(" ").trim_start_matches("error: "));
        self.print_failure(&Document::error(&message), &[message]);
        Exit::Error
    }

    /// A program that reads stdout learns of the failure too.
    fn print_failure(&self, document: &Document<'_>, lines: &[String]) {
        // The failure is already on stderr and in the exit status.
        let _ = match self.format {
            Format::Text => Ok(()),
            Format::Json => self.print(document),
            Format::Markdown => self.print(markdown_error(lines)),
        };
    }
}

/// Strips colours that stdout does not take. `anstream::stdout` would make a system call a line.
fn styled_for_stdout(text: &str) -> io::Result<Vec<u8>> {
    let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    styled.write_all(text.as_bytes())?;
    Ok(styled.into_inner())
}

fn unless_unread(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}
