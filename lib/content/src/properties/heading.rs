//! The properties that the queue manager adds to a publication: its mqps folder.

use mqi::MessageDescriptor;

use super::notation::write_escaped;
use super::rfh2;

/// What a subscriber is told of a publication.
#[derive(Clone, Copy, Debug)]
pub struct Heading<'a> {
    topic: &'a str,
    user_data: &'a str,
    is_retained: bool,
}

impl<'a> Heading<'a> {
    /// As much of a message's data as [`Self::put_before`] looks at.
    pub const START_BYTES: usize = rfh2::FIXED_BYTES;

    pub fn new((topic, user_data, is_retained): (&'a str, &'a str, bool)) -> Self {
        Self { topic, user_data, is_retained }
    }

    /// How much longer it makes a message, whatever that starts with.
    pub fn added_bytes(&self) -> usize {
        rfh2::FIXED_BYTES + size_of::<u32>() + self.folder().len()
    }

    /// Returns what replaces `start`, the first bytes of the data, and changes the descriptor to
    /// name it.
    pub fn put_before(&self, descriptor: &mut MessageDescriptor, start: &[u8]) -> Vec<u8> {
        rfh2::lead_with(descriptor, self.folder(), start)
    }

    fn folder(&self) -> String {
        let mut xml = "<mqps><Top>".to_owned();
        self.topic.chars().for_each(|character| write_escaped(&mut xml, character));
        xml += "</Top>";
        if !self.user_data.is_empty() {
            xml += "<Sud>";
            self.user_data.chars().for_each(|character| write_escaped(&mut xml, character));
            xml += "</Sud>";
        }
        if self.is_retained {
            xml += "<Ret dt='boolean'>1</Ret>";
        }
        xml += "</mqps>";
        xml += &"   "[..xml.len().next_multiple_of(4) - xml.len()];
        xml
    }
}
