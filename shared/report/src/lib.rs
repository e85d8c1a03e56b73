//! What a run found, for people and for programs.
//!
//! Everything here is a pure function to a string. Text always has ANSI colours, which the stream
//! that it is written to keeps or strips.

mod alike;
mod controls;
mod edit;
mod explanation;
mod forecast;
mod history;
mod json;
mod markdown;
mod notification;
mod page;
mod report;
mod status;
mod summary;
mod text;

pub use controls::{LimitedSwitch, Snoozing, Switch};
pub use explanation::Explained;
pub use history::History;
pub use json::Document;
pub use markdown::markdown_error;
pub use notification::{Decision, Notification, Sender};
pub use page::{Block, Page, Quote, Warned};
pub use report::{Activity, Report};
pub use status::{DeadLetters, StackStatus, StatusPage};
pub use summary::{Exit, Summary};
pub use text::{Detail, text_error, text_warning};
