//! The typed calls work in each Codex that is covered.

use secondwind::app::command::drill::provider::Reply;
use secondwind::app::host::codex::models;
use secondwind::app::host::codex::protocol::{
    CodexErrorInfo, CodexReviewTarget, CompactStart, DeveloperMessage, InjectItems, ItemKind,
    ItemsView, Notification, QueueAdd, QueueDelete, QueueList, QueueReorder, QueueStart,
    RateLimits, RawItem, ReviewStart, SessionSource, SourceKind, ThreadArchive, ThreadList,
    ThreadRead, ThreadResume, ThreadSortKey, ThreadStart, ThreadStatus, ThreadUnarchive,
    TurnInterrupt, TurnStatus, TurnsList,
};

use crate::rig::{Rig, TASK, VERSIONS, run_task, start_thread, task, turn_end};

#[test]
fn a_turn_tells_of_its_command_its_answer_and_its_tokens() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, vec![Reply::run("echo out; exit 3")]);
        let mut client = rig.private_server();
        let start = ThreadStart {
            experimental_raw_events: true,
            ..ThreadStart::default()
        };
        let thread_id = &client.request(&start).unwrap().thread.id;
        let (turn, heard) = run_task(&mut client, thread_id);
        assert_eq!(turn.status, TurnStatus::Completed);

        let mut facts = Vec::new();
        for notification in heard {
            match notification {
                Notification::ItemCompleted { item } => match item.kind {
                    ItemKind::CommandExecution {
                        aggregated_output,
                        exit_code,
                        ..
                    } => {
                        assert!(aggregated_output.unwrap().ends_with("out\n"));
                        facts.push(format!("exit {}", exit_code.unwrap()));
                    }
                    ItemKind::AgentMessage { text, .. } => facts.push(text),
                    _ => {}
                },
                Notification::RawItemCompleted(raw) => {
                    if let RawItem::FunctionCall = raw.item {
                        facts.push("function call".into());
                    }
                }
                Notification::RawResponseCompleted(raw) => {
                    facts.push(format!("+{}", raw.usage.unwrap().total_tokens));
                }
                Notification::TokenUsageUpdated { token_usage, .. } => {
                    facts.push(format!("{} tokens", token_usage.total.total_tokens));
                }
                _ => {}
            }
        }
        facts.sort();
        assert_eq!(
            facts,
            [
                "+2",
                "+2",
                "2 tokens",
                "4 tokens",
                "Done.",
                "exit 3",
                "function call"
            ]
        );
    }
}

#[test]
fn failures_keep_their_type_status_and_limits() {
    const RESET: u32 = 4_000_000_000;
    for codex in VERSIONS {
        let script = vec![
            Reply::capacity(),
            Reply::status(429),
            Reply::usage_limit(RESET.into()),
        ];
        let rig = Rig::new(codex, script);
        let mut client = rig.private_server();
        let thread_id = &start_thread(&mut client);
        let mut limits = RateLimits::default();
        let mut fail = || {
            let (turn, heard) = run_task(&mut client, thread_id);
            for notification in heard {
                if let Notification::RateLimitsUpdated(update) = notification {
                    limits.merge(update.rate_limits);
                }
            }
            turn.error.unwrap().codex_error_info.unwrap()
        };
        assert_eq!(fail(), CodexErrorInfo::ServerOverloaded);
        assert_eq!(fail().status(), Some(429));
        assert_eq!(fail(), CodexErrorInfo::UsageLimitExceeded);
        limits.merge(RateLimits::default());
        assert_eq!(limits.primary.unwrap().resets_at, Some(RESET.into()));

        let thread = client.request(&ThreadRead { thread_id }).unwrap().thread;
        assert_eq!(thread.status, ThreadStatus::SystemError);

        let items_view = ItemsView::Summary;
        let turns = client
            .all(&TurnsList {
                thread_id,
                limit: 2,
                items_view,
            })
            .unwrap();
        assert_eq!(turns.len(), 3, "two pages are joined");
        assert!(
            turns
                .iter()
                .all(|turn| turn.status == TurnStatus::Failed && turn.has_input())
        );
    }
}

#[test]
fn a_thread_is_read_archived_and_resumed_by_another_process() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, Vec::new());
        let mut first = rig.private_server();
        let start = ThreadStart {
            thread_source: Some("a-label"),
            ..ThreadStart::default()
        };
        let thread_id = &first.request(&start).unwrap().thread.id;
        run_task(&mut first, thread_id);
        drop(first);

        let mut client = rig.private_server();
        let thread = client.request(&ThreadRead { thread_id }).unwrap().thread;
        assert_eq!(thread.source, SessionSource::Vscode);
        assert_eq!(thread.thread_source.as_deref(), Some("a-label"));
        assert_eq!(thread.originator.as_deref(), Some("secondwind"));
        assert_eq!(thread.status, ThreadStatus::NotLoaded);

        let repo = rig.sandbox.repo();
        let listing = ThreadList {
            cwd: repo.to_str().unwrap(),
            limit: 1,
            sort_key: ThreadSortKey::UpdatedAt,
            source_kinds: &[SourceKind::Vscode],
            model_providers: &[],
            archived: false,
        };
        assert_eq!(client.all(&listing).unwrap()[0].id, *thread_id);
        client.request(&ThreadArchive { thread_id }).unwrap();
        assert!(client.all(&listing).unwrap().is_empty());
        client.request(&ThreadUnarchive { thread_id }).unwrap();

        let resume = ThreadResume {
            thread_id,
            exclude_turns: true,
            ..ThreadResume::default()
        };
        assert_eq!(client.request(&resume).unwrap().model, "scripted-model");
        let items = &[DeveloperMessage::new("An aside.")];
        client.request(&InjectItems { thread_id, items }).unwrap();
        run_task(&mut client, thread_id);
        assert_eq!(rig.last_request().count("An aside."), 1);
        assert_ne!(
            models::catalogue(&mut client),
            [] as [secondwind::fallback::Candidate; 0]
        );
    }
}

#[test]
fn the_queue_is_listed_reordered_and_run() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, vec![Reply::Hang]);
        let mut client = rig.private_server();
        let thread_id = &start_thread(&mut client);
        let turn_id = &client.request(&task(thread_id)).unwrap().turn.id;
        crate::wait::eventually("the request", || rig.provider.requests().pop());
        let [first, second] = ["first", "second"].map(|client_user_message_id| {
            let add = QueueAdd {
                thread_id,
                client_user_message_id,
                input: TASK,
            };
            client.request(&add).unwrap().queued_submission.id
        });
        let queued_submission_ids = &[&*second, &first];
        client
            .request(&QueueReorder {
                thread_id,
                queued_submission_ids,
            })
            .unwrap();
        let queue = client.all(&QueueList { thread_id }).unwrap();
        let order: Vec<_> = queue
            .iter()
            .map(|prompt| &prompt.client_user_message_id)
            .collect();
        assert_eq!(order, ["second", "first"]);

        for (queued_submission_id, was_there) in [(&first, true), (&first, false)] {
            let delete = QueueDelete {
                thread_id,
                queued_submission_id,
            };
            assert_eq!(client.request(&delete).unwrap().deleted, was_there);
        }
        client
            .request(&TurnInterrupt { thread_id, turn_id })
            .unwrap();
        assert_eq!(turn_end(&mut client).0.status, TurnStatus::Interrupted);

        let queued_submission_id = Some(&*second);
        client
            .request(&QueueStart {
                thread_id,
                queued_submission_id,
            })
            .unwrap();
        let mut items = completed(turn_end(&mut client).1);
        assert!(items.any(
            |item| matches!(item, ItemKind::UserMessage { client_id: Some(id) } if id == "second")
        ));
    }
}

#[test]
fn a_review_and_a_compaction_run_as_turns() {
    for codex in VERSIONS {
        let rig = Rig::new(codex, Vec::new());
        let mut client = rig.private_server();
        let thread_id = &start_thread(&mut client);
        let target = &CodexReviewTarget::UncommittedChanges;
        client.request(&ReviewStart { thread_id, target }).unwrap();
        let mut items = completed(turn_end(&mut client).1);
        assert!(items.any(
            |item| matches!(item, ItemKind::ExitedReviewMode { review } if review == "Done.")
        ));

        client.request(&CompactStart { thread_id }).unwrap();
        let mut items = completed(turn_end(&mut client).1);
        assert!(items.any(|item| matches!(item, ItemKind::ContextCompaction)));
    }
}

fn completed(heard: Vec<Notification>) -> impl Iterator<Item = ItemKind> {
    heard
        .into_iter()
        .filter_map(|notification| match notification {
            Notification::ItemCompleted { item } => Some(item.kind),
            _ => None,
        })
}
