//! What the reader of one value may need to know of the rest of the policy.

use std::collections::BTreeSet;

use crate::{Exception, Owner, Span};

#[derive(Debug, Default)]
pub struct Context {
    /// The main file first. The lines of each are numbered after those of the one before.
    pub files: Vec<File>,
    pub owner: Option<Owner>,
    pub exceptions: Vec<Exception>,
    /// The names of the entries that have a `match`.
    pub selecting: BTreeSet<String>,
    /// The name of each entry of `controls`, with each id that it has.
    pub controls: BTreeSet<(String, String)>,
    /// How many rules the lists inside rules have made.
    pub combinations: usize,
}

#[derive(Debug)]
pub struct File {
    pub path: String,
    pub text: String,
    pub lines_before: usize,
    /// Where the main file includes it.
    pub included_at: Span,
}

impl Context {
    /// The position of the file that has `line`, the file, and the line's number in it.
    pub fn locate(&self, line: usize) -> Option<(usize, &File, usize)> {
        let index = self.files.partition_point(|file| file.lines_before < line).saturating_sub(1);
        self.files.get(index).map(|file| (index, file, line - file.lines_before))
    }

    /// `line 3`, with its file if `seen_from` is in another.
    pub fn describe(&self, line: usize, seen_from: Span) -> String {
        match self.locate(line).zip(self.locate(seen_from.line)) {
            Some(((there, file, line), (here, ..))) if there != here => {
                format!("line {line} of {}", file.path)
            }
            Some(((.., line), _)) => format!("line {line}"),
            None => format!("line {line}"),
        }
    }
}
