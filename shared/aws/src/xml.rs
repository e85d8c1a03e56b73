//! Reads an answer's XML, and refuses one that is not whole.
//!
//! The SDK's parser takes the end of the text for the end of every open element. A listing that
//! was cut would read as a short one with no next page.

use std::{borrow::Cow, mem::take};

use aws_sdk_sts::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_smithy_runtime_api::{
    box_error::BoxError, client::interceptors::context::AfterDeserializationInterceptorContextRef,
};
use quick_xml::{
    Reader,
    escape::unescape,
    events::{BytesStart, Event},
};

pub(crate) type Read<T = ()> = Result<T, BoxError>;

const NOT_WHOLE: &str = "the answer's XML is not whole";

/// Gives `visit` the root element. What it leaves unread is skipped, but must still be whole.
pub(crate) fn read<T>(body: &[u8], visit: impl FnOnce(&mut Element<'_, '_>) -> Read<T>) -> Read<T> {
    let mut reader = Reader::from_str(str::from_utf8(body)?);
    let mut root = Element::next(&mut reader)?.ok_or(NOT_WHOLE)?;
    let value = visit(&mut root)?;
    root.skip()?;
    loop {
        match reader.read_event()? {
            Event::Eof => return Ok(value),
            Event::Start(_) | Event::Empty(_) => return Err("the answer has a second root".into()),
            _ => {}
        }
    }
}

/// An element whose content can be read once. This is twice as fast as a `serde` reader.
pub(crate) struct Element<'r, 'x> {
    reader: &'r mut Reader<&'x [u8]>,
    start: BytesStart<'x>,
    has_unread_content: bool,
}

impl<'r, 'x> Element<'r, 'x> {
    pub fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    pub fn each_child(&mut self, mut visit: impl FnMut(&mut Element<'_, 'x>) -> Read) -> Read {
        if take(&mut self.has_unread_content) {
            while let Some(mut child) = Element::next(self.reader)? {
                visit(&mut child)?;
                child.skip()?;
            }
        }
        Ok(())
    }

    pub fn each_named(
        &mut self,
        name: &str,
        mut visit: impl FnMut(&mut Element<'_, 'x>) -> Read,
    ) -> Read {
        self.each_child(|child| if child.name() == name { visit(child) } else { Ok(()) })
    }

    /// The text of each child that `names` lists. That of a missing one is empty.
    pub fn fields<const N: usize>(&mut self, names: [&str; N]) -> Read<[Cow<'x, str>; N]> {
        let mut texts = names.map(|_| Cow::default());
        self.each_child(|child| {
            if let Some(index) = names.iter().position(|name| *name == child.name()) {
                texts[index] = child.text()?;
            }
            Ok(())
        })?;
        Ok(texts)
    }

    /// All the text inside it, that of its descendants included.
    pub fn text(&mut self) -> Read<Cow<'x, str>> {
        let (mut text, mut depth) =
            (Cow::default(), usize::from(take(&mut self.has_unread_content)));
        while depth > 0 {
            match self.reader.read_event()? {
                Event::Text(part) => text += part.xml10_content(),
                Event::CData(part) => text += part.xml10_content(),
                Event::GeneralRef(name) => *text.to_mut() += &unescape(&format!("&{};", &*name))?,
                Event::Start(_) => depth += 1,
                Event::End(_) => depth -= 1,
                Event::Eof => return Err(NOT_WHOLE.into()),
                _ => {}
            }
        }
        Ok(text)
    }

    /// `None` at the end of the enclosing element.
    fn next(reader: &'r mut Reader<&'x [u8]>) -> Read<Option<Self>> {
        let (start, has_unread_content) = loop {
            match reader.read_event()? {
                Event::Start(start) => break (start, true),
                Event::Empty(start) => break (start, false),
                Event::End(_) => return Ok(None),
                Event::Eof => return Err(NOT_WHOLE.into()),
                _ => {}
            }
        };
        Ok(Some(Self { reader, start, has_unread_content }))
    }

    fn skip(self) -> Read {
        if self.has_unread_content {
            self.reader.read_to_end(self.start.name())?;
        }
        Ok(())
    }
}

/// For an answer that the SDK reads.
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
            Some(body) if !is_whole(body) => Err(NOT_WHOLE.into()),
            _ => Ok(()),
        }
    }
}

fn is_whole(body: &[u8]) -> bool {
    read(body, |_| Ok(())).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const DOCUMENT: &[u8] =
        r#"<?xml version="1.0"?><a x="1"><b>é</b><c/><a><b>inner</b></a><d>1<e>2</e></d></a>"#
            .as_bytes();

    fn fields(body: &[u8]) -> Read<[String; 4]> {
        read(body, |root| Ok(root.fields(["b", "c", "d", "z"])?.map(String::from)))
    }

    #[test]
    fn a_document_is_whole_only_with_its_last_byte() {
        assert!(is_whole(DOCUMENT));
        let cuts = || (0..DOCUMENT.len()).map(|end| &DOCUMENT[..end]);
        assert_eq!(cuts().find(|cut| is_whole(cut) || fields(cut).is_ok()), None);
    }

    #[test]
    fn a_document_that_lost_its_middle_is_not_whole() {
        assert!(!is_whole(b"<a><b><c></b></a>"));
        assert!(fields(b"<a><b><c></b></a>").is_err());
    }

    #[test]
    fn only_white_space_and_comments_may_follow_the_root() {
        assert!(is_whole(b"<a/>\n<!-- end -->\n"));
        assert!(!is_whole(b"<a/><a><b/></a>"));
    }

    #[test]
    fn a_namespace_prefix_is_no_part_of_a_name() {
        assert_eq!(fields(br#"<e:a xmlns:e="x"><e:b>1</e:b></e:a>"#).unwrap()[0], "1");
    }

    #[test]
    fn a_field_is_a_child_and_not_a_deeper_element_of_that_name() {
        assert_eq!(fields(DOCUMENT).unwrap(), ["é", "", "12", ""]);
    }

    #[test]
    fn text_is_read_in_each_form_that_xml_gives_it() {
        let [text, ..] = fields(b"<a><b> &lt;&#xe9;<!-- no --><![CDATA[&lt;]]> </b></a>").unwrap();
        assert_eq!(text, " <é&lt; ");
        assert!(fields(b"<a><b>&unknown;</b></a>").is_err());
    }
}
