use driftless_reconcile::Kind;

use crate::{
    About, Calls, Event, Function, Naming, News, On, Permission, Profile, ResourceType, Tagging,
};

const INSTANCE: ResourceType = ResourceType {
    kind: Kind::Dns,
    service: "ec2",
    type_name: "instance",
    prefix: "i-",
    naming: Naming::Generated,
    tagging: Tagging::Ec2,
};

const fn of_auto_scaling(detail_type: &'static str) -> Event {
    let (id_keys, news) = (&["EC2InstanceId"], News::Service);
    Event { detail_type, resource_type: &INSTANCE, id_keys, new_states: &[], news }
}

pub const PROFILE: Profile = Profile {
    policy_key: "dns",
    function: Function::Dns,
    can_import: false,
    resource_types: &[&INSTANCE],
    other_names: &["'NAME TYPE'"],
    events: &[
        Event {
            detail_type: "EC2 Instance State-change Notification",
            resource_type: &INSTANCE,
            id_keys: &["instance-id"],
            new_states: &["pending", "running"],
            news: News::Change,
        },
        Event {
            detail_type: "EC2 Spot Instance Interruption Warning",
            resource_type: &INSTANCE,
            id_keys: &["instance-id"],
            new_states: &[],
            news: News::Interruption,
        },
        of_auto_scaling("EC2 Instance Launch Successful"),
        of_auto_scaling("EC2 Instance Terminate Successful"),
        of_auto_scaling("EC2 Instance-launch Lifecycle Action"),
        of_auto_scaling("EC2 Instance-terminate Lifecycle Action"),
    ],
    calls: &[
        // It can take the address from another instance, which it does not name.
        Calls {
            service: "ec2",
            names: &["AssociateAddress"],
            also: &[],
            except: &[],
            about: About::Region,
        },
        Calls {
            service: "ec2",
            names: &[
                "AssignIpv6Addresses",
                "DisassociateAddress",
                "ModifyPrivateDnsNameOptions",
                "UnassignIpv6Addresses",
            ],
            also: &[
                "*Address*",
                "*NetworkInterface*",
                "*PrivateDnsName*",
                "ModifyInstanceAttribute*",
                "RunInstances*",
                "StartInstances*",
                "StopInstances*",
                "TerminateInstances*",
            ],
            except: &[],
            about: About::Resources {
                resource_type: &INSTANCE,
                id_paths: &["instanceId", "instancesSet.items.instanceId"],
                creating: &["RunInstances"],
            },
        },
        // Auto Scaling documents no event of its own for these.
        Calls {
            service: "autoscaling",
            names: &[
                "AttachInstances",
                "DetachInstances",
                "EnterStandby",
                "ExitStandby",
                "TerminateInstanceInAutoScalingGroup",
            ],
            also: &["CompleteLifecycleAction"],
            except: &[],
            about: About::Service {
                resource_type: &INSTANCE,
                id_paths: &["instanceId", "instanceIds"],
            },
        },
        Calls {
            service: "route53",
            names: &["AssociateVPCWithHostedZone", "ChangeResourceRecordSets", "CreateHostedZone"],
            also: &["*"],
            except: &[],
            about: About::Account,
        },
    ],
    permissions: &[
        Permission::read(On::Anything, &["ec2:DescribeInstances", "ec2:DescribeVpcs"]),
        Permission::read(On::Anything, &["autoscaling:DescribeAutoScalingInstances"]),
        Permission::read(On::Route53, &["route53:ListHostedZones", "route53:ListHostedZonesByVPC"]),
        Permission::read(On::Zones, &["route53:GetHostedZone", "route53:ListResourceRecordSets"]),
        Permission::write(On::Zones, &["route53:ChangeResourceRecordSets"]),
    ],
};
