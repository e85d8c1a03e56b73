//! Refuses an answer whose XML is not whole.
//!
//! The SDK's parser takes the end of the text for the end of every open element. A listing that
//! was cut would read as a short one with no next page.

use aws_sdk_sts::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_smithy_runtime_api::{
    box_error::BoxError, client::interceptors::context::AfterDeserializationInterceptorContextRef,
};
use quick_xml::{Reader, events::Event};

#[derive(Debug)]
pub(crate) struct WholeXml;

impl Intercept for WholeXml {
    fn name(&self) -> &'static str {
        "WholeXml"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let response = context.response();
        // A body that failed to arrive is an error already.
        match response.body().bytes().filter(|_| response.status().is_success()) {
            Some(body) if !is_whole(body) => Err("the answer's XML is not whole".into()),
            _ => Ok(()),
        }
    }
}

fn is_whole(body: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(body) else { return false };
    let mut reader = Reader::from_str(text);
    loop {
        match reader.read_event() {
            Ok(Event::Start(root)) => return reader.read_to_end(root.name()).is_ok(),
            Ok(Event::Empty(_)) => return true,
            Ok(Event::Eof) | Err(_) => return false,
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_whole_only_with_its_last_byte() {
        let text = r#"<?xml version="1.0"?><a x="1"><b>é</b><c/><a></a></a>"#.as_bytes();
        assert!(is_whole(text));
        assert_eq!((0..text.len()).find(|&end| is_whole(&text[..end])), None);
    }

    #[test]
    fn a_document_that_lost_its_middle_is_not_whole() {
        assert!(!is_whole(b"<a><b><c></b></a>"));
    }
}
