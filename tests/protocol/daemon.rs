//! A guest on the daemon that the user's own clients share.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use secondwind::app::command::drill::npm::CODEX;
use secondwind::app::command::drill::provider::Reply;
use secondwind::app::host::codex::protocol::{ThreadLoadedList, ThreadRead, TurnSteer};
use secondwind::app::host::codex::rpc::{Client, RefusalCause, RpcError};

use crate::rig::{Rig, STEP_LIMIT, TASK, VERSIONS, run_task, start_thread, task, turn_end};
use crate::wait::eventually;

const USERS_CLIENT: &str = "an-editor";

struct Daemon(Child);

impl Daemon {
    fn start(rig: &Rig) -> Self {
        let mut codex = rig.sandbox.host();
        codex
            .args(["app-server", "--listen", "unix://"])
            .process_group(0);
        codex
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(codex.spawn().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}

fn connect(mut attempt: impl FnMut() -> Result<Client, RpcError>) -> Client {
    let mut client = eventually("the daemon", || attempt().ok());
    client.timeout = STEP_LIMIT;
    client
}

fn guest(rig: &Rig) -> Client {
    connect(|| Client::daemon(&rig.sandbox.codex_home()))
}

fn user(rig: &Rig) -> Client {
    connect(|| Client::daemon_as(USERS_CLIENT, &rig.sandbox.codex_home()))
}

fn assert_sent_as(rig: &Rig, name: &str) {
    let headers = rig.last_request().headers;
    assert_eq!(headers["originator"], name);
    let agent = &headers["user-agent"];
    assert!(
        agent.starts_with(&format!("{name}/")) && agent.contains(&format!("({name}; ")),
        "{agent}"
    );
}

#[test]
fn a_guest_leaves_no_trace_on_requests_even_when_it_comes_first() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, Vec::new());
        let _daemon = Daemon::start(&rig);
        let _first = guest(&rig);
        let mut user = user(&rig);
        let thread_id = &start_thread(&mut user);
        run_task(&mut user, thread_id);
        assert_sent_as(&rig, USERS_CLIENT);

        let mut guest = guest(&rig);
        assert_eq!(
            guest.all(&ThreadLoadedList {}).unwrap(),
            [thread_id.as_str()]
        );
        guest.request(&task(thread_id)).unwrap();
        turn_end(&mut user);
        assert_sent_as(&rig, USERS_CLIENT);

        let later_thread = &start_thread(&mut user);
        run_task(&mut user, later_thread);
        assert_sent_as(&rig, USERS_CLIENT);
        let thread = user.request(&ThreadRead { thread_id }).unwrap().thread;
        assert_eq!(thread.originator.as_deref(), Some(USERS_CLIENT));
        for request in rig.provider.requests() {
            let sent = format!("{:?}{}", request.headers, request.body);
            assert!(!sent.contains("codex_app_server_daemon"), "{sent}");
        }
    }
}

#[test]
fn a_server_of_our_own_says_who_we_are() {
    let rig = Rig::new(CODEX, Vec::new());
    let mut client = rig.private_server();
    let thread_id = &start_thread(&mut client);
    run_task(&mut client, thread_id);
    assert_sent_as(&rig, "secondwind");
}

#[test]
fn a_draining_daemon_is_told_from_one_that_objects() {
    let rig = Rig::new(CODEX, vec![Reply::Hang]);
    let daemon = Daemon::start(&rig);
    let mut user = user(&rig);
    let thread_id = &start_thread(&mut user);
    user.request(&task(thread_id)).unwrap();
    eventually("the request", || rig.provider.requests().pop());

    let mut guest = guest(&rig);
    let steer = TurnSteer {
        thread_id,
        expected_turn_id: "another turn",
        input: TASK,
        client_user_message_id: None,
    };
    let objection = guest.request(&steer).unwrap_err();
    assert!(
        matches!(
            objection,
            RpcError::Refused {
                cause: RefusalCause::Objection,
                ..
            }
        ),
        "{objection}"
    );
    assert!(!objection.is_busy());

    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    let busy = eventually("the drain", || {
        guest.request(&steer).err().filter(RpcError::is_busy)
    });
    assert!(
        matches!(
            busy,
            RpcError::Refused {
                cause: RefusalCause::Draining,
                ..
            }
        ),
        "{busy}"
    );
}
