//! EC2's description of instances, cut down to what a name depends on.

use std::{borrow::Cow, net::Ipv6Addr};

use driftless_dns::model::{Instance, Lifecycle};
use driftless_reconcile::Tags;
use jiff::Timestamp;

use crate::xml::{self, Element, Read};

pub(super) enum Answer {
    Page { instances: Vec<Instance>, next_token: Option<String> },
    Refusal { code: String, message: String },
}

impl Answer {
    /// Fails on XML that is not whole.
    pub fn read(body: &[u8]) -> Read<Self> {
        xml::read(body, |root| match root.name() {
            "DescribeInstancesResponse" => Self::page(root),
            "Response" => Self::refusal(root),
            _ => Err("the answer is not a list of instances".into()),
        })
    }

    fn page(root: &mut Element<'_, '_>) -> Read<Self> {
        let (mut instances, mut next_token) = (None, None);
        root.each_child(|part| {
            match part.name() {
                "nextToken" => next_token = Some(part.text()?.into()),
                "reservationSet" => instances = Some(instances_in(part)?),
                _ => {}
            }
            Ok(())
        })?;
        // EC2 sends the list even when it is empty, and an empty fleet would lose its records.
        let instances = instances.ok_or("the answer has no list of reservations")?;
        Ok(Self::Page { instances, next_token })
    }

    fn refusal(root: &mut Element<'_, '_>) -> Read<Self> {
        let mut first = None;
        root.each_named("Errors", |errors| {
            errors.each_named("Error", |error| {
                first.get_or_insert(error.fields(["Code", "Message"])?);
                Ok(())
            })
        })?;
        let [code, message] = first.ok_or("the refusal names no error")?.map(String::from);
        Ok(Self::Refusal { code, message })
    }
}

fn instances_in(reservations: &mut Element<'_, '_>) -> Read<Vec<Instance>> {
    let mut instances = Vec::new();
    reservations.each_named("item", |reservation| {
        reservation.each_named("instancesSet", |set| {
            set.each_named("item", |item| {
                instances.push(Description::read(item)?.into_instance()?);
                Ok(())
            })
        })
    })?;
    Ok(instances)
}

/// Text that is missing is empty.
#[derive(Default)]
struct Description<'x> {
    id: Cow<'x, str>,
    state: Cow<'x, str>,
    launch_time: Cow<'x, str>,
    vpc: Cow<'x, str>,
    availability_zone: Cow<'x, str>,
    private_ip: Cow<'x, str>,
    public_ip: Cow<'x, str>,
    ipv6: Cow<'x, str>,
    private_host_name: Cow<'x, str>,
    public_host_name: Cow<'x, str>,
    interfaces: Vec<Interface<'x>>,
    tags: Tags,
}

impl<'x> Description<'x> {
    fn read(element: &mut Element<'_, 'x>) -> Read<Self> {
        let mut it = Self::default();
        element.each_child(|field| {
            match field.name() {
                "instanceId" => it.id = field.text()?,
                "instanceState" => [it.state] = field.fields(["name"])?,
                "launchTime" => it.launch_time = field.text()?,
                "vpcId" => it.vpc = field.text()?,
                "placement" => [it.availability_zone] = field.fields(["availabilityZone"])?,
                "privateIpAddress" => it.private_ip = field.text()?,
                "ipAddress" => it.public_ip = field.text()?,
                "ipv6Address" => it.ipv6 = field.text()?,
                "privateDnsName" => it.private_host_name = field.text()?,
                "dnsName" => it.public_host_name = field.text()?,
                "networkInterfaceSet" => field.each_named("item", |interface| {
                    it.interfaces.push(Interface::read(interface)?);
                    Ok(())
                })?,
                "tagSet" => field.each_named("item", |tag| {
                    let [key, value] = tag.fields(["key", "value"])?;
                    it.tags.insert(key.into(), value.into());
                    Ok(())
                })?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }

    fn into_instance(self) -> Read<Instance> {
        let primary = self.interfaces.into_iter().find(|it| it.is_primary).unwrap_or_default();
        let text = |text: Cow<'_, str>| Some(text.into_owned()).filter(|text| !text.is_empty());
        let launched = self.launch_time.parse::<Timestamp>().ok();
        Ok(Instance {
            id: self.id.parse()?,
            lifecycle: lifecycle(&self.state),
            launched: launched.and_then(|time| Timestamp::from_second(time.as_second()).ok()),
            vpc: self.vpc.parse().ok(),
            availability_zone: text(self.availability_zone),
            private_ip: primary.private_ip.parse().or(self.private_ip.parse()).ok(),
            public_ip: primary.public_ip.parse().or(self.public_ip.parse()).ok(),
            ipv6: primary.ipv6().or(self.ipv6.parse().ok()),
            private_host_name: text(self.private_host_name),
            public_host_name: text(self.public_host_name),
            tags: self.tags,
        })
    }
}

#[derive(Default)]
struct Interface<'x> {
    is_primary: bool,
    private_ip: Cow<'x, str>,
    public_ip: Cow<'x, str>,
    /// Each address, and whether it is the primary one.
    ipv6: Vec<[Cow<'x, str>; 2]>,
}

impl<'x> Interface<'x> {
    fn read(element: &mut Element<'_, 'x>) -> Read<Self> {
        let mut it = Self::default();
        element.each_child(|field| {
            match field.name() {
                "attachment" => {
                    let [device, card] = field.fields(["deviceIndex", "networkCardIndex"])?;
                    it.is_primary = device == "0" && (card == "0" || card.is_empty());
                }
                "privateIpAddress" => it.private_ip = field.text()?,
                "association" => [it.public_ip] = field.fields(["publicIp"])?,
                "ipv6AddressesSet" => field.each_named("item", |address| {
                    it.ipv6.push(address.fields(["ipv6Address", "isPrimaryIpv6"])?);
                    Ok(())
                })?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(it)
    }

    /// Without a designated primary, the lowest address keeps the choice stable between reads.
    fn ipv6(&self) -> Option<Ipv6Addr> {
        let all = self.ipv6.iter();
        let ranked =
            all.filter_map(|[address, primary]| Some((primary != "true", address.parse().ok()?)));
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
        let answer = Answer::read(page(instance).as_bytes());
        let Ok(Answer::Page { mut instances, .. }) = answer else { panic!() };
        instances.remove(0)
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

    #[test]
    fn an_answer_without_its_list_or_an_instances_id_is_not_a_smaller_fleet() {
        let answer =
            |inside| format!("<DescribeInstancesResponse>{inside}</DescribeInstancesResponse>");
        assert!(Answer::read(answer("<reservationSet/>").as_bytes()).is_ok());
        for odd in [answer(""), answer("<Errors/>"), page("").replace("i-0abc", "")] {
            assert!(Answer::read(odd.as_bytes()).is_err(), "{odd}");
        }
    }

    #[test]
    fn a_refusal_gives_its_first_error() {
        let error =
            |code| format!("<Error><Code>{code}</Code><Message>a &amp; b</Message></Error>");
        let body = format!("<Response><Errors>{}{}</Errors></Response>", error("A"), error("B"));
        let Ok(Answer::Refusal { code, message }) = Answer::read(body.as_bytes()) else { panic!() };
        assert_eq!([code, message], ["A", "a & b"]);
        assert!(Answer::read(b"<Response/>").is_err());
    }
}
