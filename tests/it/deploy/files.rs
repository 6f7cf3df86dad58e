//! The Dockerfile and the Compose file. No image is built, and no container started.

use std::path::Path;
use std::process::Command;

use rowcrew_servers::{Home, Kubernetes, Prometheus};
use serde_json::Value;

use super::{in_repository, list, read, run, text};
use crate::support::{Cluster, Job, Role};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[test]
fn the_dockerfile_passes_its_linter_and_copies_what_is_there() {
    let mut hadolint = Command::new(in_repository("target/servers/python/bin/hadolint"));
    run(hadolint.arg("--failure-threshold=style").arg(in_repository("deploy/Dockerfile"))).exits(0);
    let dockerfile = read("deploy/Dockerfile");
    for copy in dockerfile.lines().filter_map(|line| line.strip_prefix("COPY ")).filter(|copy| !copy.starts_with("--"))
    {
        copy.split(' ').rev().skip(1).for_each(|source| assert!(in_repository(source).exists(), "{source}"));
    }
    assert!(dockerfile.contains(&format!("FROM rust:{}-", env!("CARGO_PKG_RUST_VERSION"))));
    assert!(read("helm/Chart.yaml").contains(&format!("appVersion: \"{VERSION}\"")));
}

#[test]
fn the_image_has_the_licences_that_the_packages_have() {
    let dockerfile = read("deploy/Dockerfile");
    assert!(dockerfile.contains("python3 deploy/notices.py >/THIRD-PARTY.txt"));
    let last_stage = dockerfile.rsplit("\nFROM ").next().unwrap();
    assert!(last_stage.contains("/src/LICENSE /THIRD-PARTY.txt /usr/share/doc/rowcrew/"));
    assert!(read("deploy/Dockerfile.dockerignore").contains("\ndeploy\n!deploy/notices.py\n"));
}

#[test]
fn the_compose_file_is_valid_and_its_roles_run_a_pipeline_with_the_settings_that_it_gives() {
    let home = Home::new();
    let mut compose = Kubernetes::tool("docker-compose", &home);
    compose.arg("--file").arg(in_repository("deploy/compose.yaml")).args(["config", "--format=json"]);
    let config = run(&mut compose).exits(0).json();
    for service in config["services"].as_object().unwrap().values() {
        for mount in list(&service["volumes"]).iter().filter(|mount| mount["type"] == "bind") {
            assert!(Path::new(text(&mount["source"])).exists(), "{mount}");
        }
        assert!(list(&service["ports"]).iter().all(|port| port["host_ip"] == "127.0.0.1"), "{service}");
    }
    run(Prometheus::promtool().args(["check", "config"]).arg(in_repository("deploy/compose/prometheus.yaml"))).exits(0);

    let (mut job, mut cluster) = (Job::new(10, "method: POST", Job::answer), Cluster::new());
    let (tokens, collector) = (home.path().join("tokens.yaml"), crate::support::ClosedPort::new());
    job.project.set("tokens_file", tokens.to_str().unwrap());
    let token = job.project.run("token create default me").exits(0).stdout;
    let start = |service: &Value| {
        assert_eq!(service["image"], format!("rowcrew:{VERSION}"));
        let given = service["environment"].as_object().unwrap().iter().map(|(name, value)| {
            let value = match name.as_str() {
                "ROWCREW_TOKENS_FILE" => tokens.display().to_string(),
                "TMPDIR" => home.path().display().to_string(),
                "OTEL_EXPORTER_OTLP_ENDPOINT" => collector.url.clone(),
                _ => text(value).to_owned(),
            };
            (name.clone(), value)
        });
        // The cluster's own variables are the addresses of its services.
        let role = Role::start(text(&service["command"][0]), &given.chain(cluster.variables.clone()).collect());
        let check: Vec<_> = list(&service["healthcheck"]["test"]).iter().map(text).collect();
        let script = check[3].replace("127.0.0.1/7700", &role.url()["http://".len()..].replace(':', "/"));
        run(Command::new(check[1]).args([check[2], &script])).exits(0);
        role
    };
    let (coordinator, _worker) = (start(&config["services"]["coordinator"]), start(&config["services"]["worker"]));
    cluster.coordinators.push(coordinator);
    job = job.on(&cluster);
    job.project.set("token", token.trim());
    job.project.run("run job.yaml").exits(0);
    job.assert_each_called_once();
}
