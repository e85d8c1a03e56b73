//! `driftless`: the engine that the functions run, from a terminal or a pipeline.

mod arguments;
mod commands;
mod console;
mod filters;
mod runner;
mod signals;
mod stack;
mod terraform;

use std::{env, io, process::ExitCode};

use clap::Parser;
use driftless_report::Exit;
use tracing_subscriber::EnvFilter;

use crate::{
    arguments::{Arguments, Format},
    console::Console,
};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let Arguments { global, command } = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return Console::new(Format::among(env::args_os())).usage(&error).into(),
    };
    log_if_asked();
    let console = Console::new(global.format.common().unwrap_or_default());
    let exit = command.run(&global, &console).await.unwrap_or_else(|error| {
        console.failure(&error);
        Exit::Error
    });
    signals::caught().map_or(exit.into(), ExitCode::from)
}

/// Findings say all that a user needs, so logs are only for debugging.
fn log_if_asked() {
    if let Ok(filter) = EnvFilter::try_from_env("DRIFTLESS_LOG") {
        let log = tracing_subscriber::fmt().with_env_filter(filter);
        log.with_writer(io::stderr).with_ansi(false).init();
    }
}
