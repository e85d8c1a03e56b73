//! SKELETON: replace all of it.
use driftless_policy::*;
use driftless_reconcile::*;
use driftless_site::*;
#[derive(Debug, Clone)]
pub struct OpenStack;
impl Section for OpenStack {
    fn read_fields(_: &mut Fields<'_>) -> Option<Self> {
        Some(Self)
    }
}
impl SiteKind for OpenStack {
    const KIND: Kind = Kind::OpenstackSecurityGroup;
    const PLATFORM: Platform = Platform::OpenStack;
    const SITES: (&str, &str) = ("openstack", "");
    const ENTRIES: (&str, &str) = ("security_groups", "");
    type Entry = Self;
    type Repairer = Self;
    fn credentials(&self) -> Option<&Credentials> {
        None
    }
    fn repairer(&self, _: std::rc::Rc<dyn SitePort>, _: Vec<Entry<Self>>) -> Self {
        Self
    }
}
#[async_trait::async_trait(?Send)]
impl Repairer for OpenStack {
    const KIND: Kind = Kind::OpenstackSecurityGroup;
    type Resource = ();
    type Edit = ();
    fn name_of(&self, _: &()) -> String {
        todo!()
    }
    fn tags_of<'r>(&self, _: &'r ()) -> Option<&'r Tags> {
        todo!()
    }
    fn snapshot(&self, _: &()) -> serde_json::Value {
        todo!()
    }
    async fn observe(&self, _: &Run<'_>, _: &Targets) -> CloudResult<Vec<()>> {
        todo!()
    }
    async fn refresh(&self, _: &Run<'_>, _: &()) -> CloudResult<Option<()>> {
        todo!()
    }
    fn plan(&self, _: &()) -> Plan<()> {
        todo!()
    }
    async fn write(&self, _: &Run<'_>, _: &mut (), _: &[&()]) -> CloudResult<()> {
        todo!()
    }
}
