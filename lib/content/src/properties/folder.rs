//! The folders of an MQRFH2: XML elements that hold groups and properties.

use indexmap::IndexMap;
use libmqm_sys as mq;
use mqi::Reason;
use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::Event;

use super::list::TOO_BIG;
use super::notation::{Attributes, write_element};
use super::{MAX_NAME_BYTES, MAX_NAME_PARTS, MAX_PROPERTIES, Properties, Property, name};

const MALFORMED: Reason = Reason(mq::MQRC_RFH_FORMAT_ERROR);

/// The folders for which PROPCTL(COMPAT) shows the header.
const JMS_FOLDERS: [&str; 4] = ["mcd", "jms", "usr", "mqext"];
/// The others that hold properties without saying so.
const OTHER_FOLDERS: [&str; 7] = ["mq", "mq_usr", "mqps", "mqtt", "sib", "sib_context", "sib_usr"];

fn is_known(folder: &str) -> bool {
    JMS_FOLDERS.contains(&folder) || OTHER_FOLDERS.contains(&folder)
}

#[derive(PartialEq)]
pub(super) enum Content {
    /// Anything but properties. It is the application's business, and need not be XML.
    Other,
    Properties,
    JmsProperties,
}

/// What a message's folders have held so far.
#[derive(Default)]
pub(super) struct Found {
    pub properties: Properties,
    /// Hidden and repeated elements take as long to read, so they count towards the limit too.
    elements: usize,
}

/// Adds the folder's properties, if it has any. What follows its closing tag is padding.
pub(super) fn read(xml: &str, found: &mut Found) -> Result<Content, Reason> {
    let mut reader = Reader::from_str(xml.trim_start());
    reader.config_mut().expand_empty_elements = true;
    let Ok(Event::Start(tag)) = reader.read_event() else { return Ok(Content::Other) };
    let folder = tag.name().0;
    if !is_known(folder) && !Attributes::read(&tag).is_some_and(|read| read.holds_properties) {
        return Ok(Content::Other);
    }
    read_elements(&mut reader, folder, found)?;
    Ok(if JMS_FOLDERS.contains(&folder) { Content::JmsProperties } else { Content::Properties })
}

fn read_elements(
    reader: &mut Reader<&[u8]>,
    folder: &str,
    found: &mut Found,
) -> Result<(), Reason> {
    // A dot inside a tag would pass for a group. As a colon, it hides the element instead.
    let part = |tag: &str| tag.replace('.', ":");
    let mut path = part(folder);
    let mut parent_lengths = Vec::new();
    // The open element's, until it turns out to be a group.
    let mut attributes: Option<Attributes> = None;
    let mut text = String::new();
    loop {
        match reader.read_event().map_err(|_| MALFORMED)? {
            Event::Start(tag) => {
                parent_lengths.push(path.len());
                path.extend([".", &part(tag.name().0)]);
                let is_within_limits = parent_lengths.len() < MAX_NAME_PARTS
                    && name::short(&path).len() <= MAX_NAME_BYTES;
                if !is_within_limits || !text.trim().is_empty() {
                    return Err(MALFORMED);
                }
                attributes = Some(Attributes::read(&tag).ok_or(MALFORMED)?);
                text.clear();
            }
            Event::End(_) => {
                // A publication that is at the limit must still have room for its heading.
                let is_heading = matches!(&*path, "mqps.Top" | "mqps.Sud" | "mqps.Ret");
                found.elements += usize::from(attributes.is_some() && !is_heading);
                if found.elements > MAX_PROPERTIES {
                    return Err(TOO_BIG);
                }
                match attributes.take() {
                    Some(attributes) if name::is_visible(&path) => {
                        let value = attributes.value(&path, &text).ok_or(MALFORMED)?;
                        found.properties.add_element(&path, value, attributes.descriptor);
                    }
                    None if !text.trim().is_empty() => return Err(MALFORMED),
                    _ => {}
                }
                let Some(length) = parent_lengths.pop() else { return Ok(()) };
                path.truncate(length);
                text.clear();
            }
            Event::Text(piece) => text.push_str(&piece),
            Event::CData(piece) => text.push_str(&piece),
            Event::GeneralRef(reference) => text.push(resolve(&reference).ok_or(MALFORMED)?),
            Event::Comment(_) => {}
            _ => return Err(MALFORMED),
        }
    }
}

/// Unlike XML, this allows `&#0;`, since a string may hold any character.
fn resolve(reference: &str) -> Option<char> {
    let Some(number) = reference.strip_prefix('#') else {
        return resolve_xml_entity(reference)?.chars().next();
    };
    let (digits, radix) = number.strip_prefix('x').map_or((number, 10), |digits| (digits, 16));
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// The folders that carry `properties`, in the order of their first members.
pub(super) fn write(properties: &Properties) -> Vec<String> {
    let mut root = Group::default();
    for property in properties.iter().filter(|property| !property.is_descriptor_field()) {
        let parts = property.path.split('.');
        let node = parts.fold(&mut root, |group, part| group.members.entry(part).or_default());
        node.property = Some(property);
    }
    let folders = root.members.iter().map(|(folder, group)| {
        let marker = if is_known(folder) { "" } else { " content='properties'" };
        let mut xml = format!("<{folder}{marker}>");
        group.write_members(&mut xml);
        xml.extend(["</", folder, ">"]);
        xml
    });
    folders.collect()
}

/// All that share one path. Merging can give a path both a value and members.
#[derive(Default)]
struct Group<'a> {
    property: Option<Property<'a>>,
    members: IndexMap<&'a str, Group<'a>>,
}

impl Group<'_> {
    fn write_members(&self, xml: &mut String) {
        for (tag, member) in &self.members {
            if let Some(property) = &member.property {
                write_element(xml, tag, property);
            }
            if !member.members.is_empty() {
                xml.extend(["<", tag, ">"]);
                member.write_members(xml);
                xml.extend(["</", tag, ">"]);
            }
        }
    }
}
