//! The flags that every command takes.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, Parser, ValueEnum, ValueHint};

use crate::commands::Command;

const EXIT_STATUS: &str = "Exit status: 0, nothing is left to do; 2, drift remains; 1, an error.";

#[derive(Debug, Parser)]
#[command(name = "driftless", version, about, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The policy, in YAML or JSON
    #[arg(long, global = true, value_name = "FILE", default_value = "policy.yaml")]
    #[arg(value_hint = ValueHint::FilePath)]
    pub policy: PathBuf,
    /// How to print results; csv, html and asff are for `audit`
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: AnyFormat,
    /// The AWS profile to use
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// The AWS region to run in; a policy without `scopes` governs this one
    #[arg(long, global = true)]
    pub region: Option<String>,
    /// The deployed stack; `plan` and `apply` use its ledger only if this is given [default: driftless]
    #[arg(long, global = true, value_name = "NAME", env = "DRIFTLESS_STACK")]
    pub stack: Option<String>,
}

#[derive(Debug, Args)]
pub struct Reason {
    /// Why, for whoever is told of it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Reason {
    pub fn text(&self) -> Option<&str> {
        self.reason.as_deref().filter(|reason| !reason.trim().is_empty())
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum AnyFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Csv,
    Html,
    Asff,
}

impl AnyFormat {
    pub fn common(self) -> Option<Format> {
        match self {
            Self::Text => Some(Format::Text),
            Self::Json => Some(Format::Json),
            Self::Markdown => Some(Format::Markdown),
            Self::Csv | Self::Html | Self::Asff => None,
        }
    }
}

/// The formats that every command has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

impl Format {
    /// The format that a command line asks for, even one that does not parse.
    pub fn among(words: impl Iterator<Item = OsString>) -> Self {
        let words: Vec<_> = words.map(|word| word.to_string_lossy().into_owned()).collect();
        let parts = words.iter().flat_map(|word| word.splitn(2, '='));
        let name = parts.skip_while(|part| *part != "--format").nth(1);
        name.and_then(|name| Self::from_str(name, false).ok()).unwrap_or_default()
    }
}
