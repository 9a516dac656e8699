//! Real gateways between the real Codex and a scripted upstream. `.ci/gateways` runs these.
#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod gateway;
#[path = "../support/processes.rs"]
mod processes;
mod trial;
mod upstream;
#[path = "../support/wait.rs"]
mod wait;

use gateway::Gateway;
use trial::{Way, finishes_once, is_given_up, is_not_retried};
use upstream::{Fault, Upstream};

/// A fault, and what should come of a task that meets it.
type Case = (Fault, fn(Way, &Gateway, &Upstream));

const AT_EVERY_GATEWAY: [Case; 4] = [
    (Fault::Down, finishes_once),
    (Fault::CutStream, finishes_once),
    (Fault::RateLimit, finishes_once),
    (Fault::BadKey, is_not_retried),
];

/// Each fault has an upstream of its own. The gateway is shared, since one is slow to start.
fn try_cases(start: fn(&[Upstream]) -> Gateway, way: Way, own: [Case; 2]) {
    let cases = [&AT_EVERY_GATEWAY[..], &own].concat();
    let upstreams: Vec<_> = cases.iter().map(|case| Upstream::new(case.0)).collect();
    let gateway = start(&upstreams);
    for ((fault, check), upstream) in cases.iter().zip(&upstreams) {
        println!("trying {fault:?}");
        check(way, &gateway, upstream);
    }
}

fn behind_nginx(way: Way) {
    let own: [Case; 2] = [
        (Fault::SpentQuota, is_not_retried),
        (Fault::GatewayLimit, finishes_once),
    ];
    try_cases(Gateway::nginx, way, own);
}

fn behind_litellm(way: Way) {
    // LiteLLM says that money is spent in the body of a 429, which Codex keeps from its hooks.
    let check: fn(Way, &Gateway, &Upstream) = match way {
        Way::Plugin => is_given_up,
        Way::Relay => is_not_retried,
    };
    try_cases(
        Gateway::litellm,
        way,
        [(Fault::SpentQuota, check), (Fault::GatewayLimit, check)],
    );
}

#[test]
#[ignore = "needs nginx"]
fn the_plugin_behind_nginx() {
    behind_nginx(Way::Plugin);
}

#[test]
#[ignore = "needs nginx"]
fn the_relay_behind_nginx() {
    behind_nginx(Way::Relay);
}

#[test]
#[ignore = "needs litellm"]
fn the_plugin_behind_litellm() {
    behind_litellm(Way::Plugin);
}

#[test]
#[ignore = "needs litellm"]
fn the_relay_behind_litellm() {
    behind_litellm(Way::Relay);
}
