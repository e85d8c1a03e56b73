//! `driftless audit`: what passes as well as what fails, for people, spreadsheets and Security Hub.
//!
//! The kinds judge. This crate only joins their judgements to the controls, and renders them.

mod asff;
mod evidence;
mod html;
mod page;
mod row;
mod spreadsheet;

pub use evidence::{Evidence, Tally};
pub use row::Row;
