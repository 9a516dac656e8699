//! Finds the secrets that Codex sends to providers, which may echo them in an error.

use serde_json::Value;
use url::{Url, form_urlencoded};

use crate::app::text::conceal;

const KEY_VARIABLES: [&str; 2] = ["CODEX_API_KEY", "OPENAI_API_KEY"];

/// Parts of the names of headers and query parameters that hold secrets. The others hold such
/// words as a version or a model's name, which must stay readable.
const SECRET_NAMES: [&str; 9] = [
    "auth", "code", "cookie", "cred", "key", "pass", "secret", "sig", "token",
];

/// Keeps the secrets in Codex's `config` out of all that this process shows and stores.
pub(super) fn conceal_configured(config: &Value) {
    let keys = KEY_VARIABLES.into_iter().filter_map(variable);
    let configured = entries(&config["model_providers"]).flat_map(|(_, one)| of_provider(one));
    for secret in (keys.chain(configured)).chain(of_url(&config["openai_base_url"])) {
        // A header's value may start with a scheme, such as `Bearer`.
        let secret = secret.split_whitespace().last().unwrap_or_default();
        conceal(secret);
        // One that is configured percent-encoded may come back decoded.
        if secret.contains('%') {
            form_urlencoded::parse(secret.as_bytes()).for_each(|(decoded, _)| conceal(&decoded));
        }
    }
}

fn of_provider(provider: &Value) -> Vec<String> {
    let secrets_in = |table: &str| {
        let named = entries(&provider[table]).filter(|(name, _)| is_secret(name));
        named.map(|(_, value)| value)
    };
    let written = (secrets_in("query_params").chain(secrets_in("http_headers")))
        .chain([&provider["experimental_bearer_token"]])
        .filter_map(|value| value.as_str().map(str::to_owned));
    let from_variables = (secrets_in("env_http_headers").chain([&provider["env_key"]]))
        .filter_map(|name| variable(name.as_str()?));
    (written.chain(from_variables))
        .chain(of_url(&provider["base_url"]))
        .collect()
}

fn of_url(url: &Value) -> Vec<String> {
    let Some(url) = url.as_str().and_then(|url| Url::parse(url).ok()) else {
        return Vec::new();
    };
    let query = url.query_pairs().filter(|(name, _)| is_secret(name));
    (query.map(|(_, value)| value.into_owned()))
        .chain([url.password().unwrap_or(url.username()).to_owned()])
        .collect()
}

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|part| name.contains(part))
}

fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
