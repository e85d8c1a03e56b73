//! EC2's description of instances, cut down to what a name depends on.

use std::net::Ipv6Addr;

use aws_smithy_runtime_api::box_error::BoxError;
use driftless_dns::model::{Instance, Lifecycle};
use driftless_reconcile::Tags;
use jiff::Timestamp;
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) enum Answer {
    #[serde(rename = "DescribeInstancesResponse")]
    Page(Page),
    #[serde(rename = "Response")]
    Refusal(Refusal),
}

impl Answer {
    /// Fails on XML that is not whole.
    pub fn read(body: &[u8]) -> Result<Self, BoxError> {
        Ok(quick_xml::de::from_str(str::from_utf8(body)?)?)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Refusal {
    errors: Errors,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Errors {
    error: Vec<Error>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Error {
    code: String,
    message: String,
}

impl Refusal {
    pub fn into_code_and_message(self) -> (String, String) {
        let Error { code, message } = self.errors.error.into_iter().next().unwrap_or_default();
        (code, message)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Page {
    reservation_set: Set<Reservation>,
    pub next_token: Option<String>,
}

impl Page {
    pub fn into_instances(self) -> Vec<Instance> {
        let described = self.reservation_set.item.into_iter().flat_map(|it| it.instances_set.item);
        described.filter_map(Description::into_instance).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Set<T: Default> {
    item: Vec<T>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Reservation {
    // Boxed, as most reservations have one instance and an empty `Vec` grows to four.
    instances_set: Set<Box<Description>>,
}

/// Text that is missing is empty.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Description {
    instance_id: String,
    instance_state: State,
    launch_time: String,
    vpc_id: String,
    placement: Placement,
    private_ip_address: String,
    ip_address: String,
    ipv6_address: String,
    private_dns_name: String,
    dns_name: String,
    network_interface_set: Set<Interface>,
    tag_set: Set<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Placement {
    availability_zone: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Interface {
    attachment: Attachment,
    private_ip_address: String,
    association: Association,
    ipv6_addresses_set: Set<Ipv6>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    device_index: Option<i32>,
    network_card_index: i32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Association {
    public_ip: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ipv6 {
    ipv6_address: String,
    is_primary_ipv6: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tag {
    key: String,
    value: String,
}

impl Description {
    fn into_instance(self: Box<Self>) -> Option<Instance> {
        let mut interfaces = self.network_interface_set.item.into_iter();
        let primary = interfaces.find(Interface::is_primary).unwrap_or_default();
        let text = |text: String| Some(text).filter(|text| !text.is_empty());
        let launched = self.launch_time.parse::<Timestamp>().ok();
        Some(Instance {
            id: self.instance_id.parse().ok()?,
            lifecycle: lifecycle(&self.instance_state.name),
            launched: launched.and_then(|time| Timestamp::from_second(time.as_second()).ok()),
            vpc: self.vpc_id.parse().ok(),
            availability_zone: text(self.placement.availability_zone),
            private_ip: primary.private_ip_address.parse().or(self.private_ip_address.parse()).ok(),
            public_ip: primary.association.public_ip.parse().or(self.ip_address.parse()).ok(),
            ipv6: primary.ipv6().or(self.ipv6_address.parse().ok()),
            private_host_name: text(self.private_dns_name),
            public_host_name: text(self.dns_name),
            tags: self.tag_set.item.into_iter().map(|it| (it.key, it.value)).collect::<Tags>(),
        })
    }
}

impl Interface {
    fn is_primary(&self) -> bool {
        self.attachment.device_index == Some(0) && self.attachment.network_card_index == 0
    }

    /// Without a designated primary, the lowest address keeps the choice stable between reads.
    fn ipv6(&self) -> Option<Ipv6Addr> {
        let all = self.ipv6_addresses_set.item.iter();
        let ranked =
            all.filter_map(|it| Some((!it.is_primary_ipv6, it.ipv6_address.parse().ok()?)));
        ranked.min().map(|(_, address)| address)
    }
}

/// A state that we do not know changes no record.
fn lifecycle(state: &str) -> Lifecycle {
    match state {
        "running" => Lifecycle::Running,
        "stopping" | "stopped" => Lifecycle::Stopped,
        "shutting-down" | "terminated" => Lifecycle::Ended,
        _ => Lifecycle::Starting,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(instance: &str) -> String {
        format!(
            r#"<?xml version="1.0"?>
<DescribeInstancesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">
  <reservationSet><item><groupSet/><instancesSet>
    <item><instanceId>i-0abc</instanceId>{instance}</item>
  </instancesSet></item></reservationSet>
</DescribeInstancesResponse>"#
        )
    }

    fn read(instance: &str) -> Instance {
        let Ok(Answer::Page(page)) = Answer::read(page(instance).as_bytes()) else { panic!() };
        page.into_instances().remove(0)
    }

    fn interface(card: i32, device: i32, host: u8) -> String {
        format!(
            "<item><attachment><deviceIndex>{device}</deviceIndex>
                <networkCardIndex>{card}</networkCardIndex></attachment>
              <privateIpAddressesSet><item><privateIpAddress>10.0.9.9</privateIpAddress></item></privateIpAddressesSet>
              <privateIpAddress>10.0.1.{host}</privateIpAddress>
              <association><publicIp>203.0.113.{host}</publicIp></association>
              <ipv6AddressesSet><item><ipv6Address>2001:db8::1</ipv6Address></item>
                <item><ipv6Address>2001:db8::{host}</ipv6Address><isPrimaryIpv6>true</isPrimaryIpv6></item>
              </ipv6AddressesSet></item>"
        )
    }

    #[test]
    fn the_addresses_are_the_primary_ones_of_the_primary_interface() {
        let all = [interface(0, 1, 2), interface(1, 0, 3), interface(0, 0, 5)].concat();

        let instance = read(&format!("<networkInterfaceSet>{all}</networkInterfaceSet>"));

        let addresses: Vec<_> = instance.addresses().map(|it| it.to_string()).collect();
        assert_eq!(addresses, ["10.0.1.5", "203.0.113.5", "2001:db8::5"]);
    }

    #[test]
    fn a_tag_is_read_as_it_was_set() {
        let values = ["> a &amp; &lt;b&gt; &#233; </value>", "/>", "> </value>"];
        let tags =
            values.iter().zip(1..).map(|(it, n)| format!("<item><key>{n}</key><value{it}</item>"));

        let instance = read(&format!("<tagSet>{}</tagSet>", tags.collect::<String>()));

        assert_eq!(Vec::from_iter(instance.tags.into_values()), [" a & <b> é ", "", " "]);
    }

    #[test]
    fn an_ended_instance_has_empty_fields() {
        let instance = read(
            "<instanceState><code>48</code><name>terminated</name></instanceState><dnsName/>
             <launchTime>2026-01-01T00:00:01.500Z</launchTime><networkInterfaceSet>\n</networkInterfaceSet>",
        );
        assert_eq!((instance.lifecycle, instance.addresses().count()), (Lifecycle::Ended, 0));
        assert_eq!(
            (instance.public_host_name, instance.launched),
            (None, "2026-01-01T00:00:01Z".parse().ok())
        );
    }

    #[test]
    fn an_answer_that_is_cut_or_is_another_document_is_not_an_empty_page() {
        let whole = page("<placement><tenancy>default</tenancy></placement>");
        assert_eq!(
            (0..whole.len()).find(|&end| Answer::read(&whole.as_bytes()[..end]).is_ok()),
            None
        );
        assert!(Answer::read(whole.replace("</tenancy>", "").as_bytes()).is_err());
        assert!(Answer::read(b"<html><body>Sign in</body></html>").is_err());
    }
}
