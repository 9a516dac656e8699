//! A failed command does not void a review, and a sandbox that cannot start does.

use secondwind::app::command::drill::provider::Reply;
use serde_json::json;

use crate::approval;
use crate::rig::{Rig, assert_has};

#[test]
fn commands_that_fail_in_a_working_sandbox_keep_the_findings() {
    let rig = Rig::dirty();
    let unstartable = json!({"cmd": "git diff", "workdir": "/no/such/directory"});
    for command in [
        Reply::run("git grep no-such-text"),
        Reply::Call("exec_command", unstartable, Box::new(Reply::Nothing)),
    ] {
        rig.reply([command, rig.objection(0)]);

        assert_has!(rig.json(&["review", "--fail-on", "P0"], 3), "verdict": "incorrect");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_sandbox_that_cannot_start_voids_a_review_that_needed_it() {
    // The limits are those of a new user namespace, so the machine's own stay as they are.
    let script = "for kind in user mnt; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; exec \"$@\"";
    let wrapper = ["unshare", "--map-root-user", "sh", "-ec", script, "sh"];
    let rig = Rig::dirty();
    let review = |replies: Vec<Reply>, arguments: &[&str]| {
        rig.reply(replies);
        crate::rig::Running::start(&mut rig.command_under(&wrapper, arguments)).finish()
    };
    let unstartable = json!({"cmd": "git diff", "workdir": "/no/such/directory"});
    let unstartable = Reply::Call("exec_command", unstartable, Box::new(Reply::Nothing));

    for command in [Reply::run("git diff"), unstartable] {
        let ran = review(vec![command, approval()], &["review", "--fail-on", "P1"]);
        ran.exits(1)
            .says("sandbox cannot start")
            .says("The error was: bwrap");
    }
    review(vec![approval()], &["review"]).exits(0);
    review(
        vec![Reply::run("git diff"), approval()],
        &["review", "the diff alone"],
    )
    .exits(0);
}
