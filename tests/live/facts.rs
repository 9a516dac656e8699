//! Behaviour of Codex's that the routes are chosen by. If one of these fails, Codex has changed.

use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::{Provider, Reply};
use secondwind::app::command::drill::session::Owner;
use serde_json::json;

use crate::world::{World, each, turn_end};

#[test]
fn codex_alone_gives_up_after_this_many_requests() {
    let hinted = Reply::Status(429, vec![("retry-after", "1".into())], json!({}));
    let cases = [
        ("capacity", (Reply::capacity(), false, 1)),
        ("429", (Reply::status(429), false, 1)),
        ("429 with Retry-After", (hinted, false, 2)),
        ("500", (Reply::status(500), false, 2)),
        ("cut", (Reply::Cut, false, 2)),
        ("cut over WebSocket", (Reply::Cut, true, 4)),
    ];
    each(cases, |(reply, websockets, requests)| {
        let world = World::bare(CODEX, Provider::playing(std::iter::repeat(reply)).unwrap());
        world.set_provider("supports_websockets", websockets);
        assert_eq!(
            turn_end(&mut world.start(Owner::Private))["status"],
            "failed"
        );
        assert_eq!(world.requests().len(), requests);
    });
}
