//! Reads a prefix of a response's body without consuming it.

use std::collections::VecDeque;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use reqwest::{Body, Response, ResponseBuilderExt};

/// An error's cause is near its start.
const MAX_PREFIX_BYTES: usize = 64 * 1024;

/// A body that stalls must not hold up the retry.
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// A body whose first frames, or error, have been read already.
struct PeekedBody {
    read: VecDeque<reqwest::Result<Frame<Bytes>>>,
    rest: Body,
}

pub(super) async fn read_body_prefix(response: Response) -> (Vec<u8>, Response) {
    // reqwest keeps the URL outside the `http` response, and takes it back from an extension.
    let mut url = http::Response::builder().url(response.url().clone());
    let (mut parts, rest) = http::Response::from(response).into_parts();
    parts
        .extensions
        .extend(url.extensions_mut().map_or_default(std::mem::take));

    let (mut start, read) = (Vec::new(), VecDeque::new());
    let mut body = PeekedBody { read, rest };
    let reading = async {
        while start.len() < MAX_PREFIX_BYTES
            && !matches!(body.read.back(), Some(Err(_)))
            && let Some(frame) = body.rest.frame().await
        {
            if let Ok(Some(data)) = frame.as_ref().map(Frame::data_ref) {
                start.extend_from_slice(data);
            }
            body.read.push_back(frame);
        }
    };
    // On timeout, the bytes read so far are classified.
    let _ = tokio::time::timeout(READ_TIMEOUT, reading).await;
    (
        start,
        http::Response::from_parts(parts, Body::wrap(body)).into(),
    )
}

impl http_body::Body for PeekedBody {
    type Data = Bytes;
    type Error = reqwest::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<reqwest::Result<Frame<Bytes>>>> {
        match self.read.pop_front() {
            Some(frame) => Poll::Ready(Some(frame)),
            None => Pin::new(&mut self.rest).poll_frame(context),
        }
    }

    fn size_hint(&self) -> SizeHint {
        let read = self.read.iter().flatten().filter_map(Frame::data_ref);
        let read: u64 = read.map(|data| data.len() as u64).sum();
        let total = self
            .rest
            .size_hint()
            .exact()
            .map(|rest| rest.saturating_add(read));
        total.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}
