//! What the kinds outside AWS have in common.

use driftless_engine::Policy;

fn problems(sites: &[(&str, &str, &str)]) -> Vec<String> {
    let site = |(name, host, address): &(&str, &str, &str)| {
        format!(
            "- {{name: '{name}', url: 'https://{host}', credentials: {{env: LB}}, \
             virtual_addresses: [{{name: /apps/{address}}}]}}\n"
        )
    };
    let text =
        format!("version: 1\nowner: t\nbigip:\n{}", String::from_iter(sites.iter().map(site)));
    Policy::parse(&text).err().map(|error| error.lines()).unwrap_or_default()
}

#[test]
fn two_sites_cannot_govern_one_resource_of_one_place() {
    let first = ("a", "lb.example", "10.0.0.1");

    assert!(problems(&[first, ("b", "other.example", "10.0.0.1")]).is_empty());
    assert!(problems(&[first, ("b", "lb.example", "10.0.0.2")]).is_empty());
    let found = problems(&[first, ("b", "LB.example/", "10.0.0.1")]);
    assert!(found[0].contains("bigip/a and bigip/b both govern `/apps/10.0.0.1`"), "{found:?}");
}

#[test]
fn the_name_of_a_site_is_in_any_script_and_holds_no_markup() {
    assert!(problems(&[("zürich-1.lb", "lb.example", "10.0.0.1")]).is_empty());
    assert!(problems(&[("@all", "lb.example", "10.0.0.1")])[0].contains("not a site's name"));
}
