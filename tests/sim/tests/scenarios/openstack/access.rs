//! Settings, tokens and the catalogue.

use std::time::Duration;

use driftless_site::Trust;

use super::*;

const PASSWORD: &str = "auth_url: 'https://keystone.test/v3/', username: u, project_name: p";

fn with_files(files: &[(&str, &str)]) -> Lab {
    let lab = Lab::new();
    lab.fake.files.replace(files.iter().map(|&(path, text)| (path.into(), text.into())).collect());
    lab
}

fn with_settings(settings: &str) -> Lab {
    let auth = format!("auth: {{{PASSWORD}, password: {SECRET}}}");
    with_files(&[("clouds.yaml", &format!("clouds: {{lab: {{{auth}, {settings}}}}}"))])
}

fn set(lab: &Lab, variables: &[(&str, &str)]) {
    lab.fake.variables.replace(variables.iter().map(|&(k, v)| (k.into(), v.into())).collect());
}

fn sign_ins(lab: &Lab) -> usize {
    lab.calls().iter().filter(|it| *it == SIGN_IN).count()
}

#[tokio::test(start_paused = true)]
async fn a_token_is_kept_until_it_is_about_to_expire() {
    let lab = Lab::new();
    let engine = lab.engine(&policy(WEB));
    for (minutes, expected) in [(0, 1), (30, 0), (30, 1)] {
        tokio::time::sleep(Duration::from_mins(minutes)).await;
        lab.run(&engine, Intent::Apply).await;
        assert_eq!(sign_ins(&lab), expected);
    }
    lab.run(&engine, Intent::Apply).await;
    assert_eq!(lab.calls(), [LIST]);
}

#[tokio::test(start_paused = true)]
async fn a_revoked_token_earns_one_new_sign_in_and_no_more() {
    let lab = Lab::new();
    lab.fake.before(CREATE_RULES, |fake| drop(fake.token.take()));
    assert_eq!(statuses(&lab.converge(WEB).await), [("web", Repaired)]);
    assert_eq!(sign_ins(&lab), 2);

    (0..9).for_each(|_| lab.fake.arrange(LIST, Mishap::Status(401)));
    assert_says(&lab.sweep(WEB).await, "HTTP 401");
    assert_eq!(sign_ins(&lab), 2);
}

#[tokio::test(start_paused = true)]
async fn secure_yaml_overlays_the_first_clouds_yaml_and_that_its_profile() {
    let clouds = "clouds: {lab: {profile: acme, cacert: ca.pem, auth: {password: stale}}}";
    let lab = with_files(&[
        ("/home/.config/openstack/clouds.yml", clouds),
        ("/etc/openstack/clouds.yaml", "clouds: {}"),
        ("clouds-public.yaml", &format!("public-clouds: {{acme: {{auth: {{{PASSWORD}}}}}}}")),
        ("secure.yaml", &format!("clouds: {{lab: {{auth: {{password: {SECRET}}}}}}}")),
    ]);
    set(&lab, &[("HOME", "/home")]);
    assert_eq!(statuses(&lab.converge(WEB).await), [("web", Repaired)]);
    let requests = lab.fake.requests.take();
    assert_eq!(requests[0].0.url.as_str(), "https://keystone.test/v3/auth/tokens");
    assert!(requests.iter().all(|(_, trust)| *trust == Trust::CaFile("ca.pem".into())));

    set(&lab, &[("HOME", "/home"), ("OS_CLIENT_CONFIG_FILE", "typo.yaml")]);
    assert_says(&lab.sweep(WEB).await, "cannot read typo.yaml");
}

#[tokio::test(start_paused = true)]
async fn credentials_come_from_a_secret_or_from_variables() {
    let arn = "arn:aws:secretsmanager:us-east-1:123456789012:secret:lab";
    let url = "https://keystone.test";
    let auth = json!({"auth_url": url, "application_credential_id": "a", "application_credential_secret": SECRET});
    for source in [format!("secret: '{arn}'"), "env: OS".into()] {
        let lab = with_files(&[(arn, &json!({"auth": auth}).to_string())]);
        set(&lab, &[("OS_AUTH_URL", url), ("OS_USERNAME", "u"), ("OS_PASSWORD", SECRET)]);
        let policy = policy(WEB).replace("cloud: lab", &format!("credentials: {{{source}}}"));
        let outcome = lab.run(&lab.engine(&policy), Intent::Plan).await;
        assert_eq!(statuses(&outcome), [("web", Drifted)]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_catalogue_is_searched_by_interface_and_region_and_never_guessed() {
    let at =
        |interface, region, url| json!({"interface": interface, "region_id": region, "url": url});
    let endpoints = [
        at("public", "a", "http://plain.test"),
        at("public", "b", "https://b.test"),
        at("internal", "b", "https://inner.test/net/v2.0/"),
    ];
    let sweep = async |settings| {
        let lab = with_settings(settings);
        lab.fake.catalog.replace(json!([{"type": "network", "endpoints": endpoints}]));
        let outcome = lab.sweep(WEB).await;
        (outcome, lab.fake.requests.take().get(1).map(|(request, _)| request.url.to_string()))
    };
    let (_, url) = sweep("region_name: b, interface: internalURL").await;
    assert!(url.unwrap().starts_with("https://inner.test/net/v2.0/security-groups?"));
    for (settings, why) in [
        ("interface: public", "more than one network endpoint"),
        ("region_name: c", "no network endpoint"),
        ("region_name: a", "loopback only"),
    ] {
        let (outcome, url) = sweep(settings).await;
        assert_says(&outcome, why);
        assert_eq!(url, None);
    }
}

#[tokio::test(start_paused = true)]
async fn settings_that_cannot_be_used_are_explained_without_their_values() {
    let file = |text: &str| with_files(&[("clouds.yaml", text)]);
    for (lab, why) in [
        (with_settings("verify: false"), "`cacert`"),
        (with_settings("auth_type: hunter3"), "not supported"),
        (with_settings("auth_type: none"), "has no `network_endpoint_override`"),
        (file("clouds:\n  lab: {password: !hunter3 x}"), "at line 2"),
        (file("clouds: {lab: {auth_url: 'https://u:hunter3@a.test'}}"), "`auth_url`"),
        (file(&format!("clouds: {{lab: {{{PASSWORD}, password: hunter3}}}}")), "were refused"),
        (file("clouds: {other: {}}"), "no cloud `lab`"),
        (with_files(&[]), "no clouds.yaml"),
    ] {
        let outcome = lab.sweep(WEB).await;
        assert_says(&outcome, why);
        assert!(!format!("{outcome:?}").contains("hunter"), "{outcome:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_project_that_the_settings_name_is_never_ignored() {
    let open = "auth_type: none, network_endpoint_override: 'https://noauth.test'";
    let app = &format!(
        "auth_url: 'https://keystone.test', application_credential_id: a, \
         application_credential_secret: {SECRET}"
    );
    for (way, project, refusal) in [
        (open, "project_name: p", Some("give `project_id`")),
        (open, "tenant_name: p", Some("give `project_id`")),
        (open, "project_name: p, project_id: ours", None),
        (open, "tenant_id: ours", None),
        (app, "project_name: q", Some("for another project")),
        (app, "project_id: theirs", Some("for another project")),
        (app, "project_name: p", None),
    ] {
        let lab = with_files(&[("clouds.yaml", &format!("clouds: {{lab: {{{way}, {project}}}}}"))]);
        lab.fake.add_group("web", "theirs");
        let outcome = lab.sweep("{name: web, state: absent}").await;
        match refusal {
            Some(why) => assert_says(&outcome, why),
            None => assert_eq!(statuses(&outcome), []),
        }
        assert_eq!(lab.writes(), NOTHING);
    }
}
